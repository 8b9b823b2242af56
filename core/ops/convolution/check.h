/* Turns the caller's arguments into a checked problem. The checks are the same on every device. */
#ifndef TWINQ_OPS_CONVOLUTION_CHECK_H
#define TWINQ_OPS_CONVOLUTION_CHECK_H

#include "ops/convolution/problem.h"

typedef struct convolution_arguments {
    twq_convolution_shape shape;
    double alpha, beta;
} convolution_arguments;

/* Checks a convolution whose desc has been through READ_DESC, and fills in the problem. One that is a plain
 * product, as convolution_planner.list defines that, is left with no window. */
twq_status convolution_check(const twq_device *device, const convolution_arguments *arguments,
                             const twq_convolution_desc *desc, convolution_problem *problem);

#endif
