/* Ranking plans on a device whose driver says how much a kernel spills.
 *
 * A planner's estimate assumes that the kernel keeps its values in registers, and only the driver's compiler
 * knows whether it does. So the estimate of a kernel that spills is multiplied by a penalty, and the plan
 * with the least estimate after that wins. A penalty only ever lengthens an estimate. The kernels are
 * therefore built in the order of their estimates, and only while one could still win: just the first, unless
 * it spills.
 *
 * The outcome depends on the device, its driver and the problem, and not on which kernels were built before.
 * For that reason a kernel that fails to build fails the call, and is never passed over. */
#ifndef TWINQ_OPS_COMMON_SPILLS_H
#define TWINQ_OPS_COMMON_SPILLS_H

#include "ops/common/plans.h"

/* How an operation gives the plans of one problem, and their kernels. */
typedef struct plan_source {
    const void *problem;
    size_t plan_size;
    /* Has the kernel sets offer their plans. */
    void (*gather)(plan_list *plans, const void *problem);
    /* Finds or builds the kernel that does the plan's main work. */
    twq_status (*build)(twq_device *device, const void *problem, const plan_header *plan,
                        twq_kernel **kernel);
} plan_source;

/* `best` is the plan with the best estimate. If its kernel spills, this may replace it by another plan of the
 * same kernel set. Call it only if the device has `reports_spills`, and no name is forced. */
twq_status plan_avoid_spills(twq_device *device, const plan_source *source, plan_header *best);

#endif
