/* What reduce, scan and select do alike once their arguments are checked: choosing a plan, stating the ranges
 * and adding the steps, or describing the choices. */
#ifndef TWINQ_OPS_PRIMITIVES_RUN_H
#define TWINQ_OPS_PRIMITIVES_RUN_H

#include "ops/primitives/problem.h"

twq_status primitive_lower(operation *work, const primitive_problem *problem, plan_demands demands);

twq_status primitive_describe_choice(twq_device *device, const primitive_problem *problem,
                                     plan_demands demands, size_t index, twq_choice *choice);

/* The `describe` of their kinds of operation. */
void primitive_describe_summary(const void *summary, text *details);

#endif
