/* The producers of convolution's wgmma kernels, which fill shared memory. wgmma.cu explains the design. */
#pragma once

#include "cuda/convolution/gathered_panels.cuh"
#include "cuda/gemm/wgmma_producers.cuh"

/* A warp needs about 90 cycles to start each TMA load, so one alone would not keep up with short runs. */
constexpr int PATCH_WARPS = 2;

/* Returns the offset in their ring of the patch after this one. */
DEVICE uint32_t next_patch(const cuda_patches &patches, uint32_t offset) {
    return offset + patches.bytes == patches.ring_bytes ? 0 : offset + patches.bytes;
}

/* A TMA producer's position among the steps of a tile. */
struct Step {
    uint32_t across, down; /* its tap */
    uint32_t channel;      /* its first, within the group */

    DEVICE static Step first_of(const cuda_convolution_launch &params, const Tile &tile) {
        const cuda_gather &gather = params.gather;
        uint32_t number = tile.k_first >> log2_step_depth(params.gemm);
        uint32_t patch = divide(number, gather.by_taps_across);
        uint32_t down = divide(patch, gather.by_channel_steps);
        return {number - patch * gather.across.taps, down,
                (patch - down * gather.channel_steps) * gather.step_channels};
    }

    DEVICE void advance(const cuda_gather &gather) {
        across++;
        if (across == gather.across.taps) {
            across = 0;
            channel += gather.step_channels;
            if (channel >= gather.channels) {
                channel = 0;
                down++;
            }
        }
    }
};

/* Goes through the steps of all of this workgroup's tiles. For each tile, `prepare(tile)` returns a function
 * that takes a Step and the Ring, and fills its stage. That is called once the stage is empty. */
template <class Config, class Prepare>
DEVICE void produce_steps(const cuda_convolution_launch &params, Ring ring, Prepare prepare) {
    const cuda_gemm_launch &launch = params.gemm;
    for (uint32_t index = Config::first_tile(launch); index < launch.end_tile;
         index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        Step step = Step::first_of(params, tile);
        auto load = prepare(tile);
        /* The wait comes as late as it can, so that the work above overlaps the previous launch. */
        if (index == Config::first_tile(launch)) {
            wait_for_previous_launch();
            allow_next_launch();
        }
#pragma unroll 1
        for (int left = step_count(launch, tile); left > 0; left--) {
            ring.wait_until_empty();
            load(step, ring);
            ring.advance();
            step.advance(params.gather);
        }
    }
}

/* One thread runs it. The filter's dimensions are the channel, the tap, the output and the group.
 *
 * TMA takes several times longer to fill a row with zeros than to load one. So a tile that is cut short has a
 * smaller box. What the stage holds after that affects only results that are not stored. */
template <class Config> DEVICE void produce_filter(const cuda_convolution_launch &params, Ring start) {
    produce_steps<Config>(params, start, [&](const Tile &tile) {
        uint32_t rows = tile_window(tile, Config::WIDTH).columns;
        const void *map = rows == Config::WIDTH ? params.filter_map : params.last_filter_map;
        return [&, rows, map](const Step &step, const Ring &ring) {
            uint32_t tap = step.down * params.gather.across.taps + step.across;
            mbarrier_arrive_expecting_bytes(ring.full_barrier(), rows * params.gather.step_bytes);
            tma_load(Config::stage_address(ring.stage) + Config::A_BYTES, ring.full_barrier(), map,
                     TmaCoordinates{step.channel, tap, tile.column, tile.inner});
        };
    });
}

/* One thread runs it. */
template <class Config> DEVICE void produce_im2col(const cuda_convolution_launch &params, Ring start) {
    const cuda_gather &gather = params.gather;
    produce_steps<Config>(params, start, [&](const Tile &tile) {
        return [&, corner = corner_of(gather, tile.row)](const Step &step, const Ring &ring) {
            mbarrier_arrive_expecting_bytes(ring.full_barrier(), Config::HEIGHT * gather.step_bytes);
            tma_load_im2col(Config::stage_address(ring.stage), ring.full_barrier(), params.input_map,
                            {tile.inner * gather.channels + step.channel, corner.x, corner.y, corner.image},
                            step.across * gather.across.dilation, step.down * gather.down.dilation);
        };
    });
}

/* Each of the PATCH_WARPS warps runs it, with its own `index`. Runs past the end of the output lie in images
 * that do not exist, and become zeros. */
