/* GEMM with wgmma, for sm_90a. In cuda/common, panels.cuh draws panels and their 128-byte swizzle and
 * explains steps and slices, slabs.cuh explains slabs, and ring.cuh the ring and its phases.
 *
 * Tiling
 *
 * The kernel is persistent: a workgroup stays on its SM and computes one tile of Height x Width after
 * another. Its warps are specialised. The first one or two warpgroups are consumers, each of which multiplies
 * 64 rows of the tile. The threads after them are producers, which load the inputs in one of three ways:
 *
 *     LoadMethod      kernel name      producers
 *     TMA             wgmma_HxW        one thread loads A with TMA, and one in the next warp loads B
 *     TMA_MULTICAST   wgmma_HxW_pair   the same, in a cluster of two workgroups that share an input
 *     CP_ASYNC        wgmma_HxW_copy   one or two whole warpgroups copy with cp.async
 *
 * Shared memory
 *
 * Producers fill a ring of launch.stages stages, each with one step (128 bytes of k) of both inputs. They run
 * ahead across the ends of tiles, so the next tile's loads overlap this tile's epilogue. For 128 x 256:
 *
 *     +---------+---------+-----+------------+-------------------------+------------------------------+
 *     | stage 0 | stage 1 | ... | last stage | epilogue staging        | mbarriers, 8 bytes each      |
 *     | 48 KiB  |         |     |            | 2 KiB per consumer warp | full 0, empty 0, full 1, ... |
 *     +---------+---------+-----+------------+-------------------------+------------------------------+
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
 * The producer of A expects Height * 128 bytes and that of B Width * 128, or whole panels if B is transposed.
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
 * After a plain epilogue (slab_epilogue.cuh) the rounded results wait in registers, and one slab is stored
 * after each of the next tile's first steps, while the tensor cores work. Other epilogues store at once.
 *
 * Limits
 *
 * The inputs' rows must run along k, unless the type has 16 bits. TMA needs rows that are aligned to 16
 * bytes, a k above 0, and a single product. CP_ASYNC takes any alignment, any k, and a table of products. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/panel_copy.cuh"
#include "cuda/common/ring.cuh"
#include "cuda/common/tma.cuh"
#include "cuda/common/wgmma.cuh"
#include "cuda/gemm/slab_epilogue.cuh"

enum LoadMethod { TMA, TMA_MULTICAST, CP_ASYNC };

/* All that distinguishes one kernel of this file from another. The functions below take it as `Config`. */
template <int Height, int Width, LoadMethod Method> struct KernelConfig {
    static constexpr int HEIGHT = Height;
    static constexpr int WIDTH = Width;
    static constexpr bool USES_TMA = Method != CP_ASYNC;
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

    static constexpr int SLABS = panel_count(Width); /* of each consumer warp */
    static constexpr int A_BYTES = panel_count(Height) * CUDA_PANEL_BYTES;
    static constexpr int STAGE_BYTES = A_BYTES + panel_count(Width) * CUDA_PANEL_BYTES;

    /* The consumers of a large tile need more than an even share of the SM's 65536 registers, so the
     * producers hand over what they can spare. */
    static constexpr bool MOVES_REGISTERS = (CONSUMER_WARPGROUPS > 1) && (Width >= 128);
    static constexpr int PRODUCER_REGISTERS = USES_TMA ? 40 : PRODUCER_WARPGROUPS > 1 ? 64 : 56;
    static constexpr int CONSUMER_REGISTERS = USES_TMA ? 232 : PRODUCER_WARPGROUPS > 1 ? 192 : 224;

    /* Holding one tile's results during the next takes registers, which the widest CP_ASYNC kernel lacks. */
    static constexpr bool DEFERS_STORES = USES_TMA || Width <= 128;

    /* Returns this workgroup's rank in its cluster. */
    DEVICE static uint32_t rank() {
        return blockIdx.x % CLUSTER_SIZE;
    }

    /* Whether the cluster shares this input, CUDA_SHARE_A or CUDA_SHARE_B. */
    DEVICE static bool shares(const cuda_gemm_launch &launch, uint32_t input) {
        return CLUSTERED && launch.shared_input == input;
    }

    /* A cluster takes every tile_stride()-th index from first_tile() on. */
    DEVICE static uint32_t first_tile() {
        return blockIdx.x / CLUSTER_SIZE;
    }

    DEVICE static uint32_t tile_stride() {
        return gridDim.x / CLUSTER_SIZE;
    }

    /* Returns this workgroup's tile. In a cluster, an index stands for a tile of twice the size, of which
     * each workgroup takes half. The second half may lie outside the matrix. */
    DEVICE static Tile tile(const cuda_gemm_launch &launch, uint32_t index) {
        bool stacked = shares(launch, CUDA_SHARE_B);
        bool side_by_side = CLUSTERED && !stacked;
        Tile found = find_tile<!USES_TMA>(launch, index, Height << stacked, Width << side_by_side);
        found.row += stacked * rank() * Height;
        found.column += side_by_side * rank() * Width;
        return found;
    }

    DEVICE static uint32_t stage_address(uint32_t stage) {
        return dynamic_shared_start() + stage * STAGE_BYTES;
    }

    DEVICE static uint32_t staging_address(const cuda_gemm_launch &launch, uint32_t warp) {
        return stage_address(launch.stages) + warp * CUDA_SLAB_BYTES;
    }

    DEVICE static uint32_t barriers_address(const cuda_gemm_launch &launch) {
        return staging_address(launch, CONSUMER_WARPS);
    }
};

