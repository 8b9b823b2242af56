/* The main loop of the mma.sync kernels, which GEMM and convolution share. mma.cu explains the design. */
#pragma once

#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/mma_sync.cuh"
#include "cuda/common/panel_copy.cuh"
#include "cuda/gemm/pending_stores.cuh"

constexpr int STAGES = HAS_CP_ASYNC ? CUDA_MMA_STAGES : CUDA_MMA_STAGES_BEFORE_80;
constexpr int B_FRAGMENTS = SLAB_COLUMNS / FRAGMENT_EXTENT; /* that a warp needs for one slice */

/* Copies whole steps of one input to shared memory, on the fast path. Each thread copies CHUNKS chunks
 * per step. It skips those outside the matrix: whatever the stage holds there affects only results that
 * are not stored. */
template <int Threads, int Extent, bool Transposed> struct TileLoader {
    static constexpr int THREADS_PER_ROW = CUDA_PANEL_ROW_BYTES / CHUNK_BYTES;
    static constexpr int ROWS_PER_PASS = Threads / THREADS_PER_ROW;
    static constexpr int PASSES = CUDA_PANEL_ROWS / ROWS_PER_PASS; /* over one panel */
    static constexpr int CHUNKS = panel_count(Extent) * PASSES;

    uint64_t address; /* of this thread's first chunk of the current step, in global memory */
    uint32_t pitch;
    uint32_t offset;                       /* of that chunk in the panels */
    uint32_t chunk_mask = 0;               /* has a bit set for each chunk that is to be copied */
    uint4 held[HAS_CP_ASYNC ? 1 : CHUNKS]; /* without cp.async, the chunks between their load and store */

    DEVICE explicit TileLoader(const InputTile &input) : pitch(input.pitch) {
        int row = threadIdx.x / THREADS_PER_ROW;
        int byte = threadIdx.x % THREADS_PER_ROW * CHUNK_BYTES;
        address = input.address + row * input.pitch + byte;
        offset = swizzled(row, byte);
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            /* The elements of a transposed panel have two bytes. */
            int mn = Transposed ? chunk / PASSES * CUDA_PANEL_ROWS + byte / 2 : chunk * ROWS_PER_PASS + row;
            chunk_mask |= (mn < input.extent) << chunk;
        }
    }

    /* Returns the slice during which a chunk is copied. cp.async copies cost least when they are
     * issued together. Copies through registers are spread over all slices but the last, so that few
     * are held at once. */
    DEVICE static constexpr int slice_of(int chunk) {
        return HAS_CP_ASYNC ? 0 : chunk * (SLICES - 1) / CHUNKS;
    }

    /* Starts the copies that belong to a slice. */
    DEVICE void start_copies(uint32_t panels, int slice) {
        for_each_chunk(panels, slice, [&](int chunk, uint32_t to, uint64_t from) {
            if constexpr (HAS_CP_ASYNC) {
                cp_async<CHUNK_BYTES>(to, from, CHUNK_BYTES);
            } else {
                held[chunk] = in_global<const uint4>(from);
            }
        });
    }

    /* Without cp.async, stores the chunks that start_copies loaded. */
    DEVICE void finish_copies(uint32_t panels, int slice) {
        if constexpr (!HAS_CP_ASYNC) {
            for_each_chunk(panels, slice,
                           [&](int chunk, uint32_t to, uint64_t) { in_shared<uint4>(to) = held[chunk]; });
        }
    }

    DEVICE void advance() {
        address += Transposed ? uint64_t(pitch) * CUDA_PANEL_ROWS : CUDA_PANEL_ROW_BYTES;
    }

  private:
    template <class Function> DEVICE void for_each_chunk(uint32_t panels, int slice, Function function) {
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            uint32_t to = panels + offset + chunk * ROWS_PER_PASS * CUDA_PANEL_ROW_BYTES;
            uint32_t row = (Transposed ? chunk % PASSES : chunk) * ROWS_PER_PASS;
            int byte = Transposed ? chunk / PASSES * CUDA_PANEL_ROW_BYTES : 0;
            uint64_t from = address + uint64_t(pitch) * row + byte;
            if (slice_of(chunk) == slice && (chunk_mask >> chunk & 1)) {
                function(chunk, to, from);
            }
        }
    }
};

