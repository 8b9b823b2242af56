/* The consumers of the wgmma kernels, which multiply and store. wgmma.cu explains the design.
 *
 * Convolution runs them too, behind producers of its own. So they learn about the inputs from a class
 * `Inputs`. It has the functions of StagedRows, and with_format(launch, function), which calls the
 * function with the inputs' WgmmaFormat. */
#pragma once

#include "cuda/common/dependent_launch.cuh"
#include "cuda/gemm/pending_stores.cuh"
#include "cuda/gemm/wgmma_config.cuh"

/* Where a consumer finds its 64 rows of A, if each stage begins with a panel for each warpgroup. */
template <class Config> struct StagedRows {
    /* Returns the address of a warpgroup's rows at an offset of 0. */
    DEVICE uint32_t first_rows(uint32_t warpgroup) const {
        return Config::stage_address(0) + warpgroup * CUDA_PANEL_BYTES;
    }

    /* Returns the offset of the next step's rows, given that of its stage. Both count a descriptor's units.
     * It is called once for each step. */
    DEVICE uint32_t next_offset(uint32_t stage_offset) {
        return stage_offset;
    }

    /* Returns the distance from one group of eight rows to the next. */
    DEVICE uint32_t row_group_bytes() const {
        return PANEL_ROW_GROUP_BYTES;
    }
};

/* The main loop: starts `count` steps, and leaves the last of them running. `unreleased` is the empty
 * barrier of the stage that the running step reads. It is 0 at the start of a tile, where the first step
 * overwrites the accumulators. */
template <class Config, class Format, class Inputs>
DEVICE void start_steps(Format format, Inputs &inputs, Slab (&accumulators)[Config::SLABS], Ring &ring,
                        uint32_t &unreleased, int count, uint32_t warp) {
    uint32_t a = descriptor_low_half(inputs.first_rows(warp / WARPGROUP_WARPS));
    uint32_t b = descriptor_low_half(Config::stage_address(0) + Config::A_BYTES);
#pragma unroll 1
    do {
        uint32_t offset = ring.stage * (Config::STAGE_BYTES / DESCRIPTOR_UNIT_BYTES);
        ring.wait_until_full();
        if constexpr (!Config::USES_TMA) {
            fence_async_proxy();
        }
        wgmma_start_step<Config::WIDTH>(format, accumulators, a + inputs.next_offset(offset), b + offset,
                                        unreleased != 0, inputs.row_group_bytes());
        wgmma_wait<1>();
        if (unreleased) {
            release_stage<Config::CLUSTER_SIZE>(unreleased);
        }
        unreleased = ring.empty_barrier();
        ring.advance();
        count--;
    } while (count > 0);
}

constexpr int MAX_STRIP_INTERVAL = 8; /* in steps */

/* C is prefetched this long before a tile ends. Much earlier, the inputs would push it out of L2 again. */
constexpr int PREFETCH_STEPS = 3;

/* Multiplies and stores one warp's 16 rows of all of this workgroup's tiles. */
template <class Config, class Inputs>
DEVICE void consume(const cuda_gemm_launch &launch, Inputs inputs, Ring ring, uint32_t warp) {
    uint32_t staging = Config::staging_address(launch, warp);
    PendingStores<typename Config::Part> pending;
    Ring bias_ring = Config::bias_ring(launch);
    wait_for_previous_launch();
    for (uint32_t index = Config::first_tile(launch); index < launch.end_tile;
         index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        Slab accumulators[Config::SLABS];
        wgmma_prepare_accumulators(accumulators);
        uint32_t unreleased = 0;
        int steps_left = step_count(launch, tile);
        Window window = tile_window(tile, Config::WIDTH).moved(warp * SLAB_ROWS, 0);
        SlabEpilogue<typename Config::Part> epilogue(launch, tile, window, staging);
        int late_steps = tile.product->c.address ? PREFETCH_STEPS : 0;
        /* The previous tile's strips are stored one at a time, between steps. They are spread over the whole
         * tile, since a burst of stores delays the loads. The two warpgroups take turns, so that one keeps
         * the tensor cores busy. */
        int interval = min(max(pending.share_for_each_strip(launch, steps_left), 1), MAX_STRIP_INTERVAL);
        int steps_to_strip = 1 + warp / WARPGROUP_WARPS * interval / 2;
#pragma unroll 1
        do {
            bool storing = Config::DEFERS_STORES && !pending.is_empty();
            if (late_steps > 0 && steps_left <= late_steps) {
                epilogue.prefetch();
                late_steps = 0;
            }
            int count = storing ? min(steps_left - late_steps, steps_to_strip) : steps_left - late_steps;
            steps_to_strip = interval;
            if (count > 0) {
                inputs.with_format(launch, [&](auto format) {
                    start_steps<Config>(format, inputs, accumulators, ring, unreleased, count, warp);
                });
            }
            steps_left -= count;
            if (storing) {
                pending.store_one(launch, staging);
            }
        } while (steps_left > 0 || (Config::DEFERS_STORES && !pending.is_empty()));
        epilogue.fetch();
        bool is_given_bias = Config::USES_TMA && epilogue.scales_or_adds_bias();
        if (is_given_bias) {
            bias_ring.wait_until_full();
        } else if constexpr (!Config::USES_TMA) {
            epilogue.stage_bias(staging);
        }
        wgmma_wait_for_results<Config::WIDTH>(accumulators);
        release_stage<Config::CLUSTER_SIZE>(unreleased);

        bool is_last = index + Config::tile_stride() >= launch.end_tile;
        epilogue.apply(accumulators, Config::USES_TMA ? Config::bias_address(launch) : staging);
        if (is_given_bias) {
            /* Each lane arrives, since racecheck does not let one speak for the others' reads. */
            mbarrier_arrive(bias_ring.empty_barrier());
            bias_ring.advance();
        }
        pending.hold(launch, tile, window, accumulators, staging);
        if (!Config::DEFERS_STORES || is_last) {
            pending.store_all(launch, staging);
        }
    }
}
