/* Attention with mma.sync, for every architecture. tiles.cuh explains tiles and steps, and softmax.cuh the
 * weights.
 *
 * Tiling
 *
 * A workgroup takes one tile of 64 rows, and 64 keys in a step. Each of its four warps has 16 rows, and keeps
 * their results in registers. A warp with no rows only loads.
 *
 * Pipeline
 *
 * Shared memory holds Q, one step of K and one of V, each as a panel for every 64 columns (panels.cuh). V is
 * loaded while the scores are computed, and the next K while the weights are computed and multiplied by V.
 *
 * Limits
 *
 * The operands may have any alignment, but rows are loaded in the background only if they are aligned to 4
 * bytes. The depth is padded with zeros to a multiple of 64. sm_75 has no kernels for bf16. */
#include "cuda/attention/results.cuh"
#include "cuda/common/cp_async.cuh"
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/mma_sync.cuh"

constexpr int ROWS = CUDA_ATTENTION_MMA_ROWS;
constexpr int ROW_CHUNKS = CUDA_PANEL_ROW_BYTES / CHUNK_BYTES;
constexpr int ROWS_AT_ONCE = CUDA_ATTENTION_MMA_THREADS / ROW_CHUNKS;
constexpr int PANEL_FRAGMENTS = CUDA_PANEL_ROWS / FRAGMENT_EXTENT;

/* A row of an input. If it does not exist, it is loaded as zeros, and its address is that of any row. */
struct InputRow {
    uint64_t address;
    bool exists;
};

template <int Width> DEVICE void copy_in_pieces(uint32_t to, uint64_t from, int bytes_left) {
#pragma unroll
    for (int byte = 0; byte < CHUNK_BYTES; byte += Width) {
        bool exists = byte < bytes_left;
        cp_async<Width>(to + byte, from + (exists ? byte : 0), exists ? Width : 0);
    }
}

/* Starts to load a chunk at any alignment, from a row that ends after `bytes_left`. */
DEVICE void load_any_chunk(const cuda_attention_launch &launch, uint32_t to, uint64_t from, int bytes_left) {
    if (bytes_left <= 0) {
        in_shared<uint4>(to) = {};
    } else if (!HAS_CP_ASYNC || launch.input_alignment < 4) {
        in_shared<uint4>(to) = load_chunk(from, bytes_left);
    } else if constexpr (HAS_CP_ASYNC) {
        if (launch.input_alignment == 4) {
            copy_in_pieces<4>(to, from, bytes_left);
        } else {
            copy_in_pieces<8>(to, from, bytes_left);
        }
    }
}

/* Starts to load the rows that row_at(0) to row_at(ROWS - 1) give. */
template <int Panels, class Function>
DEVICE void load_panels(const cuda_attention_launch &launch, uint32_t panels, Function row_at) {
    uint32_t first_row = threadIdx.x / ROW_CHUNKS;
    int first_byte = threadIdx.x % ROW_CHUNKS * CHUNK_BYTES;
    int row_bytes = launch.depth * CUDA_ATTENTION_ELEMENT_BYTES;
    uint32_t first_place = panels + swizzled(first_row, first_byte);
    auto place = [&](int round, int panel) {
        return first_place + round * ROWS_AT_ONCE * CUDA_PANEL_ROW_BYTES + panel * CUDA_PANEL_BYTES;
    };
    if (!HAS_CP_ASYNC || launch.input_alignment < CHUNK_BYTES) {
#pragma unroll 1
        for (int round = 0; round < ROWS / ROWS_AT_ONCE; round++) {
            InputRow row = row_at(first_row + round * ROWS_AT_ONCE);
#pragma unroll 1
            for (int panel = 0; panel < Panels; panel++) {
                int byte = first_byte + panel * CUDA_PANEL_ROW_BYTES;
                load_any_chunk(launch, place(round, panel), row.address + byte,
                               row.exists ? row_bytes - byte : 0);
            }
        }
    } else if constexpr (HAS_CP_ASYNC) {
#pragma unroll
        for (int round = 0; round < ROWS / ROWS_AT_ONCE; round++) {
            InputRow row = row_at(first_row + round * ROWS_AT_ONCE);
#pragma unroll
            for (int panel = 0; panel < Panels; panel++) {
                int byte = first_byte + panel * CUDA_PANEL_ROW_BYTES;
                bool is_inside = byte < row_bytes;
                cp_async<CHUNK_BYTES>(place(round, panel), row.address + (is_inside ? byte : 0),
                                      row.exists && is_inside ? CHUNK_BYTES : 0);
            }
        }
    }
}

DEVICE void finish_loads() {
    cp_async_wait_all();
    __syncthreads();
}

