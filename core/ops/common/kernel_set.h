/* A kernel set is the library's own kernels in one kind of device code, with a planner for each operation.
 *
 * A set belongs to no backend. Any device that has the capabilities for its code is offered its plans. */
#ifndef TWINQ_OPS_COMMON_KERNEL_SET_H
#define TWINQ_OPS_COMMON_KERNEL_SET_H

#include <stdbool.h>
#include <twinq.h>

typedef struct kernel_set {
    twq_kernel_set id;
    bool (*runs_on)(const twq_device *device);

    /* The planners, which each operation defines. NULL if the set has no kernels for that operation. */
    const struct gemm_planner *gemm;
    const struct attention_planner *attention;
    const struct convolution_planner *convolution;
    const struct reduce_planner *reduce;
    const struct scan_planner *scan;
    const struct sort_planner *sort;
} kernel_set;

/* The sets of this build in order of preference, followed by NULL. backends/registry.c defines it. */
extern const kernel_set *const kernel_sets[];

#endif
