/* Convolution with wgmma, for sm_90a.
 *
 * The tiling, the ring of stages, the barriers and the epilogue are those of cuda/gemm/wgmma.cu, whose
 * consumers these kernels run. A tile of 192 or 256 rows has three or four consumer warpgroups. Only the
 * producers differ.
 *
 * Steps
 *
 * A step is 128 bytes of the channels of one tap. TMA fills what lies past the last channel with zeros, as it
 * does the padding around the images. The steps go along one line of the filter, then on to the next
 * channels, and then to the next line. One thread loads each step's part of the filter, which is B. There are
 * two ways to load A.
 *
 * wgmma_HxW: im2col
 *
 * One thread loads each step's rows with TMA in im2col mode, which walks from window to window across the
 * ends of lines and of images. So each input pixel comes from L2 once for each tap.
 *
 * wgmma_HxW_patch: patches
 *
 * With a stride of 1, the taps of one line of the filter read nearly the same pixels. These kernels load them
 * once, as a "patch", and each of those steps reads the patch from a later row on. The tile's rows are cut
 * into "runs" of 8 or 64 output pixels that lie in one line. A run's part of the patch has its own pixels and
 * the few after them, and is one TMA box. For runs of 8 and a filter of 3 taps across:
 *
 *                   run 0                   run 1
 *     input x       -1 0 1 2 3 4 5 6 7 8    7 8 9 10 11 12 13 14 15 16    ...    128 bytes each
 *     tap 0         [-------------]         [-------------------]
 *     tap 1            [-------------]        [--------------------]
 *     tap 2              [-------------]        [---------------------]
 *
 * A descriptor finds groups of 8 rows at any even spacing, so it skips the pixels between runs. Each lane of
 * one producer warp loads a run.
 *
 * The stages then hold only B, and the patches have a ring of their own after the barriers. That ring needs
 * no barriers. A patch's bytes are counted at the full barrier of its first step. And the planner gives the
 * ring so many patches that, when the stage of that step is empty, every step of the patch that it replaces
 * has been read:
 *
 *     stages <= (patches - 1) * taps across + 1
 *
 * Limits
 *
 * The channels must be aligned to 16 bytes, and with several groups they must fill whole steps. im2col mode
 * bounds the stride, the padding and the filter's reach. Patches need a stride of 1 across, an output width
 * that is a multiple of 8, and a k that is not split. */
#include "cuda/common/tma.cuh"
#include "cuda/convolution/gather.cuh"
#include "cuda/gemm/wgmma_consumers.cuh"
#include "cuda/gemm/wgmma_producers.cuh"

template <int Height, int Width, bool Patches>
struct ConvolutionConfig : KernelConfig<Height, Width, TMA, Patches ? 0 : Height> {
    static constexpr bool HAS_PATCHES = Patches;

    /* The more consumers there are, the fewer registers each can have. */
    static constexpr bool MOVES_REGISTERS = Height * Width >= 128 * 128;
    static constexpr int PRODUCER_REGISTERS = Height == 256 ? 32 : 40;
    static constexpr int CONSUMER_REGISTERS = Height == 256 ? 112 : Height == 192 ? 152 : 232;

    using Part = WarpPart<SLAB_ROWS, Width, false, true>;
};

/* A producer's position among the steps of a tile. */
struct Step {
    uint32_t across, down; /* its tap */
    uint32_t channel;      /* its first */

    DEVICE static Step first_of(const cuda_convolution_launch &params, const Tile &tile) {
        const cuda_gather &gather = params.gather;
        uint32_t number = tile.k_first >> log2_step_depth(params.gemm);
        uint32_t patch = divide(number, gather.by_taps_across);
        uint32_t down = divide(patch, gather.by_channel_steps);
        return {number - patch * gather.across.taps, down,
                (patch - down * gather.channel_steps) << log2_step_depth(params.gemm)};
    }

    DEVICE void advance(const cuda_gather &gather, uint32_t step_depth) {
        across++;
        if (across == gather.across.taps) {
            across = 0;
            channel += step_depth;
            if (channel >= gather.channels) {
                channel = 0;
                down++;
            }
        }
    }
};

/* ---- Producers ---- */

/* Goes through the steps of all of this workgroup's tiles. For each tile, `prepare(tile)` returns a function
 * that takes a Step and the Ring, and fills its stage. That is called once the stage is empty. */
