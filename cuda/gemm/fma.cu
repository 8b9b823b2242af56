/* GEMM on the ordinary cores, for every type, layout and alignment.
 *
 * 128 threads stand in 16 rows of 8, and each sums blocks of 4 x 4 that lie 64 rows and 32 columns apart. A
 * step of k is fetched into registers while the one before it is multiplied, then widened to 32 bits and
 * stored to the other of two buffers, in which every row is one k. */
#include "cuda/gemm/epilogue.cuh"

constexpr int THREADS = 128;
constexpr int QUAD = 4;
constexpr int THREADS_ACROSS = 8;
constexpr int QUAD_ROWS_APART = THREADS / THREADS_ACROSS * QUAD;
constexpr int QUAD_COLUMNS_APART = THREADS_ACROSS * QUAD;

/* One input on its way to shared memory. Element is float, uint16_t for either 16-bit type, or int8_t. */
template <class Element, int Extent, int Depth> struct Feed {
    static constexpr int QUADS = Extent * Depth / QUAD / THREADS;
    static constexpr int PITCH = Extent + QUAD; /* the padding spreads transposing stores over the banks */
    static constexpr int DEEP_QUADS = Depth / QUAD;
    static constexpr int WIDE_QUADS = Extent / QUAD;
    using Buffer = uint32_t[Depth][PITCH];

    struct alignas(QUAD * sizeof(Element)) Quad {
        Element elements[QUAD];
    };

    Source source;
    int k, across; /* of this thread's first quad */
    uint64_t quad_bytes;
    Quad fetched[QUADS];

    /* Whether every quad is aligned, and either inside the input or outside it. */
    DEVICE static bool has_whole_quads(const Source &source) {
        return source.is_aligned(sizeof(Quad)) && (source.along_k || source.extent % QUAD == 0);
    }

    DEVICE Feed(Source tile_source, bool along_k) : source(tile_source) {
        source.along_k = along_k;
        int row = threadIdx.x / (along_k ? DEEP_QUADS : WIDE_QUADS);
        int column = threadIdx.x % (along_k ? DEEP_QUADS : WIDE_QUADS) * QUAD;
        k = along_k ? column : row;
        across = along_k ? row : column;
        quad_bytes = quad_rows() * source.pitch;
        source.address += row * source.pitch + column * sizeof(Element);
    }

    /* The stored rows from one of a thread's quads to the next. */
    DEVICE int quad_rows() const {
        return THREADS / (source.along_k ? DEEP_QUADS : WIDE_QUADS);
    }

    /* Fetches `depth` of k from some step on, with zeros after it. */
    DEVICE void fetch_part(int step, int depth) {
        uint64_t address = source.address + step * source.step_bytes(Depth, sizeof(Element));
        int rows = source.along_k ? source.extent - across : depth - k;
        int columns = source.along_k ? depth - k : source.extent - across;
#pragma unroll
        for (int quad = 0; quad < QUADS; quad++) {
            const Element *from = &in_global<const Element>(address + quad * quad_bytes);
#pragma unroll
            for (int i = 0; i < QUAD; i++) {
                fetched[quad].elements[i] = quad * quad_rows() < rows && i < columns ? from[i] : 0;
            }
        }
    }

    /* Fetches the next whole step, if there is one. Quads outside the input keep what they held. */
    template <bool WholeQuads> DEVICE void fetch_next(bool exists) {
        if constexpr (WholeQuads) {
#pragma unroll
            for (int quad = 0; quad < QUADS; quad++) {
                if (exists && across + (source.along_k ? quad * quad_rows() : 0) < source.extent) {
                    fetched[quad] = in_global<const Quad>(source.address + quad * quad_bytes);
                }
            }
        } else {
            fetch_part(0, exists ? Depth : 0);
        }
        source.address += source.step_bytes(Depth, sizeof(Element));
    }

    DEVICE uint32_t widened(int quad, int i, bool brain) const {
        Element element = fetched[quad].elements[i];
        if constexpr (sizeof(Element) == 1) {
            return element;
        } else {
            return __float_as_uint(sizeof(Element) == 2 ? widen(element, brain) : element);
        }
    }

    DEVICE void store(Buffer &buffer, bool brain) const {
        uint32_t *first = &buffer[k][across];
        if (source.along_k) {
#pragma unroll
            for (int i = 0; i < QUADS * QUAD; i++) {
                first[i % QUAD * PITCH + i / QUAD * (THREADS / DEEP_QUADS)] =
                    widened(i / QUAD, i % QUAD, brain);
            }
        } else {
#pragma unroll
            for (int quad = 0; quad < QUADS; quad++) {
                reinterpret_cast<uint4 &>(first[quad * (THREADS / WIDE_QUADS) * PITCH]) = {
                    widened(quad, 0, brain), widened(quad, 1, brain), widened(quad, 2, brain),
                    widened(quad, 3, brain)};
            }
        }
    }
};

template <int Apart, int Count> DEVICE void load_quads(uint32_t (&values)[Count], const uint32_t *first) {
#pragma unroll
    for (int i = 0; i < Count; i += QUAD) {
        uint4 quad = reinterpret_cast<const uint4 &>(first[i / QUAD * Apart]);
        values[i] = quad.x;
        values[i + 1] = quad.y;
        values[i + 2] = quad.z;
        values[i + 3] = quad.w;
    }
}