template <int Threads, int Extent, bool Transposed>
DEVICE TileLoader<Threads, Extent, Transposed> fast_loader(const InputTile &input) {
    return TileLoader<Threads, Extent, Transposed>(input);
}

/* Waits until the oldest stage in flight has arrived, and every warp has finished reading the stage before
 * it, which may then be refilled. */
DEVICE void wait_for_stage() {
    cp_async_wait<STAGES - 2>();
    __syncthreads();
}

/* Adds the products of one slice to a warp's slabs. Odd columns take the slabs backwards, so that every
 * instruction has a fragment in common with the one before it. */
template <twq_type Type, int Slabs>
DEVICE void multiply_slice(Slab (&accumulators)[Slabs], const Fragment (&a)[Slabs],
                           const Fragment (&b)[B_FRAGMENTS]) {
#pragma unroll
    for (int column = 0; column < SLAB_COLUMNS / MMA_COLUMNS; column++) {
#pragma unroll
        for (int i = 0; i < Slabs; i++) {
            int slab = column % 2 ? Slabs - 1 - i : i;
            mma_sync<Type>(&accumulators[slab][4 * column], a[slab], &b[column / 2][column % 2 * 2]);
        }
    }
}

/* The loop over k for one tile. The last step, which may be short, is taken first, so that the fast path
 * copies only whole steps: iteration 0 multiplies the last step, and iteration i multiplies step i - 1.
 *
 * A convolution gathers A, and so gives another type as InputOfA. That has its own fast_loader, and the
 * members `along_k`, `has_whole_chunks` and `copy_step`. */
template <twq_type Type, int Height, int Width, int WarpRows = 2, class InputOfA = InputTile>
struct MainLoop {
    static constexpr bool GATHERS = !IS_SAME<InputOfA, InputTile>;
    static constexpr int ELEMENT_BYTES = BYTES_OF<Type>;
    static constexpr bool TRANSPOSABLE = CAN_TRANSPOSE<Type>;
    static constexpr int STEP_DEPTH = CUDA_PANEL_ROW_BYTES / ELEMENT_BYTES;
    static constexpr int THREADS = WarpRows * (Width / SLAB_COLUMNS) * WARP_THREADS;
    static constexpr int SLABS = Height / WarpRows / SLAB_ROWS; /* of each warp */
    static constexpr int A_BYTES = panel_count(Height) * CUDA_PANEL_BYTES;
    static constexpr int STAGE_BYTES = A_BYTES + panel_count(Width) * CUDA_PANEL_BYTES;
    static constexpr int LAST_STAGE_OFFSET = (STAGES - 1) * STAGE_BYTES;

    static constexpr bool MAY_WIDEN = !GATHERS && TRANSPOSABLE && Height == CUDA_MMA_WIDENING_HEIGHT;

    const cuda_gemm_launch &launch;
    const Tile &tile;
    InputOfA a;
    InputTile b;
    int steps;
    /* The addresses of the stage that is being multiplied, and of the one that is being filled. */
    uint32_t read_stage = dynamic_shared_start();
    uint32_t write_stage = dynamic_shared_start() + LAST_STAGE_OFFSET;
    Slab accumulators[SLABS] = {};

    /* The position of this warp's first slab in the tile. */
    DEVICE static int first_row() {
        return threadIdx.x / WARP_THREADS % WarpRows * SLABS * SLAB_ROWS;
    }

    DEVICE static int first_column() {
        return threadIdx.x / WARP_THREADS / WarpRows * SLAB_COLUMNS;
    }

    DEVICE static FragmentLoader a_fragment_loader(bool transposed) {
        return FragmentLoader::for_a(first_row(), transposed);
    }

    DEVICE static FragmentLoader b_fragment_loader(bool transposed) {
        return FragmentLoader::for_b(first_column(), transposed);
    }

