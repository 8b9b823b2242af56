/* The times and rates were fitted on an H200 under Vulkan. They serve for every device, since only the order
 * of the estimates matters. The counts of registers were fitted to what Mesa's compilers report for AMD and
 * Intel. */
#include "shaders/attention/tuning.h"

/* clang-format off */
const attention_shader_variant attention_shader_variants[] = {
    /* name           family                   width  rows  keys  for CPUs  resident  rate */
    {"decode",        ATTENTION_SHADER_DECODE,     4,    8,    8, true,     2,          80},
    {"matrix_large",  ATTENTION_SHADER_MATRIX,     8,    1,   64, false,    1,         770},
    {"matrix_tall",   ATTENTION_SHADER_MATRIX,     4,    2,   64, false,    2,         940},
    {"matrix_small",  ATTENTION_SHADER_MATRIX,     4,    1,   64, true,     2,         700},
    {"matrix_narrow", ATTENTION_SHADER_MATRIX,     1,    1,   16, false,    8,         420},
    {"tiled",         ATTENTION_SHADER_TILED,    128,   64,   32, true,     2,          85},
    {"bound",         ATTENTION_SHADER_BOUND,    128,   64,   32, true,     2,          60},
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
    .softmax_products = 80,
    .unaligned_slowdown = 1.5,

    .min_split_steps = 2,
    .max_splits = 256,
    .max_waves = 4,

    .max_bunch = 32,
    .max_bunch_bytes = 16 * MIB,

    .assumed_registers = 280,
    .decode_other_registers = 40,
    .matrix_other_registers = 30,
    .tiled_other_registers = 46,
    .uniform_registers = 24,
    .max_lean_registers = 128,

    .max_far_depth = 128,
    .min_crowded_keys = 32,

    .combine_invocations = 128,
    .max_sharers = 32,

    .cpu_max_matrix_depth = 32,
    .cpu_max_step_keys = 16,
    .cpu_max_decode_rows = 4,
    .cpu_max_steps = 256,
};
