/* Attention with wgmma, for sm_90a. tiles.cuh explains tiles and steps, and softmax.cuh the weights. In
 * cuda/common, panels.cuh draws the layout in shared memory, and ring.cuh explains the ring.
 *
 * Tiling
 *
 * The kernel is persistent: a workgroup stays on its SM and takes one tile after another. Two consumer
 * warpgroups, or three at a depth of 64, have 64 rows of the tile each, and keep their results in registers.
 * Those for which the tiles have no rows exit. One thread of the last warpgroup loads everything with TMA.
 *
 * Shared memory
 *
 *     +----------+---------+---------+-----+------------+------------------------------+
 *     | Q        | stage 0 | stage 1 | ... | last stage | mbarriers: Q's, the stages'  |
 *     +----------+---------+---------+-----+------------+------------------------------+
 *
 * A stage holds one step of K or of V. They pass through the ring in the order in which they are used: K0,
 * K1, V0, K2, V1 and so on. Q and each stage consist of one block for every 64 columns, with all their rows.
 *
 * Pipeline
 *
 * The softmax takes about as long as the two products, so both must run at once. A warpgroup starts the
 * scores of a step together with the product of the step before and V, and computes the weights as soon as
 * the scores are there. The warpgroups take turns, so that the tensor cores always have work:
 *
 *     tensor cores   | 0: Q K2 | 0: P1 V1 | 1: Q K2 | 1: P1 V1 | 0: Q K3 | 0: P2 V2 |
 *     warpgroup 0              | weights P2                    |         | weights P3 ...
 *     warpgroup 1      ... weights P1     |         | weights P2                    |
 *
 * Limits
 *
 * Every row of the four operands must consist of whole, aligned chunks, and there must be keys. TMA pads the
 * depth with zeros to that of the kernel. */
#include "cuda/attention/results.cuh"
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/ring.cuh"
#include "cuda/common/tma.cuh"
#include "cuda/common/wgmma_from_registers.cuh"

template <int Depth> struct Layout {
    static constexpr int CONSUMERS = CUDA_ATTENTION_WGMMA_ROWS(Depth) / WGMMA_ROWS;
    static constexpr int CONSUMER_REGISTERS = CONSUMERS == 2 ? 232 : 160;
    static constexpr int PRODUCER_REGISTERS = CONSUMERS == 2 ? 40 : 32;
    static constexpr int KEYS = CUDA_ATTENTION_WGMMA_KEYS(Depth);
    static constexpr int BLOCKS = Depth / SLAB_COLUMNS;
    static constexpr int Q_BLOCK_BYTES = CUDA_ATTENTION_WGMMA_ROWS(Depth) * CUDA_PANEL_ROW_BYTES;
    static constexpr int KEY_BLOCK_BYTES = KEYS * CUDA_PANEL_ROW_BYTES;
    static constexpr int STAGE_BYTES = BLOCKS * KEY_BLOCK_BYTES;

    DEVICE static uint32_t q_address() {
        return dynamic_shared_start();
    }

    DEVICE static uint32_t stage_address(uint32_t stage) {
        return q_address() + BLOCKS * Q_BLOCK_BYTES + stage * STAGE_BYTES;
    }
};

/* Calls function(tile) for each tile of this workgroup. The workgroups take a round of tiles forwards and the
 * next backwards, which evens out the work where the tiles are sorted by length. */
template <int StepKeys, class Function>
DEVICE void for_each_tile(const cuda_attention_launch &launch, Function function) {
    uint32_t place = blockIdx.x;
#pragma unroll 1
    for (uint32_t round = launch.first_tile; round + place < launch.end_tile; round += gridDim.x) {
        function(find_tile<StepKeys>(launch, round + place));
        place = gridDim.x - 1 - place;
    }
}

/* ---- The producer ---- */

/* An input that the sequences or the heads share has only one entry along that dimension of its map. */
DEVICE TmaCoordinates coordinates(const cuda_attention_operand &input, uint32_t batch, uint32_t head,
                                  int row) {
    return {0, uint32_t(row), input.head_stride ? head : 0, input.batch_stride ? batch : 0};
}

template <int Blocks>
DEVICE void load_stage(Ring &ring, uint32_t address, uint32_t block_bytes, uint32_t rows, const void *map,
                       TmaCoordinates at) {
    ring.wait_until_empty();
    mbarrier_arrive_expecting_bytes(ring.full_barrier(), Blocks * rows * CUDA_PANEL_ROW_BYTES);
#pragma unroll
    for (int block = 0; block < Blocks; block++) {
        at.x = block * SLAB_COLUMNS;
        tma_load(address + block * block_bytes, ring.full_barrier(), map, at);
    }
    ring.advance();
}

