/* Remembers which kernel was the best for a thread's recent problems. Pricing all the kernels takes the host
 * longer than the GPU needs for a small product, and a program repeats a few shapes. */
#ifndef TWINQ_CUDA_GEMM_RECENT_H
#define TWINQ_CUDA_GEMM_RECENT_H

#include "cuda/gemm/cost.h"
#include "cuda/gemm/tuning.h"

/* Returns the place of the best variant for problems that are planned exactly like this one. It holds NULL if
 * that is not known, and is valid until the thread's next call. */
const gemm_cuda_variant **gemm_cuda_recent_best(const gemm_cuda_facts *facts);

#endif