    DEVICE static bool suits_fast_path(const InputTile &input) {
        bool whole_chunks = TRANSPOSABLE && input.extent * ELEMENT_BYTES % CHUNK_BYTES == 0;
        return input.is_aligned(CHUNK_BYTES) && input.pitch >> 32 == 0 && (input.along_k || whole_chunks);
    }

    template <class Gathered> DEVICE static bool suits_fast_path(const Gathered &input) {
        return input.has_whole_chunks();
    }

    DEVICE static void copy_input(uint32_t to, InputTile input, int step, int depth) {
        input.address += step * input.step_bytes(STEP_DEPTH, ELEMENT_BYTES);
        int panels = panel_count(input.extent);
        if (TRANSPOSABLE || input.along_k) {
            copy_panels<THREADS>(to, input, panels, depth, ELEMENT_BYTES, threadIdx.x);
        } else if constexpr (!TRANSPOSABLE) {
            copy_panels_transposing<THREADS, typename Element<Type>::Storage>(to, input, panels, depth,
                                                                              threadIdx.x);
        }
    }

    DEVICE bool widens() const {
        return MAY_WIDEN && launch.weight_type;
    }

    /* Starts to copy an iteration's step to a stage, from inputs of any layout and alignment. Past the last
     * iteration it commits an empty group, so that wait_for_stage can always count on the same number. */
    DEVICE void copy_step(uint32_t stage, int iteration, int tile_depth) const {
        if (iteration < steps) {
            int step = iteration == 0 ? steps - 1 : iteration - 1;
            if constexpr (GATHERS) {
                copy_input(stage + A_BYTES, b, step, tile_depth - step * STEP_DEPTH);
                a.copy_step(stage, step);
            } else {
                /* The loop keeps the kernel to one copy of copy_input. */
#pragma unroll 1
                for (int is_b = 0; is_b < (widens() ? 1 : 2); is_b++) {
                    copy_input(stage + is_b * A_BYTES, is_b ? InputTile(b) : InputTile(a), step,
                               tile_depth - step * STEP_DEPTH);
                }
            }
            if constexpr (MAY_WIDEN) {
                if (widens()) {
                    with_weight_bits(launch, [&](auto bits) {
                        auto weights = weight_panels<bits.VALUE, THREADS, Width>(launch, tile, threadIdx.x);
#pragma unroll
                        for (int pass = 0; pass < weights.PASSES; pass++) {
                            weights.load(pass, tile.k_first + step * STEP_DEPTH);
                        }
#pragma unroll
                        for (int pass = 0; pass < weights.PASSES; pass++) {
                            weights.template store<Type>(pass, stage + A_BYTES);
                        }
                    });
                }
            }
        }
        cp_async_commit();
    }

    /* Moves on to the next stage. The one that has just been read is the next to be filled. */
    DEVICE void rotate_stages() {
        write_stage = read_stage;
        bool wraps = read_stage == dynamic_shared_start() + LAST_STAGE_OFFSET;
        read_stage += wraps ? -LAST_STAGE_OFFSET : STAGE_BYTES;
    }

    /* Multiplies one stage on the slow path, where the layout is a run-time value. */
    DEVICE void multiply_stage() {
        bool a_transposed = TRANSPOSABLE && !a.along_k;
        bool b_transposed = TRANSPOSABLE && !b.along_k;
#pragma unroll 1
        for (int slice = 0; slice < SLICES; slice++) {
            Fragment a_fragments[SLABS];
            Fragment b_fragments[B_FRAGMENTS];
            a_fragment_loader(a_transposed).load(a_fragments, read_stage, slice, a_transposed);
            b_fragment_loader(b_transposed).load(b_fragments, read_stage + A_BYTES, slice, b_transposed);
            multiply_slice<Type>(accumulators, a_fragments, b_fragments);
        }
    }

