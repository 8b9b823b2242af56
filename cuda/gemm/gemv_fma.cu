/* Products with few rows, on the ordinary cores, for every type. Their speed is that of reading B.
 *
 * Tiling: a workgroup computes up to 8 rows of a few columns, and its threads share out k. A thread loads B
 * in "vectors" of 16 bytes, or of 8 for i8, and how it does so depends on the way in which B's rows run:
 *
 *     kernel         B's rows    tile's columns   a thread takes
 *     gemv_fma_8x4   along k     4                a vector of k from each of the 4 rows
 *     gemv_fma_8x32  along n     32               the same vector of columns from several rows
 *
 * The threads' sums are then added by shuffles and through shared memory, in a fixed order.
 *
 * Pipeline: none. A thread has 8 vectors of B in flight, and reads A through L1. Rows of the tile that do not
 * exist are skipped.
 *
 * Limits: A's rows run along k. Any alignment works, but inputs that cannot be read as whole aligned vectors
 * are read an element at a time. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/gemm/double_epilogue.cuh"

constexpr int THREADS = CUDA_GEMV_THREADS;
constexpr int WARPS = THREADS / WARP_THREADS;
constexpr int ROWS = CUDA_GEMV_ROWS;
constexpr int VECTORS_IN_FLIGHT = CUDA_GEMV_LOADS;

template <twq_type Type> struct alignas(BYTES_OF<Type> == 1 ? 8 : CHUNK_BYTES) Vector {
    using Storage = typename Element<Type>::Storage;
    using Sum = decltype(Element<Type>::widen(Storage()));
    static constexpr int LENGTH = BYTES_OF<Type> == 1 ? 8 : CHUNK_BYTES / BYTES_OF<Type>;
    static constexpr int PER_WORD = BYTES_OF<Type> < 4 ? 4 / BYTES_OF<Type> : 1;
    uint32_t words[LENGTH * BYTES_OF<Type> / 4];

    /* Loads from a row that has `left` elements from there on. The rest becomes zero. */
    template <bool Whole> DEVICE static Vector load(uint64_t address, int left) {
        if constexpr (Whole) {
            return left > 0 ? in_global<const Vector>(address) : Vector{};
        } else {
            uint4 chunk = load_chunk(address, min(left, LENGTH) * BYTES_OF<Type>);
            return reinterpret_cast<Vector &>(chunk);
        }
    }

    /* `i` must be a compile-time constant. */
    DEVICE Sum operator[](int i) const {
        if constexpr (Type == TWQ_TYPE_F64) {
            return __hiloint2double(words[2 * i + 1], words[2 * i]);
        } else if constexpr (Type == TWQ_TYPE_F32) {
            return __uint_as_float(words[i]);
        } else {
            return Element<Type>::widen(Storage(words[i / PER_WORD] >> (i % PER_WORD * 8 * BYTES_OF<Type>)));
        }
    }
};

