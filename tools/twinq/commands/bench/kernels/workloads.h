/* The workloads of the kernels scenario. Each function returns one shader's job, with its
 * inputs and its check. */
#ifndef TWINQ_COMMAND_BENCH_KERNELS_WORKLOADS_H
#define TWINQ_COMMAND_BENCH_KERNELS_WORKLOADS_H

#include "commands/bench/work/data.h"

typedef struct workload {
    job work;
    double amount; /* the bytes that one run must move, or its operations */
} workload;

enum { WORKGROUP = 256, VECTOR_BYTES = 16, SOFTMAX_COLUMNS = 4096 };

/* `bytes` is the size of the main input: a power of two, at least 1 MiB. */
workload saxpy_workload(bench *b, uint64_t bytes);
workload reduction_workload(bench *b, uint64_t bytes);
workload scan_workload(bench *b, uint64_t bytes);
workload histogram_workload(bench *b, uint64_t bytes);
workload transpose_workload(bench *b, uint64_t bytes);
workload stencil_workload(bench *b, uint64_t bytes);
workload softmax_workload(bench *b, uint64_t bytes);
workload nbody_workload(bench *b, uint64_t bytes);
workload sparse_workload(bench *b, uint64_t bytes);
workload gemm_shader_workload(bench *b, uint64_t bytes);
workload blur_workload(bench *b, uint64_t bytes);
workload resize_workload(bench *b, uint64_t bytes);

/* Returns the width and height of a matrix of `count` cells, as near to square as powers of two allow. */
twq_size3 workload_matrix(uint64_t count);

/* Returns random input that lives as long as the case, so that a job's state can point to it. */
data *workload_input(bench *b, twq_type type, uint64_t seed);

#endif
