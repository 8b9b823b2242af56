/* Convolution's planner for the kernels in this folder. plan.c lists the plans for a problem, cost.c
 * estimates their times, and lower.c turns them into launches. */
#ifndef TWINQ_CUDA_CONVOLUTION_PLANNER_H
#define TWINQ_CUDA_CONVOLUTION_PLANNER_H

#include "ops/convolution/plan.h"

/* The microseconds that a plan takes to multiply and to sum. If the plan pads, `problem` is the padded one.
 */
double convolution_cuda_cost(const twq_device *device, const convolution_problem *problem,
                             const gemm_plan *plan);

/* The microseconds that it takes to make `padded` out of `problem`. */
double convolution_cuda_padding_cost(const twq_device *device, const convolution_problem *problem,
                                     const convolution_problem *padded);

/* The planner's slots that plan.c does not define itself. */
twq_status convolution_cuda_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                                     gemm_launches *launches);
twq_status convolution_cuda_lower_pad(operation *work, const gemm_problem *copy, const gemm_plan *plan);
twq_status convolution_cuda_lower_multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan);

#endif