template <class Config, class Prepare>
DEVICE void produce(const cuda_convolution_launch &params, Ring ring, Prepare prepare) {
    const cuda_gemm_launch &launch = params.gemm;
    uint32_t step_depth = 1 << log2_step_depth(launch);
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
            step.advance(params.gather, step_depth);
        }
    }
}

/* One thread runs it. The filter's dimensions are the channel, the tap, the output and the group. */
template <class Config> DEVICE void produce_filter(const cuda_convolution_launch &params, Ring start) {
    produce<Config>(params, start, [&](const Tile &tile) {
        return [&](const Step &step, const Ring &ring) {
            uint32_t tap = step.down * params.gather.across.taps + step.across;
            mbarrier_arrive_expecting_bytes(ring.full_barrier(), Config::WIDTH * CUDA_PANEL_ROW_BYTES);
            tma_load(Config::stage_address(ring.stage) + Config::A_BYTES, ring.full_barrier(),
                     params.filter_map, {step.channel, tap, tile.column, tile.inner});
        };
    });
}

/* One thread runs it. */
template <class Config> DEVICE void produce_im2col(const cuda_convolution_launch &params, Ring start) {
    const cuda_gather &gather = params.gather;
    produce<Config>(params, start, [&](const Tile &tile) {
        return [&, corner = corner_of(gather, tile.row)](const Step &step, const Ring &ring) {
            mbarrier_arrive_expecting_bytes(ring.full_barrier(), Config::A_BYTES);
            tma_load_im2col(Config::stage_address(ring.stage), ring.full_barrier(), params.input_map,
                            {tile.inner * gather.channels + step.channel, corner.x, corner.y, corner.image},
                            step.across * gather.across.dilation, step.down * gather.down.dilation);
        };
    });
}

/* One warp runs it. Runs past the end of the output lie in images that do not exist, and become zeros. */
template <class Config> DEVICE void produce_patches(const cuda_convolution_launch &params, Ring start) {
    static_assert(Config::HEIGHT <= WARP_THREADS * CUDA_SHORT_RUN_PIXELS, "a lane loads one run");
    const cuda_gather &gather = params.gather;
    const cuda_patches &patches = params.patches;
    uint32_t lane = threadIdx.x % WARP_THREADS;
    uint32_t row = lane * patches.run_pixels;
    uint32_t first_run = dynamic_shared_start() + patches.start + lane * patches.run_bytes;
    uint32_t offset = 0; /* of the next patch in its ring */
    produce<Config>(params, start, [&](const Tile &tile) {
        return [&, corner = corner_of(gather, tile.row + row)](const Step &step, const Ring &ring) {
            bool begins_patch = step.across == 0;
            if (begins_patch && row < Config::HEIGHT) {
                tma_load(first_run + offset, ring.full_barrier(), params.input_map,
                         {tile.inner * gather.channels + step.channel, corner.x,
                          corner.y + step.down * gather.down.dilation, corner.image});
            }
            if (begins_patch) {
                offset = offset + patches.bytes == patches.ring_bytes ? 0 : offset + patches.bytes;
            }
            /* No lane may still be waiting for this stage when its barriers go on to their next phase. */
            __syncwarp();
            if (lane == 0) {
                mbarrier_arrive_expecting_bytes(ring.full_barrier(), begins_patch ? patches.bytes : 0);
            }
        };
    });
}

/* ---- The inputs, as the consumers find them (cuda/gemm/wgmma_consumers.cuh) ---- */

/* The rows of both inputs run along k, so only the type varies. */
struct Formats {
    template <class Function>
    DEVICE static void with_format([[maybe_unused]] const cuda_gemm_launch &launch, Function function) {
#ifdef FUSED_FORM
        function(WgmmaFormat<(FUSED_FORM >> CUDA_FORM_TYPE_SHIFT)>());
#else
        if (launch.input_type == TWQ_TYPE_F16) {
            function(WgmmaFormat<TWQ_TYPE_F16>());
        } else if (launch.input_type == TWQ_TYPE_BF16) {
            function(WgmmaFormat<TWQ_TYPE_BF16>());
        } else {
            function(WgmmaFormat<TWQ_TYPE_F32>());
        }
#endif
    }
};

