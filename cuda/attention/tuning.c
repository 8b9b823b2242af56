/* The figures were fitted on an H100. Other cards differ in them, but little in how they order the plans. */
#include "cuda/attention/tuning.h"

#include "base/numbers.h"

/* clang-format off */
const attention_cuda_variant attention_cuda_variants[] = {
    /* name       wgmma  rows  depths    resident  step  alone */
    {"wgmma_128", true,  128,    1,  64, 1,        1.1,  1.1},
    {"wgmma_128", true,  128,   65, 128, 1,        1.6,  1.6},
    {"wgmma_128", true,  128,  129, 192, 1,        1.2,  1.2},
    {"wgmma_128", true,  128,  193, 256, 1,        1.5,  1.5},
    {"wgmma_64",  true,   64,    1,  64, 1,        0.7,  0.7},
    {"wgmma_64",  true,   64,   65, 128, 1,        0.95, 0.95},
    {"wgmma_64",  true,   64,  129, 192, 1,        0.7,  0.7},
    {"wgmma_64",  true,   64,  193, 256, 1,        0.9,  0.9},
    {"mma_64",    false,  64,    1,  64, 4,        2.2,  0.9},
    {"mma_64",    false,  64,   65, 128, 3,        3.0,  1.4},
    {"mma_64",    false,  64,  129, 256, 2,        4.0,  2.4},
};
/* clang-format on */
const size_t attention_cuda_variant_count = COUNT_OF(attention_cuda_variants);

const attention_cuda_tuning attention_cuda_tuned = {
    .tile_microseconds = 1.5,
    .merge_microseconds = 2,
    .imported_merge_microseconds = 5,
    .memory_bytes_per_microsecond = 3e6,
    .exposed_share = 0.05,
    .unaligned_slowdown = 4,
    .straggler_share = 0.25,
    .max_split_waves = 4,
    .section_bytes = 32 * MIB,
    .least_section_waves = 4,
};
