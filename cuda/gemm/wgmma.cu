/* GEMM with wgmma, for sm_90a. In cuda/common, panels.cuh draws panels and their 128-byte swizzle and
 * explains steps and slices, slabs.cuh explains slabs, and ring.cuh the ring and its phases.
 *
 * Tiling
 *
 * The kernel is persistent: a workgroup stays on its SM and computes one tile of Height x Width after
 * another. Its warps are specialised. The first one or two warpgroups are consumers, each of which multiplies
 * 64 rows of the tile. The threads after them are producers, which load the inputs in one of four ways:
 *
 *     LoadMethod      kernel name      producers
 *     TMA             wgmma_HxW        one thread loads A with TMA, and one in the next warp loads B
 *     TMA_MULTICAST   wgmma_HxW_pair   the same, in a cluster of two workgroups that share an input
 *     CP_ASYNC        wgmma_HxW_copy   one or two whole warpgroups copy with cp.async
 *     WIDENING        wgmma_HxW_widen  the same for A, and they widen a quantized B through their registers
 *
 * Shared memory
 *
 * Producers fill a ring of launch.stages stages, each with one step (128 bytes of k) of both inputs. They run
 * ahead across the ends of tiles, so the next tile's loads overlap this tile's epilogue. For 128 x 256:
 *
 *     +---------+---------+-----+------------+-------------------------+-------+-------------------------+
 *     | stage 0 | stage 1 | ... | last stage | epilogue staging        | bias  | mbarriers, 8 bytes each |
 *     | 48 KiB  |         |     |            | 2 KiB per consumer warp | 1 KiB | full, empty, full, ...  |
 *     +---------+---------+-----+------------+-------------------------+-------+-------------------------+
 *     :         :...............................................................................
 *     :                                                                                        :
 *     +-------------+-------------+-------------+--------------+---------------+---------------+
 *     | A, m 0-63   | A, m 64-127 | B, n 0-63   | B, n 64-127  | B, n 128-191  | B, n 192-255  |
 *     +-------------+-------------+-------------+--------------+---------------+---------------+
 *       warpgroup 0   warpgroup 1   both consumer warpgroups read all of B
 *
 * Each of the six is a panel of 8 KiB: 64 rows of 128 bytes, with the 16-byte chunk c of row r stored at
 * position c ^ (r % 8). A width of 160 or 224 leaves half of B's last panel unread.
 *
 * Barriers
 *
 *     producer, for each step                          consumer warp, for each step
 *
 *     wait for empty[s]  <--------------------+   +--> wait for full[s]
 *     arrive at full[s], expecting bytes      |   |    start the step's four wgmma on stage s
 *     start the loads into stage s            |   |    wait for the wgmma of the step before
 *        :                                    +---|--- arrive at empty[s - 1]
 *     the last byte lands: full[s] completes  ----+
 *
 * A consumer thus releases each stage one step late, which keeps the tensor cores busy while it waits. At the
 * end of a tile it waits for all its wgmma, and releases the last stage too. Each barrier completes one phase
 * for each trip around the ring, and on the first trip the producers do not wait. A phase needs:
 *
 *                     full[s]                                        empty[s]
 *     TMA             2 arrivals, and the bytes of A and B           1 arrival from each consumer warp
 *     TMA_MULTICAST   the same, whichever workgroup loads them       the same from both workgroups
 *     CP_ASYNC        1 arrival from each producer, and its copies   1 arrival from each consumer warp
 *
 * WIDENING counts as CP_ASYNC does. The producer of A expects Height * 128 bytes and that of B Width * 128,
 * or whole panels if B is transposed.
 *
 * Clusters
 *
 * The two workgroups of a cluster take neighbouring tiles: one above the other if they share B, and side by
 * side if they share A. Each loads half of the shared input's rows, and multicasts them to the same place in
 * both. With B shared:
 *
 *          stage s of rank 0                                       stage s of rank 1
 *     +--------------------------+                            +--------------------------+
 *     | its own A                | <- rank 0        rank 1 -> | its own A                |
 *     | B, first half of rows    | <-------- rank 0 --------> | B, first half of rows    |
 *     | B, second half of rows   | <-------- rank 1 --------> | B, second half of rows   |
 *     +--------------------------+                            +--------------------------+
 *
 * A producer writes to the other workgroup's stage too, so it must know that both have finished reading it.
 * Every consumer warp therefore arrives at the empty barriers of both workgroups.
 *
 * Epilogue
 *
 * A tile's results wait in registers as strips (pending_stores.cuh). They are stored between the next tile's
 * steps, while the tensor cores work. With TMA, a third producer warp loads the bias.
 *
 * Limits
 *
 * The inputs' rows must run along k, unless the type has 16 bits. TMA needs rows that are aligned to 16
 * bytes, a k above 0, and a single product. CP_ASYNC takes any alignment, any k, and a table of products.
 * WIDENING takes f16 and bf16 at any alignment, with all rows along k, and a single product. */
#include "cuda/gemm/wgmma_consumers.cuh"
#include "cuda/gemm/wgmma_producers.cuh"

/* ---- The inputs, as the consumers find them ---- */

/* The part of with_format for a type that the tensor cores can transpose. */
template <twq_type Type, class Function>
DEVICE void with_layout(const cuda_gemm_launch &launch, Function function) {
    if (launch.a_along_k && launch.b_along_k) {
        function(WgmmaFormat<Type, false, false>());
    } else if (launch.a_along_k) {
        function(WgmmaFormat<Type, false, true>());
    } else if (launch.b_along_k) {
        function(WgmmaFormat<Type, true, false>());
    } else {
        function(WgmmaFormat<Type, true, true>());
    }
}

