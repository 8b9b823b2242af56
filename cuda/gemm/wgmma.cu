/* GEMM with wgmma, for sm_90.
 *
 * A workgroup stays on its SM and takes tile after tile. Each consumer warpgroup sums 64 rows of a tile; the
 * threads after them produce, filling a ring of stages with 128 bytes of k each. The plain epilogue only
 * rounds the sums: they wait in registers, and are stored during the next tile's first steps.
 *
 * Inputs arrive in one of three ways:
 * - TENSOR: a thread for each input drives the copy engine (TMA), which needs rows aligned to 16 bytes;
 * - PAIR: the same, but a cluster of two takes neighbouring tiles, and each loads half of the input that they
 *   have in common for both;
 * - THREADS: warpgroups copy with cp.async, at any alignment and from a table of products.
 * Unless the type has 16 bits, the inputs' rows must run along k. */
#include "cuda/gemm/ring.cuh"
#include "cuda/gemm/wgmma_instruction.cuh"

constexpr int WARPGROUP = 128;

enum Supply { TENSOR, PAIR, THREADS };

template <int Height, int Width, Supply Way> struct Shape {
    static constexpr int HEIGHT = Height;
    static constexpr int WIDTH = Width;
    static constexpr Supply WAY = Way;
    static constexpr int CLUSTER = Way == PAIR ? 2 : 1;
    static constexpr int CONSUMERS = Height / CUDA_PANEL_ROWS * WARPGROUP;
    static constexpr int PRODUCERS = Way == THREADS && Width <= 128 ? 2 * WARPGROUP : WARPGROUP;
    static constexpr int SLABS = panel_count(Width);
    static constexpr int A_BYTES = panel_count(Height) * CUDA_PANEL_BYTES;
    static constexpr int STAGE_BYTES = A_BYTES + panel_count(Width) * CUDA_PANEL_BYTES;

    /* Large tiles need more than an even share of the registers, so the producers hand theirs over. */
    static constexpr bool MOVES_REGISTERS = CONSUMERS > WARPGROUP &&Width >= 128;
    static constexpr int PRODUCER_REGISTERS = Way != THREADS ? 40 : PRODUCERS > WARPGROUP ? 64 : 56;
    static constexpr int CONSUMER_REGISTERS = Way != THREADS ? 232 : PRODUCERS > WARPGROUP ? 192 : 224;
    static constexpr bool DEFERS = Way != THREADS || Width <= 128;

    DEVICE static uint32_t rank() {
        return blockIdx.x % CLUSTER;
    }

    DEVICE static bool shares(const cuda_gemm_launch &launch, uint32_t input) {
        return Way == PAIR && launch.shared_input == input;
    }

    DEVICE static uint32_t first_tile() {
        return blockIdx.x / CLUSTER;
    }

    DEVICE static uint32_t tile_stride() {
        return gridDim.x / CLUSTER;
    }

    DEVICE static Tile tile(const cuda_gemm_launch &launch, uint32_t index) {
        bool stacked = shares(launch, CUDA_SHARE_B);
        bool abreast = Way == PAIR && !stacked;
        Tile found = find_tile<Way == THREADS>(launch, index, Height << stacked, Width << abreast);
        found.row += stacked * rank() * Height;
        found.column += abreast * rank() * Width;
        return found;
    }

    DEVICE static uint32_t stage_start(uint32_t stage) {
        return shared_start() + stage * STAGE_BYTES;
    }

    /* After the stages come the consumer warps' buffers, then the barriers. */
    DEVICE static uint32_t buffer(const cuda_gemm_launch &launch, uint32_t warp) {
        return stage_start(launch.stages) + warp * CUDA_SLAB_BYTES;
    }
};

/* A step is 1 << this many elements of k. */
DEVICE int step_shift(const cuda_gemm_launch &launch) {
    return launch.input_type == TWQ_TYPE_I8 ? 7 : launch.input_type == TWQ_TYPE_F32 ? 5 : 6;
}

/* At least one, so that an empty sum is worked out like any other. */
DEVICE int step_count(const cuda_gemm_launch &launch, const Tile &tile) {
    return (max(tile.depth, 1) - 1 >> step_shift(launch)) + 1;
}

