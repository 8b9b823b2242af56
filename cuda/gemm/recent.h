/* Remembers which kernel was the best for a thread's recent problems. Pricing all the kernels takes the host
 * longer than the GPU needs for a small product, and a program repeats a few shapes. */
#ifndef TWINQ_CUDA_GEMM_RECENT_H
#define TWINQ_CUDA_GEMM_RECENT_H

#include "cuda/gemm/tuning.h"
#include "ops/gemm/plan.h"

/* Offers the plans that one variant has for the problem. With NULL, it offers those of every variant. */
typedef void gemm_cuda_offerer(plan_list *plans, const gemm_problem *problem, const gemm_cuda_variant *only);

/* Calls `offer` for a product or a convolution. If the list wants only the best plan, and a problem that is
 * planned exactly like this one was seen recently, it asks only for the variant that won then. */
void gemm_cuda_offer_recent(plan_list *plans, const gemm_problem *problem, gemm_cuda_offerer *offer);

#endif
