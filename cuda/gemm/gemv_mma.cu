/* Products with few rows, on the tensor cores: f16 or bf16 times weights of that type or quantized ones.
 * Their speed is that of reading the weights, and the tensor cores keep the arithmetic from getting in the
 * way.
 *
 * Tiling: a workgroup computes 8 rows of 16 columns. mma.sync is given the transposed product, so that its 16
 * rows are rows of B and its 8 columns are rows of A. The warps share out k, and add up their sums through
 * shared memory in a fixed order. gemv_mma has eight warps. gemv_mma_slim, for quantized weights, has
 * four with half as many loads in flight. So 7 workgroups fit on an SM, and a wide product is one wave.
 *
 * Pipeline: none, and no shared memory for the inputs. The order of k does not matter as long as A and B
 * agree, so what a lane loads is already a fragment. Lane l loads from rows l / 4 and l / 4 + 8 of B and from
 * row l / 4 of A. It loads "pieces" of 16 or 32 bytes of B, and has 128 bytes in flight:
 *
 *     lane l % 4    0   1   2   3   0   1   2   3  ...        0   1   2   3  ...
 *     piece       | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 |...      | . | . | . | . |...
 *                 |<------ warp 0: 256 bytes of a row ----->|<---- warp 1 ...
 *
 * Limits: the rows of A and B run along k. Any alignment works, but the fast path needs rows that are aligned
 * to 16 bytes and a k that is a multiple of 8. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/mma_sync.cuh"
#include "cuda/common/registers.cuh"
#include "cuda/gemm/double_epilogue.cuh"

constexpr int ROWS = CUDA_GEMV_ROWS;
constexpr int COLUMNS = FRAGMENT_EXTENT;
constexpr int CHUNK_ELEMENTS = CHUNK_BYTES / sizeof(uint16_t);
constexpr int ROW_LANES = 4; /* that load from the same rows */
constexpr int LANE_ROW_BYTES =
    CUDA_GEMV_LOADS / 2 * CHUNK_BYTES; /* of each of its two rows of B, which a lane has in flight */
constexpr int PREFETCHED_BYTES = 2048; /* of each row of B */
template <int Warps> constexpr bool IS_SLIM = Warps *WARP_THREADS == CUDA_SLIM_GEMV_THREADS;
template <int Bits, int Warps>
constexpr int RESIDENT = IS_SLIM<Warps> ? 7
                         : Bits == 16   ? 4
                                        : 2; /* on an SM */

/* Loads a chunk of a row that has `left` elements from there on. */
template <bool Aligned, bool Once> DEVICE uint4 load_elements(uint64_t address, int left) {
    if constexpr (Aligned) {
        return left <= 0 ? uint4{} : Once ? load_chunk_once(address) : in_global<const uint4>(address);
    } else {
        return load_chunk(address, min(left, CHUNK_ELEMENTS) * int(sizeof(uint16_t)));
    }
}

/* A piece of a row of quantized weights. It is at `address` and starts at `k`, and the row has `left`
 * elements from there on. */
template <int Bits> struct Piece : WeightRun<Bits> {
    static constexpr int DEPTH = RUN_WEIGHTS;

    template <bool Aligned> DEVICE void fetch(const WeightRows &row, uint64_t address, uint32_t k, int left) {
        uint64_t scale_address = row.scale_of(k);
        if (left > 0) {
            this->load(address, scale_address);
        }
    }
};

/* The same for weights of A's type. */
template <> struct Piece<16> {
    static constexpr int DEPTH = CHUNK_ELEMENTS;
    static constexpr int BYTES = CHUNK_BYTES;
    uint4 elements;

    template <bool Aligned> DEVICE void fetch(const WeightRows &, uint64_t address, uint32_t, int left) {
        elements = load_elements<Aligned, true>(address, left);
    }

    template <twq_type> DEVICE uint4 chunk(int) const {
        return elements;
    }
};

