/* GEMM with mma.sync, for every card from sm_75 on.
 *
 * Each warp sums 64 columns and 32 or 64 rows. A step is 128 bytes of k, in four slices of 32, which have one
 * layout in registers for every type. Three stages of shared memory are filled with cp.async (before sm_80:
 * two, through registers), and each slice's fragments are loaded while the slice before it is multiplied.
 *
 * Any layout and alignment works. The fast route takes rows that are aligned to 16 bytes and, unless the type
 * has 16 bits, run along k. sm_75 has no bf16 or TF32. */
#include <type_traits>

#include "cuda/gemm/slabs.cuh"

constexpr bool ASYNC = __CUDA_ARCH__ >= 800;
constexpr int STAGES = ASYNC ? CUDA_MMA_STAGES : CUDA_MMA_STAGES_BEFORE_80;
constexpr int SLICES = 4;
constexpr int SLICE_BYTES = CUDA_PANEL_ROW_BYTES / SLICES;
constexpr int BLOCK = 16; /* the rows of A, or columns of B, in one fragment */

using Fragment = uint32_t[4];

#define MMA(kind, sums, a, b0, b1)                                                                           \
    asm volatile("mma.sync.aligned." kind " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                                \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

#define LDMATRIX(option, to, from)                                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" option ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                         \
                 : "r"(from)                                                                  \
                 : "memory")

/* Adds 16 rows of A times 8 columns of B, over one slice, to four sums of each thread. */
template <twq_type Type>
DEVICE void multiply_fragments(uint32_t *sums, const Fragment &a, const uint32_t *b) {
    if constexpr (!ASYNC && Type == TWQ_TYPE_F16) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
                         " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                         : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                         : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
        }
    } else if constexpr (!ASYNC) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                         : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
                         : "r"(a[i]), "r"(b[i / 2]));
        }
    } else if constexpr (Type == TWQ_TYPE_F16) {
        MMA("m16n8k16.row.col.f32.f16.f16.f32", sums, a, b[0], b[1]);
    } else if constexpr (Type == TWQ_TYPE_BF16) {
        MMA("m16n8k16.row.col.f32.bf16.bf16.f32", sums, a, b[0], b[1]);
    } else if constexpr (Type == TWQ_TYPE_F32) {
        MMA("m16n8k8.row.col.f32.tf32.tf32.f32", sums, a, b[0], b[1]);
    } else {
        MMA("m16n8k32.row.col.s32.s8.s8.s32", sums, a, b[0], b[1]);
    }
}

/* Loads a warp's fragments of one input. A fragment is four matrices of 8 rows of 16 bytes. A turned input's
 * rows do not run along k. */
struct FragmentReader {
    uint32_t offset;

    /* This lane gives the address of a row of the matrix that is in these halves of the block and the slice.
     */
    DEVICE FragmentReader(int first, int block_half, int slice_half, bool turned) {
        uint32_t row = threadIdx.x % SWIZZLE_ROWS;
        uint32_t across = first + block_half * SWIZZLE_ROWS;
        offset = turned ? across / CUDA_PANEL_ROWS * CUDA_PANEL_BYTES +
                              swizzled(slice_half * SWIZZLE_ROWS + row, across % CUDA_PANEL_ROWS * 2)
                        : swizzled(across + row, slice_half * CHUNK_BYTES);
    }

    template <int Blocks>
    DEVICE void load(Fragment (&fragments)[Blocks], uint32_t panels, int slice, bool turned) const {
#pragma unroll
        for (int block = 0; block < Blocks; block++) {
            Fragment &to = fragments[block];
            uint32_t from = ((panels + offset) ^ (turned ? block : slice) * SLICE_BYTES) +
                            (turned ? slice : block) * BLOCK * CUDA_PANEL_ROW_BYTES;
            if (turned) {
                LDMATRIX(".trans", to, from);
            } else {
                LDMATRIX("", to, from);
            }
        }
    }
};

/* The fast route of one input to shared memory, for whole steps. Each thread copies CHUNKS chunks a step,
 * and leaves out those whose results nobody keeps. */
