/* Picking a plan, and running it. */
#ifndef TWINQ_OPS_GEMM_CHOOSE_H
#define TWINQ_OPS_GEMM_CHOOSE_H

#include "ops/gemm/plan.h"

enum { GEMM_NAME_BYTES = sizeof((twq_gemm_choice *)NULL)->name };

const gemm_planner *gemm_planner_of(const twq_device *device);

/* Lists the plans for a problem that is not empty, or only the one named `forced`. Fails if none is left. */
twq_status gemm_list(const twq_device *device, const gemm_problem *problem, const char *forced,
                     gemm_plans *plans);

/* The cheapest of that list, found sooner. */
twq_status gemm_choose(const twq_device *device, const gemm_problem *problem, const char *forced,
                       gemm_plan *best);

/* The same for one launch over a group. False if none suits. */
bool gemm_choose_for_group(const twq_device *device, const gemm_problem *problems, size_t count,
                           const char *forced, gemm_plan *best);

/* The plan with this place in the order of cost; 0 is the cheapest. */
const gemm_plan *gemm_ranked(const gemm_plans *plans, size_t rank);

/* The name that users see. */
void gemm_name(const gemm_plan *plan, char name[GEMM_NAME_BYTES]);

/* Adds every pass of a plan to an operation. */
twq_status gemm_lower(operation *work, const gemm_problem *problem, const gemm_plan *plan, twq_range scratch);

#endif