/* The loop over k for a B whose rows run along k. */
template <twq_type Type> struct AlongK {
    using Loaded = Vector<Type>;
    using Sum = typename Loaded::Sum;
    static constexpr int COLUMNS = 4;
    static constexpr int THREAD_COLUMNS = COLUMNS;

    DEVICE static bool has_whole_vectors(const InputTile &a, const InputTile &b, int depth) {
        return a.is_aligned(sizeof(Loaded)) && b.is_aligned(sizeof(Loaded)) && depth % Loaded::LENGTH == 0;
    }

    template <bool Whole>
    DEVICE static void run(Sum (&sums)[ROWS][COLUMNS], const InputTile &a, const InputTile &b, int depth) {
        constexpr int PASSES = Whole ? VECTORS_IN_FLIGHT / COLUMNS : 1;
        constexpr int PASS_DEPTH = THREADS * Loaded::LENGTH;
#pragma unroll 1
        for (uint32_t first = threadIdx.x * Loaded::LENGTH; first < depth; first += PASSES * PASS_DEPTH) {
            auto load = [&](const InputTile &input, int row, int pass) {
                uint32_t k = first + pass * PASS_DEPTH;
                return Loaded::template load<Whole>(
                    input.address + row * input.pitch + k * uint64_t(BYTES_OF<Type>), depth - k);
            };
            Loaded weights[PASSES][COLUMNS];
#pragma unroll
            for (int i = 0; i < PASSES * COLUMNS; i++) {
                weights[i / COLUMNS][i % COLUMNS] = load(b, min(i % COLUMNS, b.extent - 1), i / COLUMNS);
            }
#pragma unroll
            for (int pass = 0; pass < PASSES; pass++) {
#pragma unroll
                for (int row = 0; row < ROWS; row++) {
                    if (row == 0 || row < a.extent) {
                        Loaded x = load(a, row, pass);
#pragma unroll
                        for (int i = 0; i < Loaded::LENGTH * COLUMNS; i++) {
                            Sum &sum = sums[row][i % COLUMNS];
                            sum = add_wrapping(sum, x[i / COLUMNS] * weights[pass][i % COLUMNS][i / COLUMNS]);
                        }
                    }
                }
            }
        }
    }
};

/* The loop over k for a B whose rows run along n. */
template <twq_type Type> struct AlongN {
    using Loaded = Vector<Type>;
    using Sum = typename Loaded::Sum;
    static constexpr int COLUMNS = 32;
    static constexpr int THREAD_COLUMNS = Loaded::LENGTH;
    static constexpr int THREADS_ACROSS = COLUMNS / THREAD_COLUMNS;

    DEVICE static bool has_whole_vectors(const InputTile &, const InputTile &b, int) {
        return b.is_aligned(sizeof(Loaded)) && b.extent % Loaded::LENGTH == 0;
    }

    /* With several rows, the widened vectors of a narrow type would take too many registers. */
    template <bool Whole>
    DEVICE static void run(Sum (&sums)[ROWS][THREAD_COLUMNS], const InputTile &a, const InputTile &b,
                           int depth) {
        if constexpr (!Whole) {
            run_passes<false, ROWS, 2>(sums, a, b, depth);
        } else if constexpr (BYTES_OF<Type> >= 4) {
            run_passes<true, ROWS, VECTORS_IN_FLIGHT>(sums, a, b, depth);
        } else if (a.extent == 1) {
            run_passes<true, 1, VECTORS_IN_FLIGHT>(sums, a, b, depth);
        } else {
            run_passes<true, ROWS, VECTORS_IN_FLIGHT / 2>(sums, a, b, depth);
        }
    }

    template <bool Whole, int Rows, int Passes>
    DEVICE static void run_passes(Sum (&sums)[ROWS][THREAD_COLUMNS], const InputTile &a, const InputTile &b,
                                  int depth) {
        constexpr int PASS_DEPTH = THREADS / THREADS_ACROSS;
        int column = threadIdx.x % THREADS_ACROSS * THREAD_COLUMNS;
#pragma unroll 1
        for (uint32_t first = threadIdx.x / THREADS_ACROSS; first < depth; first += Passes * PASS_DEPTH) {
            Loaded weights[Passes];
#pragma unroll
            for (int pass = 0; pass < Passes; pass++) {
                uint32_t k = first + pass * PASS_DEPTH;
                weights[pass] = Loaded::template load<Whole>(
                    b.address + k * b.pitch + column * BYTES_OF<Type>, k < depth ? b.extent - column : 0);
            }
#pragma unroll
            for (int row = 0; row < Rows; row++) {
                if (row == 0 || row < a.extent) {
                    const auto *elements =
                        &in_global<const typename Loaded::Storage>(a.address + row * a.pitch) + first;
#pragma unroll
                    for (int pass = 0; pass < Passes; pass++) {
                        Sum x = Element<Type>::widen(
                            first + pass * PASS_DEPTH < depth ? elements[pass * PASS_DEPTH] : 0);
#pragma unroll
                        for (int i = 0; i < THREAD_COLUMNS; i++) {
                            sums[row][i] = add_wrapping(sums[row][i], x * weights[pass][i]);
                        }
                    }
                }
            }
        }
    }
};

