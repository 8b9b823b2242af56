/* Checks the arguments of an attention, in the same way for every device. */
#ifndef TWINQ_OPS_ATTENTION_CHECK_H
#define TWINQ_OPS_ATTENTION_CHECK_H

#include "ops/attention/problem.h"

/* Checks everything but the demands on the plan, and fills in the problem. */
twq_status attention_check(const twq_device *device, const twq_attention_shape *shape,
                           const twq_attention_desc *desc, attention_problem *problem);

#endif
