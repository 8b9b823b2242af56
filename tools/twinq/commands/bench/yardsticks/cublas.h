/* cuBLAS, the yardstick for GEMM. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_CUBLAS_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_CUBLAS_H

#include "commands/bench/work/products.h"

/* Loads cuBLAS for the bench's CUDA side if need be. Skips the case where that cannot be done. */
bool cublas_open(bench *b);

void cublas_close(struct cublas *blas);

/* A job for the bench's cuda_queue, over operands on its CUDA side. */
job cublas_job(bench *b, products *set, products_method method);

#endif
