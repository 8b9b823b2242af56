/* Convolution with wgmma, for sm_90a.
 *
 * The tiling, the ring of stages, the barriers and the epilogue are those of cuda/gemm/wgmma.cu, whose
 * consumers these kernels run. A tile of 192 or 256 rows has three or four consumer warpgroups. Only the
 * producers differ, and they load A in one of three ways.
 *
 * wgmma_HxW: im2col
 *
 * A step is up to 128 bytes of the channels of one tap. The steps go along one line of the filter, then on to
 * the next channels, and then to the next line. One thread loads each step's part of the filter, which is B.
 * Another loads its rows of A with TMA in im2col mode, which walks from window to window across the ends of
 * lines and of images. So each input pixel comes from L2 once for each tap.
 *
 * TMA fills the padding around the images with zeros, and also whatever lies past the last channel. That is
 * slow, so 16-bit channels that do not fill steps of four slices may take steps of fewer. A narrow box still
 * has its rows 128 bytes apart in shared memory.
 *
 * wgmma_HxW_patch: patches
 *
 * The steps and B are the same. With a stride of 1, the taps of one line of the filter read nearly the same
 * pixels. These kernels load them once, as a "patch", and each of those steps reads the patch from a later
 * row on. The tile's rows are cut into "runs" of 8 or 64 output pixels that lie in one line of an image. A
 * run's part of the patch has the pixels under its windows, and is one TMA box. For runs of 8, and 3 taps
 * across:
 *
 *               run 0                           run 1
 *     input x   -1  0  1  2  3  4  5  6  7  8    7  8  9 10 11 12 13 14 15 16   ...   128 bytes each
 *     tap 0      [--------------------]          [--------------------]
 *     tap 1         [--------------------]          [--------------------]
 *     tap 2            [--------------------]          [--------------------]
 *
 * A descriptor finds groups of 8 rows at any even spacing, so it skips the pixels between runs. Two producer
 * warps load a patch, with a run for each lane, and both arrive at the full barriers.
 *
 * The stages then hold only B, and the patches have a ring of their own after the barriers. That ring needs
 * no barriers. A patch's bytes are counted at the full barrier of its first step. And the planner gives the
 * ring so many patches that, when the stage of that step is empty, every step of the patch that it replaces
 * has been read:
 *
 *     stages <= (patches - 1) * taps across + 1
 *
 * wgmma_HxW_gather: cp.async
 *
 * Two warpgroups copy both inputs, with steps that run on from one tap to the next (gathered_panels.cuh).
 * That suits channels which would fill little of a step. The rows' origins lie after the barriers. A filter
 * that is small enough is copied only on the first trip around the ring.
 *
 * Limits
 *
 * TMA needs channels that are aligned to 16 bytes, and with several groups they must fill whole steps. im2col
 * mode bounds the stride, the padding and the filter's reach. Patches need a stride of 1 across, an output
 * width that is a multiple of 8, and a k that is not split. cp.async needs only an alignment of 4 bytes. */
#include "cuda/convolution/wgmma_producers.cuh"
#include "cuda/gemm/wgmma_consumers.cuh"

/* The producer warps of a kernel that uses TMA. Those before FILTER_WARP load the patches. */
enum { INPUT_WARP = 0, FILTER_WARP = PATCH_WARPS, BIAS_WARP };

/* The registers are those of each thread once the producers have handed over what they can spare. With 0,
 * they hand over none. */
template <int Height, int Width, cuda_loader Loader, int ConsumerRegisters = 0, int ProducerRegisters = 0>
struct ConvolutionConfig : KernelConfig<Height, Width, Loader == CUDA_LOAD_GATHER ? CP_ASYNC : TMA,
                                        Loader == CUDA_LOAD_PATCHES ? 0 : Height> {
    static constexpr cuda_loader LOADER = Loader;
    static constexpr int FULL_ARRIVALS = Loader == CUDA_LOAD_GATHER    ? ConvolutionConfig::PRODUCER_THREADS
                                         : Loader == CUDA_LOAD_PATCHES ? PATCH_WARPS + 1
                                                                       : 2;
    static constexpr bool MOVES_REGISTERS = ConsumerRegisters > 0;
    static constexpr int CONSUMER_REGISTERS = ConsumerRegisters;
    static constexpr int PRODUCER_REGISTERS = ProducerRegisters;

    using Part = WarpPart<SLAB_ROWS, Width, false, true>;

    DEVICE static Tile tile(const cuda_gemm_launch &launch, uint32_t index) {
        return find_tile<false>(launch, index, Height, Width);
    }
};

/* ---- The inputs, as the consumers find them (cuda/gemm/wgmma_consumers.cuh) ---- */

/* The rows of both inputs run along k, so only the type and the length of a step vary. The short main loop is
 * compiled once for each. */
