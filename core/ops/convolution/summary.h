/* What a trace shows of a convolution: its shape, its options, its types and its kernel. */
#ifndef TWINQ_OPS_CONVOLUTION_SUMMARY_H
#define TWINQ_OPS_CONVOLUTION_SUMMARY_H

#include "ops/common/plans.h"
#include "runtime/queue/operation.h"

twq_status convolution_keep_summary(operation *work, const twq_convolution_shape *shape,
                                    const twq_convolution_desc *desc, const plan_header *plan);

/* The `describe` function of a convolution's kind of operation. */
void convolution_describe_summary(const void *summary, text *details);

#endif
