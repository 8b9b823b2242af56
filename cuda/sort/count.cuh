/* Counts the digits of each band, and fills in the tables.
 *
 * A workgroup goes through its band tile by tile, with one histogram in shared memory. Before each tile, it
 * writes that out as the tile's row. The order of the keys within a tile does not matter, so they are loaded
 * in aligned vectors of 16 bytes, and only those at the tile's two ends one by one. */
#pragma once

#include "cuda/common/dependent_launch.cuh"
#include "cuda/sort/digits.cuh"

template <int KeyBytes> struct key_counter {
    using key_type = stored_type<KeyBytes>;
    static constexpr int VECTOR_KEYS = sizeof(uint4) / KeyBytes;
    static constexpr int VECTORS_IN_FLIGHT = 4;
    struct alignas(sizeof(uint4)) vector {
        key_type keys[VECTOR_KEYS];
    };

    const cuda_sort_launch &launch;
    uint32_t *histogram;

    DEVICE void count_key(key_type key) const {
        atomicAdd(&histogram[digit_of(as_integer<KeyBytes>(key, launch), launch.shift, launch)], 1);
    }

    DEVICE void count_keys(const key_type *keys, uint32_t count) const {
        const uint32_t head =
            min(count, uint32_t(-reinterpret_cast<uint64_t>(keys) / KeyBytes % VECTOR_KEYS));
        const auto vectors = reinterpret_cast<const vector *>(keys + head);
        const uint32_t vector_count = (count - head) / VECTOR_KEYS;
        for (uint32_t first = threadIdx.x; first < vector_count; first += VECTORS_IN_FLIGHT * THREADS) {
            vector loaded[VECTORS_IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < VECTORS_IN_FLIGHT; i++) {
                loaded[i] = vectors[min(first + i * THREADS, vector_count - 1)];
            }
#pragma unroll
            for (int i = 0; i < VECTORS_IN_FLIGHT; i++) {
                if (first + i * THREADS < vector_count) {
#pragma unroll
                    for (const key_type key : loaded[i].keys) {
                        count_key(key);
                    }
                }
            }
        }
        const uint32_t loose = threadIdx.x < head ? threadIdx.x : vector_count * VECTOR_KEYS + threadIdx.x;
        if (loose < count) {
            count_key(keys[loose]);
        }
    }
};

template <int KeyBytes> DEVICE void count_band(const cuda_sort_launch &launch) {
    __shared__ uint32_t histogram[DIGITS];
    __shared__ uint32_t warp_sums[DIGIT_WARPS];
    const bool owns_digit = threadIdx.x < DIGITS;
    if (owns_digit) {
        histogram[threadIdx.x] = 0;
    }
    wait_for_previous_launch();
    allow_next_launch();

    /* The bands are taken from the last to the first, so that the L2 cache ends up with the keys that are
     * scattered first. */
    const uint32_t band = launch.bands - 1 - blockIdx.x;
    const uint32_t count = element_count(launch);
    const uint32_t tiles = divide_up(count, launch.tile_elements);
    const uint32_t band_tiles = tiles_per_band(tiles, launch);
    uint32_t counted = 0;
    for (uint32_t tile = band * band_tiles; tile < min((band + 1) * band_tiles, tiles); tile++) {
        const uint32_t first = tile * launch.tile_elements;
        __syncthreads();
        key_counter<KeyBytes>{launch, histogram}.count_keys(
            reinterpret_cast<const stored_type<KeyBytes> *>(launch.keys) + first,
            min(launch.tile_elements, count - first));
        __syncthreads();
        if (owns_digit) {
            tile_row(tile, launch)[threadIdx.x] = counted;
            counted = histogram[threadIdx.x ^ launch.inverted];
        }
    }
    if (owns_digit) {
        const uint32_t smaller = sum_before_own_digit(counted, warp_sums);
        band_row(band, 0, launch)[threadIdx.x] = smaller;
        band_row(band, 1, launch)[threadIdx.x] = smaller + counted;
    }
}
