/* The main loop of the kernels for the ordinary cores, which GEMM and convolution share. fma.cu explains the
 * design. */
#pragma once

#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/registers.cuh"
#include "cuda/gemm/epilogue.cuh"

constexpr int THREADS = 128;
constexpr int THREADS_ACROSS = 8;
constexpr int VECTOR = CUDA_FMA_VECTOR_ELEMENTS; /* also the side of a block of accumulators */

/* The distances between a thread's blocks. */
constexpr int BLOCK_ROW_STRIDE = THREADS / THREADS_ACROSS * VECTOR;
constexpr int BLOCK_COLUMN_STRIDE = THREADS_ACROSS * VECTOR;

/* A kernel's `Inputs` say how its elements are stored, and widen them to the bits of an accumulator. These
 * are the Inputs of a kernel that serves one type. */
template <twq_type Type> struct InputsOfType {
    using Storage = typename Element<Type>::Storage;
    static constexpr twq_type ACCUMULATOR = Element<Type>::ACCUMULATOR;

    DEVICE static uint32_t widen(Storage stored, bool /* is_bf16 */) {
        return accumulator_bits(Element<Type>::widen(stored));
    }
};

using F32Inputs = InputsOfType<TWQ_TYPE_F32>;
using I8Inputs = InputsOfType<TWQ_TYPE_I8>;

/* f16 and bf16 differ only in their widening, so one kernel serves both and chooses at run time. */
struct Float16Inputs {
    using Storage = uint16_t;
    static constexpr twq_type ACCUMULATOR = TWQ_TYPE_F32;

    DEVICE static uint32_t widen(Storage stored, bool is_bf16) {
        return accumulator_bits(is_bf16 ? Element<TWQ_TYPE_BF16>::widen(stored)
                                        : Element<TWQ_TYPE_F16>::widen(stored));
    }
};

/* Moves one input from global memory through registers to shared memory, a step at a time. A step is Extent
 * along m or n by Depth along k, and each thread moves VECTORS vectors of it. */
template <class Inputs, int Extent, int Depth> struct TileLoader {
    using Input = InputTile;
    using Storage = typename Inputs::Storage;
    static constexpr int VECTORS = Extent * Depth / VECTOR / THREADS;
    static constexpr int VECTORS_ALONG_K = Depth / VECTOR;
    static constexpr int VECTORS_ALONG_MN = Extent / VECTOR;
    static constexpr int PITCH = Extent + VECTOR; /* the padding spreads transposing stores over the banks */
    using Buffer = uint32_t[Depth][PITCH];

    struct alignas(VECTOR * sizeof(Storage)) Vector {
        Storage elements[VECTOR];
    };

    InputTile input;        /* its address is that of this thread's first vector */
    int k, mn;              /* the position of that vector in a step */
    uint64_t vector_stride; /* bytes from one of this thread's vectors to the next */
    Vector fetched[VECTORS];

    /* Whether every vector of a whole step is aligned, and lies entirely inside or outside the input. */
    DEVICE static bool is_vectorizable(const InputTile &input) {
        return input.is_aligned(sizeof(Vector)) && (input.along_k || input.extent % VECTOR == 0);
    }

    /* `along_k` repeats the tile's field, so that a caller can make it a compile-time constant. */
    DEVICE TileLoader(InputTile tile, bool along_k) : input(tile) {
        input.along_k = along_k;
        int row = threadIdx.x / (along_k ? VECTORS_ALONG_K : VECTORS_ALONG_MN);
        int column = threadIdx.x % (along_k ? VECTORS_ALONG_K : VECTORS_ALONG_MN) * VECTOR;
        k = along_k ? column : row;
        mn = along_k ? row : column;
        vector_stride = rows_per_pass() * input.pitch;
        input.address += row * input.pitch + column * sizeof(Storage);
    }

    /* Returns the number of stored rows from one of this thread's vectors to the next. */
    DEVICE int rows_per_pass() const {
        return THREADS / (input.along_k ? VECTORS_ALONG_K : VECTORS_ALONG_MN);
    }

    /* Fetches the step that is `step` ahead of the current one, an element at a time. Only its first `depth`
     * of k exist. The rest, and whatever lies outside the input, becomes zero. */
    DEVICE void fetch_elements(int step, int depth) {
        uint64_t address = input.address + step * input.step_bytes(Depth, sizeof(Storage));
        int rows = input.along_k ? input.extent - mn : depth - k;
        int columns = input.along_k ? depth - k : input.extent - mn;
#pragma unroll
        for (int vector = 0; vector < VECTORS; vector++) {
            const Storage *from = &in_global<const Storage>(address + vector * vector_stride);
#pragma unroll
            for (int i = 0; i < VECTOR; i++) {
                fetched[vector].elements[i] = vector * rows_per_pass() < rows && i < columns ? from[i] : 0;
            }
        }
    }

    /* Fetches the current step, which is whole if it `exists`, and moves on to the next. Vectors outside the
     * input keep the zeros that fetch_elements gave them. */
    template <bool Vectorized> DEVICE void fetch_next(bool exists) {
        if constexpr (Vectorized) {
#pragma unroll
            for (int vector = 0; vector < VECTORS; vector++) {
                if (exists && mn + (input.along_k ? vector * rows_per_pass() : 0) < input.extent) {
                    fetched[vector] = in_global<const Vector>(input.address + vector * vector_stride);
                }
            }
        } else {
            fetch_elements(0, exists ? Depth : 0);
        }
        input.address += input.step_bytes(Depth, sizeof(Storage));
    }

    /* Widens what was fetched and stores it. Vectors that run along k are transposed on the way. */
    DEVICE void store(Buffer &buffer, bool is_bf16) const {
        auto widened = [&](int vector, int i) { return Inputs::widen(fetched[vector].elements[i], is_bf16); };
        uint32_t *first = &buffer[k][mn];
        if (input.along_k) {
#pragma unroll
            for (int i = 0; i < VECTORS * VECTOR; i++) {
                first[i % VECTOR * PITCH + i / VECTOR * (THREADS / VECTORS_ALONG_K)] =
                    widened(i / VECTOR, i % VECTOR);
            }
        } else {
#pragma unroll
            for (int vector = 0; vector < VECTORS; vector++) {
                reinterpret_cast<uint4 &>(first[vector * (THREADS / VECTORS_ALONG_MN) * PITCH]) = {
                    widened(vector, 0), widened(vector, 1), widened(vector, 2), widened(vector, 3)};
            }
        }
    }
};

