/* The rates of the khr and tiled variants, and the figures of direct.comp, were fitted on an H200 under
 * Vulkan. The rates of the lean and dot variants are guesses, as they are for GEMM. */
#include "shaders/convolution/tuning.h"

/* clang-format off */
const gemm_shader_variant convolution_shader_variants[] = {
    /* name               family                    grid    part  step  repacks  use                resident  rate */
    {"khr_huge",          GEMM_SHADER_KHR,          2,  4, 4, 4,  2,   false,   FOR_GPUS,          1,        1240},
    {"khr_high",          GEMM_SHADER_KHR,          4,  2, 4, 4,  2,   false,   FOR_GPUS,          1,        1210},
    {"khr_broad",         GEMM_SHADER_KHR,          4,  2, 3, 4,  4,   false,   FOR_GPUS,          1,         930},
    {"khr_large",         GEMM_SHADER_KHR,          2,  2, 4, 4,  2,   false,   FOR_GPUS,          2,         700},
    {"khr_long",          GEMM_SHADER_KHR,          2,  4, 4, 2,  4,   false,   FOR_GPUS,          1,         830},
    {"khr_tall",          GEMM_SHADER_KHR,          8,  1, 2, 4,  4,   false,   FOR_GPUS,          1,         790},
    {"khr_slim",          GEMM_SHADER_KHR,          4,  1, 3, 4,  2,   false,   FOR_GPUS,          2,         610},
    {"khr_medium",        GEMM_SHADER_KHR,          2,  2, 2, 2,  4,   false,   FOR_ALL,           2,         480},
    {"khr_narrow",        GEMM_SHADER_KHR,          4,  1, 2, 2,  4,   false,   FOR_GPUS,          2,         435},
    {"khr_thin",          GEMM_SHADER_KHR,          4,  1, 2, 1,  4,   false,   FOR_GPUS,          2,         265},
    {"tiled_large",       GEMM_SHADER_TILED,       16, 16, 8, 8,  8,   false,   FOR_GPUS,          2,         100},
    {"tiled_tall",        GEMM_SHADER_TILED,       16,  8, 8, 8,  8,   false,   FOR_GPUS,          3,          97},
    {"tiled_medium",      GEMM_SHADER_TILED,        8, 16, 8, 4, 16,   false,   FOR_ALL,           3,          87},
    {"tiled_narrow",      GEMM_SHADER_TILED,       16,  8, 8, 4,  8,   false,   FOR_GPUS,          4,          68},
    {"lean_khr_large",    GEMM_SHADER_LEAN_KHR,     16, 16, 8, 8,  2,   false,   FOR_FEW_REGISTERS, 2,         430},
    {"lean_khr_medium",   GEMM_SHADER_LEAN_KHR,      8, 16, 8, 4,  2,   false,   FOR_FEW_REGISTERS, 2,         300},
    {"lean_khr_narrow",   GEMM_SHADER_LEAN_KHR,     16,  8, 4, 4,  2,   false,   FOR_FEW_REGISTERS, 2,         180},
    {"lean_tiled_large",  GEMM_SHADER_LEAN_TILED,   16, 16, 8, 8, 16,   false,   FOR_FEW_REGISTERS, 2,          66},
    {"lean_tiled_medium", GEMM_SHADER_LEAN_TILED,    8, 16, 8, 4, 16,   false,   FOR_FEW_REGISTERS, 3,          52},
    {"lean_tiled_narrow", GEMM_SHADER_LEAN_TILED,   16,  8, 4, 4, 16,   false,   FOR_FEW_REGISTERS, 3,          34},
    {"dot_large",         GEMM_SHADER_DOT,          16, 16, 8, 8, 64,   false,   FOR_FEW_REGISTERS, 2,         142},
    {"dot_medium",        GEMM_SHADER_DOT,           8, 16, 8, 4, 64,   false,   FOR_FEW_REGISTERS, 3,         104},
    {"bound",             GEMM_SHADER_BOUND,         8, 16, 8, 4, 16,   false,   FOR_ALL,           3,          38},
    {"lean_bound",        GEMM_SHADER_LEAN_BOUND,    8, 16, 8, 4, 16,   false,   FOR_FEW_REGISTERS, 3,          24},
};

const direct_variant direct_variants[] = {
    /* name          strip  is_long  bound */
    {"direct_8",     8,     true,    false},
    {"direct_7",     7,     true,    false},
    {"direct_4",     4,     false,   false},
    {"direct_bound", 4,     false,   true},
};
/* clang-format on */
const size_t convolution_shader_variant_count = COUNT_OF(convolution_shader_variants);
const size_t direct_variant_count = COUNT_OF(direct_variants);

const double convolution_scattered_taps_per_microsecond = 1100;

const direct_tuning direct_tuned = {
    .invocations = 128,
    .max_quads = 16,
    .max_weight_bytes = 14 * 1024,
    .max_taps = 11,
    .max_mixing_taps = 3,
    .input_registers_per_pixel = 14,
    .max_group_channels = 16,

    .instructions_per_cycle = 90,
    .load_instructions = 10,
    .pixel_instructions = 20,
    .strip_instructions = 250,
    .run_microseconds = 0.4,
};