/* Adds the product of a fragment of A and a slice of a panel of B to a slab. */
template <twq_type Type>
DEVICE void multiply_slice(Slab &slab, const Fragment &a, uint32_t panel, int slice, bool transposed) {
    Fragment b[PANEL_FRAGMENTS];
    FragmentLoader::for_b(0, transposed).load(b, panel, slice, transposed);
#pragma unroll
    for (int i = 0; i < 2 * PANEL_FRAGMENTS; i++) {
        mma_sync<Type>(&slab[4 * i], a, &b[i / 2][i % 2 * 2]);
    }
}

/* Calls function(panel, slice) for each slice of the panels that the depth reaches. */
template <int Panels, class Function>
DEVICE void for_each_slice(const cuda_attention_launch &launch, Function function) {
#pragma unroll
    for (int panel = 0; panel < Panels; panel++) {
        /* A kernel is used only for more than half of its depth. */
        if (panel <= Panels / 2 || panel * SLAB_COLUMNS < launch.depth) {
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++) {
                function(panel, slice);
            }
        }
    }
}

template <twq_type Type, int Depth> DEVICE void attend(const cuda_attention_launch &launch) {
    constexpr int PANELS = Depth / SLAB_COLUMNS;
    uint32_t q = dynamic_shared_start();
    uint32_t k = q + PANELS * CUDA_PANEL_BYTES;
    uint32_t v = k + PANELS * CUDA_PANEL_BYTES;
    uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_THREADS, 0);

    wait_for_previous_launch();
    Tile tile = find_tile<ROWS>(launch, launch.first_tile + blockIdx.x);
    bool has_rows = warp * SLAB_ROWS < (tile.heads - 1) * launch.tile_queries + tile.queries;
    auto load_keys = [&](uint32_t panels, const cuda_attention_operand &input, int first_key) {
        uint64_t head = row_address(input, tile.batch, tile.key_head, 0);
        load_panels<PANELS>(launch, panels, [&](int row) {
            int key = first_key + row;
            return InputRow{head + uint32_t(max(key, 0)) * input.row_stride, key >= 0};
        });
    };
    int first_key = tile.end_key - ROWS;
    if (tile.steps > 0) {
        load_panels<PANELS>(launch, q, [&](int row) {
            TileRow place(launch, row);
            bool exists = place.exists(tile);
            return InputRow{exists ? row_address(launch.q, tile, place) : launch.q.address, exists};
        });
        load_keys(k, launch.k, first_key);
    }

    Softmax softmax(launch, tile, warp);
    Slab results[PANELS] = {};
#pragma unroll 1
    for (int left = tile.steps; left > 0; left--, first_key -= ROWS) {
        finish_loads();
        load_keys(v, launch.v, first_key);
        Slab scores[1] = {};
        if (has_rows) {
            for_each_slice<PANELS>(launch, [&](int panel, int slice) {
                Fragment a[1];
                FragmentLoader::for_a(warp * SLAB_ROWS, false)
                    .load(a, q + panel * CUDA_PANEL_BYTES, slice, false);
                multiply_slice<Type>(scores[0], a[0], k + panel * CUDA_PANEL_BYTES, slice, false);
            });
        }
        finish_loads();
        if (left > 1) {
            load_keys(k, launch.k, first_key - ROWS);
        }
        if (has_rows) {
            if (softmax.weigh(scores, first_key)) {
                softmax.shrink(results);
            }
            Weights weights[SLICES];
            round_weights<Type>(weights, scores);
            for_each_slice<PANELS>(launch, [&](int panel, int slice) {
                multiply_slice<Type>(results[panel], weights[slice], v + panel * CUDA_PANEL_BYTES, slice,
                                     true);
            });
        }
    }
    allow_next_launch();
    store_results<Type, false>(launch, tile, warp, results, softmax);
}

/* `resident` is the number of workgroups that an SM's registers should hold. */
#define MMA_KERNEL(name, type, depth, resident)                                        \
    extern "C" __global__ void __launch_bounds__(CUDA_ATTENTION_MMA_THREADS, resident) \
        mma_##name##_##depth(const __grid_constant__ cuda_attention_launch launch) {   \
        attend<type, depth>(launch);                                                   \
    }
#define MMA_KERNELS(name, type) \
    MMA_KERNEL(name, type, 64, 4) MMA_KERNEL(name, type, 128, 3) MMA_KERNEL(name, type, 256, 2)

MMA_KERNELS(f16, TWQ_TYPE_F16)
#if __CUDA_ARCH__ >= 800
MMA_KERNELS(bf16, TWQ_TYPE_BF16)
#endif
