/* The figures were fitted on an H200. */
#include "cuda/convolution/tuning.h"

#define F32 TYPE_BIT(TWQ_TYPE_F32)
#define F16_BF16 (TYPE_BIT(TWQ_TYPE_F16) | TYPE_BIT(TWQ_TYPE_BF16))
#define FLOATS (F16_BF16 | F32)

/* clang-format off */
const convolution_cuda_variant convolution_cuda_variants[] = {
    /* name                   family                tile      threads  types     from sm  resident  efficiency  loader */
    {{"wgmma_192x128_patch",  GEMM_CUDA_WGMMA_TMA,  192, 128, 512,     FLOATS,   90,      1,        0.98},      CUDA_LOAD_PATCHES},
    {{"wgmma_256x64_patch",   GEMM_CUDA_WGMMA_TMA,  256,  64, 640,     FLOATS,   90,      1,        0.85},      CUDA_LOAD_PATCHES},
    {{"wgmma_128x256",        GEMM_CUDA_WGMMA_TMA,  128, 256, 384,     FLOATS,   90,      1,        0.98},      CUDA_LOAD_IM2COL},
    {{"wgmma_192x128",        GEMM_CUDA_WGMMA_TMA,  192, 128, 512,     FLOATS,   90,      1,        0.92},      CUDA_LOAD_IM2COL},
    {{"wgmma_128x128",        GEMM_CUDA_WGMMA_TMA,  128, 128, 384,     FLOATS,   90,      1,        0.9},       CUDA_LOAD_IM2COL},
    {{"wgmma_128x64",         GEMM_CUDA_WGMMA_TMA,  128,  64, 384,     FLOATS,   90,      1,        0.87},      CUDA_LOAD_IM2COL},
    {{"wgmma_64x64",          GEMM_CUDA_WGMMA_TMA,   64,  64, 256,     FLOATS,   90,      1,        0.81},      CUDA_LOAD_IM2COL},
    {{"wgmma_192x64_gather",  GEMM_CUDA_WGMMA_COPY, 192,  64, 640,     FLOATS,   90,      1,        0.8},       CUDA_LOAD_GATHER},
    {{"mma_128x128",          GEMM_CUDA_MMA,        128, 128, 128,     F16_BF16, 80,      2,        0.67},      CUDA_LOAD_GATHER},
    {{"mma_128x64",           GEMM_CUDA_MMA,        128,  64, 128,     FLOATS,   75,      3,        0.62},      CUDA_LOAD_GATHER},
    {{"fma_128x128",          GEMM_CUDA_FMA,        128, 128, 128,     F32,      75,      2,        0.77},      CUDA_LOAD_GATHER},
    {{"fma_64x64",            GEMM_CUDA_FMA,         64,  64, 128,     FLOATS,   75,      4,        0.63},      CUDA_LOAD_GATHER},
};
/* clang-format on */
const size_t convolution_cuda_variant_count = COUNT_OF(convolution_cuda_variants);

const convolution_cuda_tuning convolution_cuda_tuned = {
    .start_cycles = 750,
    .tile_cycles = 1000,

    .input_row_cycles = 1.1,
    .input_bytes_per_cycle = 105,
    .filter_row_cycles = 0.6,
    .zero_fill_cycles = 4,
    .run_cycles = 50,
    .least_step_cycles = 250,

    .mma_row_cycles = {[2] = 7.5, [4] = 3, [8] = 1.2, [16] = 0.25},
    .producer_row_cycles = {[4] = 10, [8] = 5.5, [16] = 3.7},
    .unaligned_fma_slowdown = 1.3,
    .imported_mma_slowdown = 1.7,

    .narrow_group_weights = 64,
    .min_patch_stages = 4,
};
