/* Convolution on the tensor cores with mma.sync, for every GPU from sm_75 on.
 *
 * Tiling and pipeline are those of cuda/gemm/mma.cu, whose main loop and epilogue these kernels run. A tile
 * of 64 columns has its four warps one below the other. The filter is loaded as any B whose rows run along k.
 *
 * The panels of A are gathered from the images. A step takes the next 128 bytes of k, whichever taps those
 * belong to, so few channels leave no gaps. Each thread fills the same piece of several rows, and therefore
 * finds its Tap (gather.cuh) once for each step. The rows' Origins are found once for each tile, and lie in
 * shared memory after the stages, because the accumulators leave no registers for them.
 *
 * Limits: sm_75 has no bf16 or TF32. A piece must lie within one tap, so it is as large as the alignment of
 * the channels allows. Only pieces of 16 bytes take the fast path, and those of 2 bytes pass through
 * registers. */
#include "cuda/convolution/gather.cuh"
#include "cuda/gemm/mma_loop.cuh"

static_assert(sizeof(Origin) == CUDA_ORIGIN_BYTES, "the planner reserves this much for each row");

/* One thread's pieces of a step. Each is a Word, and they lie ROWS_PER_PASS rows apart. */
template <class Word, int Threads> struct Pieces {
    static constexpr int THREADS_PER_ROW = CUDA_PANEL_ROW_BYTES / sizeof(Word);
    static constexpr int ROWS_PER_PASS = Threads / THREADS_PER_ROW;
    static constexpr bool IS_ASYNC = HAS_CP_ASYNC && sizeof(Word) >= 4;

    DEVICE static uint32_t row(int pass) {
        return threadIdx.x / THREADS_PER_ROW + pass * ROWS_PER_PASS;
    }

    DEVICE static uint32_t byte() {
        return threadIdx.x % THREADS_PER_ROW * sizeof(Word);
    }

    /* `first` is a pass whose row is a multiple of SWIZZLE_ROWS from that of pass 0, and `pass` counts from
     * it. */
    DEVICE static uint32_t place(uint32_t panels, int first, int pass) {
        int rows = pass * ROWS_PER_PASS;
        return panels + swizzled(row(0) + rows % SWIZZLE_ROWS, byte()) +
               (first * ROWS_PER_PASS + rows - rows % SWIZZLE_ROWS) * CUDA_PANEL_ROW_BYTES;
    }

    /* Starts to copy Count pieces. Without cp.async, they are `held` until `finish`. */
    template <int Count>
    DEVICE static void start(Word (&held)[Count], uint32_t panels, uint32_t origins, const Tap &tap,
                             int first, bool is_wanted = true) {
        Origin found[Count];
#pragma unroll
        for (int pass = 0; pass < Count; pass++) {
            found[pass] = in_shared<Origin>(origins + row(first + pass) * sizeof(Origin));
        }
#pragma unroll
        for (int pass = 0; pass < Count; pass++) {
            uint64_t from = found[pass].address + tap.offset;
            bool exists = tap.finds_pixel(found[pass]);
            if constexpr (!IS_ASYNC) {
                held[pass] = exists && is_wanted ? in_global<const Word>(from) : Word{};
            } else if (is_wanted) {
                cp_async<sizeof(Word)>(place(panels, first, pass), from, exists ? sizeof(Word) : 0);
            }
        }
    }

    template <int Count> DEVICE static void finish(const Word (&held)[Count], uint32_t panels, int first) {
        if constexpr (!IS_ASYNC) {
#pragma unroll
            for (int pass = 0; pass < Count; pass++) {
                in_shared<Word>(place(panels, first, pass)) = held[pass];
            }
        }
    }
};

