/* The tables that the CUDA convolution planner decides by, besides GEMM's (cuda/gemm/tuning.h). tuning.c
 * holds the values, and no logic. */
#ifndef TWINQ_CUDA_CONVOLUTION_TUNING_H
#define TWINQ_CUDA_CONVOLUTION_TUNING_H

#include "cuda/gemm/tuning.h"

/* A kernel that multiplies. It begins with a description of the GEMM kernel whose main loop it runs, so the
 * functions of cuda/gemm take a plan for it as one of their own. */
typedef struct convolution_cuda_variant {
    gemm_cuda_variant gemm;
    bool has_patches; /* see wgmma.cu */
} convolution_cuda_variant;

/* In the order in which they are offered, which decides between equal estimates. */
extern const convolution_cuda_variant convolution_cuda_variants[];
extern const size_t convolution_cuda_variant_count;

typedef struct convolution_cuda_tuning {
    /* What one SM loads with TMA. All SMs read the same filter at about the same time, which makes it
     * cheaper. */
    double input_bytes_per_cycle;
    double filter_bytes_per_cycle;

    /* The cycles that a row of either input adds to a step of the mma kernels, by the channels' alignment. */
    double gather_cycles[GEMM_VECTOR_BYTES + 1];
    double unaligned_fma_slowdown;
    double
        start_cycles; /* until a workgroup has its first step, during which only other workgroups can work */

    /* Where shaders run, they get the convolutions whose groups have at most this many weights for each tap.
     */
    uint32_t narrow_group_weights;
    uint32_t min_patch_stages; /* a kernel with patches is offered only if it has room for this many */
} convolution_cuda_tuning;

extern const convolution_cuda_tuning convolution_cuda_tuned;

#endif
