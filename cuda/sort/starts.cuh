/* Replaces the first row of each band by the places of the band's first keys.
 *
 * A workgroup takes 8 digits, which are one sector of each row, and cuts the bands into 128 slices. A thread
 * holds one digit of one slice in its registers. The slices' sums are combined by shuffles within a warp, and
 * through shared memory between the warps. There may be at most CUDA_SORT_MAX_BANDS bands. */
#pragma once

#include "cuda/common/dependent_launch.cuh"
#include "cuda/sort/digits.cuh"

DEVICE void find_starts(const cuda_sort_launch &launch) {
    constexpr int COLUMNS = CUDA_SORT_STARTS_DIGITS;
    constexpr int SLICES = CUDA_SORT_STARTS_THREADS / COLUMNS;
    constexpr int WARP_SLICES = WARP_THREADS / COLUMNS;
    constexpr int MOST_SLICE_BANDS = CUDA_SORT_MAX_BANDS / SLICES;
    /* The sums of each warp's first rows, and of its second rows. */
    __shared__ uint32_t warp_sums[2][SLICES / WARP_SLICES][COLUMNS];
    wait_for_previous_launch();
    allow_next_launch();

    const uint32_t lane = threadIdx.x % WARP_THREADS;
    const uint32_t warp = threadIdx.x / WARP_THREADS;
    const uint32_t column = threadIdx.x % COLUMNS;
    const uint32_t digit = blockIdx.x * COLUMNS + column;
    const uint32_t slice_bands = divide_up(launch.bands, SLICES);
    const uint32_t first = threadIdx.x / COLUMNS * slice_bands;
    const uint32_t end = min(first + slice_bands, launch.bands);

    uint32_t counts[MOST_SLICE_BANDS] = {};
    uint32_t smaller = 0;
    uint32_t own = 0;
#pragma unroll
    for (int i = 0; i < MOST_SLICE_BANDS; i++) {
        if (first + i < end) {
            const uint32_t word = band_row(first + i, 0, launch)[digit];
            counts[i] = band_row(first + i, 1, launch)[digit] - word;
            smaller += word;
            own += counts[i];
        }
    }
    uint32_t through_own = own;
#pragma unroll
    for (int distance = COLUMNS; distance < WARP_THREADS; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(ALL_LANES, through_own, distance);
        through_own += lane >= distance ? earlier : 0;
        smaller += __shfl_xor_sync(ALL_LANES, smaller, distance);
    }
    if (lane >= WARP_THREADS - COLUMNS) {
        warp_sums[0][warp][column] = smaller;
        warp_sums[1][warp][column] = smaller + through_own;
    }
    __syncthreads();

    uint32_t place = 0;
#pragma unroll
    for (int i = 0; i < SLICES / WARP_SLICES; i += WARP_SLICES) {
        const uint32_t other = i + lane / COLUMNS;
        place += warp_sums[other < warp][other][column];
    }
#pragma unroll
    for (int distance = COLUMNS; distance < WARP_THREADS; distance *= 2) {
        place += __shfl_xor_sync(ALL_LANES, place, distance);
    }
    place += through_own - own;
#pragma unroll
    for (int i = 0; i < MOST_SLICE_BANDS; i++) {
        if (first + i < end) {
            band_row(first + i, 0, launch)[digit] = place;
            place += counts[i];
        }
    }
}