template <class Config> struct Formats {
    static_assert(CUDA_SLICE_BYTES == SLICE_BYTES, "the kernels and the planner must agree");

    const cuda_convolution_launch &params;

    template <class Function>
    DEVICE void with_format(const cuda_gemm_launch &launch, Function function) const {
#ifdef FUSED_FORM
        function(WgmmaFormat<(FUSED_FORM >> CUDA_FORM_TYPE_SHIFT), false, false, FUSED_FORM % SLICES + 1>());
#else
        if (launch.input_type == TWQ_TYPE_F16) {
            with_slices<TWQ_TYPE_F16>(function);
        } else if (launch.input_type == TWQ_TYPE_BF16) {
            with_slices<TWQ_TYPE_BF16>(function);
        } else {
            function(WgmmaFormat<TWQ_TYPE_F32>());
        }
#endif
    }

  private:
    template <twq_type Type, int Slices = SLICES, class Function>
    DEVICE void with_slices(Function function) const {
        if (!Config::USES_TMA || Slices == 1 || params.gather.step_bytes == Slices * SLICE_BYTES) {
            function(WgmmaFormat<Type, false, false, Slices>());
        } else if constexpr (Config::USES_TMA && Slices > 1) {
            with_slices<Type, Slices - 1>(function);
        }
    }
};

template <class Config> struct RowsInStages : Formats<Config>, StagedRows<Config> {};

template <class Config> struct RowsInPatches : Formats<Config> {
    using Formats<Config>::params;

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
            patch = next_patch(params.patches, patch);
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

/* `warp` counts from the first producer. */
template <class Config>
DEVICE void produce_with_tma(const cuda_convolution_launch &params, const Ring &ring, uint32_t warp) {
    if (warp == FILTER_WARP) {
        if (elect_one_lane()) {
            produce_filter<Config>(params, ring);
        }
    } else if (warp == BIAS_WARP) {
        produce_bias<Config>(params.gemm);
    } else if constexpr (Config::LOADER == CUDA_LOAD_PATCHES) {
        produce_patches<Config>(params, ring, warp);
    } else if (warp == INPUT_WARP && elect_one_lane()) {
        produce_im2col<Config>(params, ring);
    }
}

template <class Config> DEVICE void convolve(const cuda_convolution_launch &params) {
    const cuda_gemm_launch &launch = params.gemm;
    /* The shuffle shows the compiler that the whole warp has one value. */
    uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_THREADS, 0);
    uint32_t producer = warp - Config::CONSUMER_WARPS;
    if constexpr (Config::USES_TMA) {
        if ((producer == INPUT_WARP || producer == FILTER_WARP) && elect_one_lane()) {
            tma_prefetch_map(producer == INPUT_WARP             ? params.input_map
                             : launch.product.n < Config::WIDTH ? params.last_filter_map
                                                                : params.filter_map);
        }
        Config::bias_ring(launch).init_barriers(WARP_THREADS, Config::CONSUMER_THREADS);
    }
    Ring ring = {Config::barriers_address(launch), launch.stages};
    ring.init<false>(Config::FULL_ARRIVALS, Config::EMPTY_ARRIVALS);

    if (warp < Config::CONSUMER_WARPS) {
        if constexpr (Config::MOVES_REGISTERS) {
            raise_register_limit<Config::CONSUMER_REGISTERS>();
        }
        if constexpr (Config::LOADER == CUDA_LOAD_PATCHES) {
            consume<Config>(launch, RowsInPatches<Config>{{params}}, ring, warp);
        } else {
            consume<Config>(launch, RowsInStages<Config>{{params}}, ring, warp);
        }
    } else {
        if constexpr (Config::MOVES_REGISTERS) {
            lower_register_limit<Config::PRODUCER_REGISTERS>();
        }
        if constexpr (Config::USES_TMA) {
            produce_with_tma<Config>(params, ring, producer);
        } else {
            produce_by_gathering<Config>(params, ring);
        }
    }
}

/* Defines wgmma_HEIGHTxWIDTH, followed by the suffix. The last arguments are the rest of its config. */
#define WGMMA_KERNEL(suffix, height, width, ...)                                              \
    GEMM_KERNEL(wgmma_##height##x##width##suffix,                                             \
                __launch_bounds__(ConvolutionConfig<height, width, __VA_ARGS__>::THREADS, 1), \
                cuda_convolution_launch, convolve<ConvolutionConfig<height, width, __VA_ARGS__>>)

WGMMA_KERNEL(, 128, 256, CUDA_LOAD_IM2COL, 232, 40)
WGMMA_KERNEL(, 192, 128, CUDA_LOAD_IM2COL, 152, 40)
WGMMA_KERNEL(, 128, 128, CUDA_LOAD_IM2COL, 232, 40)
WGMMA_KERNEL(, 128, 64, CUDA_LOAD_IM2COL)
WGMMA_KERNEL(, 64, 64, CUDA_LOAD_IM2COL)
WGMMA_KERNEL(_patch, 192, 128, CUDA_LOAD_PATCHES, 152, 40)
WGMMA_KERNEL(_patch, 256, 64, CUDA_LOAD_PATCHES, 112, 32)
WGMMA_KERNEL(_gather, 192, 64, CUDA_LOAD_GATHER, 112, 72)