/* Loads a thread's values of one k from a row of a buffer, as vectors that are Stride elements apart. */
template <int Stride, int Count> DEVICE void load_vectors(uint32_t (&values)[Count], const uint32_t *first) {
#pragma unroll
    for (int i = 0; i < Count; i += VECTOR) {
        uint4 vector = reinterpret_cast<const uint4 &>(first[i / VECTOR * Stride]);
        values[i] = vector.x;
        values[i + 1] = vector.y;
        values[i + 2] = vector.z;
        values[i + 3] = vector.w;
    }
}

template <twq_type Accumulator> DEVICE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t sum) {
    if constexpr (Accumulator == TWQ_TYPE_I32) {
        return sum + a * b;
    } else {
        static_assert(Accumulator == TWQ_TYPE_F32, "add a branch for this accumulator type");
        return __float_as_uint(fmaf(__uint_as_float(a), __uint_as_float(b), __uint_as_float(sum)));
    }
}

/* Adds the outer product of `a` and `b`. Odd rows run backwards, so that every instruction has an operand in
 * common with the one before it, which the register reuse cache then supplies. */
template <twq_type Accumulator, int Rows, int Columns>
DEVICE void add_outer_product(uint32_t (&accumulators)[Rows][Columns], const uint32_t (&a)[Rows],
                              const uint32_t (&b)[Columns]) {
#pragma unroll
    for (int row = 0; row < Rows; row++) {
#pragma unroll
        for (int i = 0; i < Columns; i++) {
            int column = row % 2 ? Columns - 1 - i : i;
            uint32_t &sum = accumulators[row][column];
            sum = multiply_add<Accumulator>(a[row], b[column], sum);
        }
    }
}

/* The loop over k for one tile. A convolution gathers A, with a loader of its own. */
template <class Inputs, int Height, int Width, template <class, int, int> class LoaderOfA = TileLoader>
struct MainLoop {
    static constexpr int STEP_DEPTH = CUDA_FMA_STEP_ELEMENTS / Height;
    static constexpr int THREAD_ROWS = Height / BLOCK_ROW_STRIDE * VECTOR;
    static constexpr int THREAD_COLUMNS = Width / BLOCK_COLUMN_STRIDE * VECTOR;
    using LoaderA = LoaderOfA<Inputs, Height, STEP_DEPTH>;
    using LoaderB = TileLoader<Inputs, Width, STEP_DEPTH>;

