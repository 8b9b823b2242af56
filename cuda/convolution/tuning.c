/* The figures were fitted on an H200. */
#include "cuda/convolution/tuning.h"

#define F32 TYPE_BIT(TWQ_TYPE_F32)
#define F16_BF16 (TYPE_BIT(TWQ_TYPE_F16) | TYPE_BIT(TWQ_TYPE_BF16))
#define FLOATS (F16_BF16 | F32)

/* clang-format off */
const convolution_cuda_variant convolution_cuda_variants[] = {
    /* name                  family               tile      threads  types     from sm  resident  efficiency  patches */
    {{"wgmma_192x128_patch", GEMM_CUDA_WGMMA_TMA, 192, 128, 512,     FLOATS,   90,      1,        0.9},       true},
    {{"wgmma_128x128_patch", GEMM_CUDA_WGMMA_TMA, 128, 128, 384,     FLOATS,   90,      1,        0.88},      true},
    {{"wgmma_256x64_patch",  GEMM_CUDA_WGMMA_TMA, 256,  64, 640,     FLOATS,   90,      1,        0.8},       true},
    {{"wgmma_192x64_patch",  GEMM_CUDA_WGMMA_TMA, 192,  64, 512,     FLOATS,   90,      1,        0.8},       true},
    {{"wgmma_128x256",       GEMM_CUDA_WGMMA_TMA, 128, 256, 384,     FLOATS,   90,      1,        0.93},      false},
    {{"wgmma_192x128",       GEMM_CUDA_WGMMA_TMA, 192, 128, 512,     FLOATS,   90,      1,        0.88},      false},
    {{"wgmma_128x128",       GEMM_CUDA_WGMMA_TMA, 128, 128, 384,     FLOATS,   90,      1,        0.86},      false},
    {{"wgmma_256x64",        GEMM_CUDA_WGMMA_TMA, 256,  64, 640,     FLOATS,   90,      1,        0.7},       false},
    {{"wgmma_128x64",        GEMM_CUDA_WGMMA_TMA, 128,  64, 384,     FLOATS,   90,      1,        0.7},       false},
    {{"wgmma_64x64",         GEMM_CUDA_WGMMA_TMA,  64,  64, 256,     FLOATS,   90,      1,        0.6},       false},
    {{"mma_128x128",         GEMM_CUDA_MMA,       128, 128, 128,     F16_BF16, 80,      2,        0.8},       false},
    {{"mma_128x64",          GEMM_CUDA_MMA,       128,  64, 128,     FLOATS,   75,      3,        0.65},      false},
    {{"fma_128x128",         GEMM_CUDA_FMA,       128, 128, 128,     F32,      75,      2,        0.8},       false},
    {{"fma_64x64",           GEMM_CUDA_FMA,        64,  64, 128,     FLOATS,   75,      4,        0.6},       false},
};
/* clang-format on */
const size_t convolution_cuda_variant_count = COUNT_OF(convolution_cuda_variants);

const convolution_cuda_tuning convolution_cuda_tuned = {
    .input_bytes_per_cycle = 36,
    .filter_bytes_per_cycle = 100,

    .gather_cycles = {[2] = 8, [4] = 3, [8] = 1.5, [16] = 0.5},
    .unaligned_fma_slowdown = 1.3,
    .start_cycles = 1500,

    .narrow_group_weights = 64,
    .min_patch_stages = 4,
};
