/* Filling the panels of A (cuda/common/panels.cuh) from the images, with a team of threads: a workgroup or a
 * warp.
 *
 * A step takes the next 128 bytes of k, whichever taps those belong to, so few channels leave no gaps. It is
 * copied in "pieces". A piece must lie within one tap, so it is as large as the alignment of the channels
 * allows. Each thread fills the same piece of several rows, and therefore finds its Tap once for each step.
 * The rows' Origins are found once for each tile, and wait in shared memory, since there are no registers to
 * spare. */
#pragma once

#include "cuda/common/cp_async.cuh"
#include "cuda/common/panels.cuh"
#include "cuda/convolution/gather.cuh"

static_assert(sizeof(Origin) == CUDA_ORIGIN_BYTES, "the planner reserves this much for each row");

/* One thread's pieces of a step. Each is a Word, and each pass of the team covers ROWS_PER_PASS rows. */
template <class Word, int Threads> struct Pieces {
    static constexpr int THREADS_PER_ROW = CUDA_PANEL_ROW_BYTES / sizeof(Word);
    static constexpr int ROWS_PER_PASS = Threads / THREADS_PER_ROW;
    static constexpr bool IS_ASYNC = HAS_CP_ASYNC && sizeof(Word) >= 4;

    DEVICE static uint32_t row(uint32_t pass) {
        return threadIdx.x % Threads / THREADS_PER_ROW + pass * ROWS_PER_PASS;
    }

    DEVICE static uint32_t byte() {
        return threadIdx.x % THREADS_PER_ROW * sizeof(Word);
    }

    /* Starts to copy the pieces of Count passes, from `first` on. Without cp.async, they are `held` until
     * `finish`. */
    template <int Count>
    DEVICE static void start(Word (&held)[Count], uint32_t panels, uint32_t origins, const Tap &tap,
                             int first, bool is_wanted = true) {
        Origin found[Count];
#pragma unroll
        for (int i = 0; i < Count; i++) {
            found[i] = in_shared<Origin>(origins + row(first + i) * sizeof(Origin));
        }
#pragma unroll
        for (int i = 0; i < Count; i++) {
            uint64_t from = found[i].address + tap.offset;
            bool exists = tap.finds_pixel(found[i]);
            if constexpr (!IS_ASYNC) {
                held[i] = exists && is_wanted ? in_global<const Word>(from) : Word{};
            } else if (is_wanted) {
                cp_async<sizeof(Word)>(panels + swizzled(row(first + i), byte()), from,
                                       exists ? sizeof(Word) : 0);
            }
        }
    }

    template <int Count> DEVICE static void finish(const Word (&held)[Count], uint32_t panels, int first) {
        if constexpr (!IS_ASYNC) {
#pragma unroll
            for (int i = 0; i < Count; i++) {
                in_shared<Word>(panels + swizzled(row(first + i), byte())) = held[i];
            }
        }
    }
};

/* The Rows rows of a tile that one team of Threads threads copies. A warp cannot copy pieces of 2 bytes. */
template <int Threads, int Rows> struct GatheredPanels : GatheredTile {
    static_assert(Rows <= Threads && Rows % SWIZZLE_ROWS == 0, "a thread finds one origin");

    uint32_t origins; /* their address in shared memory */

    /* Writes the origins of the team's rows, which begin at this one of the tile. The team must synchronise
     * before it reads them. */
    DEVICE void find_origins(uint32_t first_row) const {
        uint32_t row = threadIdx.x % Threads;
        if (row < Rows) {
            in_shared<Origin>(origins + row * sizeof(Origin)) = origin(first_row + row);
        }
    }

    DEVICE bool has_whole_chunks() const {
        return gather.alignment == CHUNK_BYTES;
    }

    /* Returns the tap of this byte of a step. */
    DEVICE Tap tap_in_step(int step, uint32_t byte) const {
        return tap(step * (CUDA_PANEL_ROW_BYTES >> log2_element_bytes) + (byte >> log2_element_bytes));
    }

    /* Starts to fill the team's rows of a step, the first of which is at `panels`. */
    DEVICE void copy_step(uint32_t panels, int step) const {
        if (has_whole_chunks()) {
            copy_words<uint4>(panels, step);
        } else if (gather.alignment == sizeof(uint2)) {
            copy_words<uint2>(panels, step);
        } else if (Threads == WARP_THREADS || log2_element_bytes == 2 ||
                   gather.alignment == sizeof(uint32_t)) {
            copy_words<uint32_t>(panels, step);
        } else if constexpr (Threads > WARP_THREADS) {
            copy_words<uint16_t>(panels, step);
        }
    }

  private:
    template <class Word> DEVICE void copy_words(uint32_t panels, int step) const {
        using Own = Pieces<Word, Threads>;
        constexpr int PASSES = Rows / Own::ROWS_PER_PASS;
        /* Loads into registers stall the thread, so many of the smallest start together. */
        constexpr int TOGETHER = sizeof(Word) == 2 ? 16 : PASSES % 6 == 0 ? 6 : 4;
        constexpr int UNROLL = Threads == WARP_THREADS && sizeof(Word) >= 8 ? 2 : 1;
        Tap own_tap = tap_in_step(step, Own::byte());
#pragma unroll UNROLL
        for (int first = 0; first < PASSES; first += TOGETHER) {
            Word held[TOGETHER];
            Own::start(held, panels, origins, own_tap, first);
            Own::finish(held, panels, first);
        }
    }
};