template <int Threads, int Extent, bool Turned> struct Feed {
    static constexpr int ROW_THREADS = CUDA_PANEL_ROW_BYTES / CHUNK_BYTES;
    static constexpr int PASS_ROWS = Threads / ROW_THREADS;
    static constexpr int PASSES = CUDA_PANEL_ROWS / PASS_ROWS;
    static constexpr int CHUNKS = panel_count(Extent) * PASSES;

    uint64_t address;
    uint32_t pitch;
    uint32_t offset;
    uint32_t wanted = 0; /* a bit for each chunk */
    uint4 held[ASYNC ? 1 : CHUNKS];

    DEVICE explicit Feed(const Source &source) : pitch(source.pitch) {
        int row = threadIdx.x / ROW_THREADS;
        int byte = threadIdx.x % ROW_THREADS * CHUNK_BYTES;
        address = source.address + row * source.pitch + byte;
        offset = swizzled(row, byte);
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            int across = Turned ? chunk / PASSES * CUDA_PANEL_ROWS + byte / 2 : chunk * PASS_ROWS + row;
            wanted |= (across < source.extent) << chunk;
        }
    }

    /* Asynchronous copies cost least in one run. The others take registers, so each early slice has a few. */
    DEVICE static constexpr int slice_of(int chunk) {
        return ASYNC ? 0 : chunk * (SLICES - 1) / CHUNKS;
    }

    /* Starts the copies that go with a slice or, before sm_80, ends them. */
    template <bool End> DEVICE void copy(uint32_t panels, int slice) {
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            uint32_t to = panels + offset + chunk * PASS_ROWS * CUDA_PANEL_ROW_BYTES;
            uint64_t from = address +
                            uint64_t(pitch) * uint32_t((Turned ? chunk % PASSES : chunk) * PASS_ROWS) +
                            (Turned ? chunk / PASSES * CUDA_PANEL_ROW_BYTES : 0);
            if (slice_of(chunk) != slice || !(wanted >> chunk & 1)) {
                continue;
            }
            if constexpr (ASYNC && !End) {
                copy_async<CHUNK_BYTES>(to, from, CHUNK_BYTES);
            } else if constexpr (!ASYNC && !End) {
                held[chunk] = in_global<const uint4>(from);
            } else if constexpr (!ASYNC) {
                in_shared<uint4>(to) = held[chunk];
            }
        }
    }

    DEVICE void advance() {
        address += Turned ? uint64_t(pitch) * CUDA_PANEL_ROWS : CUDA_PANEL_ROW_BYTES;
    }
};

DEVICE void commit_copies() {
    if constexpr (ASYNC) {
        asm volatile("cp.async.commit_group;" ::: "memory");
    }
}

/* Returns when the oldest stage in flight has arrived, and every warp has read the one before it. */
DEVICE void await_stage() {
    if constexpr (ASYNC) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    }
    __syncthreads();
}

template <twq_type Type, int Blocks>
DEVICE void multiply_slice(SlabSums (&sums)[Blocks], const Fragment (&a)[Blocks],
                           const Fragment (&b)[SLAB_COLUMNS / BLOCK]) {
#pragma unroll
    for (int column = 0; column < SLAB_COLUMNS / 8; column++) {
#pragma unroll
        for (int i = 0; i < Blocks; i++) {
            int block = column % 2 ? Blocks - 1 - i : i;
            multiply_fragments<Type>(&sums[block][4 * column], a[block], &b[column / 2][column % 2 * 2]);
        }
    }
}

/* A workgroup's way through k. The last step, which may be short, is taken first, so that the fast route
 * never meets the end of a row. */
