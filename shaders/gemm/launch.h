/* Launching any shader that includes task.glsl: its task, its bindings and its grid.
 *
 * One launch may hold only so much arithmetic, or a slow GPU would trip its driver's watchdog. So the
 * workgroups that multiply are collected until a launch is full, and the next launch continues their
 * numbering. */
#ifndef TWINQ_SHADERS_GEMM_LAUNCH_H
#define TWINQ_SHADERS_GEMM_LAUNCH_H

#include "ops/gemm/plan.h"
#include "shader/epilogue.h"
#include "shaders/gemm/params.h"

/* A launch that is being put together. */
typedef struct gemm_launch {
    gemm_task task;
    const gemm_problem *convolution; /* the problem if it is gathered, and otherwise NULL */
    twq_range bindings[EPILOGUE_PARAMS_BINDING + 1 + EPILOGUE_MAX_SLOTS];
    uint64_t resident; /* the workgroups that an SM holds at once; 1 unless the caller knows better */
    uint64_t products;
    uint64_t workgroups; /* for each product, collected and not yet launched */
    uint64_t flops;      /* of those workgroups, over all the products */
} gemm_launch;

/* The planner must have made sure that every number fits its field, and that the spare words are free. */
void gemm_fill_task(const gemm_problem *problem, uint64_t split_depth, gemm_task *task);

/* Sets the task, the matrices' bindings if the kernel is `bound`, and those of the program's epilogue. The
 * problem must last as long as the launch. */
twq_status gemm_launch_begin(operation *work, const twq_kernel *kernel, const gemm_problem *problem,
                             uint64_t split_depth, bool bound, gemm_launch *launch);

/* The grid's y counts the products. Each has `workgroups`, which spread over x and z if x alone is too
 * small. */
twq_size3 gemm_launch_grid(const twq_device *device, uint64_t workgroups, uint64_t products);

/* Adds one launch of this many workgroups for each product, which do too little arithmetic to count. */
twq_status gemm_launch_add(operation *work, const twq_kernel *kernel, uint64_t workgroups,
                           const gemm_launch *launch);

/* How many of `count` more workgroups, with `flops` each over all the products, still fit into a launch. The
 * limits are the arithmetic of one submission, and the grid's x. */
uint64_t gemm_launch_room(const twq_device *device, const gemm_launch *launch, uint64_t count,
                          uint64_t flops);

/* Collects `count` workgroups for each product, and launches whenever a launch is full. It always leaves some
 * collected, so the caller ends with gemm_launch_flush. */
twq_status gemm_launch_collect(operation *work, const twq_kernel *kernel, gemm_launch *launch, uint64_t count,
                               uint64_t tile_flops);
twq_status gemm_launch_flush(operation *work, const twq_kernel *kernel, gemm_launch *launch);

/* With bindings there is no slot for both C and the bias. So if a problem has both, a first launch copies C
 * to the output, and the rest read it from there. */
static inline bool gemm_must_copy_c(const gemm_problem *problem, bool bound) {
    twq_range c = problem->c.range;
    twq_range out = problem->out.range;
    return bound && gemm_is_used(&problem->bias) && gemm_is_used(&problem->c) &&
           (c.buffer != out.buffer || c.offset != out.offset);
}

/* The problem of that first launch. */
static inline gemm_problem gemm_copying_c(const gemm_problem *problem) {
    gemm_problem copy = gemm_without_epilogue(problem, 1);
    copy.k = 0;
    return copy;
}

#endif