/* Alternate rows run backwards, so that every product has a register in common with the one before it. */
template <bool Integer, int Rows, int Columns>
DEVICE void add_products(uint32_t (&sums)[Rows][Columns], const uint32_t (&a)[Rows],
                         const uint32_t (&b)[Columns]) {
#pragma unroll
    for (int row = 0; row < Rows; row++) {
#pragma unroll
        for (int i = 0; i < Columns; i++) {
            int column = row % 2 ? Columns - 1 - i : i;
            uint32_t &sum = sums[row][column];
            sum = Integer ? sum + a[row] * b[column]
                          : __float_as_uint(fmaf(__uint_as_float(a[row]), __uint_as_float(b[column]),
                                                 __uint_as_float(sum)));
        }
    }
}

template <class Element, int Height, int Width> struct Work {
    static constexpr int DEPTH = CUDA_FMA_STEP_ELEMENTS / Height;
    static constexpr int ROWS = Height / QUAD_ROWS_APART * QUAD;
    static constexpr int COLUMNS = Width / QUAD_COLUMNS_APART * QUAD;
    using FeedA = Feed<Element, Height, DEPTH>;
    using FeedB = Feed<Element, Width, DEPTH>;

    struct alignas(16) Buffers {
        typename FeedA::Buffer a[2];
        typename FeedB::Buffer b[2];
    };

    Buffers &buffers;
    Source a_source, b_source;
    int depth;
    bool brain;
    uint32_t sums[ROWS][COLUMNS] = {};

    DEVICE static int first_row() {
        return threadIdx.x / THREADS_ACROSS * QUAD;
    }

    DEVICE static int first_column() {
        return threadIdx.x % THREADS_ACROSS * QUAD;
    }

    /* The last step, which may be short, is taken first, so that the loop meets only whole ones. */
    template <bool WholeQuads> DEVICE void run_as(bool a_along_k, bool b_along_k) {
        FeedA a_feed(a_source, a_along_k);
        FeedB b_feed(b_source, b_along_k);
        uint32_t a[2][ROWS];
        uint32_t b[2][COLUMNS];
        int buffer = 1;
        auto load = [&](int k) {
            load_quads<QUAD_ROWS_APART>(a[k % 2], &buffers.a[buffer][k][first_row()]);
            load_quads<QUAD_COLUMNS_APART>(b[k % 2], &buffers.b[buffer][k][first_column()]);
        };
        auto begin_step = [&] {
            buffer ^= 1;
            a_feed.store(buffers.a[buffer], brain);
            b_feed.store(buffers.b[buffer], brain);
            __syncthreads();
            load(0);
        };
        int last = max(depth - 1, 0) / DEPTH;
        a_feed.fetch_part(last, depth - last * DEPTH);
        b_feed.fetch_part(last, depth - last * DEPTH);
        begin_step();
#pragma unroll 1
        for (int unread = last; unread >= 0; unread--) {
            a_feed.template fetch_next<WholeQuads>(unread > 0);
            b_feed.template fetch_next<WholeQuads>(unread > 0);
#pragma unroll
            for (int k = 0; k < DEPTH; k++) {
                if (k + 1 < DEPTH) {
                    load(k + 1);
                } else {
                    begin_step();
                }
                add_products<sizeof(Element) == 1>(sums, a[k % 2], b[k % 2]);
            }
        }
    }

    /* For f32, which no faster kernel takes, each layout has a loop of its own with no branch in it. */
    DEVICE void run() {
        bool a_along_k = a_source.along_k;
        bool b_along_k = b_source.along_k;
        if (!FeedA::has_whole_quads(a_source) || !FeedB::has_whole_quads(b_source)) {
            run_as<false>(a_along_k, b_along_k);
        } else if (sizeof(Element) < sizeof(float)) {
            run_as<true>(a_along_k, b_along_k);
        } else if (a_along_k && b_along_k) {
            run_as<true>(true, true);
        } else if (a_along_k) {
            run_as<true>(true, false);
        } else if (b_along_k) {
            run_as<true>(false, true);
        } else {
            run_as<true>(false, false);
        }
    }
};

template <class Element, int Height, int Width> DEVICE void multiply(const cuda_gemm_launch &launch) {
    using W = Work<Element, Height, Width>;
    constexpr bool INTEGER = sizeof(Element) == 1;
    __shared__ typename W::Buffers buffers;
    wait_for_earlier_launch();
    Tile tile = find_tile(launch, blockIdx.x, Height, Width);
    W work = {buffers, source_a(launch, tile, Height, sizeof(Element)),
              source_b(launch, tile, Width, sizeof(Element)), tile.depth, launch.input_type == TWQ_TYPE_BF16};
    work.run();
    admit_next_launch();

    Window first = tile_window(tile, Width).moved(W::first_row(), W::first_column());
#pragma unroll 1
    for (int row = 0; row < W::ROWS; row++) {
        Window window = first.moved(row / QUAD * QUAD_ROWS_APART + row % QUAD, 0);
        Patch<1, 0, W::COLUMNS / QUAD, QUAD_COLUMNS_APART, QUAD> patch;
        pick(patch.values, work.sums, row);
        patch.template finish<INTEGER>(launch, tile, window);
        patch.template store<INTEGER>(out_corner(launch, tile, window), tile.product->out.pitch,
                                      launch.out_type, window);
    }
}

#define FMA_KERNEL(type, Element, height, width, resident)                                 \
    extern "C" __global__ void __launch_bounds__(THREADS, resident)                        \
        fma_##height##x##width##_##type(const __grid_constant__ cuda_gemm_launch launch) { \
        multiply<Element, height, width>(launch);                                          \
    }

FMA_KERNEL(f32, float, 128, 128, 2)
FMA_KERNEL(f32, float, 64, 64, 4)
FMA_KERNEL(half, uint16_t, 128, 128, 2)
FMA_KERNEL(half, uint16_t, 64, 64, 4)
FMA_KERNEL(i8, int8_t, 64, 64, 4)
