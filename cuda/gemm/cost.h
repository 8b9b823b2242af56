/* Estimates how long a plan takes, in microseconds.
 *
 * One step of k costs an SM the longer of its multiply-adds and its loads. A tile costs its steps and its
 * epilogue. A launch costs the tiles of its busiest SM, or the time that memory needs if that is longer.
 *
 * The kernels for few rows have no pipeline, so each of their steps also costs a wait for memory. */
#ifndef TWINQ_CUDA_GEMM_COST_H
#define TWINQ_CUDA_GEMM_COST_H

#include "ops/gemm/plan.h"

/* How the kernels find one input. */
typedef struct gemm_cuda_input {
    uint32_t alignment; /* of its rows in bytes, up to 16 */
    bool must_transpose;
    bool has_distant_rows; /* see gemm_cuda_tuning.distant_load_penalty */
    double bytes;          /* with all its batches, counting those that products share once */
} gemm_cuda_input;

/* What the estimates need to know of a problem, worked out once for all its plans. */
typedef struct gemm_cuda_facts {
    const twq_device *device;
    const gemm_problem *problem;
    gemm_cuda_input a, b;
    double widened_bytes; /* of a quantized B once it is repacked, and otherwise 0 */
    double launch_microseconds;
    double partial_bytes;       /* of the partial sums of one split */
    double memory_microseconds; /* to read the inputs and write the output once */
} gemm_cuda_facts;

/* The time of a launch that does nothing. */
double gemm_cuda_launch_cost(const twq_device *device);

gemm_cuda_facts gemm_cuda_gather_facts(const twq_device *device, const gemm_problem *problem);

/* The time of a plan. `tiles` counts the output tiles of all the products, before k is split. */
double gemm_cuda_cost(const gemm_cuda_facts *facts, const gemm_plan *plan, double tiles);

/* No plan that splits k is estimated to take less than this. */
double gemm_cuda_least_split_cost(const gemm_cuda_facts *facts);

/* The time of a group's plan, which first repacks `repacked_bytes` of the inputs. */
double gemm_cuda_group_cost(const twq_device *device, const gemm_problem *problems, size_t count,
                            const gemm_plan *plan, uint64_t repacked_bytes);

#endif
