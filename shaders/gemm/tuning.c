/* The figures were fitted on an H100 under Vulkan. They serve for every device, since only the order
 * of the estimates matters. Few workgroups are resident because that driver gives an SM only 48 KiB
 * of shared memory. */
#include "shaders/gemm/tuning.h"

/* clang-format off */
const gemm_shader_variant gemm_shader_variants[] = {
    /* name          family             grid    part  step  repacks  on CPUs  resident  rate */
    {"khr_huge",     GEMM_SHADER_KHR,    2,  4, 4, 4,  2,   true,    false,   1,        1150},
    {"khr_large",    GEMM_SHADER_KHR,    2,  2, 4, 4,  2,   true,    true,    2,         735},
    {"khr_long",     GEMM_SHADER_KHR,    2,  4, 4, 2,  4,   false,   false,   1,         900},
    {"khr_medium",   GEMM_SHADER_KHR,    2,  2, 2, 2,  4,   false,   false,   2,         420},
    {"khr_deep",     GEMM_SHADER_KHR,    2,  2, 2, 2,  8,   false,   false,   1,         480},
    {"khr_small",    GEMM_SHADER_KHR,    2,  2, 1, 1,  8,   false,   true,    2,         205},
    {"khr_wide",     GEMM_SHADER_KHR,    1,  4, 1, 1, 16,   false,   false,   1,         245},
    {"khr_tall",     GEMM_SHADER_KHR,    4,  1, 1, 1, 16,   false,   false,   1,         245},
    {"nv2_large",    GEMM_SHADER_NV2,    2,  4, 4, 2,  4,   true,    false,   1,         680},
    {"tiled_large",  GEMM_SHADER_TILED, 16, 16, 8, 8,  8,   false,   false,   2,         110},
    {"tiled_medium", GEMM_SHADER_TILED,  8, 16, 8, 4, 16,   false,   true,    3,          80},
    {"tiled_wide",   GEMM_SHADER_TILED,  4, 16, 4, 4, 32,   false,   true,    2,          45},
    {"bound",        GEMM_SHADER_BOUND,  8, 16, 8, 4, 16,   false,   true,    3,          40},
};
/* clang-format on */
const size_t gemm_shader_variant_count = COUNT_OF(gemm_shader_variants);

const gemm_shader_tuning gemm_shader_tuned = {
    .cycles_per_microsecond = 1750,
    .launch_microseconds = 3,
    .step_latency_microseconds = 0.23,
    .outputs_per_microsecond = 10e3,
    .bytes_per_microsecond = 20e3,
    .exposed_share = 0.125,
    .half_aligned_slowdown = 1.25,
    .unaligned_slowdown = 1.7,

    .assumed_gpu_sms = 32,
    .assumed_cpu_cores = 8,

    .min_split_steps = 4,
    .nv2_unrolled_steps = 8,
    .cpu_max_fragments = 2,
};
