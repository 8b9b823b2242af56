/* The figures were fitted on an H100. Other cards differ in them, but little in how they order the plans. */
#include "cuda/gemm/tuning.h"

#define F16_BF16 (TYPE_BIT(TWQ_TYPE_F16) | TYPE_BIT(TWQ_TYPE_BF16))
#define FLOATS (F16_BF16 | TYPE_BIT(TWQ_TYPE_F32))
#define FLOATS_I8 (FLOATS | TYPE_BIT(TWQ_TYPE_I8))
#define F64 TYPE_BIT(TWQ_TYPE_F64)
#define ALL (FLOATS_I8 | F64)

/* clang-format off */
const gemm_cuda_variant gemm_cuda_variants[] = {
    /* name                 family                  tile      threads  types      from sm  resident  efficiency */
    {"gemv_mma",            GEMM_CUDA_GEMV_MMA,       8,  16, 256,     F16_BF16,  75,      2,        0.7},
    {"gemv_mma_slim",       GEMM_CUDA_GEMV_MMA,       8,  16, 128,     F16_BF16,  75,      7,        0.7},
    {"gemv_fma_8x4",        GEMM_CUDA_GEMV_ALONG_K,   8,   4, 256,     ALL,       75,      2,        0.7},
    {"gemv_fma_8x32",       GEMM_CUDA_GEMV_ALONG_N,   8,  32, 256,     ALL,       75,      2,        0.7},
    {"wgmma_128x256_pair",  GEMM_CUDA_WGMMA_PAIR,   128, 256, 384,     FLOATS_I8, 90,      1,        0.95},
    {"wgmma_128x224_pair",  GEMM_CUDA_WGMMA_PAIR,   128, 224, 384,     FLOATS_I8, 90,      1,        0.92},
    {"wgmma_128x192_pair",  GEMM_CUDA_WGMMA_PAIR,   128, 192, 384,     FLOATS_I8, 90,      1,        0.91},
    {"wgmma_128x160_pair",  GEMM_CUDA_WGMMA_PAIR,   128, 160, 384,     FLOATS_I8, 90,      1,        0.89},
    {"wgmma_128x128_pair",  GEMM_CUDA_WGMMA_PAIR,   128, 128, 384,     FLOATS_I8, 90,      1,        0.88},
    {"wgmma_64x128_pair",   GEMM_CUDA_WGMMA_PAIR,    64, 128, 256,     FLOATS_I8, 90,      1,        0.8},
    {"wgmma_128x256",       GEMM_CUDA_WGMMA_TMA,    128, 256, 384,     FLOATS_I8, 90,      1,        0.93},
    {"wgmma_128x224",       GEMM_CUDA_WGMMA_TMA,    128, 224, 384,     FLOATS_I8, 90,      1,        0.9},
    {"wgmma_128x192",       GEMM_CUDA_WGMMA_TMA,    128, 192, 384,     FLOATS_I8, 90,      1,        0.88},
    {"wgmma_128x128",       GEMM_CUDA_WGMMA_TMA,    128, 128, 384,     FLOATS_I8, 90,      1,        0.86},
    {"wgmma_128x64",        GEMM_CUDA_WGMMA_TMA,    128,  64, 384,     FLOATS_I8, 90,      1,        0.7},
    {"wgmma_64x128",        GEMM_CUDA_WGMMA_TMA,     64, 128, 256,     FLOATS_I8, 90,      1,        0.8},
    {"wgmma_64x64",         GEMM_CUDA_WGMMA_TMA,     64,  64, 256,     FLOATS_I8, 90,      1,        0.6},
    {"wgmma_128x256_copy",  GEMM_CUDA_WGMMA_COPY,   128, 256, 384,     FLOATS_I8, 90,      1,        0.75},
    {"wgmma_128x128_copy",  GEMM_CUDA_WGMMA_COPY,   128, 128, 512,     FLOATS_I8, 90,      1,        0.7},
    {"wgmma_64x64_copy",    GEMM_CUDA_WGMMA_COPY,    64,  64, 384,     FLOATS_I8, 90,      1,        0.4},
    {"wgmma_128x256_widen", GEMM_CUDA_WGMMA_WIDEN,  128, 256, 384,     F16_BF16,  90,      1,        0.7},
    {"wgmma_128x128_widen", GEMM_CUDA_WGMMA_WIDEN,  128, 128, 512,     F16_BF16,  90,      1,        0.6},
    {"wgmma_64x128_widen",  GEMM_CUDA_WGMMA_WIDEN,   64, 128, 384,     F16_BF16,  90,      1,        0.6},
    {"mma_128x256",         GEMM_CUDA_MMA,          128, 256, 256,     F16_BF16,  80,      1,        0.85},
    {"mma_128x128",         GEMM_CUDA_MMA,          128, 128, 128,     FLOATS_I8, 75,      2,        0.8},
    {"mma_64x128",          GEMM_CUDA_MMA,           64, 128, 128,     FLOATS_I8, 75,      2,        0.6},
    {"fma_128x128",         GEMM_CUDA_FMA,          128, 128, 128,     FLOATS,    75,      2,        0.8},
    {"fma_64x64",           GEMM_CUDA_FMA,           64,  64, 128,     FLOATS_I8, 75,      4,        0.6},
    {"dmma_128x128",        GEMM_CUDA_DMMA,         128, 128, 256,     F64,       80,      1,        0.85},
    {"dmma_64x64",          GEMM_CUDA_DMMA,          64,  64, 128,     F64,       80,      2,        0.7},
    {"dfma_64x64",          GEMM_CUDA_DFMA,          64,  64, 128,     F64,       75,      2,        0.5},
};
/* clang-format on */
const size_t gemm_cuda_variant_count = COUNT_OF(gemm_cuda_variants);

const gemm_cuda_tuning gemm_cuda_tuned = {
    .cycles_per_microsecond = 1700,
    .launch_microseconds = 2,
    .imported_launch_microseconds = 4,
    .memory_bytes_per_microsecond = 3e6,
    .exposed_share = 0.125,
    .split_traffic = 1.5,

    .wgmma_bytes_per_cycle = 4096,
    .mma_bytes_per_cycle = 2700,
    .fma_products_per_cycle = 128,
    .dmma_products_per_cycle = 128,
    .dfma_products_per_cycle = 64,
    .load_bytes_per_cycle = 56,
    .widened_weights_per_cycle = 7,
    .epilogue_elements_per_cycle = 24,
    .tile_overhead_cycles = 300,

    .gemv_step_microseconds = 0.7,
    .gemv_round_microseconds = 0.4,
    .gemv_start_microseconds = 0.8,
    .gemv_element_instructions = 0.7,
    .gemv_widening_instructions = 2.5,
    .gemv_unaligned_slowdown = 3,

    .load_penalties = {[1] = 10, [2] = 10, [4] = 3, [8] = 1.5, [16] = 1},
    .transposing_load_penalty = 30,
    .distant_load_penalty = 3.7,
    .imported_distant_bytes = 128 * 1024,

    .min_split_steps = 2,
    .max_split_waves = 4,
    .copy_cache_bytes = 64 * 1024,
    .group_copy_alignment = 8,
};