template <twq_type Type, int Height, int Width> struct Pipeline {
    static constexpr int ELEMENT_BYTES = Type == TWQ_TYPE_I8 ? 1 : Type == TWQ_TYPE_F32 ? 4 : 2;
    static constexpr bool TURNS = ELEMENT_BYTES == 2; /* ldmatrix can transpose */
    static constexpr int DEPTH = CUDA_PANEL_ROW_BYTES / ELEMENT_BYTES;
    static constexpr int THREADS = Width; /* two rows of warps */
    static constexpr int BLOCKS = Height / 2 / BLOCK;
    static constexpr int A_BYTES = panel_count(Height) * CUDA_PANEL_BYTES;
    static constexpr int STAGE_BYTES = A_BYTES + panel_count(Width) * CUDA_PANEL_BYTES;

    Source a, b;
    int steps;
    uint32_t reading = shared_start();
    uint32_t writing = shared_start() + (STAGES - 1) * STAGE_BYTES;
    SlabSums sums[BLOCKS] = {};

    DEVICE static int first_row() {
        return threadIdx.x / WARP % 2 * BLOCKS * BLOCK;
    }

    DEVICE static int first_column() {
        return threadIdx.x / WARP / 2 * SLAB_COLUMNS;
    }

    DEVICE static FragmentReader a_reader(bool turned) {
        int matrix = threadIdx.x % WARP / SWIZZLE_ROWS;
        return FragmentReader(first_row(), matrix % 2, matrix / 2, turned);
    }

    DEVICE static FragmentReader b_reader(bool turned) {
        int matrix = threadIdx.x % WARP / SWIZZLE_ROWS;
        return FragmentReader(first_column(), matrix / 2, matrix % 2, turned);
    }

    DEVICE static bool is_fast(const Source &source) {
        bool whole_chunks = TURNS && source.extent * ELEMENT_BYTES % CHUNK_BYTES == 0;
        return source.is_aligned(CHUNK_BYTES) && source.pitch <= UINT32_MAX &&
               (source.along_k || whole_chunks);
    }

    DEVICE static void copy_input(uint32_t to, Source source, int step, int depth) {
        source.address += step * source.step_bytes(DEPTH, ELEMENT_BYTES);
        int panels = panel_count(source.extent);
        if (TURNS || source.along_k) {
            copy_panels<THREADS>(to, source, panels, depth, ELEMENT_BYTES, threadIdx.x);
        } else {
            using Element = std::conditional_t<ELEMENT_BYTES == 1, uint8_t, uint32_t>;
            copy_turned<THREADS, Element>(to, source, panels, depth, threadIdx.x);
        }
    }

    /* The slow route: copies the step that is taken in this turn, if any. */
    DEVICE void copy_step(uint32_t stage, int turn, int tile_depth) const {
        if (turn < steps) {
            int step = turn == 0 ? steps - 1 : turn - 1;
#pragma unroll 1
            for (int is_b = 0; is_b < 2; is_b++) {
                copy_input(stage + is_b * A_BYTES, is_b ? Source(b) : Source(a), step,
                           tile_depth - step * DEPTH);
            }
        }
        commit_copies();
    }

    DEVICE void rotate() {
        writing = reading;
        reading +=
            reading == shared_start() + (STAGES - 1) * STAGE_BYTES ? (1 - STAGES) * STAGE_BYTES : STAGE_BYTES;
    }

    DEVICE void multiply_stage() {
        bool turn_a = TURNS && !a.along_k;
        bool turn_b = TURNS && !b.along_k;
#pragma unroll 1
        for (int slice = 0; slice < SLICES; slice++) {
            Fragment a_fragments[BLOCKS];
            Fragment b_fragments[SLAB_COLUMNS / BLOCK];
            a_reader(turn_a).load(a_fragments, reading, slice, turn_a);
            b_reader(turn_b).load(b_fragments, reading + A_BYTES, slice, turn_b);
            multiply_slice<Type>(sums, a_fragments, b_fragments);
        }
    }

    /* Takes over when all the stages but one are on their way. */
    template <bool TurnA, bool TurnB> DEVICE void run_fast() {
        Feed<THREADS, Height, TurnA> a_feed(a);
        Feed<THREADS, Width, TurnB> b_feed(b);
        for (int step = 0; step < STAGES - 2; step++) {
            a_feed.advance();
            b_feed.advance();
        }
        FragmentReader a_from = a_reader(TurnA);
        FragmentReader b_from = b_reader(TurnB);
        Fragment a_fragments[2][BLOCKS];
        Fragment b_fragments[2][SLAB_COLUMNS / BLOCK];
        auto load_slice = [&](int slice) {
            a_from.load(a_fragments[slice % 2], reading, slice, TurnA);
            b_from.load(b_fragments[slice % 2], reading + A_BYTES, slice, TurnB);
        };
        await_stage();
        load_slice(0);
#pragma unroll 1
        for (int left = steps; left > 0; left--) {
            if (left < STAGES) {
                a_feed.wanted = b_feed.wanted = 0;
            }
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++) {
                if (slice == SLICES - 1) {
                    commit_copies();
                    await_stage();
                    rotate();
                }
                load_slice((slice + 1) % SLICES);
                a_feed.template copy<false>(writing, slice);
                b_feed.template copy<false>(writing + A_BYTES, slice);
                multiply_slice<Type>(sums, a_fragments[slice % 2], b_fragments[slice % 2]);
                a_feed.template copy<true>(writing, slice);
                b_feed.template copy<true>(writing + A_BYTES, slice);
            }
            a_feed.advance();
            b_feed.advance();
        }
    }

    DEVICE void run_slow(int tile_depth) {
#pragma unroll 1
        for (int turn = 0; turn < steps; turn++) {
            await_stage();
            copy_step(writing, turn + STAGES - 1, tile_depth);
            multiply_stage();
            rotate();
        }
    }

    /* ptxas loads the fast route's fragments ahead of their use only with the route chosen first, and with no
     * other loop of products before it. Check the SASS after a change here. */
    DEVICE void run(int tile_depth) {
        bool fast = is_fast(a) && is_fast(b);
#pragma unroll 1
        for (int turn = 0; turn < STAGES - 1; turn++) {
            copy_step(reading + turn * STAGE_BYTES, turn, tile_depth);
        }
        if (!fast) {
            run_slow(tile_depth);
        } else if (!TURNS || (a.along_k && b.along_k)) {
            run_fast<false, false>();
        } else if (a.along_k) {
            run_fast<false, TURNS>();
        } else if (b.along_k) {
            run_fast<TURNS, false>();
        } else {
            run_fast<TURNS, TURNS>();
        }
    }
};