template <class Config>
DEVICE void produce_patches(const cuda_convolution_launch &params, Ring start, uint32_t index) {
    static_assert(Config::HEIGHT <= PATCH_WARPS * WARP_THREADS * CUDA_SHORT_RUN_PIXELS,
                  "a lane loads one run");
    const cuda_gather &gather = params.gather;
    const cuda_patches &patches = params.patches;
    uint32_t lane = threadIdx.x % WARP_THREADS;
    uint32_t run = lane * PATCH_WARPS + index;
    uint32_t row = run * patches.run_pixels;
    uint32_t own_runs = __popc(__ballot_sync(ALL_LANES, row < Config::HEIGHT));
    uint32_t own_bytes = own_runs * (patches.run_bytes / CUDA_PANEL_ROW_BYTES) * gather.step_bytes;
    uint32_t first_place = dynamic_shared_start() + patches.start + run * patches.run_bytes;
    uint32_t offset = 0; /* of the next patch in its ring */
    produce_steps<Config>(params, start, [&](const Tile &tile) {
        return [&, corner = corner_of(gather, tile.row + row)](const Step &step, const Ring &ring) {
            bool begins_patch = step.across == 0;
            /* No lane may still be waiting for this stage when its barriers go on to their next phase. */
            __syncwarp();
            if (lane == 0) {
                mbarrier_arrive_expecting_bytes(ring.full_barrier(), begins_patch ? own_bytes : 0);
            }
            if (begins_patch && row < Config::HEIGHT) {
                tma_load(first_place + offset, ring.full_barrier(), params.input_map,
                         {tile.inner * gather.channels + step.channel, corner.x,
                          corner.y + step.down * gather.down.dilation, corner.image});
            }
            if (begins_patch) {
                offset = next_patch(patches, offset);
            }
        };
    });
}

/* Whether each stage gets the same part of the filter on every trip around the ring, as in most first layers.
 */
DEVICE bool repeats_filter(const cuda_gemm_launch &launch) {
    uint32_t steps = ((launch.product.k - 1) >> log2_step_depth(launch)) + 1;
    return launch.order.across == 1 && launch.inner_batches == 1 && launch.splits == 1 &&
           launch.stages % steps == 0;
}

/* All the producer threads run it. Each warp gathers its own rows of A, and they copy the filter together. */
template <class Config> DEVICE void produce_by_gathering(const cuda_convolution_launch &params, Ring ring) {
    constexpr int THREADS = Config::PRODUCER_THREADS;
    constexpr int WARP_ROWS = Config::HEIGHT / (THREADS / WARP_THREADS);
    const cuda_gemm_launch &launch = params.gemm;
    uint32_t thread = threadIdx.x - Config::CONSUMER_THREADS;
    uint32_t first_row = thread / WARP_THREADS * WARP_ROWS;
    uint32_t origins =
        Config::bias_ring(launch).barriers + CUDA_WGMMA_BARRIER_BYTES + first_row * sizeof(Origin);
    int element_bytes = InputTypes::bytes(launch.input_type);
    bool keeps_filter = repeats_filter(launch);
    bool has_filter = false;
    wait_for_previous_launch();
    allow_next_launch();
    for (uint32_t index = Config::first_tile(launch); index < launch.end_tile;
         index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        GatheredPanels<WARP_THREADS, WARP_ROWS> input = {
            {params.gather, launch.product.a, tile, log2_of(element_bytes)}, origins};
        InputTile filter = tile_of_filter(tile, Config::WIDTH, element_bytes);
        __syncwarp();
        input.find_origins(first_row);
        __syncwarp();
#pragma unroll 1
        for (int step = 0; step < step_count(launch, tile); step++) {
            uint32_t panels = Config::stage_address(ring.stage);
            ring.wait_until_empty();
            input.copy_step(panels + first_row * CUDA_PANEL_ROW_BYTES, step);
            if (!has_filter) {
                copy_panels<THREADS>(panels + Config::A_BYTES, filter, panel_count(filter.extent),
                                     tile.depth - (step << log2_step_depth(launch)), element_bytes, thread);
            }
            mbarrier_arrive_expecting_cp_async(ring.full_barrier());
            ring.advance();
            has_filter = keeps_filter && (has_filter || ring.stage == 0);
            filter.address += CUDA_PANEL_ROW_BYTES;
        }
    }
    cp_async_wait_all();
}
