/* What cuBLAS and cuBLASLt have in common: how they are found, and their statuses and types. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_BLAS_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_BLAS_H

#include "commands/bench/yardsticks/cuda_driver.h"

enum { BLAS_WORKSPACE_MIB = 128 }; /* four times what NVIDIA advises for Hopper */

/* Opens the newest cuBLAS, or cuBLASLt, that the driver can run. Returns NULL if there is none. */
void *blas_load(const cuda_driver *driver, bool is_lt);

/* Takes a status of the library with this name. It skips the case if the problem is not supported, and fails
 * it on any other error. Returns bench_is_ok. */
bool blas_try(bench *b, const char *library, const char *(*status_name)(int status), int status);

/* Returns a type's cudaDataType. */
int blas_data_type(bench *b, twq_type type);

/* Returns the cublasComputeType_t that sums such inputs as twq_gemm does. */
int blas_compute_type(twq_type inputs);

#endif