    template <bool TransposedA, bool TransposedB> DEVICE void run_fast_path() {
        auto a_loader = fast_loader<THREADS, Height, TransposedA>(a);
        auto b_loader = fast_loader<THREADS, Width, TransposedB>(b);
        /* Skip the whole steps that `run` has already started to copy. */
        for (int step = 0; step < STAGES - 2; step++) {
            a_loader.advance();
            b_loader.advance();
        }
        FragmentLoader from_a = a_fragment_loader(TransposedA);
        FragmentLoader from_b = b_fragment_loader(TransposedB);
        Fragment a_fragments[2][SLABS];
        Fragment b_fragments[2][B_FRAGMENTS];
        auto load_slice = [&](int slice) {
            from_a.load(a_fragments[slice % 2], read_stage, slice, TransposedA);
            from_b.load(b_fragments[slice % 2], read_stage + A_BYTES, slice, TransposedB);
        };
        wait_for_stage();
        load_slice(0);
#pragma unroll 1
        for (int steps_left = steps; steps_left > 0; steps_left--) {
            if (steps_left < STAGES) {
                /* The remaining steps have all been copied or are on their way. */
                a_loader.chunk_mask = 0;
                b_loader.chunk_mask = 0;
            }
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++) {
                /* The last slice's fragments are already in registers, and the next ones are in the next
                 * stage. */
                if (slice == SLICES - 1) {
                    cp_async_commit();
                    wait_for_stage();
                    rotate_stages();
                }
                load_slice((slice + 1) % SLICES);
                a_loader.start_copies(write_stage, slice);
                b_loader.start_copies(write_stage + A_BYTES, slice);
                multiply_slice<Type>(accumulators, a_fragments[slice % 2], b_fragments[slice % 2]);
                a_loader.finish_copies(write_stage, slice);
                b_loader.finish_copies(write_stage + A_BYTES, slice);
            }
            a_loader.advance();
            b_loader.advance();
        }
    }

    DEVICE void run_slow_path(int tile_depth) {
#pragma unroll 1
        for (int iteration = 0; iteration < steps; iteration++) {
            wait_for_stage();
            copy_step(write_stage, iteration + STAGES - 1, tile_depth);
            multiply_stage();
            rotate_stages();
        }
    }

    /* Starts to fill all the stages but one, and then runs the path that suits the inputs.
     *
     * ptxas loads the fast path's fragments ahead of their use only if the path is chosen first, and no other
     * loop of mma.sync comes before it. Check the SASS after a change here. */
    DEVICE void run(int tile_depth) {
        bool fast = suits_fast_path(a) && suits_fast_path(b) && !widens();
#pragma unroll 1
        for (int iteration = 0; iteration < STAGES - 1; iteration++) {
            copy_step(read_stage + iteration * STAGE_BYTES, iteration, tile_depth);
        }
        if (!fast) {
            run_slow_path(tile_depth);
        } else if constexpr (GATHERS || !TRANSPOSABLE) {
            run_fast_path<false, false>();
        } else if (a.along_k && b.along_k) {
            run_fast_path<false, false>();
        } else if (a.along_k) {
            run_fast_path<false, true>();
        } else if (b.along_k) {
            run_fast_path<true, false>();
        } else {
            run_fast_path<true, true>();
        }
    }

    /* Applies the epilogue, and stores the tile. */
    DEVICE void finish() {
        using Part = WarpPart<SLABS * SLAB_ROWS, SLAB_COLUMNS, Element<Type>::ACCUMULATOR == TWQ_TYPE_I32>;
        allow_next_launch();

        /* Every warp must have finished with the stages before they become staging buffers. */
        __syncthreads();
        uint32_t staging = dynamic_shared_start() + threadIdx.x / WARP_THREADS * CUDA_STRIP_BYTES;
        Window window = tile_window(tile, Width).moved(first_row(), first_column());
        SlabEpilogue<Part> epilogue(launch, tile, window, staging);
        epilogue.fetch();
        epilogue.stage_bias(staging);
        epilogue.apply(accumulators, staging);
        PendingStores<Part> results;
        results.hold(launch, tile, window, accumulators, staging);
        results.store_all(launch, staging);
    }
};
