/* The figures were fitted on an H200. Other cards differ in them, but little in how they order the plans. */
#include "cuda/attention/tuning.h"

#include "base/numbers.h"

/* clang-format off */
const attention_cuda_variant attention_cuda_variants[] = {
    /* name       wgmma  rows  depths    resident  step  alone  tile */
    {"wgmma_192", true,  192,    1,  64, 1,        1.31, 1.31,  3.0},
    {"wgmma_128", true,  128,    1,  64, 1,        1.11, 1.11,  2.1},
    {"wgmma_128", true,  128,   65, 128, 1,        1.47, 1.47,  2.1},
    {"wgmma_128", true,  128,  129, 192, 1,        1.04, 1.04,  2.1},
    {"wgmma_128", true,  128,  193, 256, 1,        1.35, 1.35,  2.1},
    {"wgmma_64",  true,   64,    1,  64, 1,        0.8,  0.8,   2.1},
    {"wgmma_64",  true,   64,   65, 128, 1,        1.05, 1.05,  2.1},
    {"wgmma_64",  true,   64,  129, 192, 1,        0.81, 0.81,  2.1},
    {"wgmma_64",  true,   64,  193, 256, 1,        0.87, 0.87,  2.1},
    {"mma_64",    false,  64,    1,  64, 4,        1.87, 0.8,   1.5},
    {"mma_64",    false,  64,   65, 128, 3,        2.7,  1.3,   2.1},
    {"mma_64",    false,  64,  129, 256, 2,        3.6,  1.75,  2.5},
};
/* clang-format on */
const size_t attention_cuda_variant_count = COUNT_OF(attention_cuda_variants);

const attention_cuda_tuning attention_cuda_tuned = {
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