    struct alignas(16) Buffers {
        typename LoaderA::Buffer a[2];
        typename LoaderB::Buffer b[2];
    };

    Buffers &buffers;
    typename LoaderA::Input a_tile;
    InputTile b_tile;
    int depth;
    bool is_bf16; /* tells the two types of Float16Inputs apart */
    uint32_t accumulators[THREAD_ROWS][THREAD_COLUMNS] = {};

    /* The position of this thread's first block in the tile. */
    DEVICE static int first_row() {
        return threadIdx.x / THREADS_ACROSS * VECTOR;
    }

    DEVICE static int first_column() {
        return threadIdx.x % THREADS_ACROSS * VECTOR;
    }

    /* The last step, which may be short, is taken first, so that the loop fetches only whole ones. */
    template <bool Vectorized> DEVICE void run_with_layout(bool a_along_k, bool b_along_k) {
        LoaderA a_loader(a_tile, a_along_k);
        LoaderB b_loader(b_tile, b_along_k);
        uint32_t a[2][THREAD_ROWS];
        uint32_t b[2][THREAD_COLUMNS];
        int buffer = 1;
        auto load_values = [&](int k) {
            load_vectors<BLOCK_ROW_STRIDE>(a[k % 2], &buffers.a[buffer][k][first_row()]);
            load_vectors<BLOCK_COLUMN_STRIDE>(b[k % 2], &buffers.b[buffer][k][first_column()]);
        };
        auto begin_step = [&] {
            buffer ^= 1;
            a_loader.store(buffers.a[buffer], is_bf16);
            b_loader.store(buffers.b[buffer], is_bf16);
            __syncthreads();
            load_values(0);
        };
        int last_step = max(depth - 1, 0) / STEP_DEPTH;
        a_loader.fetch_elements(last_step, depth - last_step * STEP_DEPTH);
        b_loader.fetch_elements(last_step, depth - last_step * STEP_DEPTH);
        begin_step();
#pragma unroll 1
        for (int unfetched = last_step; unfetched >= 0; unfetched--) {
            a_loader.template fetch_next<Vectorized>(unfetched > 0);
            b_loader.template fetch_next<Vectorized>(unfetched > 0);
#pragma unroll
            for (int k = 0; k < STEP_DEPTH; k++) {
                if (k + 1 < STEP_DEPTH) {
                    load_values(k + 1);
                } else {
                    begin_step();
                }
                add_outer_product<Inputs::ACCUMULATOR>(accumulators, a[k % 2], b[k % 2]);
            }
        }
    }

    /* No faster kernel multiplies f32 at full precision, so for f32 each layout gets a copy of the loop with
     * no branch on the layout in it. The other types normally go to the tensor cores, and share one copy. */
    DEVICE void run() {
        constexpr bool LOOP_PER_LAYOUT = IS_SAME<Inputs, F32Inputs>;
        bool a_along_k = a_tile.along_k;
        bool b_along_k = b_tile.along_k;
        if (!LoaderA::is_vectorizable(a_tile) || !LoaderB::is_vectorizable(b_tile)) {
            run_with_layout<false>(a_along_k, b_along_k);
        } else if (!LOOP_PER_LAYOUT) {
            run_with_layout<true>(a_along_k, b_along_k);
        } else if (a_along_k && b_along_k) {
            run_with_layout<true>(true, true);
        } else if (a_along_k) {
            run_with_layout<true>(true, false);
        } else if (b_along_k) {
            run_with_layout<true>(false, true);
        } else {
            run_with_layout<true>(false, false);
        }
    }

    /* Applies the epilogue, and stores the tile. */
    DEVICE void finish(const cuda_gemm_launch &launch, const Tile &tile) const {
        constexpr bool INTEGER = Inputs::ACCUMULATOR == TWQ_TYPE_I32;
        allow_next_launch();

        /* The epilogue takes one row of the thread's accumulators at a time. */
        Window first = tile_window(tile, Width).moved(first_row(), first_column());
#pragma unroll 1
        for (int row = 0; row < THREAD_ROWS; row++) {
            Window window = first.moved(row / VECTOR * BLOCK_ROW_STRIDE + row % VECTOR, 0);
            OutputFragment<1, 0, THREAD_COLUMNS / VECTOR, BLOCK_COLUMN_STRIDE, VECTOR> fragment;
            select_row(fragment.values, accumulators, row);
            fragment.template finish<INTEGER>(launch, tile, window);
        }
    }
};