template <class Config> struct Im2colRows : Formats, StagedRows<Config> {};

struct PatchRows : Formats {
    const cuda_convolution_launch &params;
    uint32_t patch = 0;  /* the offset of the next step's patch, in bytes */
    uint32_t across = 0; /* the next step's tap */

    DEVICE uint32_t first_rows(uint32_t warpgroup) const {
        uint32_t runs = has_long_runs() ? 1 : WGMMA_ROWS / CUDA_SHORT_RUN_PIXELS;
        return dynamic_shared_start() + params.patches.start + warpgroup * runs * params.patches.run_bytes;
    }

    DEVICE uint32_t next_offset(uint32_t /* stage_offset */) {
        const cuda_axis &axis = params.gather.across;
        uint32_t offset = patch + across * axis.dilation * CUDA_PANEL_ROW_BYTES;
        across++;
        if (across == axis.taps) {
            across = 0;
            patch =
                patch + params.patches.bytes == params.patches.ring_bytes ? 0 : patch + params.patches.bytes;
        }
        return offset / DESCRIPTOR_UNIT_BYTES;
    }

    DEVICE uint32_t row_group_bytes() const {
        return has_long_runs() ? PANEL_ROW_GROUP_BYTES : params.patches.run_bytes;
    }

  private:
    DEVICE bool has_long_runs() const {
        return params.patches.run_pixels == CUDA_LONG_RUN_PIXELS;
    }
};

/* ---- Kernels ---- */

template <class Config> DEVICE void convolve(const cuda_convolution_launch &params) {
    const cuda_gemm_launch &launch = params.gemm;
    /* The shuffle shows the compiler that the whole warp has one value. */
    uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_THREADS, 0);
    bool loads_input = warp == Config::CONSUMER_WARPS;
    bool loads_filter = warp == Config::CONSUMER_WARPS + 1;
    if ((loads_input || loads_filter) && elect_one_lane()) {
        tma_prefetch_map(loads_input ? params.input_map : params.filter_map);
    }
    Config::bias_ring(launch).init_barriers(WARP_THREADS, Config::CONSUMER_THREADS);
    Ring ring = {Config::barriers_address(launch), launch.stages};
    ring.init<false>(Config::FULL_ARRIVALS, Config::EMPTY_ARRIVALS);

    if (warp < Config::CONSUMER_WARPS) {
        if constexpr (Config::MOVES_REGISTERS) {
            raise_register_limit<Config::CONSUMER_REGISTERS>();
        }
        if constexpr (Config::HAS_PATCHES) {
            consume<Config>(launch, PatchRows{{}, params}, ring, warp);
        } else {
            consume<Config>(launch, Im2colRows<Config>(), ring, warp);
        }
    } else {
        if constexpr (Config::MOVES_REGISTERS) {
            lower_register_limit<Config::PRODUCER_REGISTERS>();
        }
        if (loads_input) {
            if constexpr (Config::HAS_PATCHES) {
                produce_patches<Config>(params, ring);
            } else if (elect_one_lane()) {
                produce_im2col<Config>(params, ring);
            }
        } else if (loads_filter && elect_one_lane()) {
            produce_filter<Config>(params, ring);
        } else if (warp == Config::CONSUMER_WARPS + 2) {
            produce_bias<Config>(launch);
        }
    }
}

/* Defines wgmma_HEIGHTxWIDTH, followed by the suffix. */
#define WGMMA_KERNEL(suffix, height, width, patches)                                      \
    GEMM_KERNEL(wgmma_##height##x##width##suffix,                                         \
                __launch_bounds__(ConvolutionConfig<height, width, patches>::THREADS, 1), \
                cuda_convolution_launch, convolve<ConvolutionConfig<height, width, patches>>)

WGMMA_KERNEL(, 128, 256, false)
WGMMA_KERNEL(, 192, 128, false)
WGMMA_KERNEL(, 128, 128, false)
WGMMA_KERNEL(, 256, 64, false)
WGMMA_KERNEL(, 128, 64, false)
WGMMA_KERNEL(, 64, 64, false)
WGMMA_KERNEL(_patch, 192, 128, true)
WGMMA_KERNEL(_patch, 128, 128, true)
WGMMA_KERNEL(_patch, 256, 64, true)
WGMMA_KERNEL(_patch, 192, 64, true)