/* Returns the base-2 logarithm of the number of elements in a step's 128 bytes of k. */
DEVICE int log2_step_depth(const cuda_gemm_launch &launch) {
    static_assert(InputTypes::MAX_BYTES <= 4, "add a case for the wider type");
    twq_type type = launch.input_type;
    return InputTypes::has_bytes<1>(type) ? 7 : InputTypes::has_bytes<4>(type) ? 5 : 6;
}

/* Returns the number of steps in a tile. An empty range of k takes one step of zeros, which clears the
 * accumulators. */
DEVICE int step_count(const cuda_gemm_launch &launch, const Tile &tile) {
    return ((max(tile.depth, 1) - 1) >> log2_step_depth(launch)) + 1;
}

/* ---- Producers ---- */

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
    for (uint32_t index = Config::first_tile(); index < launch.tile_count; index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        uint32_t first = IsB ? tile.column : tile.row;
        /* Where a whole batch uses one matrix, the tensor map has a size of 1. */
        uint32_t inner = matrix.inner_stride ? tile.inner : 0;
        uint32_t outer = matrix.outer_stride ? tile.outer : 0;
        uint32_t k_end = tile.k_first + tile.depth;
        /* The wait comes as late as it can, so that the work above overlaps the previous launch. */
        if (index == Config::first_tile()) {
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
    for (uint32_t index = Config::first_tile(); index < launch.tile_count; index += Config::tile_stride()) {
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

/* ---- Consumers ---- */

/* A warp's results of a plain epilogue that are rounded, but not yet stored. The slabs lie side by side. */
template <int Slabs> struct PendingStores {
    RoundedSlab slabs[Slabs];
    uint64_t address; /* of slabs[0] in the output */
    uint64_t pitch;
    int rows;
    int columns = 0; /* that are still to be stored */

    DEVICE void hold(const cuda_gemm_launch &launch, const Tile &tile, Window window,
                     const Slab (&accumulators)[Slabs]) {
#pragma unroll
        for (int slab = 0; slab < Slabs; slab++) {
            apply_plain_epilogue(slabs[slab], accumulators[slab], launch, tile);
        }
        address = out_address(launch, tile, window);
        pitch = tile.product->out.pitch;
        rows = window.rows;
        columns = window.columns;
    }

    /* All lanes agree. The vote shows the compiler that, so that it knows the warp does not diverge. */
    DEVICE bool is_empty() const {
        return __all_sync(ALL_LANES, columns <= 0);
    }

    /* Stores the first slab, and moves the others up, since registers cannot be indexed at run time. */
    DEVICE void store_one(uint32_t staging) {
        stage_slab(staging, slabs[0]);
#pragma unroll
        for (int slab = 1; slab < Slabs; slab++) {
            copy_registers(slabs[slab - 1], slabs[slab]);
        }
        store_staged_slabs<1>(staging, address, pitch, rows, columns);
        address += SLAB_COLUMNS * sizeof(uint16_t);
        columns -= SLAB_COLUMNS;
    }

    DEVICE void store_all(uint32_t staging) {
        while (!is_empty()) {
            store_one(staging);
        }
    }
};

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
 * instruction, so the short main loop is compiled once for each format, and one kernel serves them all. */
template <class Function> DEVICE void with_format(const cuda_gemm_launch &launch, Function function) {
    static_assert(InputTypes::MASK == TypeSet<TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8>::MASK,
                  "each input type needs a branch here");
    if (launch.input_type == TWQ_TYPE_F16) {
        with_layout<TWQ_TYPE_F16>(launch, function);
    } else if (launch.input_type == TWQ_TYPE_BF16) {
        with_layout<TWQ_TYPE_BF16>(launch, function);
    } else if (launch.input_type == TWQ_TYPE_F32) {
        function(WgmmaFormat<TWQ_TYPE_F32>());
    } else {
        function(WgmmaFormat<TWQ_TYPE_I8>());
    }
}

/* The main loop: starts `count` steps, and leaves the last of them running. `unreleased` is the empty
 * barrier of the stage that the running step reads. It is 0 at the start of a tile, where the first step
 * overwrites the accumulators. */
template <class Config, class Format>
DEVICE void start_steps(Format format, Slab (&accumulators)[Config::SLABS], Ring &ring, uint32_t &unreleased,
                        int count, uint32_t warp) {
    uint32_t a = descriptor_low_half(Config::stage_address(0) + warp / WARPGROUP_WARPS * CUDA_PANEL_BYTES);
    uint32_t b = descriptor_low_half(Config::stage_address(0) + Config::A_BYTES);
#pragma unroll 1
    do {
        uint32_t offset = ring.stage * (Config::STAGE_BYTES / DESCRIPTOR_UNIT_BYTES);
        ring.wait_until_full();
        if constexpr (!Config::USES_TMA) {
            fence_async_proxy();
        }
        wgmma_start_step<Config::WIDTH>(format, accumulators, a + offset, b + offset, unreleased != 0);
        wgmma_wait<1>();
        if (unreleased) {
            release_stage<Config::CLUSTER_SIZE>(unreleased);
        }
        unreleased = ring.empty_barrier();
        ring.advance();
        count--;
    } while (count > 0);
}

/* Multiplies and stores one warp's 16 rows of all of this workgroup's tiles. */
template <class Config> DEVICE void consume(const cuda_gemm_launch &launch, Ring ring, uint32_t warp) {
    uint32_t staging = Config::staging_address(launch, warp);
    PendingStores<Config::SLABS> pending;
    wait_for_previous_launch();
    for (uint32_t index = Config::first_tile(); index < launch.tile_count; index += Config::tile_stride()) {
        Tile tile = Config::tile(launch, index);
        Slab accumulators[Config::SLABS];
        wgmma_prepare_accumulators(accumulators);
        uint32_t unreleased = 0;
        int steps_left = step_count(launch, tile);
        /* While the previous tile has slabs to store, alternate one step with one slab. Then run all the
         * remaining steps at once. */
#pragma unroll 1
        do {
            bool storing = Config::DEFERS_STORES && !pending.is_empty();
            int count = storing ? min(steps_left, 1) : steps_left;
            if (count > 0) {
                with_format(launch, [&](auto format) {
                    start_steps<Config>(format, accumulators, ring, unreleased, count, warp);
                });
            }
            steps_left -= count;
            if (storing) {
                pending.store_one(staging);
            }
        } while (steps_left > 0 || (Config::DEFERS_STORES && !pending.is_empty()));
        Window window = tile_window(tile, Config::WIDTH).moved(warp * SLAB_ROWS, 0);
        wgmma_wait_for_results<Config::WIDTH>(accumulators);
        release_stage<Config::CLUSTER_SIZE>(unreleased);

        if (has_plain_epilogue(launch, *tile.product)) {
            pending.hold(launch, tile, window, accumulators);
        } else {
            write_slabs<true, 0, SLAB_COLUMNS>(launch, tile, window, accumulators, staging);
            /* Nothing is pending. Overwriting it shows the compiler that its registers are free above. */
            pending = {};
        }
        if (!Config::DEFERS_STORES || index + Config::tile_stride() >= launch.tile_count) {
            pending.store_all(staging);
        }
    }
}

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
    Ring ring = {Config::barriers_address(launch), launch.stages};
    ring.init<Config::CLUSTERED>(Config::FULL_ARRIVALS, Config::EMPTY_ARRIVALS);

    if (warp < Config::CONSUMER_WARPS) {
        if constexpr (Config::MOVES_REGISTERS) {
            raise_register_limit<Config::CONSUMER_REGISTERS>();
        }
        consume<Config>(launch, ring, warp);
    } else {
        if constexpr (Config::MOVES_REGISTERS) {
            lower_register_limit<Config::PRODUCER_REGISTERS>();
        }
        if constexpr (!Config::USES_TMA) {
            produce_with_cp_async<Config>(launch, ring);
        } else if (loads_a && elect_one_lane()) {
            produce_with_tma<Config, false>(params, ring);
        } else if (loads_b && elect_one_lane()) {
            produce_with_tma<Config, true>(params, ring);
        }
    }
}

/* Defines wgmma_HEIGHTxWIDTH, followed by the suffix. */
#define WGMMA_KERNEL(suffix, height, width, method, attributes)                                              \
    extern "C" __global__ void attributes __launch_bounds__(KernelConfig<height, width, method>::THREADS, 1) \
        wgmma_##height##x##width##suffix(const __grid_constant__ cuda_wgmma_launch params) {                 \
        multiply<KernelConfig<height, width, method>>(params);                                               \
    }
#define TMA_KERNEL(height, width) WGMMA_KERNEL(, height, width, TMA, )
#define MULTICAST_KERNEL(height, width) WGMMA_KERNEL(_pair, height, width, TMA_MULTICAST, __cluster_dims__(2))
#define CP_ASYNC_KERNEL(height, width) WGMMA_KERNEL(_copy, height, width, CP_ASYNC, )

MULTICAST_KERNEL(128, 256)
MULTICAST_KERNEL(128, 224)
MULTICAST_KERNEL(128, 192)
MULTICAST_KERNEL(128, 160)
MULTICAST_KERNEL(128, 128)
MULTICAST_KERNEL(64, 128)
TMA_KERNEL(128, 256)
TMA_KERNEL(128, 128)
TMA_KERNEL(128, 64)
TMA_KERNEL(64, 128)
TMA_KERNEL(64, 64)
CP_ASYNC_KERNEL(128, 256)
CP_ASYNC_KERNEL(128, 128)
CP_ASYNC_KERNEL(64, 64)