/* The InputOfA of the main loop. */
template <int ElementBytes> struct GatheredPanels : GatheredTile<ElementBytes> {
    uint32_t origins; /* their address in shared memory */

    /* Writes the origins. The whole workgroup must call it. */
    template <int Threads, int Height> DEVICE void find_origins() const {
#pragma unroll
        for (int row = threadIdx.x; row < Height; row += Threads) {
            in_shared<Origin>(origins + row * sizeof(Origin)) = this->origin(row);
        }
        __syncthreads();
    }

    DEVICE bool has_whole_chunks() const {
        return this->gather.alignment == CHUNK_BYTES;
    }

    /* Returns the tap of this byte of a step. */
    DEVICE Tap tap_in_step(int step, uint32_t byte) const {
        return this->tap(step * (CUDA_PANEL_ROW_BYTES / ElementBytes) + byte / ElementBytes);
    }

    /* Starts to fill the panels of a step, at any alignment. */
    template <int Threads, int Height> DEVICE void copy_step(uint32_t panels, int step) const {
        if (has_whole_chunks()) {
            copy_words<uint4, Threads, Height>(panels, step);
        } else if (this->gather.alignment == sizeof(uint2)) {
            copy_words<uint2, Threads, Height>(panels, step);
        } else if (ElementBytes == sizeof(uint32_t) || this->gather.alignment == sizeof(uint32_t)) {
            copy_words<uint32_t, Threads, Height>(panels, step);
        } else {
            copy_words<uint16_t, Threads, Height>(panels, step);
        }
    }

  private:
    template <class Word, int Threads, int Height> DEVICE void copy_words(uint32_t panels, int step) const {
        using Own = Pieces<Word, Threads>;
        /* Loads into registers stall the thread, so many of them start together. */
        constexpr int TOGETHER = sizeof(Word) == 2 ? 16 : 4;
        Tap tap = tap_in_step(step, Own::byte());
#pragma unroll 1
        for (int first = 0; first < Height / Own::ROWS_PER_PASS; first += TOGETHER) {
            Word held[TOGETHER];
            Own::start(held, panels, origins, tap, first);
            Own::finish(held, panels, first);
        }
    }
};

/* The counterpart of TileLoader on the fast path. It copies half of its chunks in each of the first two
 * slices. */
template <int Threads, int Height, int ElementBytes> struct GatherLoader {
    using Own = Pieces<uint4, Threads>;
    static constexpr int COPYING_SLICES = 2;
    static constexpr int SLICE_CHUNKS = Height / Own::ROWS_PER_PASS / COPYING_SLICES;

    const GatheredPanels<ElementBytes> &input;
    int step = 0;
    uint32_t chunk_mask = 1; /* the main loop clears it once every step has been copied */
    uint4 held[SLICE_CHUNKS];

    DEVICE void start_copies(uint32_t panels, int slice) {
        if (slice < COPYING_SLICES) {
            Own::start(held, panels, input.origins, input.tap_in_step(step, Own::byte()),
                       slice * SLICE_CHUNKS, chunk_mask);
        }
    }

    DEVICE void finish_copies(uint32_t panels, int slice) {
        if (slice < COPYING_SLICES) {
            Own::finish(held, panels, slice * SLICE_CHUNKS);
        }
    }

    DEVICE void advance() {
        step++;
    }
};

template <int Threads, int Height, bool Transposed, int ElementBytes>
DEVICE GatherLoader<Threads, Height, ElementBytes> fast_loader(const GatheredPanels<ElementBytes> &input) {
    return {input};
}

constexpr int THREADS = 128;

template <twq_type Type, int Height, int Width> DEVICE void convolve(const cuda_convolution_launch &params) {
    constexpr int WARP_ROWS = THREADS / WARP_THREADS / (Width / SLAB_COLUMNS);
    using Input = GatheredPanels<BYTES_OF<Type>>;
    using Loop = MainLoop<Type, Height, Width, WARP_ROWS, Input>;
    const cuda_gemm_launch &launch = params.gemm;
    Tile tile = find_tile<false>(launch, launch.first_tile + blockIdx.x, Height, Width);
    Input input = {{params.gather, launch.product.a, tile},
                   dynamic_shared_start() + STAGES * Loop::STAGE_BYTES};
    input.template find_origins<THREADS, Height>();
    wait_for_previous_launch();
    Loop loop = {launch, tile, input, tile_of_filter(tile, Width, Loop::ELEMENT_BYTES),
                 int(divide_up(tile.depth, Loop::STEP_DEPTH))};
    loop.run(tile.depth);
    loop.finish();
}

/* Defines mma_HEIGHTxWIDTH_SUFFIX, with few enough registers for `occupancy` workgroups on an SM. */
#define MMA_KERNEL(suffix, type, height, width, occupancy)                                \
    GEMM_KERNEL(mma_##height##x##width##_##suffix, __launch_bounds__(THREADS, occupancy), \
                cuda_convolution_launch, convolve<type, height, width>)

MMA_KERNEL(f16, TWQ_TYPE_F16, 128, 64, 3)
#if __CUDA_ARCH__ >= 800
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 128, 64, 3)
MMA_KERNEL(f32, TWQ_TYPE_F32, 128, 64, 3)
MMA_KERNEL(f16, TWQ_TYPE_F16, 128, 128, 2)
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 128, 128, 2)
#endif
