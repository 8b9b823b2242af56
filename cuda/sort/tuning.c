/* The times were fitted to an H200. */
#include "cuda/sort/tuning.h"

const cuda_sort_tuning sort_cuda_tuning = {
    .small = {"runs_small", {6.0, 8.0}, {4.0, 7.0}},
    .large = {"runs_large", {9.5, 13.0}, {7.5, 12.5}},
    .native = {.starts_microseconds = 2.5, .least_count = 540000},
    .imported = {.starts_microseconds = 5.0, .least_count = 1100000},
    .counted_key_microseconds = 0.00012,
    .band_row_microseconds = 0.012,
    .summed_bands = 64,
    .bands_per_sm = 4,
};
