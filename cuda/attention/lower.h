/* Turns an attention's plan into launches. These are members of attention_planner. */
#ifndef TWINQ_CUDA_ATTENTION_LOWER_H
#define TWINQ_CUDA_ATTENTION_LOWER_H

#include "ops/attention/plan.h"

twq_status attention_cuda_build(twq_device *device, const attention_problem *problem,
                                const attention_plan *plan, twq_kernel **kernel);

twq_status attention_cuda_lower(operation *work, const attention_problem *problem, const attention_plan *plan,
                                twq_range scratch);

#endif
