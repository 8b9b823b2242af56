/* The second launch of a split-K GEMM: adds up the partial sums of the splits, and applies the epilogue.
 *
 * Tiling: each thread takes four neighbouring columns of one row. No shared memory is used.
 *
 * Pipeline: a thread loads its columns of up to 16 splits at once, and then adds them in the order of the
 * splits. That order is fixed, so the result has the same bits on every run.
 *
 * Limits: the partial sums are read 16 bytes at a time, so their rows must be aligned and padded to that.
 * There is no table of products. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/gemm/epilogue.cuh"

constexpr int LOADS_IN_FLIGHT = 16;

using SumFragment = OutputFragment<1, 0, 1, 0, CUDA_SUM_COLUMNS>;

/* Adds every split's partial sums to the fragment. The first split's are at `address`. */
DEVICE void add_splits(SumFragment &fragment, const cuda_gemm_launch &launch, uint64_t address) {
    bool integer = has_integer_accumulators(launch);
    auto add = [&](uint32_t &sum, uint32_t partial) {
        sum = integer ? sum + partial : __float_as_uint(__uint_as_float(sum) + __uint_as_float(partial));
    };
#pragma unroll 1
    for (uint32_t first = 0; first < launch.splits; first += LOADS_IN_FLIGHT) {
        uint4 partials[LOADS_IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
            if (first + i < launch.splits) {
                partials[i] = in_global<const uint4>(address + (first + i) * launch.split_stride);
            }
        }
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
            add(fragment.values[0], partials[i].x);
            add(fragment.values[1], partials[i].y);
            add(fragment.values[2], partials[i].z);
            add(fragment.values[3], partials[i].w);
        }
    }
}

extern "C" __global__ void __launch_bounds__(CUDA_SUM_THREADS)
    sum_splits(const __grid_constant__ cuda_sum_launch launch) {
    const cuda_gemm_launch &gemm = launch.gemm;
    uint32_t index = blockIdx.x * CUDA_SUM_THREADS + threadIdx.x;
    uint32_t threads_per_row = divide_up(gemm.product.n, CUDA_SUM_COLUMNS);
    Tile tile = {&gemm.product};
    tile.set_batch(gemm, index / threads_per_row / gemm.product.m);
    tile.row = index / threads_per_row % gemm.product.m;
    tile.column = index % threads_per_row * CUDA_SUM_COLUMNS;
    Window window = tile_window(tile, CUDA_SUM_COLUMNS);
    wait_for_previous_launch();
    allow_next_launch();
    if (index >= gemm.tile_count) {
        return;
    }
    SumFragment fragment = {};
    add_splits(fragment, gemm,
               window.address_in(tile.start_of(launch.partials), launch.partials.pitch, ACCUMULATOR_BYTES));
    fragment.apply_epilogue<true>(gemm, tile, window);
    fragment.store<true>(out_address(gemm, tile, window), gemm.product.out.pitch, gemm.out_type, window);
}
