/* Choices: the ways in which twinq can run an operation, such as a sort or a convolution.
 *
 * twinq estimates the time of each kernel that fits a problem, and runs the best. Nothing is timed, so the
 * choice is always the same. Each operation has a call that lists its choices, and its desc can force one by
 * name. */
#ifndef TWINQ_CHOICE_H
#define TWINQ_CHOICE_H

#include "base.h"

/* Which of twinq's two sets a kernel belongs to. docs/gemm.md says which devices run each. Since 0.2. */
typedef uint64_t twq_kernel_set;
enum {
    /* In a choice, no kernel runs, because the output is empty. In a desc, either set may be used. */
    TWQ_KERNEL_SET_NONE = 0,
    /* The kernels that are written in CUDA C++. On Hopper, Vulkan launches them too. */
    TWQ_KERNEL_SET_CUDA = 1,
    /* The kernels that are written in GLSL. */
    TWQ_KERNEL_SET_SHADERS = 2,
};

/* One way to run a problem: a kernel, with any launches that must come before or after it. Choice 0 is the
 * one that runs. The names and their ranking may change from version to version. GEMM has the fuller
 * twq_gemm_choice. Since 0.2. */
typedef struct twq_choice {
    size_t struct_size; /* The caller sets this. */
    /* The name that the desc's `kernel` accepts, or "empty" if there is nothing to do. */
    char name[64];
    /* The number of choices that fit the problem, this one included. */
    size_t choice_count;
    /* Whether it is a CUDA kernel or a shader. */
    twq_kernel_set kernel_set;
    /* The device memory that the queue or the graph must hold for this choice. */
    uint64_t scratch_bytes;
    /* The registers that one invocation of the main kernel uses. */
    twq_figure registers;
    /* The shared memory that one workgroup of that kernel uses. */
    twq_figure shared_bytes;
    /* The local memory that one invocation of that kernel uses. */
    twq_figure local_bytes;
    /* What that kernel spills, as in twq_kernel_info.spills. */
    twq_figure spills;
} twq_choice;

#endif
