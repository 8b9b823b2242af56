/* Attention's plans, and the planner that a kernel set provides.
 *
 * A planner decides which of its kernels fit, estimates their times, and builds the launches. The code in
 * this folder does the rest, and names no kernel. */
#ifndef TWINQ_OPS_ATTENTION_PLAN_H
#define TWINQ_OPS_ATTENTION_PLAN_H

#include "ops/attention/problem.h"
#include "ops/common/plans.h"
#include "runtime/queue/operation.h"

/* The planner sets all of a plan but `common.set`. */
typedef struct attention_plan {
    /* The suffix is "+split" if the keys are split, and else "". The scratch bytes are within scratch_limit.
     */
    plan_header common;
    uint32_t splits; /* the number of workgroups among which a query's keys are divided; 1 for no split */

    /* These are for the planner's own use. */
    const void *variant;
    uint32_t words[6];
} attention_plan;

typedef struct attention_planner {
    /* Calls plan_list_add with each plan for a problem that is not empty. No two have the same name and
     * suffix. If it offers none, the next kernel set is asked. */
    void (*list)(plan_list *plans, const attention_problem *problem);

    /* Adds the launches of a plan. `scratch` has the bytes that the plan asked for. */
    twq_status (*lower)(operation *work, const attention_problem *problem, const attention_plan *plan,
                        twq_range scratch);

    /* Finds or builds the kernel that does the plan's main work, to describe it or to see whether it spills.
     */
    twq_status (*build)(twq_device *device, const attention_problem *problem, const attention_plan *plan,
                        twq_kernel **kernel);
} attention_planner;

#endif
