/* The times were fitted to an H200. Those of the variants with bindings only put them in order. */
#include "shaders/sort/tuning.h"

#include "base/numbers.h"

/* clang-format off */
const sort_variant sort_variants[] = {
    /* name           single bound  subgroups items least  first          further */
    {"single_small",  true,  false,  8,        8,    4,    { 2.5,  3.0},  { 0,    0  }},
    {"single_medium", true,  false,  8,       16,   16,    { 3.0,  3.6},  { 0,    0  }},
    {"single_large",  true,  false, 16,       16,   32,    { 4.5,  5.5},  { 0,    0  }},
    {"single_bound",  true,  true,   4,        8,    1,    { 8.0,  9.0},  { 0,    0  }},
    {"tiles_small",   false, false,  8,        8,    4,    { 3.0,  3.5},  { 2.0,  3.6}},
    {"tiles_medium",  false, false,  8,       16,   16,    { 4.2,  5.0},  { 2.7,  4.8}},
    {"tiles_large",   false, false,  8,       22,   32,    { 5.6,  6.8},  { 3.5,  5.5}},
    {"tiles_bound",   false, true,   4,        8,    1,    {20.0, 40.0},  {10.0, 20.0}},
};
/* clang-format on */

const size_t sort_variant_count = COUNT_OF(sort_variants);

const sort_tuning sort_shader_tuning = {
    .launch_microseconds = 3.5,
    .band_row_microseconds = 0.012,
    .summed_bands = 64,
    .bands_per_sm = 4,
    .count_threads = 512,
    .few_items = 4,
    .few_tiles_per_sm = 2,
    .few_microseconds = 3.0,
};
