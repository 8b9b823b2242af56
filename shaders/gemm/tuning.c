/* The times and rates were fitted on an H100 under Vulkan. They serve for every device, since only the order
 * of the estimates matters. Few workgroups are resident because that driver gives an SM only 48 KiB of shared
 * memory.
 *
 * The rates of the lean and dot variants are guesses, which put a lean variant below the pipelined one of its
 * size. The figures of the gemv and f64 variants, and of widening, come from counting instructions and were
 * not timed. The counts of registers were fitted to what Mesa's compilers report for AMD and Intel. */
#include "shaders/gemm/tuning.h"

/* clang-format off */
const gemm_shader_variant gemm_shader_variants[] = {
    /* name               family                    grid    part  step  repacks  use                resident  rate */
    {"gemv_1",            GEMM_SHADER_GEMV,          1,128, 1, 4,  8,   false,   FOR_ALL,           4,          45},
    {"gemv_4",            GEMM_SHADER_GEMV,          1,128, 4, 4,  8,   false,   FOR_ALL,           4,          80},
    {"gemv_8",            GEMM_SHADER_GEMV,          1,128, 8, 4,  8,   false,   FOR_ALL,           4,          80},
    {"khr_huge",          GEMM_SHADER_KHR,           2,  4, 4, 4,  2,   true,    FOR_GPUS,          1,        1150},
    {"khr_large",         GEMM_SHADER_KHR,           2,  2, 4, 4,  2,   true,    FOR_ALL,           2,         735},
    {"khr_long",          GEMM_SHADER_KHR,           2,  4, 4, 2,  4,   false,   FOR_GPUS,          1,         900},
    {"khr_medium",        GEMM_SHADER_KHR,           2,  2, 2, 2,  4,   false,   FOR_GPUS,          2,         420},
    {"khr_deep",          GEMM_SHADER_KHR,           2,  2, 2, 2,  8,   false,   FOR_GPUS,          1,         480},
    {"khr_small",         GEMM_SHADER_KHR,           2,  2, 1, 1,  8,   false,   FOR_ALL,           2,         205},
    {"khr_wide",          GEMM_SHADER_KHR,           1,  4, 1, 1, 16,   false,   FOR_GPUS,          1,         245},
    {"khr_tall",          GEMM_SHADER_KHR,           4,  1, 1, 1, 16,   false,   FOR_GPUS,          1,         245},
    {"nv2_large",         GEMM_SHADER_NV2,           2,  4, 4, 2,  4,   true,    FOR_GPUS,          1,         680},
    {"tiled_large",       GEMM_SHADER_TILED,        16, 16, 8, 8,  8,   false,   FOR_GPUS,          2,         110},
    {"tiled_medium",      GEMM_SHADER_TILED,         8, 16, 8, 4, 16,   false,   FOR_ALL,           3,          80},
    {"tiled_wide",        GEMM_SHADER_TILED,         4, 16, 4, 4, 32,   false,   FOR_ALL,           2,          45},
    {"lean_khr_large",    GEMM_SHADER_LEAN_KHR,     16, 16, 8, 8,  2,   true,    FOR_FEW_REGISTERS, 2,         450},
    {"lean_khr_medium",   GEMM_SHADER_LEAN_KHR,      8, 16, 8, 4,  2,   true,    FOR_FEW_REGISTERS, 2,         320},
    {"lean_khr_small",    GEMM_SHADER_LEAN_KHR,      8, 16, 4, 2,  4,   false,   FOR_FEW_REGISTERS, 2,         160},
    {"lean_khr_wide",     GEMM_SHADER_LEAN_KHR,      4, 32, 4, 2,  4,   false,   FOR_FEW_REGISTERS, 1,         160},
    {"lean_tiled_large",  GEMM_SHADER_LEAN_TILED,   16, 16, 8, 8, 16,   false,   FOR_FEW_REGISTERS, 2,          70},
    {"lean_tiled_medium", GEMM_SHADER_LEAN_TILED,    8, 16, 8, 4, 16,   false,   FOR_FEW_REGISTERS, 3,          55},
    {"lean_tiled_wide",   GEMM_SHADER_LEAN_TILED,    4, 16, 4, 4, 32,   false,   FOR_FEW_REGISTERS, 2,          30},
    {"dot_large",         GEMM_SHADER_DOT,          16, 16, 8, 8, 64,   false,   FOR_FEW_REGISTERS, 2,         150},
    {"dot_medium",        GEMM_SHADER_DOT,           8, 16, 8, 4, 64,   false,   FOR_FEW_REGISTERS, 3,         110},
    {"dot_wide",          GEMM_SHADER_DOT,           4, 16, 4, 4, 64,   false,   FOR_FEW_REGISTERS, 2,          60},
    {"bound",             GEMM_SHADER_BOUND,         8, 16, 8, 4, 16,   false,   FOR_ALL,           3,          40},
    {"lean_bound",        GEMM_SHADER_LEAN_BOUND,    8, 16, 8, 4, 16,   false,   FOR_FEW_REGISTERS, 3,          25},
    {"f64_medium",        GEMM_SHADER_F64,           8, 16, 4, 4,  8,   false,   FOR_ALL,           4,          40},
    {"f64_wide",          GEMM_SHADER_F64,           4, 32, 2, 1, 16,   false,   FOR_ALL,           4,          15},
    {"f64_bound",         GEMM_SHADER_F64_BOUND,     8, 16, 4, 4,  8,   false,   FOR_ALL,           4,          20},
    {"f64_emulated",      GEMM_SHADER_F64_EMULATED,  8, 16, 2, 1,  8,   false,   FOR_ALL,           4,           1},
};
/* clang-format on */
const size_t gemm_shader_variant_count = COUNT_OF(gemm_shader_variants);

const gemm_shader_tuning gemm_shader_tuned = {
    .cycles_per_microsecond = 1750,
    .launch_microseconds = 3,
    .step_latency_microseconds = 0.23,
    .gemv_latency_microseconds = 0.7,
    .wrong_height_slowdown = 1.5,
    .widened_weights_per_cycle = 25,
    .outputs_per_microsecond = 10e3,
    .bytes_per_microsecond = 20e3,
    .exposed_share = 0.125,
    .half_aligned_slowdown = 1.25,
    .unaligned_slowdown = 1.7,
    .gathering_matrix_slowdown = 3.3,
    .gathering_ordinary_slowdown = 1.2,

    .other_registers = 42,
    .lean_other_registers = 38,
    .aligning_registers = 4,
    .widening_registers = 8,
    .gemv_max_sums = 32,

    .f64_flop_weight = 32,
    .emulated_flop_weight = 256,

    .min_split_steps = 4,
    .nv2_unrolled_steps = 8,
    .cpu_max_fragments = 2,
};
