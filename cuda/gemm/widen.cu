/* Repacks quantized weights: widens them to a matrix of A's type, which any kernel can then multiply.
 *
 * Tiling: each thread takes one run of 32 weights (cuda/common/quantized.cuh).
 *
 * Pipeline: a warp passes its runs through shared memory, so that its stores are coalesced.
 *
 * Limits: the destination's rows must be aligned to 16 bytes. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/gemm/tiles.cuh"

template <int Bits>
DEVICE void widen_run(uint4 (&to)[RUN_CHUNKS + 1], const cuda_gemm_launch &launch, const Tile &tile,
                      uint32_t run) {
    WeightRun<Bits> weights;
    weights_of(launch, tile).load(weights, run * RUN_WEIGHTS);
    Float16Types::dispatch(launch.input_type, [&](auto element) {
#pragma unroll
        for (int i = 0; i < RUN_CHUNKS; i++) {
            to[i] = weights.template chunk<decltype(element)::TYPE>(i);
        }
    });
}

extern "C" __global__ void __launch_bounds__(CUDA_WIDEN_THREADS)
    widen(const __grid_constant__ cuda_widen_launch launch) {
    __shared__ uint4
        widened[CUDA_WIDEN_THREADS][RUN_CHUNKS + 1]; /* the padding spreads them over the banks */
    const cuda_gemm_launch &gemm = launch.gemm;
    uint32_t index = blockIdx.x * CUDA_WIDEN_THREADS + threadIdx.x;
    uint32_t row_runs = gemm.product.k / RUN_WEIGHTS;
    uint32_t run = index % row_runs;
    Tile tile = {&gemm.product};
    tile.set_batch(gemm, index / row_runs / gemm.product.n);
    tile.column = index / row_runs % gemm.product.n;
    uint64_t to = tile.start_of(launch.to) + tile.column * launch.to.pitch + run * RUN_CHUNKS * CHUNK_BYTES;
    wait_for_previous_launch();
    allow_next_launch();
    if (index >= gemm.end_tile) {
        to = 0;
    } else if (gemm.weight_type == TWQ_TYPE_I4) {
        widen_run<4>(widened[threadIdx.x], gemm, tile, run);
    } else {
        widen_run<8>(widened[threadIdx.x], gemm, tile, run);
    }
    __syncwarp();
    uint32_t lane = threadIdx.x % WARP_THREADS;
#pragma unroll
    for (int pass = 0; pass < RUN_CHUNKS; pass++) {
        uint32_t owner = (pass * WARP_THREADS + lane) / RUN_CHUNKS;
        uint64_t address = __shfl_sync(ALL_LANES, to, owner);
        if (address) {
            in_global<uint4>(address + lane % RUN_CHUNKS * CHUNK_BYTES) =
                widened[threadIdx.x - lane + owner][lane % RUN_CHUNKS];
        }
    }
}
