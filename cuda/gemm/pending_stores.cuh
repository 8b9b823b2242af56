/* The last stage of the tensor-core kernels' epilogue (slab_epilogue.cuh), which rounds and stores the
 * results. */
#pragma once

#include "cuda/gemm/slab_epilogue.cuh"

/* A warp's results that are packed into strips, but not stored. The whole warp must call its functions. */
template <class Part> class PendingStores {
  public:
    /* Takes over a tile's results. Those of 4 bytes may be more than it can hold, and then it stores the
     * first ones at once. */
    DEVICE void hold(const cuda_gemm_launch &launch, const Tile &tile, Window part,
                     const typename Part::Accumulators &results, uint32_t staging) {
        pitch = tile.product->out.pitch;
        if (Part::element_bytes(launch.out_type) != 4) {
            pack(results, launch.out_type);
            begin(launch, tile, part, Part::SLABS, staging);
            return;
        }
        /* Stacked slabs go as their left halves and then their right halves. */
        constexpr int EARLY = Part::STACKED ? Part::SLABS : HALVES - CAPACITY;
        if constexpr (EARLY > 0) {
            take_halves<EARLY>(results, 0);
            begin(launch, tile, part, EARLY, staging);
            store_all(launch, staging);
        }
        take_halves<HALVES - EARLY>(results, Part::STACKED ? 1 : EARLY);
        begin(launch, tile, part.moved(0, (Part::STACKED ? 1 : EARLY) * strip_columns(4)), HALVES - EARLY,
              staging);
    }

    /* All lanes agree. The vote shows the compiler that, so that it knows the warp does not diverge. */
    DEVICE bool is_empty() const {
        return __all_sync(ALL_LANES, (Part::STACKED ? window.rows : window.columns) <= 0);
    }

    /* Divides a number by the most strips that it holds at once. */
    DEVICE static int share_for_each_strip(const cuda_gemm_launch &launch, uint32_t number) {
        return Part::element_bytes(launch.out_type) == 4 ? number / CAPACITY : number / Part::SLABS;
    }

    DEVICE void store_one(const cuda_gemm_launch &launch, uint32_t staging) {
        int bytes = Part::element_bytes(launch.out_type);
        store_staged_strip(staging, strip_at(address, pitch, window, bytes));
        address += Part::STACKED ? SLAB_ROWS * pitch : strip_columns(bytes) * bytes;
        window = Part::STACKED ? window.moved(SLAB_ROWS, 0) : window.moved(0, strip_columns(bytes));
        if constexpr (CAPACITY > 1) {
            if (!is_empty()) {
                with_constant<CAPACITY - 1>(
                    stored, [&](auto strip) { stage_strip(staging, strips[strip.VALUE + 1], bytes); });
            }
        }
        stored++;
    }

    DEVICE void store_all(const cuda_gemm_launch &launch, uint32_t staging) {
#pragma unroll 1
        while (!is_empty()) {
            store_one(launch, staging);
        }
    }

  private:
    static constexpr int HALVES = Part::HALVES;
    static constexpr int CAPACITY = Part::CAPACITY;

    /* The strip that is stored next is in the staging buffer already, so the first takes no registers. */
    Strip strips[CAPACITY];
    int stored;
    Window window = {}; /* from the staged strip to the end of the last */
    uint64_t address;   /* of that window in the output */
    uint64_t pitch;

    DEVICE void begin(const cuda_gemm_launch &launch, const Tile &tile, Window first, int count,
                      uint32_t staging) {
        int columns = strip_columns(Part::element_bytes(launch.out_type));
        stage_strip(staging, strips[0], Part::element_bytes(launch.out_type));
        stored = 0;
        address = out_address(launch, tile, first);
        window = {first.row, first.column, min(first.rows, (Part::STACKED ? count : 1) * SLAB_ROWS),
                  min(first.columns, (Part::STACKED ? 1 : count) * columns)};
    }

    DEVICE void pack(const typename Part::Accumulators &results, twq_type type) {
        auto pack_with = [&](auto pack_pair) {
#pragma unroll
            for (int i = 0; i < CAPACITY * STRIP_REGISTERS; i++) {
                const uint32_t *pair = &results[i / STRIP_REGISTERS % Part::SLABS][i % STRIP_REGISTERS * 2];
                strips[i / STRIP_REGISTERS][i % STRIP_REGISTERS] =
                    2 * i < Part::COUNT ? pack_pair(pair[0], pair[1]) : 0;
            }
        };
        if (Part::MAY_BE_INTEGER && type == TWQ_TYPE_I8) {
            pack_with([](uint32_t low, uint32_t high) {
                uint32_t pair;
                asm("cvt.pack.sat.s8.s32.b32 %0, %2, %1, 0;" : "=r"(pair) : "r"(low), "r"(high));
                return pair;
            });
            return;
        }
        Float16Types::dispatch(type, [&](auto element) {
            pack_with([&](uint32_t low, uint32_t high) {
                return element.round_pair(__uint_as_float(low), __uint_as_float(high));
            });
        });
    }

    /* Takes Count halves of slabs, from the one with this number on. */
    template <int Count> DEVICE void take_halves(const typename Part::Accumulators &results, int first) {
#pragma unroll
        for (int i = 0; i < CAPACITY * STRIP_REGISTERS; i++) {
            int strip = i / STRIP_REGISTERS;
            int half = first + (Part::STACKED ? 2 : 1) * strip;
            strips[strip][i % STRIP_REGISTERS] =
                strip < Count ? results[half / 2][half % 2 * STRIP_REGISTERS + i % STRIP_REGISTERS] : 0;
        }
    }
};
