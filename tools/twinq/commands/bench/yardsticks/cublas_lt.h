/* cuBLASLt, the yardstick for a GEMM that has an epilogue. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_CUBLAS_LT_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_CUBLAS_LT_H

#include "commands/bench/work/products.h"

/* Times and checks the algorithms that cuBLASLt's heuristic suggests, and returns a job with the fastest, for
 * the bench's cuda_queue. `compared` receives the number of algorithms that it was chosen from.
 *
 * The operands must be on the bench's CUDA device. cuBLASLt has no grouped call, so grouped products run one
 * by one. The case is skipped if cuBLASLt is not installed, or does not support the problem. */
job cublas_lt_job(bench *b, products *set, products_method method, size_t *compared);

#endif
