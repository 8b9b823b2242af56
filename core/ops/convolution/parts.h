/* Cutting a convolution into parts, and running the phases of each. A plan's scratch memory is laid out like
 * this, and every part uses the same:
 *
 *     | padded filter | padded input of one part | partial sums, as in ops/gemm/pass.h |
 */
#ifndef TWINQ_OPS_CONVOLUTION_PARTS_H
#define TWINQ_OPS_CONVOLUTION_PARTS_H

#include "ops/convolution/plan.h"

/* A convolution that is as large as any part of the plan, in every matrix. It is only to be measured. */
convolution_problem convolution_largest_part(const convolution_problem *problem,
                                             const convolution_plan *plan);

/* Builds the kernel that multiplies, and finds the grid of its first launch. */
twq_status convolution_describe(twq_device *device, const convolution_problem *problem,
                                const convolution_plan *plan, gemm_launches *launches);

/* Adds the launches of every part to an operation. */
twq_status convolution_lower(operation *work, const convolution_problem *problem,
                             const convolution_plan *plan, twq_range scratch);

#endif
