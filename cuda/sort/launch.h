/* What the host and the sort kernels agree on. Both C and CUDA C++ include this header.
 *
 * The passes, tiles, bands and tables are those of the shaders, which shaders/sort/params.h describes. Here
 * every place has 32 bits, so starts.cuh replaces only the first row of a band. */
#ifndef TWINQ_CUDA_SORT_LAUNCH_H
#define TWINQ_CUDA_SORT_LAUNCH_H

#include <stdint.h>

enum {
    CUDA_SORT_DIGIT_BITS = 8,
    CUDA_SORT_DIGITS = 1 << CUDA_SORT_DIGIT_BITS,
    CUDA_SORT_THREADS = 512, /* of the kernels that count and scatter */
    /* A tile has this many elements for each thread, or twice as many. */
    CUDA_SORT_ITEMS = 16,
    CUDA_SORT_STARTS_THREADS = 1024,
    CUDA_SORT_STARTS_DIGITS = 8, /* for each workgroup */
    CUDA_SORT_MAX_BANDS = 1024,
    /* What a workgroup that scatters needs beside its staged elements. */
    CUDA_SORT_TABLES_SHARED_BYTES = (CUDA_SORT_THREADS / 32 + 3) * CUDA_SORT_DIGITS * 4 + 32,
};

/* X(key bytes, value bytes, items) for each kernel that scatters. */
/* clang-format off */
#define CUDA_SORT_SCATTER_KERNELS(X)                            \
    X(2, 0, 16) X(2, 4, 16) X(2, 8, 16) X(2, 0, 32) X(2, 4, 32) \
    X(4, 0, 16) X(4, 4, 16) X(4, 8, 16) X(4, 0, 32) X(4, 4, 32) \
    X(8, 0, 16) X(8, 4, 16) X(8, 8, 16)
/* clang-format on */

typedef struct cuda_sort_launch {
    uint64_t keys, values, out_keys, out_values;
    uint64_t tile_rows, band_rows;
    uint64_t device_count;
    uint64_t float_bits; /* those that are inverted in a negative key: all but the sign of a float, or none */
    uint64_t padding_key; /* has the greatest digit in every pass */
    uint32_t count;
    uint32_t device_count_bytes; /* 0 if there is none */
    uint32_t tile_elements;
    uint32_t bands;
    uint32_t sums_bands; /* the kernel of starts.cuh does not run */
    /* A key's digit is (key >> shift & mask). The digits rise once `inverted` has been inverted in them. */
    uint32_t shift, mask, inverted;
    uint32_t minus_one; /* the number -1, which the compiler cannot see through */
    uint32_t unused;
} cuda_sort_launch;

#endif
