/* The tables that the CUDA convolution planner decides by, besides GEMM's (cuda/gemm/tuning.h). tuning.c
 * holds the values, and no logic. */
#ifndef TWINQ_CUDA_CONVOLUTION_TUNING_H
#define TWINQ_CUDA_CONVOLUTION_TUNING_H

#include "cuda/convolution/launch.h"
#include "cuda/gemm/tuning.h"

/* A kernel that multiplies. It begins with a description of the GEMM kernel whose main loop it runs, so the
 * functions of cuda/gemm take a plan for it as one of their own. */
typedef struct convolution_cuda_variant {
    gemm_cuda_variant gemm;
    cuda_loader loader;
} convolution_cuda_variant;

/* In the order in which they are offered, which decides between equal estimates. */
extern const convolution_cuda_variant convolution_cuda_variants[];
extern const size_t convolution_cuda_variant_count;

/* Times are in the cycles of one SM. */
typedef struct convolution_cuda_tuning {
    double start_cycles; /* until a workgroup has its first step */
    double tile_cycles;  /* besides the steps, and besides the epilogue's time for each element */

    /* What TMA needs for one row of a step. All SMs read the same filter at about the same time, which makes
     * that cheaper. A row that ends in zeros costs the last figure besides. */
    double input_row_cycles;
    double input_bytes_per_cycle;
    double filter_row_cycles;
    double zero_fill_cycles;
    double run_cycles;        /* to start the load of one run of a patch */
    double least_step_cycles; /* however little a step loads and multiplies */

    /* What threads need for one row of either input, by the channels' alignment. In an mma kernel that adds
     * to the time of the multiplications. A wgmma kernel's producers always take longer than its consumers.
     */
    double mma_row_cycles[GEMM_VECTOR_BYTES + 1];
    double producer_row_cycles[GEMM_VECTOR_BYTES + 1];
    double unaligned_fma_slowdown;
    double imported_mma_slowdown; /* most likely, an SM then runs only one workgroup at a time */

    /* Where shaders run, they get the convolutions whose groups have at most this many weights for each tap.
     */
    uint32_t narrow_group_weights;
    uint32_t min_patch_stages; /* a kernel with patches is offered only if it has room for this many */
} convolution_cuda_tuning;

extern const convolution_cuda_tuning convolution_cuda_tuned;

#endif
