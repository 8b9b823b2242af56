/* cuBLAS, the yardstick for a GEMM that has no epilogue. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_CUBLAS_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_CUBLAS_H

#include "commands/bench/work/products.h"

/* Loads cuBLAS for the bench's CUDA device, unless it is loaded already. Skips the case if there is no such
 * device or cuBLAS is not installed. Returns bench_is_ok. */
bool cublas_open(bench *b);

void cublas_close(struct cublas *blas);

/* Returns a job for the bench's cuda_queue. The operands must be on its CUDA device. */
job cublas_job(bench *b, products *set, products_method method);

#endif
