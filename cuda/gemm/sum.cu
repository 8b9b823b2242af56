/* The second launch of a split-K GEMM: adds up the partial sums of the splits, and applies the epilogue.
 *
 * Tiling: each thread takes four neighbouring columns of one row. No shared memory is used.
 *
 * Pipeline: a thread loads 256 bytes of its columns at once, from as many splits, and then adds them in the
 * order of the splits. That order is fixed, so the result has the same bits on every run.
 *
 * Limits: the partial sums are read 16 bytes at a time, so their rows must be aligned and padded to four
 * columns. There is no table of products. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/gemm/double_epilogue.cuh"

constexpr int BYTES_IN_FLIGHT = 256;

template <class Sum> struct alignas(CHUNK_BYTES) Quad { Sum values[CUDA_SUM_COLUMNS]; };

/* Adds every split's partial sums to the total. The first split's are at `address`. */
template <class Sum>
DEVICE void add_splits(Quad<Sum> &total, const cuda_gemm_launch &launch, uint64_t address) {
    constexpr int IN_FLIGHT = BYTES_IN_FLIGHT / sizeof total;
#pragma unroll 1
    for (uint32_t first = 0; first < launch.splits; first += IN_FLIGHT) {
        Quad<Sum> partials[IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            if (first + i < launch.splits) {
                partials[i] = in_global<const Quad<Sum>>(address + (first + i) * launch.split_stride);
            }
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * CUDA_SUM_COLUMNS; i++) {
            Sum &sum = total.values[i % CUDA_SUM_COLUMNS];
            sum = add_wrapping(sum, partials[i / CUDA_SUM_COLUMNS].values[i % CUDA_SUM_COLUMNS]);
        }
    }
}

template <class Sum> DEVICE void sum_splits(const cuda_sum_launch &launch) {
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
    if (index >= gemm.end_tile) {
        return;
    }
    Quad<Sum> total = {};
    add_splits(total, gemm,
               window.address_in(tile.start_of(launch.partials), launch.partials.pitch, sizeof(Sum)));
    finish_quad(gemm, tile, window, total.values);
}

/* Defines sum_SUFFIX, for partial sums of that type. Asking for only four workgroups on an SM leaves
 * the registers for all the loads. */
#define SUM_KERNEL(suffix, Sum) \
    GEMM_KERNEL(sum_##suffix, __launch_bounds__(CUDA_SUM_THREADS, 4), cuda_sum_launch, sum_splits<Sum>)

SUM_KERNEL(f32, float)
SUM_KERNEL(i32, int32_t)
SUM_KERNEL(f64, double)
