/* The producers of the wgmma kernels, which fill shared memory. wgmma.cu explains the design. */
#pragma once

#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/panel_copy.cuh"
#include "cuda/common/tma.cuh"
#include "cuda/gemm/wgmma_config.cuh"

DEVICE void load_box(uint32_t to, uint32_t barrier, const void *map, TmaCoordinates at, bool multicast) {
    constexpr uint16_t BOTH_RANKS = 0b11;
    if (multicast) {
        tma_load_multicast(to, barrier, map, at, BOTH_RANKS);
    } else {
        tma_load(to, barrier, map, at);
    }
}

/* Loads every step of A, or of B, for all of this workgroup's tiles. One thread runs it.
 *
 * The planner sets the size of the tensor map's box to match. If the input's rows run along k, one box holds
 * all of a step's rows. Otherwise a box is one panel. For a shared input, a box has half as many rows. */
template <class Config, bool IsB> DEVICE void produce_with_tma(const cuda_wgmma_launch &params, Ring ring) {
    constexpr int EXTENT = IsB ? Config::WIDTH : Config::HEIGHT;
    const cuda_gemm_launch &launch = params.gemm;
    const cuda_matrix &matrix = IsB ? launch.product.b : launch.product.a;
    const void *map = IsB ? params.b_map : params.a_map;
    bool along_k = IsB ? launch.b_along_k : launch.a_along_k;
    bool multicast = Config::shares(launch, IsB ? CUDA_SHARE_B : CUDA_SHARE_A);
    /* Where this workgroup's box starts: the row, which is not 0 only for a second half, and the byte of the
     * stage. */
    uint32_t box_row = multicast * Config::rank() * (along_k ? EXTENT : CUDA_PANEL_ROWS) / 2;
    uint32_t offset = IsB * Config::A_BYTES + box_row * CUDA_PANEL_ROW_BYTES;
    uint32_t step_depth = 1 << log2_step_depth(launch);
    for (uint32_t index = Config::first_tile(launch); index < launch.end_tile;
         index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        uint32_t first = IsB ? tile.column : tile.row;
        /* Where a whole batch uses one matrix, the tensor map has a size of 1. */
        uint32_t inner = matrix.inner_stride ? tile.inner : 0;
        uint32_t outer = matrix.outer_stride ? tile.outer : 0;
        uint32_t k_end = tile.k_first + tile.depth;
        /* The wait comes as late as it can, so that the work above overlaps the previous launch. */
        if (index == Config::first_tile(launch)) {
            wait_for_previous_launch();
            allow_next_launch();
        }
        /* Only one of these two loops runs. */
#pragma unroll 1
        for (uint32_t k = tile.k_first; along_k && k < k_end; k += step_depth) {
            ring.wait_until_empty();
            mbarrier_arrive_expecting_bytes(ring.full_barrier(), EXTENT * CUDA_PANEL_ROW_BYTES);
            load_box(Config::stage_address(ring.stage) + offset, ring.full_barrier(), map,
                     {k, first + box_row, inner, outer}, multicast);
            ring.advance();
        }
#pragma unroll 1
        for (uint32_t k = tile.k_first; !along_k && k < k_end; k += step_depth) {
            ring.wait_until_empty();
            mbarrier_arrive_expecting_bytes(ring.full_barrier(), panel_count(EXTENT) * CUDA_PANEL_BYTES);
#pragma unroll
            for (int panel = 0; panel < panel_count(EXTENT); panel++) {
                uint32_t to = Config::stage_address(ring.stage) + offset + panel * CUDA_PANEL_BYTES;
                load_box(to, ring.full_barrier(), map,
                         {first + panel * CUDA_PANEL_ROWS, k + box_row, inner, outer}, multicast);
            }
            ring.advance();
        }
    }
    /* A workgroup must not exit while the other one may still arrive at its barriers, so wait until every
     * stage has been released. */
    if constexpr (Config::CLUSTERED) {
        for (uint32_t stage = 0; stage < ring.stages; stage++) {
            ring.wait_until_empty();
            ring.advance();
        }
    }
}

