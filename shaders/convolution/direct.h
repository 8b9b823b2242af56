/* The host's side of direct.comp, the kernel for narrow groups. plan.c calls these. */
#ifndef TWINQ_SHADERS_CONVOLUTION_DIRECT_H
#define TWINQ_SHADERS_CONVOLUTION_DIRECT_H

#include "ops/convolution/plan.h"

/* Offers its plans, if the problem's groups are narrow. */
void direct_list(plan_list *plans, const convolution_problem *problem);

/* Whether a plan is one of those. */
bool direct_owns(const gemm_plan *plan);

twq_status direct_describe(twq_device *device, const convolution_problem *problem, const gemm_plan *plan,
                           gemm_launches *launches);
twq_status direct_lower(operation *work, const convolution_problem *problem, const gemm_plan *plan);

#endif
