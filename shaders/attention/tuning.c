/* The times and rates were fitted on an H100 under Vulkan. They serve for every device, since only the order
 * of the estimates matters. The counts of registers were fitted to what Mesa's compilers report for AMD and
 * Intel. */
#include "shaders/attention/tuning.h"

/* clang-format off */
const attention_shader_variant attention_shader_variants[] = {
    /* name         family                   width  rows  keys  for CPUs  resident  rate */
    {"decode",      ATTENTION_SHADER_DECODE,     4,    4,    4, true,     4,          50},
    {"nv2_large",   ATTENTION_SHADER_NV2,        8,    1,   64, false,    1,         500},
    {"nv2_small",   ATTENTION_SHADER_NV2,        4,    1,   64, false,    2,         400},
    {"khr_large",   ATTENTION_SHADER_KHR,        8,    1,   64, false,    1,         400},
    {"khr_small",   ATTENTION_SHADER_KHR,        4,    1,   64, true,     2,         300},
    {"tiled",       ATTENTION_SHADER_TILED,    256,   64,   64, true,     2,          60},
    {"bound",       ATTENTION_SHADER_BOUND,    128,   64,   64, true,     2,          40},
};
/* clang-format on */
const size_t attention_shader_variant_count = COUNT_OF(attention_shader_variants);

const uint32_t attention_shader_depths[] = {32, 64, 96, 128, 192, ATTENTION_MAX_DEPTH};

const attention_shader_tuning attention_shader_tuned = {
    .cycles_per_microsecond = 1750,
    .launch_microseconds = 3,
    .tile_microseconds = 2,
    .step_microseconds = 0.9,
    .bytes_per_microsecond = 22e3,
    .exposed_share = 0.125,
    .unaligned_slowdown = 1.5,

    .min_split_steps = 2,
    .max_splits = 256,
    .max_waves = 4,

    .max_bunch = 32,
    .max_bunch_bytes = 16 * MIB,

    .assumed_registers = 255,
    .decode_other_registers = 40,
    .matrix_other_registers = 30,
    .tiled_other_registers = 50,

    .combine_invocations = 128,
    .max_sharers = 32,

    .cpu_max_matrix_depth = 64,
    .cpu_max_step_keys = 16,
    .cpu_max_steps = 256,
};