template <twq_type Type, int Height, int Width> DEVICE void multiply(const cuda_gemm_launch &launch) {
    using Work = Pipeline<Type, Height, Width>;
    wait_for_earlier_launch();
    Tile tile = find_tile(launch, blockIdx.x, Height, Width);
    Work work = {source_a(launch, tile, Height, Work::ELEMENT_BYTES),
                 source_b(launch, tile, Width, Work::ELEMENT_BYTES), int(divide_up(tile.depth, Work::DEPTH))};
    work.run(tile.depth);
    admit_next_launch();

    __syncthreads(); /* the stages become the warps' buffers */
    uint32_t buffer = shared_start() + threadIdx.x / WARP * Work::BLOCKS * CUDA_SLAB_BYTES;
    Window window = tile_window(tile, Width).moved(Work::first_row(), Work::first_column());
    if (Work::ELEMENT_BYTES == 2 && is_plain(launch, *tile.product)) {
        write_plain_slabs(launch, tile, window, work.sums, buffer);
    } else {
        write_slabs<Type == TWQ_TYPE_I8, SLAB_ROWS, 0>(launch, tile, window, work.sums, buffer);
    }
}

#define MMA_KERNEL(type, Type, height, width)                                              \
    extern "C" __global__ void __launch_bounds__(width)                                    \
        mma_##height##x##width##_##type(const __grid_constant__ cuda_gemm_launch launch) { \
        multiply<Type, height, width>(launch);                                             \
    }

#define MMA_KERNELS(type, Type)      \
    MMA_KERNEL(type, Type, 128, 128) \
    MMA_KERNEL(type, Type, 64, 128)

MMA_KERNELS(f16, TWQ_TYPE_F16)
MMA_KERNELS(i8, TWQ_TYPE_I8)
#if __CUDA_ARCH__ >= 800
MMA_KERNELS(bf16, TWQ_TYPE_BF16)
MMA_KERNELS(f32, TWQ_TYPE_F32)
MMA_KERNEL(f16, TWQ_TYPE_F16, 128, 256)
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 128, 256)
#endif