/* Multiplies a chunk of each of the lane's two rows of B by one of A. */
template <twq_type Type> DEVICE void multiply_chunks(uint32_t (&sums)[4], uint4 upper, uint4 lower, uint4 x) {
    uint32_t activations[] = {x.x, x.y, x.z, x.w};
    mma_sync<Type>(sums, {upper.x, lower.x, upper.y, lower.y}, activations);
    mma_sync<Type>(sums, {upper.z, lower.z, upper.w, lower.w}, activations + 2);
}

/* Adds this warp's share of the tile's range of k to its sums. Rows of B past the edge repeat the last. */
template <twq_type Type, int Bits, int Warps, bool Aligned>
DEVICE void multiply_pieces(uint32_t (&sums)[4], const Tile &tile, const InputTile &a, const WeightRows &b,
                            int columns) {
    constexpr int CHUNKS = Piece<Bits>::DEPTH / CHUNK_ELEMENTS; /* of a widened piece */
    constexpr int PIECES = Aligned ? (LANE_ROW_BYTES >> IS_SLIM<Warps>) / Piece<Bits>::BYTES : 1;
    constexpr int PIECE_STRIDE = ROW_LANES * Piece<Bits>::DEPTH; /* of k, from one of a lane's to the next */
    constexpr int STEP_DEPTH = Warps * PIECES * PIECE_STRIDE;
    int row = threadIdx.x % WARP_THREADS / ROW_LANES;
    int within_warp = threadIdx.x % ROW_LANES * Piece<Bits>::DEPTH;
    int first = threadIdx.x / WARP_THREADS * PIECES * PIECE_STRIDE + within_warp;
    uint32_t k = tile.k_first + first;
    bool has_row = row < a.extent;
    uint64_t a_address = kept(a.address + row * a.pitch + first * sizeof(uint16_t));
    WeightRows rows[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
        rows[i] = b.from_row(min(row + i * 8, columns - 1));
        rows[i].address = kept(rows[i].address + uint64_t(k) * Bits / 8);
        rows[i].scale_address = kept(rows[i].scale_address);
    }
#pragma unroll 1
    for (int left = tile.depth - first; left + within_warp > 0; left -= STEP_DEPTH) {
        Piece<Bits> pieces[PIECES][2];
#pragma unroll
        for (int i = 0; i < 2 * PIECES; i++) {
            int ahead = i / 2 * PIECE_STRIDE;
            const WeightRows &from = rows[i % 2];
            pieces[i / 2][i % 2].template fetch<Aligned>(from, from.address + ahead * Bits / 8, k + ahead,
                                                         left - ahead);
        }
#pragma unroll
        for (int i = 0; i < PIECES * CHUNKS; i++) {
            int ahead = i / CHUNKS * PIECE_STRIDE;
            uint4 x = load_elements<Aligned, false>(
                a_address + ahead * sizeof(uint16_t) + i % CHUNKS * CHUNK_BYTES, has_row ? left - ahead : 0);
            multiply_chunks<Type>(sums, pieces[i / CHUNKS][0].template chunk<Type>(i % CHUNKS),
                                  pieces[i / CHUNKS][1].template chunk<Type>(i % CHUNKS), x);
        }
        k += STEP_DEPTH;
        a_address += STEP_DEPTH * sizeof(uint16_t);
        rows[0].address += STEP_DEPTH * Bits / 8;
        rows[1].address += STEP_DEPTH * Bits / 8;
    }
}

template <twq_type Type, int Bits>
DEVICE void multiply_unscaled(uint32_t (&sums)[4], const WeightRun<Bits> (&runs)[2], int chunk, uint4 x) {
    if constexpr (Type == TWQ_TYPE_F16 && Bits == 4) {
        multiply_chunks<Type>(sums, runs[0].interleaved_chunk(chunk), runs[1].interleaved_chunk(chunk),
                              {__byte_perm(x.x, x.z, 0x5410), __byte_perm(x.x, x.z, 0x7632),
                               __byte_perm(x.y, x.w, 0x5410), __byte_perm(x.y, x.w, 0x7632)});
    } else {
        multiply_chunks<Type>(sums, runs[0].template unscaled_chunk<Type>(chunk),
                              runs[1].template unscaled_chunk<Type>(chunk), x);
    }
}

