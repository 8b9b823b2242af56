/* What the producers and the consumers of a wgmma kernel must agree on. wgmma.cu explains the design. */
#pragma once

#include "cuda/common/ring.cuh"
#include "cuda/common/wgmma.cuh"
#include "cuda/gemm/slab_epilogue.cuh"

enum LoadMethod { TMA, TMA_MULTICAST, CP_ASYNC, WIDENING };

/* All that distinguishes one wgmma kernel from another. Functions take it as `Config`. A stage holds
 * StagedHeight rows of A, which is 0 in a kernel that keeps A elsewhere. */
template <int Height, int Width, LoadMethod Method, int StagedHeight = Height> struct KernelConfig {
    static constexpr int HEIGHT = Height;
    static constexpr int WIDTH = Width;
    static constexpr bool USES_TMA = Method == TMA || Method == TMA_MULTICAST;
    static constexpr bool WIDENS = Method == WIDENING;
    static constexpr bool CLUSTERED = Method == TMA_MULTICAST;
    static constexpr int CLUSTER_SIZE = CLUSTERED ? 2 : 1;

    static constexpr int CONSUMER_WARPGROUPS = Height / WGMMA_ROWS;
    static constexpr int CONSUMER_WARPS = CONSUMER_WARPGROUPS * WARPGROUP_WARPS;
    static constexpr int CONSUMER_THREADS = CONSUMER_WARPGROUPS * WARPGROUP_THREADS;
    static constexpr int PRODUCER_WARPGROUPS = !USES_TMA && Width <= 128 ? 2 : 1;
    static constexpr int PRODUCER_THREADS = PRODUCER_WARPGROUPS * WARPGROUP_THREADS;
    static constexpr int THREADS = CONSUMER_THREADS + PRODUCER_THREADS;

    static constexpr int FULL_ARRIVALS = USES_TMA ? 2 : PRODUCER_THREADS;
    static constexpr int EMPTY_ARRIVALS = CLUSTER_SIZE * CONSUMER_WARPS;

    static constexpr int A_BYTES = panel_count(StagedHeight) * CUDA_PANEL_BYTES;
    static constexpr int STAGE_BYTES = A_BYTES + panel_count(Width) * CUDA_PANEL_BYTES;

    /* The consumers of a large tile need more than an even share of the SM's 65536 registers, so the
     * producers hand over what they can spare. */
    static constexpr bool MOVES_REGISTERS = (CONSUMER_WARPGROUPS > 1) && (Width >= 128);
    static constexpr int PRODUCER_REGISTERS = USES_TMA ? 40 : PRODUCER_WARPGROUPS > 1 ? 64 : WIDENS ? 88 : 56;
    static constexpr int CONSUMER_REGISTERS = USES_TMA                  ? 232
                                              : PRODUCER_WARPGROUPS > 1 ? 192
                                              : WIDENS                  ? 208
                                                                        : 224;

    /* The widest kernels without TMA lack the registers to hold one tile's results during the next. */
    static constexpr bool DEFERS_STORES = USES_TMA || Width <= 128;

    using Part = WarpPart<SLAB_ROWS, Width, !WIDENS, DEFERS_STORES>; /* of each consumer warp */
    static constexpr int SLABS = Part::SLABS;

    /* Returns this workgroup's rank in its cluster. */
    DEVICE static uint32_t rank() {
        return blockIdx.x % CLUSTER_SIZE;
    }

    /* Whether the cluster shares this input, CUDA_SHARE_A or CUDA_SHARE_B. */
    DEVICE static bool shares(const cuda_gemm_launch &launch, uint32_t input) {
        return CLUSTERED && launch.shared_input == input;
    }

    /* A cluster takes every tile_stride()-th index from first_tile() on. */
    DEVICE static uint32_t first_tile(const cuda_gemm_launch &launch) {
        return launch.first_tile + blockIdx.x / CLUSTER_SIZE;
    }

    DEVICE static uint32_t tile_stride() {
        return gridDim.x / CLUSTER_SIZE;
    }

    /* Returns this workgroup's tile. In a cluster, an index stands for a tile of twice the size, of which
     * each workgroup takes half. The second half may lie outside the matrix. */
    DEVICE static Tile tile(const cuda_gemm_launch &launch, uint32_t index) {
        bool stacked = shares(launch, CUDA_SHARE_B);
        bool side_by_side = CLUSTERED && !stacked;
        Tile found = find_tile<Method == CP_ASYNC>(launch, index, Height << stacked, Width << side_by_side);
        found.row += stacked * rank() * Height;
        found.column += side_by_side * rank() * Width;
        return found;
    }

    DEVICE static uint32_t stage_address(uint32_t stage) {
        return dynamic_shared_start() + stage * STAGE_BYTES;
    }

    DEVICE static uint32_t staging_address(const cuda_gemm_launch &launch, uint32_t warp) {
        return stage_address(launch.stages) + warp * CUDA_STRIP_BYTES;
    }

    DEVICE static uint32_t bias_address(const cuda_gemm_launch &launch) {
        return staging_address(launch, CONSUMER_WARPS);
    }

    /* The bias is handed over through a ring of one stage. */
    DEVICE static Ring bias_ring(const cuda_gemm_launch &launch) {
        return {bias_address(launch) + Width * ACCUMULATOR_BYTES, 1};
    }

    DEVICE static uint32_t barriers_address(const cuda_gemm_launch &launch) {
        return bias_ring(launch).barriers + CUDA_RING_BARRIER_BYTES_PER_STAGE;
    }
};

/* Returns the base-2 logarithm of the number of elements in a step's 128 bytes of k. */
DEVICE int log2_step_depth(const cuda_gemm_launch &launch) {
    static_assert(InputTypes::FITS_WORD, "add a case for the wider type");
    twq_type type = launch.input_type;
    return InputTypes::has_bytes<1>(type) ? 7 : InputTypes::has_bytes<4>(type) ? 5 : 6;
}

/* Returns the number of steps in a tile. An empty range of k takes one step of zeros, which clears the
 * accumulators. */
DEVICE int step_count(const cuda_gemm_launch &launch, const Tile &tile) {
    return ((max(tile.depth, 1) - 1) >> log2_step_depth(launch)) + 1;
}