/* ---- Producers ---- */

/* A place in a tensor map. */
struct Box {
    uint32_t column, row, inner, outer;
};

DEVICE void load_box(uint32_t to, uint32_t barrier, const void *map, Box box, bool for_both) {
    constexpr uint16_t BOTH = 3;
    if (for_both) {
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster [%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(to),
                     "l"(map), "r"(barrier), "r"(box.column), "r"(box.row), "r"(box.inner), "r"(box.outer),
                     "h"(BOTH)
                     : "memory");
    } else {
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(to),
                     "l"(map), "r"(barrier), "r"(box.column), "r"(box.row), "r"(box.inner), "r"(box.outer)
                     : "memory");
    }
}

DEVICE bool is_elected() {
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

/* Loads A or B. A box is all its rows if they run along k, else one panel; of a shared input, half of that.
 */
template <class S, bool IsB> DEVICE void produce_with_tensor_map(const cuda_wgmma_launch &maps, Ring ring) {
    constexpr int EXTENT = IsB ? S::WIDTH : S::HEIGHT;
    const cuda_gemm_launch &launch = maps.gemm;
    const cuda_matrix &matrix = IsB ? launch.product.b : launch.product.a;
    const void *map = IsB ? maps.b_map : maps.a_map;
    bool along_k = IsB ? launch.b_along_k : launch.a_along_k;
    bool shared = S::shares(launch, IsB ? CUDA_SHARE_B : CUDA_SHARE_A);
    uint32_t own_row = shared * S::rank() * (along_k ? EXTENT : CUDA_PANEL_ROWS) / 2;
    uint32_t offset = IsB * S::A_BYTES + own_row * CUDA_PANEL_ROW_BYTES;
    uint32_t depth = 1 << step_shift(launch);
    for (uint32_t index = S::first_tile(); index < launch.tile_count; index += S::tile_stride()) {
        Tile tile = S::tile(launch, index);
        uint32_t first = IsB ? tile.column : tile.row;
        uint32_t inner = matrix.inner_stride ? tile.inner : 0;
        uint32_t outer = matrix.outer_stride ? tile.outer : 0;
        uint32_t k_end = tile.k_first + tile.depth;
        if (index == S::first_tile()) {
            wait_for_earlier_launch();
            admit_next_launch();
        }
#pragma unroll 1
        for (uint32_t k = tile.k_first; along_k && k < k_end; k += depth, ring.advance()) {
            ring.await_empty();
            barrier_expect(ring.full(), EXTENT * CUDA_PANEL_ROW_BYTES);
            load_box(S::stage_start(ring.stage) + offset, ring.full(), map,
                     {k, first + own_row, inner, outer}, shared);
        }
#pragma unroll 1
        for (uint32_t k = tile.k_first; !along_k && k < k_end; k += depth, ring.advance()) {
            ring.await_empty();
            barrier_expect(ring.full(), panel_count(EXTENT) * CUDA_PANEL_BYTES);
#pragma unroll
            for (int panel = 0; panel < panel_count(EXTENT); panel++) {
                load_box(S::stage_start(ring.stage) + offset + panel * CUDA_PANEL_BYTES, ring.full(), map,
                         {first + panel * CUDA_PANEL_ROWS, k + own_row, inner, outer}, shared);
            }
        }
    }
    /* The barriers must outlive the other workgroup's last arrivals. */
    for (uint32_t stage = 0; S::WAY == PAIR && stage < ring.stages; stage++, ring.advance()) {
        ring.await_empty();
    }
}

template <class S> DEVICE void produce_with_threads(const cuda_gemm_launch &launch, Ring ring) {
    int thread = threadIdx.x - S::CONSUMERS;
    int element_bytes = type_bytes(launch.input_type);
    int depth = 1 << step_shift(launch);
    wait_for_earlier_launch();
    admit_next_launch();
    for (uint32_t index = S::first_tile(); index < launch.tile_count; index += S::tile_stride()) {
        Tile tile = S::tile(launch, index);
        Source a = source_a(launch, tile, S::HEIGHT, element_bytes);
        Source b = source_b(launch, tile, S::WIDTH, element_bytes);
        int unread = tile.depth;
        do {
            uint32_t panels = S::stage_start(ring.stage);
            ring.await_empty();
            copy_panels<S::PRODUCERS>(panels, a, panel_count(a.extent), unread, element_bytes, thread);
            copy_panels<S::PRODUCERS>(panels + S::A_BYTES, b, panel_count(b.extent), unread, element_bytes,
                                      thread);
            barrier_expect_copies(ring.full());
            ring.advance();
            a.address += a.step_bytes(depth, element_bytes);
            b.address += b.step_bytes(depth, element_bytes);
            unread -= depth;
        } while (unread > 0);
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
}

/* ---- Consumers ---- */

/* A warp's rounded results that are yet to be stored. */
template <int Slabs> struct Backlog {
    SlabPairs pairs[Slabs];
    uint64_t corner, pitch;
    int rows, columns = 0;

    DEVICE void take(const cuda_gemm_launch &launch, const Tile &tile, Window window,
                     const SlabSums (&sums)[Slabs]) {
#pragma unroll
        for (int slab = 0; slab < Slabs; slab++) {
            round_pairs(pairs[slab], sums[slab], __uint_as_float(tile.product->alpha),
                        launch.out_type == TWQ_TYPE_BF16);
        }
        corner = out_corner(launch, tile, window);
        pitch = tile.product->out.pitch;
        rows = window.rows;
        columns = window.columns;
    }

    /* The vote shows the compiler that the warp does not diverge. */
    DEVICE bool is_empty() const {
        return __all_sync(ALL_LANES, columns <= 0);
    }

    DEVICE void store_slab(uint32_t buffer) {
        stage_slab(buffer, pairs[0]);
#pragma unroll
        for (int slab = 1; slab < Slabs; slab++) {
            copy_registers(pairs[slab - 1], pairs[slab]);
        }
        store_staged<1>(buffer, corner, pitch, rows, columns);
        corner += SLAB_COLUMNS * sizeof(uint16_t);
        columns -= SLAB_COLUMNS;
    }

    DEVICE void store_all(uint32_t buffer) {
        while (!is_empty()) {
            store_slab(buffer);
        }
    }
};

template <class S> DEVICE void release(uint32_t empty) {
    uint32_t lane = threadIdx.x % WARP;
    if (S::WAY == PAIR && lane < S::CLUSTER) {
        barrier_arrive_at(empty, lane);
    } else if (S::WAY != PAIR && lane == 0) {
        barrier_arrive(empty);
    }
}

/* Starts `count` steps, and releases the stage of each one's predecessor. `last_empty` is the barrier that
 * has yet to be told, or 0 at the start of a tile. */
template <class S, class Format>
DEVICE void start_steps(Format, SlabSums (&sums)[S::SLABS], Ring &ring, uint32_t &last_empty, int count,
                        uint32_t warp) {
    uint32_t a = describe_panels(S::stage_start(0) + warp / (WARPGROUP / WARP) * CUDA_PANEL_BYTES);
    uint32_t b = describe_panels(S::stage_start(0) + S::A_BYTES);
#pragma unroll 1
    do {
        uint32_t offset = ring.stage * (S::STAGE_BYTES / DESCRIPTOR_UNIT);
        ring.await_full();
        if constexpr (S::WAY == THREADS) {
            asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        }
        Format::template start_step<S::WIDTH>(sums, a + offset, b + offset, last_empty != 0);
        await_steps<1>();
        if (last_empty) {
            release<S>(last_empty);
        }
        last_empty = ring.empty();
        ring.advance();
    } while (--count > 0);
}

template <class S> DEVICE void consume(const cuda_gemm_launch &launch, Ring ring, uint32_t warp) {
    uint32_t buffer = S::buffer(launch, warp);
    Backlog<S::SLABS> backlog;
    wait_for_earlier_launch();
    for (uint32_t index = S::first_tile(); index < launch.tile_count; index += S::tile_stride()) {
        Tile tile = S::tile(launch, index);
        SlabSums sums[S::SLABS];
        uint32_t last_empty = 0;
        int steps = step_count(launch, tile);
#pragma unroll 1
        do {
            bool behind = S::DEFERS && !backlog.is_empty();
            int count = behind ? min(steps, 1) : steps;
            if (count > 0) {
                with_format(launch, [&](auto format) {
                    start_steps<S>(format, sums, ring, last_empty, count, warp);
                });
            }
            steps -= count;
            if (behind) {
                backlog.store_slab(buffer);
            }
        } while (steps > 0 || (S::DEFERS && !backlog.is_empty()));
        Window window = tile_window(tile, S::WIDTH).moved(warp * SLAB_ROWS, 0);
        await_sums<S::WIDTH>(sums);
        release<S>(last_empty);

        if (is_plain(launch, *tile.product)) {
            backlog.take(launch, tile, window, sums);
        } else {
            write_slabs<true, 0, SLAB_COLUMNS>(launch, tile, window, sums, buffer);
            backlog = {};
        }
        if (!S::DEFERS || index + S::tile_stride() >= launch.tile_count) {
            backlog.store_all(buffer);
        }
    }
}

template <class S> DEVICE void multiply(const cuda_wgmma_launch &maps) {
    const cuda_gemm_launch &launch = maps.gemm;
    /* The shuffle shows the compiler that the whole warp has one value. */
    uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);
    bool loads_a = S::WAY != THREADS && warp == S::CONSUMERS / WARP;
    bool loads_b = S::WAY != THREADS && warp == S::CONSUMERS / WARP + 1;
    if ((loads_a || loads_b) && is_elected()) {
        asm volatile("prefetch.tensormap [%0];" ::"l"(loads_a ? maps.a_map : maps.b_map));
    }
    Ring ring = {S::buffer(launch, S::CONSUMERS / WARP), launch.stages};
    ring.create<S::WAY == PAIR>(S::WAY == THREADS ? S::PRODUCERS : 2, S::CLUSTER * S::CONSUMERS / WARP);

    if (warp < S::CONSUMERS / WARP) {
        if constexpr (S::MOVES_REGISTERS) {
            asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(S::CONSUMER_REGISTERS));
        }
        consume<S>(launch, ring, warp);
    } else {
        if constexpr (S::MOVES_REGISTERS) {
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(S::PRODUCER_REGISTERS));
        }
        if constexpr (S::WAY == THREADS) {
            produce_with_threads<S>(launch, ring);
        } else if (loads_a && is_elected()) {
            produce_with_tensor_map<S, false>(maps, ring);
        } else if (loads_b && is_elected()) {
            produce_with_tensor_map<S, true>(maps, ring);
        }
    }
}

