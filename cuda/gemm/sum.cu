/* Ends a split GEMM: each thread adds up four columns of every split, in order, and applies the epilogue. */
#include "cuda/gemm/epilogue.cuh"

constexpr int BATCH = 16; /* loads in flight */

using SumPatch = Patch<1, 0, 1, 0, CUDA_SUM_COLUMNS>;

DEVICE void add_splits(SumPatch &patch, const cuda_gemm_launch &launch, uint64_t address) {
    bool integer = launch.input_type == TWQ_TYPE_I8;
    auto add = [&](uint32_t &sum, uint32_t part) {
        sum = integer ? sum + part : __float_as_uint(__uint_as_float(sum) + __uint_as_float(part));
    };
#pragma unroll 1
    for (uint32_t first = 0; first < launch.splits; first += BATCH) {
        uint4 parts[BATCH] = {};
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (first + i < launch.splits) {
                parts[i] = in_global<const uint4>(address + (first + i) * launch.split_stride);
            }
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            add(patch.values[0], parts[i].x);
            add(patch.values[1], parts[i].y);
            add(patch.values[2], parts[i].z);
            add(patch.values[3], parts[i].w);
        }
    }
}

extern "C" __global__ void __launch_bounds__(CUDA_SUM_THREADS)
    sum_splits(const __grid_constant__ cuda_sum_launch launch) {
    const cuda_gemm_launch &gemm = launch.gemm;
    uint32_t index = blockIdx.x * CUDA_SUM_THREADS + threadIdx.x;
    uint32_t across = divide_up(gemm.product.n, CUDA_SUM_COLUMNS);
    Tile tile = {&gemm.product};
    tile.set_batch(gemm, index / across / gemm.product.m);
    tile.row = index / across % gemm.product.m;
    tile.column = index % across * CUDA_SUM_COLUMNS;
    Window window = tile_window(tile, CUDA_SUM_COLUMNS);
    wait_for_earlier_launch();
    admit_next_launch();
    if (index >= gemm.tile_count) {
        return;
    }
    SumPatch patch = {};
    add_splits(patch, gemm,
               window.corner(tile.start_of(launch.partials), launch.partials.pitch, sizeof(float)));
    patch.finish<true>(gemm, tile, window);
    patch.store<true>(out_corner(gemm, tile, window), gemm.product.out.pitch, gemm.out_type, window);
}