/* The runs that the four lanes of a row load side by side. */
constexpr int BLOCK_DEPTH = ROW_LANES * RUN_WEIGHTS;

/* The same for quantized weights whose groups are whole blocks, and an aligned A. Widening takes nearly as
 * long as loading. So the next step loads meanwhile, and a block's sums are scaled instead of its weights.
 * Rows of A past the edge repeat the last one too. */
template <twq_type Type, int Bits, int Warps>
DEVICE void multiply_blocks(uint32_t (&sums)[4], const Tile &tile, const InputTile &a, const WeightRows &b,
                            int columns, int warp) {
    constexpr int BLOCKS = (LANE_ROW_BYTES >> IS_SLIM<Warps>) / WeightRun<Bits>::BYTES;
    constexpr int STEP_DEPTH = Warps * BLOCKS * BLOCK_DEPTH;
    int row = threadIdx.x % WARP_THREADS / ROW_LANES;
    int own = threadIdx.x % ROW_LANES * RUN_WEIGHTS;
    uint64_t a_address = kept(a.address + min(row, a.extent - 1) * a.pitch + own * sizeof(uint16_t));
    WeightRows rows[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
        rows[i] = b.from_row(min(row + i * 8, columns - 1));
        rows[i].address = kept(rows[i].address + uint64_t(tile.k_first + own) * Bits / 8);
        rows[i].scale_address = kept(rows[i].scale_address);
    }
    /* A block past the end repeats the last, and is dropped. With no branch, all the loads start together. */
    auto start_of = [&](int k, int block) {
        return uint32_t(min(k + block * BLOCK_DEPTH, tile.depth - BLOCK_DEPTH));
    };
    WeightRun<Bits> runs[BLOCKS][2];
    auto load = [&](int k, int block) {
        uint32_t start = start_of(k, block);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            runs[block][i].load(rows[i].address + start / (8 / Bits), rows[i].scale_of(tile.k_first + start));
        }
    };
    int k = warp * BLOCKS * BLOCK_DEPTH;
    if (k >= tile.depth) {
        return;
    }
#pragma unroll
    for (int block = 0; block < BLOCKS; block++) {
        load(k, block);
    }
#pragma unroll 1
    for (; k < tile.depth; k += STEP_DEPTH) {
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            uint32_t unscaled[4] = {};
#pragma unroll
            for (int i = 0; i < RUN_CHUNKS; i++) {
                uint4 x = in_global<const uint4>(a_address + start_of(k, block) * sizeof(uint16_t) +
                                                 i * CHUNK_BYTES);
                multiply_unscaled<Type>(unscaled, runs[block], i, x);
            }
#pragma unroll
            for (int i = 0; i < 4; i++) {
                float scale = Element<Type>::widen(runs[block][i / 2].scale);
                float sum = fmaf(scale, __uint_as_float(unscaled[i]), __uint_as_float(sums[i]));
                sums[i] = k + block * BLOCK_DEPTH < tile.depth ? __float_as_uint(sum) : sums[i];
            }
            if (k + STEP_DEPTH < tile.depth) {
                load(k + STEP_DEPTH, block);
            }
        }
    }
}

/* Brings the start of the tile's rows of B into L2, so that memory is busy while the previous launch ends.
 * Only the first wave of workgroups has to wait for that. The warps share the rows, since each takes them in
 * turn. */