/* Calls a function with the WgmmaFormat of the launch's inputs. The type and the layout are part of the
 * instruction, so the short main loop is compiled once for each format, and one kernel serves them all.
 * A fused kernel is compiled while the program waits, and has only one. */
template <class Config, class Function>
DEVICE void with_format(const cuda_gemm_launch &launch, Function function) {
    static_assert(InputTypes::MASK == TypeSet<TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8>::MASK,
                  "each input type needs a branch here");
#ifdef FUSED_FORM
    function(WgmmaFormat<(FUSED_FORM >> CUDA_FORM_TYPE_SHIFT), (FUSED_FORM & CUDA_FORM_TRANSPOSES_A) != 0,
                         (FUSED_FORM & CUDA_FORM_TRANSPOSES_B) != 0>());
#else
    if constexpr (Config::WIDENS) {
        Float16Types::dispatch(launch.input_type,
                               [&](auto element) { function(WgmmaFormat<decltype(element)::TYPE>()); });
    } else if (launch.input_type == TWQ_TYPE_F16) {
        with_layout<TWQ_TYPE_F16>(launch, function);
    } else if (launch.input_type == TWQ_TYPE_BF16) {
        with_layout<TWQ_TYPE_BF16>(launch, function);
    } else if (launch.input_type == TWQ_TYPE_F32) {
        function(WgmmaFormat<TWQ_TYPE_F32>());
    } else {
        function(WgmmaFormat<TWQ_TYPE_I8>());
    }
#endif
}

/* The `Inputs` of wgmma_consumers.cuh. */
template <class Config> struct Matrices : StagedRows<Config> {
    template <class Function>
    DEVICE static void with_format(const cuda_gemm_launch &launch, Function function) {
        ::with_format<Config>(launch, function);
    }
};

/* ---- Kernels ---- */

template <class Config> DEVICE void multiply(const cuda_wgmma_launch &params) {
    const cuda_gemm_launch &launch = params.gemm;
    /* The shuffle shows the compiler that the whole warp has one value. */
    uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_THREADS, 0);
    bool loads_a = Config::USES_TMA && warp == Config::CONSUMER_WARPS;
    bool loads_b = Config::USES_TMA && warp == Config::CONSUMER_WARPS + 1;
    if ((loads_a || loads_b) && elect_one_lane()) {
        tma_prefetch_map(loads_a ? params.a_map : params.b_map);
    }
    if constexpr (Config::USES_TMA) {
        Config::bias_ring(launch).init_barriers(WARP_THREADS, Config::CONSUMER_THREADS);
    }
    Ring ring = {Config::barriers_address(launch), launch.stages};
    ring.init<Config::CLUSTERED>(Config::FULL_ARRIVALS, Config::EMPTY_ARRIVALS);

    if (warp < Config::CONSUMER_WARPS) {
        if constexpr (Config::MOVES_REGISTERS) {
            raise_register_limit<Config::CONSUMER_REGISTERS>();
        }
        consume<Config>(launch, Matrices<Config>(), ring, warp);
    } else {
        if constexpr (Config::MOVES_REGISTERS) {
            lower_register_limit<Config::PRODUCER_REGISTERS>();
        }
        if constexpr (Config::WIDENS) {
            Float16Types::dispatch(launch.input_type, [&](auto element) {
                with_weight_bits(launch, [&](auto bits) {
                    produce_by_widening<Config, decltype(element)::TYPE, bits.VALUE>(launch, ring);
                });
            });
        } else if constexpr (!Config::USES_TMA) {
            produce_with_cp_async<Config>(launch, ring);
        } else if (loads_a && elect_one_lane()) {
            produce_with_tma<Config, false>(params, ring);
        } else if (loads_b && elect_one_lane()) {
            produce_with_tma<Config, true>(params, ring);
        } else if (warp == Config::CONSUMER_WARPS + 2) {
            produce_bias<Config>(launch);
        }
    }
}

/* Defines wgmma_HEIGHTxWIDTH, followed by the suffix. */
#define WGMMA_KERNEL(suffix, height, width, method, attributes)                                \
    GEMM_KERNEL(wgmma_##height##x##width##suffix,                                              \
                attributes __launch_bounds__(KernelConfig<height, width, method>::THREADS, 1), \
                cuda_wgmma_launch, multiply<KernelConfig<height, width, method>>)
#define TMA_KERNEL(height, width) WGMMA_KERNEL(, height, width, TMA, )
#define MULTICAST_KERNEL(height, width) WGMMA_KERNEL(_pair, height, width, TMA_MULTICAST, __cluster_dims__(2))
#define CP_ASYNC_KERNEL(height, width) WGMMA_KERNEL(_copy, height, width, CP_ASYNC, )
#define WIDENING_KERNEL(height, width) WGMMA_KERNEL(_widen, height, width, WIDENING, )

MULTICAST_KERNEL(128, 256)
MULTICAST_KERNEL(128, 224)
MULTICAST_KERNEL(128, 192)
MULTICAST_KERNEL(128, 160)
MULTICAST_KERNEL(128, 128)
MULTICAST_KERNEL(64, 128)
TMA_KERNEL(128, 256)
TMA_KERNEL(128, 224)
TMA_KERNEL(128, 192)
TMA_KERNEL(128, 128)
TMA_KERNEL(128, 64)
TMA_KERNEL(64, 128)
TMA_KERNEL(64, 64)
CP_ASYNC_KERNEL(128, 256)
CP_ASYNC_KERNEL(128, 128)
CP_ASYNC_KERNEL(64, 64)
WIDENING_KERNEL(128, 256)
WIDENING_KERNEL(128, 128)
WIDENING_KERNEL(64, 128)