template <int Depth> DEVICE void produce(const cuda_attention_wgmma_launch &params, Ring q_ring, Ring ring) {
    using In = Layout<Depth>;
    const cuda_attention_launch &launch = params.attention;
    tma_prefetch_map(params.q_map);
    tma_prefetch_map(params.k_map);
    tma_prefetch_map(params.v_map);
    wait_for_previous_launch();
    for_each_tile<In::KEYS>(launch, [&](const Tile &tile) {
        auto load_keys = [&](const cuda_attention_operand &input, const void *map, int step) {
            int first_key = tile.end_key - (step + 1) * In::KEYS;
            load_stage<In::BLOCKS>(ring, In::stage_address(ring.stage), In::KEY_BLOCK_BYTES, In::KEYS, map,
                                   coordinates(input, tile.batch, tile.key_head, first_key));
        };
        if (tile.steps == 0) {
            return;
        }
        load_keys(launch.k, params.k_map, 0);
        load_stage<In::BLOCKS>(q_ring, In::q_address(), In::Q_BLOCK_BYTES,
                               launch.tile_queries * launch.tile_heads, params.q_map,
                               coordinates(launch.q, tile.batch, tile.first_head, tile.first_query));
#pragma unroll 1
        for (int step = 0; step < tile.steps; step++) {
            if (step + 1 < tile.steps) {
                load_keys(launch.k, params.k_map, step + 1);
            }
            load_keys(launch.v, params.v_map, step);
        }
    });
    allow_next_launch();
}

/* ---- The consumers ---- */

/* The order in which the consumers start their products. Each waits at a named barrier of its own, at which
 * the one before it arrives. */
class Turns {
  public:
    DEVICE Turns(uint32_t warpgroup, uint32_t consumers)
        : warpgroup(warpgroup), next(warpgroup + 1 < consumers ? warpgroup + 1 : 0) {
        if (next == 0) {
            pass();
        }
    }

    DEVICE void wait() const {
        if (next != warpgroup) {
            asm volatile("bar.sync %0, %1;" ::"r"(FIRST_BARRIER + warpgroup), "n"(THREADS) : "memory");
        }
    }

    DEVICE void pass() const {
        if (next != warpgroup) {
            asm volatile("bar.arrive %0, %1;" ::"r"(FIRST_BARRIER + next), "n"(THREADS) : "memory");
        }
    }

    /* Takes the turn that is left over, so that no barrier is half full when the workgroup ends. */
    DEVICE void finish() const {
        if (warpgroup == 0) {
            wait();
        }
    }

  private:
    static constexpr uint32_t FIRST_BARRIER = 1; /* __syncthreads has 0 */
    static constexpr int THREADS = 2 * WARPGROUP_THREADS;

    uint32_t warpgroup, next;
};