/* Copies every step of both inputs, for all of this workgroup's tiles. All the producer threads run it. */
template <class Config> DEVICE void produce_with_cp_async(const cuda_gemm_launch &launch, Ring ring) {
    constexpr int THREADS = Config::PRODUCER_THREADS;
    int thread = threadIdx.x - Config::CONSUMER_THREADS;
    int element_bytes = InputTypes::bytes(launch.input_type);
    int step_depth = 1 << log2_step_depth(launch);
    wait_for_previous_launch();
    allow_next_launch();
    for (uint32_t index = Config::first_tile(launch); index < launch.end_tile;
         index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        InputTile a = tile_of_a(launch, tile, Config::HEIGHT, element_bytes);
        InputTile b = tile_of_b(launch, tile, Config::WIDTH, element_bytes);
        int depth_left = tile.depth;
        do {
            uint32_t a_panels = Config::stage_address(ring.stage);
            ring.wait_until_empty();
            copy_panels<THREADS>(a_panels, a, panel_count(a.extent), depth_left, element_bytes, thread);
            uint32_t b_panels = a_panels + Config::A_BYTES;
            copy_panels<THREADS>(b_panels, b, panel_count(b.extent), depth_left, element_bytes, thread);
            mbarrier_arrive_expecting_cp_async(ring.full_barrier());
            ring.advance();
            a.address += a.step_bytes(step_depth, element_bytes);
            b.address += b.step_bytes(step_depth, element_bytes);
            depth_left -= step_depth;
        } while (depth_left > 0);
    }
    cp_async_wait_all();
}

/* Copies every step of A and widens every step of B, for all of this workgroup's tiles. All the producer
 * threads run it. As soon as a run of weights is widened, its registers start to load the next step's. */
template <class Config, twq_type Type, int Bits>
DEVICE void produce_by_widening(const cuda_gemm_launch &launch, Ring ring) {
    constexpr int THREADS = Config::PRODUCER_THREADS;
    constexpr int STEP_DEPTH = CUDA_PANEL_ROW_BYTES / sizeof(uint16_t);
    constexpr int PREFETCH_DEPTH = 8 * STEP_DEPTH;
    int thread = threadIdx.x - Config::CONSUMER_THREADS;
    wait_for_previous_launch();
    allow_next_launch();
    for (uint32_t index = Config::first_tile(launch); index < launch.end_tile;
         index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        InputTile a = tile_of_a(launch, tile, Config::HEIGHT, sizeof(uint16_t));
        a.along_k = true;
        auto weights = weight_panels<Bits, THREADS, Config::WIDTH>(launch, tile, thread);
#pragma unroll
        for (int pass = 0; pass < weights.PASSES; pass++) {
            weights.load(pass, tile.k_first);
        }
#pragma unroll 1
        for (int k = 0; k < tile.depth; k += STEP_DEPTH) {
            uint32_t a_panels = Config::stage_address(ring.stage);
            prefetch_weights<THREADS, Config::WIDTH>(launch, tile, k + PREFETCH_DEPTH, thread);
            ring.wait_until_empty();
            if (a.extent == Config::HEIGHT && k + STEP_DEPTH <= tile.depth && a.is_aligned(CHUNK_BYTES)) {
                copy_whole_panels<THREADS, Config::HEIGHT>(a_panels, a, thread);
            } else {
                copy_panels<THREADS>(a_panels, a, panel_count(a.extent), tile.depth - k, sizeof(uint16_t),
                                     thread);
            }
#pragma unroll
            for (int pass = 0; pass < weights.PASSES; pass++) {
                weights.template store<Type>(pass, a_panels + Config::A_BYTES);
                weights.load(pass, tile.k_first + k + STEP_DEPTH);
            }
            mbarrier_arrive_expecting_cp_async(ring.full_barrier());
            ring.advance();
            a.address += CUDA_PANEL_ROW_BYTES;
        }
    }
    cp_async_wait_all();
}

/* Stages each tile's bias. Its loads wait behind those of the inputs for longer than a step, which would
 * stall the consumers. One warp runs it. */
template <class Config> DEVICE void produce_bias(const cuda_gemm_launch &launch) {
    Ring ring = Config::bias_ring(launch);
    wait_for_previous_launch();
    for (uint32_t index = Config::first_tile(launch); index < launch.end_tile;
         index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        SlabEpilogue<typename Config::Part> epilogue(launch, tile, tile_window(tile, Config::WIDTH), 0);
        if (!epilogue.scales_or_adds_bias()) {
            return;
        }
        ring.wait_until_empty();
        epilogue.stage_bias(Config::bias_address(launch));
        mbarrier_arrive(ring.full_barrier());
        ring.advance();
    }
}
