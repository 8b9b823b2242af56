/* Convolution on the tensor cores with mma.sync, for every GPU from sm_75 on.
 *
 * Tiling and pipeline are those of cuda/gemm/mma.cu, whose main loop and epilogue these kernels run. A tile
 * of 64 columns has its four warps one below the other. The filter is loaded as any B whose rows run along k.
 *
 * The workgroup gathers the panels of A from the images (gathered_panels.cuh). The rows' origins lie in
 * shared memory after the stages.
 *
 * Limits: sm_75 has no bf16 or TF32, and room for only the smaller tile. Every alignment works, but only
 * pieces of 16 bytes take the fast path, and those of 2 bytes pass through registers. */
#include "cuda/convolution/gathered_panels.cuh"
#include "cuda/gemm/mma_loop.cuh"

/* The counterpart of TileLoader on the fast path. It copies half of its chunks in each of the first two
 * slices. */
template <int Threads, int Height> struct GatherLoader {
    using Own = Pieces<uint4, Threads>;
    static constexpr int COPYING_SLICES = 2;
    static constexpr int SLICE_CHUNKS = Height / Own::ROWS_PER_PASS / COPYING_SLICES;

    const GatheredPanels<Threads, Height> &input;
    int step = 0;
    uint32_t chunk_mask = 1; /* the main loop clears it once every step has been copied */
    uint4 held[SLICE_CHUNKS];

    DEVICE void start_copies(uint32_t panels, int slice) {
        if (slice < COPYING_SLICES) {
            Own::start(held, panels, input.origins, input.tap_in_step(step, Own::byte()),
                       slice * SLICE_CHUNKS, chunk_mask);
        }
    }

    DEVICE void finish_copies(uint32_t panels, int slice) {
        if (slice < COPYING_SLICES) {
            Own::finish(held, panels, slice * SLICE_CHUNKS);
        }
    }

    DEVICE void advance() {
        step++;
    }
};

template <int Threads, int Height, bool Transposed>
DEVICE GatherLoader<Threads, Height> fast_loader(const GatheredPanels<Threads, Height> &input) {
    return {input};
}

constexpr int THREADS = 128;

template <twq_type Type, int Height, int Width> DEVICE void convolve(const cuda_convolution_launch &params) {
    constexpr int WARP_ROWS = THREADS / WARP_THREADS / (Width / SLAB_COLUMNS);
    using Input = GatheredPanels<THREADS, Height>;
    using Loop = MainLoop<Type, Height, Width, WARP_ROWS, Input>;
    const cuda_gemm_launch &launch = params.gemm;
    Tile tile = find_tile<false>(launch, launch.first_tile + blockIdx.x, Height, Width);
    Input input = {{params.gather, launch.product.a, tile, log2_of(BYTES_OF<Type>)},
                   dynamic_shared_start() + STAGES * Loop::STAGE_BYTES};
    input.find_origins(0);
    __syncthreads();
    wait_for_previous_launch();
    Loop loop = {launch, tile, input, tile_of_filter(tile, Width, Loop::ELEMENT_BYTES),
                 int(divide_up(tile.depth, Loop::STEP_DEPTH))};
    loop.run(tile.depth);
    loop.finish();
}

/* Defines mma_HEIGHTxWIDTH_SUFFIX, with few enough registers for `occupancy` workgroups on an SM. */
#define MMA_KERNEL(suffix, type, height, width, occupancy)                                \
    GEMM_KERNEL(mma_##height##x##width##_##suffix, __launch_bounds__(THREADS, occupancy), \
                cuda_convolution_launch, convolve<type, height, width>)

MMA_KERNEL(f16, TWQ_TYPE_F16, 128, 64, 3)
#if __CUDA_ARCH__ >= 800
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 128, 64, 3)
MMA_KERNEL(f32, TWQ_TYPE_F32, 128, 64, 3)
MMA_KERNEL(f16, TWQ_TYPE_F16, 128, 128, 2)
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 128, 128, 2)
#endif
