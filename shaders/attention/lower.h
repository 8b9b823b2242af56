/* Turns a shader plan into launches. */
#ifndef TWINQ_SHADERS_ATTENTION_LOWER_H
#define TWINQ_SHADERS_ATTENTION_LOWER_H

#include "ops/attention/plan.h"

/* The planner's `lower`. */
twq_status attention_shader_lower(operation *work, const attention_problem *problem,
                                  const attention_plan *plan, twq_range scratch);

#endif