template <twq_type Type, int Depth> class Consumer {
  public:
    DEVICE Consumer(const cuda_attention_wgmma_launch &params, Ring q_ring, Ring ring, uint32_t warp)
        : launch(params.attention), q_ring(q_ring), ring(ring), warp(warp),
          turns(warp / WARPGROUP_WARPS, params.consumers) {
    }

    DEVICE void run() {
        wait_for_previous_launch();
        for_each_tile<In::KEYS>(launch, [&](const Tile &tile) {
            Softmax softmax(launch, tile, warp);
            Results results = {};
            if (tile.steps > 0) {
                attend(tile, softmax, results);
            }
            store_results<Type, true>(launch, tile, warp, results, softmax);
        });
        turns.finish();
    }

  private:
    using In = Layout<Depth>;
    using Scores = Slab[In::KEYS / SLAB_COLUMNS];
    using Results = Slab[In::BLOCKS];
    using StepWeights = Weights[In::KEYS / SLICE_KEYS];

    const cuda_attention_launch &launch;
    Ring q_ring, ring;
    uint32_t warp;
    Turns turns;

    /* Moves past the stage that a product has just started to read, and returns its empty barrier. */
    DEVICE uint32_t leave_stage() {
        uint32_t barrier = ring.empty_barrier();
        ring.advance();
        return barrier;
    }

    DEVICE uint32_t start_scores(Scores &scores) {
        uint32_t q = descriptor_low_half(In::q_address() + warp / WARPGROUP_WARPS * CUDA_PANEL_BYTES);
        uint32_t k = descriptor_low_half(In::stage_address(ring.stage));
        wgmma_prepare_accumulators(scores);
        wgmma_fence();
#pragma unroll
        for (int i = 0; i < In::BLOCKS * SLICES; i++) {
            auto slice = [&](uint32_t first, int block_bytes) {
                int bytes = i / SLICES * block_bytes + i % SLICES * SLICE_BYTES;
                return whole_descriptor(first + bytes / DESCRIPTOR_UNIT_BYTES);
            };
            wgmma<In::KEYS, Type, false, false>(scores, slice(q, In::Q_BLOCK_BYTES),
                                                slice(k, In::KEY_BLOCK_BYTES), i > 0);
        }
        wgmma_commit();
        return leave_stage();
    }

    DEVICE uint32_t start_results(Results &results, StepWeights &weights) {
        /* A block of V may be taller than a panel, which lengthens the descriptor's leading offset. */
        constexpr uint32_t LONGER = (In::KEY_BLOCK_BYTES - CUDA_PANEL_BYTES) / DESCRIPTOR_UNIT_BYTES << 16;
        constexpr uint32_t SLICE_UNITS = SLICE_KEYS * CUDA_PANEL_ROW_BYTES / DESCRIPTOR_UNIT_BYTES;
        uint32_t v = descriptor_low_half(In::stage_address(ring.stage)) + LONGER;
        pin_registers(results);
        pin_registers(weights);
        wgmma_fence();
#pragma unroll
        for (int slice = 0; slice < In::KEYS / SLICE_KEYS; slice++) {
            wgmma_from_registers<Type>(results, weights[slice], whole_descriptor(v + slice * SLICE_UNITS));
        }
        wgmma_commit();
        return leave_stage();
    }

    /* Once a tile's last scores are there, the producer may load the next Q. */
    template <int Pending> DEVICE void finish_scores(Scores &scores, uint32_t barrier, bool is_last) {
        wgmma_wait<Pending>();
        pin_registers(scores);
        release_stage<1>(barrier);
        if (is_last) {
            release_stage<1>(q_ring.empty_barrier());
        }
    }

    DEVICE void finish_results(Results &results, StepWeights &weights, uint32_t barrier) {
        wgmma_wait<0>();
        pin_registers(results);
        pin_registers(weights);
        release_stage<1>(barrier);
    }

    DEVICE void attend(const Tile &tile, Softmax &softmax, Results &results) {
        Scores scores;
        StepWeights weights;
        int first_key = tile.end_key - In::KEYS;
        q_ring.wait_until_full();
        ring.wait_until_full();
        finish_scores<0>(scores, start_scores(scores), tile.steps == 1);
        softmax.weigh(scores, first_key);
        round_weights<Type>(weights, scores);
        ring.wait_until_full();
#pragma unroll 1
        for (int left = tile.steps - 1; left > 0; left--) {
            turns.wait();
            uint32_t k_barrier = start_scores(scores);
            ring.wait_until_full();
            uint32_t v_barrier = start_results(results, weights);
            turns.pass();
            finish_scores<1>(scores, k_barrier, left == 1);
            first_key -= In::KEYS;
            bool has_risen = softmax.weigh(scores, first_key);
            /* This waits for the next K, or the last V. Here, it also keeps ptxas from moving the wait for
             * the results ahead of the weights. */
            ring.wait_until_full();
            finish_results(results, weights, v_barrier);
            if (has_risen) {
                softmax.shrink(results);
            }
            round_weights<Type>(weights, scores);
        }
        finish_results(results, weights, start_results(results, weights));
        q_ring.advance();
    }
};

/* ---- Kernels ---- */

template <twq_type Type, int Depth> DEVICE void attend(const cuda_attention_wgmma_launch &params) {
    using In = Layout<Depth>;
    /* The shuffle shows the compiler that the whole warp has one value. */
    uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_THREADS, 0);
    uint32_t consumer_warps = params.consumers * WARPGROUP_WARPS;
    Ring q_ring = {In::stage_address(params.stages), 1};
    Ring ring = {q_ring.barriers + CUDA_RING_BARRIER_BYTES_PER_STAGE, params.stages};
    q_ring.init_barriers(1, consumer_warps);
    ring.init<false>(1, consumer_warps);

    if (warp < In::CONSUMERS * WARPGROUP_WARPS) {
        raise_register_limit<In::CONSUMER_REGISTERS>();
        if (warp < consumer_warps) {
            Consumer<Type, Depth>(params, q_ring, ring, warp).run();
        }
    } else {
        lower_register_limit<In::PRODUCER_REGISTERS>();
        if (warp == In::CONSUMERS * WARPGROUP_WARPS && elect_one_lane()) {
            produce<Depth>(params, q_ring, ring);
        }
    }
}

#define WGMMA_KERNEL(name, type, depth)                                                      \
    extern "C" __global__ void __launch_bounds__(CUDA_ATTENTION_WGMMA_THREADS(depth), 1)     \
        wgmma_##name##_##depth(const __grid_constant__ cuda_attention_wgmma_launch params) { \
        attend<type, depth>(params);                                                         \
    }
#define WGMMA_KERNELS(depth) WGMMA_KERNEL(f16, TWQ_TYPE_F16, depth) WGMMA_KERNEL(bf16, TWQ_TYPE_BF16, depth)

WGMMA_KERNELS(64)
WGMMA_KERNELS(128)
WGMMA_KERNELS(192)
WGMMA_KERNELS(256)