template <int Bits, int Warps>
DEVICE void prefetch(const Tile &tile, const WeightRows &b, int columns, int warp) {
    uint32_t sm_count;
    asm("mov.u32 %0, %%nsmid;" : "=r"(sm_count));
    int row = threadIdx.x % WARP_THREADS * Warps + warp;
    if (row < columns && blockIdx.x < sm_count * RESIDENT<Bits, Warps>) {
        prefetch_to_l2(b.from_row(row).address + uint64_t(tile.k_first) * Bits / 8,
                       min(tile.depth, PREFETCHED_BYTES * 8 / Bits) * Bits / 8);
    }
}

template <twq_type Type, int Bits, int Warps> DEVICE void multiply(const cuda_gemm_launch &launch) {
    __shared__ __align__(16) float warp_sums[Warps][ROWS][COLUMNS];
    Tile tile = find_flat_tile<ROWS, COLUMNS>(launch, launch.first_tile + blockIdx.x);
    Window window = tile_window(tile, COLUMNS);
    InputTile a = input_tile(tile, launch.product.a, tile.row, window.rows, true, sizeof(uint16_t));
    WeightRows b = weights_of(launch, tile);
    /* The shuffle shows the compiler that the whole warp has one value. */
    int warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_THREADS, 0);
    if constexpr (!IS_SLIM<Warps>) { /* it made the slim kernels slower */
        prefetch<Bits, Warps>(tile, b, window.columns, warp);
    }
    allow_next_launch();
    wait_for_previous_launch();

    uint32_t sums[4] = {};
    bool is_aligned = a.is_aligned(CHUNK_BYTES) && (b.address | b.pitch) % CHUNK_BYTES == 0 &&
                      tile.depth % CHUNK_ELEMENTS == 0;
    if (Bits < 16 && is_aligned && launch.group_depth % BLOCK_DEPTH == 0) {
        if constexpr (Bits < 16) {
            multiply_blocks<Type, Bits, Warps>(sums, tile, a, b, window.columns, warp);
        }
    } else if (is_aligned) {
        multiply_pieces<Type, Bits, Warps, true>(sums, tile, a, b, window.columns);
    } else {
        multiply_pieces<Type, Bits, Warps, false>(sums, tile, a, b, window.columns);
    }
    uint32_t lane = threadIdx.x % WARP_THREADS;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        warp_sums[threadIdx.x / WARP_THREADS][lane % 4 * 2 + i % 2][lane / 4 + i / 2 * 8] =
            __uint_as_float(sums[i]);
    }
    __syncthreads();
    if (threadIdx.x < WARP_THREADS) {
        float totals[4] = {};
#pragma unroll
        for (int i = 0; i < 4 * Warps; i++) {
            totals[i % 4] += warp_sums[i / 4][lane / 4][lane % 4 * 4 + i % 4];
        }
        finish_quad(launch, tile, window.moved(lane / 4, lane % 4 * 4), totals);
    }
}

/* Defines gemv_mma_SUFFIX, for weights of this many bits. */
#define GEMV_KERNEL(suffix, type, bits, threads)                                                       \
    GEMM_KERNEL(gemv_mma_##suffix, __launch_bounds__(threads, RESIDENT<bits, threads / WARP_THREADS>), \
                cuda_gemm_launch, multiply<type, bits, threads / WARP_THREADS>)
#define GEMV_KERNELS(suffix, type)                                   \
    GEMV_KERNEL(suffix, type, 16, CUDA_GEMV_THREADS)                 \
    GEMV_KERNEL(suffix##_i8, type, 8, CUDA_GEMV_THREADS)             \
    GEMV_KERNEL(suffix##_i4, type, 4, CUDA_GEMV_THREADS)             \
    GEMV_KERNEL(slim_##suffix##_i8, type, 8, CUDA_SLIM_GEMV_THREADS) \
    GEMV_KERNEL(slim_##suffix##_i4, type, 4, CUDA_SLIM_GEMV_THREADS)

GEMV_KERNELS(f16, TWQ_TYPE_F16)
#if __CUDA_ARCH__ >= 800
GEMV_KERNELS(bf16, TWQ_TYPE_BF16)
#endif