template <twq_type Type, class Loop> DEVICE void multiply(const cuda_gemm_launch &launch) {
    using Sum = typename Loop::Sum;
    constexpr int COLUMNS = Loop::COLUMNS;
    constexpr int THREAD_COLUMNS = Loop::THREAD_COLUMNS;
    constexpr int THREADS_ACROSS = COLUMNS / THREAD_COLUMNS;
    __shared__ Sum warp_sums[WARPS][ROWS][COLUMNS];
    Tile tile = find_flat_tile<ROWS, COLUMNS>(launch, launch.first_tile + blockIdx.x);
    InputTile a = tile_of_a(launch, tile, ROWS, BYTES_OF<Type>);
    InputTile b = tile_of_b(launch, tile, COLUMNS, BYTES_OF<Type>);
    allow_next_launch();
    wait_for_previous_launch();

    Sum sums[ROWS][THREAD_COLUMNS] = {};
    if (Loop::has_whole_vectors(a, b, tile.depth)) {
        Loop::template run<true>(sums, a, b, tile.depth);
    } else {
        Loop::template run<false>(sums, a, b, tile.depth);
    }

    /* Each iteration adds up the first row and moves the others up, since registers cannot be indexed at run
     * time. */
    uint32_t lane = threadIdx.x % WARP_THREADS;
#pragma unroll 1
    for (int row = 0; row < a.extent; row++) {
#pragma unroll
        for (int i = 0; i < THREAD_COLUMNS; i++) {
            Sum sum = sums[0][i];
#pragma unroll
            for (int distance = THREADS_ACROSS; distance < WARP_THREADS; distance *= 2) {
                sum = add_wrapping(sum, __shfl_xor_sync(ALL_LANES, sum, distance));
            }
            if (lane < THREADS_ACROSS) {
                warp_sums[threadIdx.x / WARP_THREADS][row][lane * THREAD_COLUMNS + i] = sum;
            }
#pragma unroll
            for (int next = 1; next < ROWS; next++) {
                sums[next - 1][i] = sums[next][i];
            }
        }
    }
    __syncthreads();
    int row = threadIdx.x / (COLUMNS / 4);
    int column = threadIdx.x % (COLUMNS / 4) * 4;
    if (row < a.extent) {
        Sum totals[4] = {};
#pragma unroll
        for (int i = 0; i < 4 * WARPS; i++) {
            totals[i % 4] = add_wrapping(totals[i % 4], warp_sums[i / 4][row][column + i % 4]);
        }
        finish_quad(launch, tile, tile_window(tile, COLUMNS).moved(row, column), totals);
    }
}

/* Defines gemv_fma_8x4_SUFFIX and gemv_fma_8x32_SUFFIX. */
#define GEMV_KERNELS(suffix, type)                                                       \
    GEMM_KERNEL(gemv_fma_8x4_##suffix, __launch_bounds__(THREADS, 2), cuda_gemm_launch,  \
                multiply<type, AlongK<type>>)                                            \
    GEMM_KERNEL(gemv_fma_8x32_##suffix, __launch_bounds__(THREADS, 2), cuda_gemm_launch, \
                multiply<type, AlongN<type>>)

GEMV_KERNELS(f16, TWQ_TYPE_F16)
GEMV_KERNELS(bf16, TWQ_TYPE_BF16)
GEMV_KERNELS(f32, TWQ_TYPE_F32)
GEMV_KERNELS(f64, TWQ_TYPE_F64)
GEMV_KERNELS(i8, TWQ_TYPE_I8)
