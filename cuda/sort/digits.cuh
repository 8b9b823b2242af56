/* What the sort kernels share: keys and their digits, counts and bands, and a scan over the digits. */
#pragma once

#include "cuda/common/basics.cuh"
#include "cuda/sort/launch.h"

constexpr int DIGITS = CUDA_SORT_DIGITS;
constexpr int THREADS = CUDA_SORT_THREADS;
constexpr int WARPS = THREADS / WARP_THREADS;
constexpr int DIGIT_WARPS = DIGITS / WARP_THREADS;

/* An element's type in memory, and in registers and shared memory. With no values, any type will do. */
template <int Bytes> struct element_types {
    using stored = uint32_t;
    using held = uint32_t;
};
template <> struct element_types<2> {
    using stored = uint16_t;
    using held = uint32_t;
};
template <> struct element_types<8> {
    using stored = uint64_t;
    using held = uint64_t;
};
template <int Bytes> using stored_type = typename element_types<Bytes>::stored;
template <int Bytes> using held_type = typename element_types<Bytes>::held;

/* Makes a float compare like a signed integer, and leaves an integer as it is. This is its own inverse. */
template <int Bytes>
DEVICE held_type<Bytes> as_integer(held_type<Bytes> key, const cuda_sort_launch &launch) {
    if constexpr (Bytes == 8) {
        return key ^ (int64_t(key) >> 63 & launch.float_bits);
    } else {
        return key ^ (int32_t(key << (32 - 8 * Bytes)) >> 31 & uint32_t(launch.float_bits));
    }
}

template <class Key> DEVICE uint32_t digit_of(Key key, uint32_t shift, const cuda_sort_launch &launch) {
    return uint32_t(key >> shift) & launch.mask;
}

DEVICE uint32_t element_count(const cuda_sort_launch &launch) {
    if (launch.device_count_bytes == 0) {
        return launch.count;
    }
    const auto words = reinterpret_cast<const uint32_t *>(launch.device_count);
    const bool is_huge = launch.device_count_bytes == sizeof(uint64_t) && words[1] != 0;
    return is_huge ? launch.count : min(words[0], launch.count);
}

/* The last bands may have fewer tiles than this, or none. */
DEVICE uint32_t tiles_per_band(uint32_t tiles, const cuda_sort_launch &launch) {
    return divide_up(tiles, launch.bands);
}

DEVICE uint32_t *tile_row(uint32_t tile, const cuda_sort_launch &launch) {
    return reinterpret_cast<uint32_t *>(launch.tile_rows) + tile * DIGITS;
}

/* `which` is 0 for the band's first row, and 1 for its second. */
DEVICE uint32_t *band_row(uint32_t band, uint32_t which, const cuda_sort_launch &launch) {
    return reinterpret_cast<uint32_t *>(launch.band_rows) + (2 * band + which) * DIGITS;
}

/* Returns the sum of `own` over the threads before this one. Exactly the first DIGITS threads must call it.
 */
DEVICE uint32_t sum_before_own_digit(uint32_t own, uint32_t (&warp_sums)[DIGIT_WARPS]) {
    const uint32_t lane = threadIdx.x % WARP_THREADS;
    const uint32_t warp = threadIdx.x / WARP_THREADS;
    uint32_t sum = own;
#pragma unroll
    for (int distance = 1; distance < WARP_THREADS; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane >= distance ? earlier : 0;
    }
    if (lane == WARP_THREADS - 1) {
        warp_sums[warp] = sum;
    }
    asm volatile("bar.sync 1, %0;" ::"n"(DIGITS) : "memory");
#pragma unroll
    for (int other = 0; other < DIGIT_WARPS - 1; other++) {
        const uint32_t earlier = warp_sums[other];
        sum += other < warp ? earlier : 0;
    }
    return sum - own;
}