#define WGMMA_KERNEL(name, height, width, way, cluster)                                    \
    extern "C" __global__ void cluster __launch_bounds__(                                  \
        Shape<height, width, way>::CONSUMERS + Shape<height, width, way>::PRODUCERS, 1)    \
        wgmma_##height##x##width##name(const __grid_constant__ cuda_wgmma_launch launch) { \
        multiply<Shape<height, width, way>>(launch);                                       \
    }
#define TENSOR_KERNEL(height, width) WGMMA_KERNEL(, height, width, TENSOR, )
#define PAIR_KERNEL(height, width) WGMMA_KERNEL(_pair, height, width, PAIR, __cluster_dims__(2))
#define THREADS_KERNEL(height, width) WGMMA_KERNEL(_copy, height, width, THREADS, )

PAIR_KERNEL(128, 256)
PAIR_KERNEL(128, 224)
PAIR_KERNEL(128, 192)
PAIR_KERNEL(128, 160)
PAIR_KERNEL(128, 128)
PAIR_KERNEL(64, 128)
TENSOR_KERNEL(128, 256)
TENSOR_KERNEL(128, 128)
TENSOR_KERNEL(128, 64)
TENSOR_KERNEL(64, 128)
TENSOR_KERNEL(64, 64)
THREADS_KERNEL(128, 256)
THREADS_KERNEL(128, 128)
THREADS_KERNEL(64, 64)
