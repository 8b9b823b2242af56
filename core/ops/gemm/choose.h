/* Asks the kernel sets that a device can run for their GEMM plans. `forced` is the name of the only plan that
 * the caller accepts, or NULL. */
#ifndef TWINQ_OPS_GEMM_CHOOSE_H
#define TWINQ_OPS_GEMM_CHOOSE_H

#include "ops/common/spills.h"
#include "ops/gemm/plan.h"

/* The plans of a problem that is not empty, for an operation that turns out to be a plain GEMM. */
plan_source gemm_plan_source(const gemm_problem *problem);

/* Finds the plan to run for a problem that is not empty: the forced one, else the tuned one, else the best by
 * its estimate and its spills. Only that last step builds kernels. If there is no plan, the error says why.
 * `tuning` may be NULL. */
twq_status gemm_choose(twq_device *device, const gemm_problem *problem, const char *forced, gemm_plan *best,
                       twq_tuning_use *tuning);

/* Lists all the plans for such a problem in the order of their estimates, and builds no kernel. The caller
 * frees the list, even after a failure. */
twq_status gemm_list(const twq_device *device, const gemm_problem *problem, const char *forced,
                     plan_list *plans);

/* Finds the plan that multiplies all the products of a group together, and says whether there is one. */
twq_status gemm_choose_for_group(twq_device *device, const gemm_problem *problems, size_t count,
                                 const char *forced, gemm_plan *best, bool *found);

#endif
