/* Checks recorded launches against what the kernels of cuda/convolution and the driver require. The rules are
 * restated from the .cu files and the driver's documentation, and use nothing of the planner. */
#ifndef TWINQ_TESTS_PLANNER_CONVOLUTION_LAUNCHES_H
#define TWINQ_TESTS_PLANNER_CONVOLUTION_LAUNCHES_H

#include "planner/trial.h"

/* Checks one launch of the convolution that `shape` and `desc` describe. Every field of the window must be
 * set in `desc`. Returns how many elements of the output the launch computes, where a split counts as its
 * share. `what` starts each message. */
double check_convolution_launch(const planned_device *on, const recorded_launch *launch,
                                const twq_convolution_shape *shape, const twq_convolution_desc *desc,
                                const char *what);

#endif
