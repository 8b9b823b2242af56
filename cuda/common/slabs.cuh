/* How a warp holds the results of the tensor cores, and how it moves such data to and from a matrix.
 *
 * A "slab" is 16 rows of 64 accumulators, 32 in each lane. mma.sync and wgmma both arrange them as eight
 * fragments of 16 x 8. In fragment f, lane l holds two neighbouring columns of two rows:
 *
 *                      column 8f + 2(l % 4)    the next column
 *     row l / 4        accumulator 4f          accumulator 4f + 1
 *     row l / 4 + 8    accumulator 4f + 2      accumulator 4f + 3
 *
 * Accessed straight from there, a matrix would move a few bytes per lane, scattered over eight rows. So it
 * passes through a staging buffer in shared memory that is the warp's own, where whole rows can be moved.
 *
 * That buffer holds a "strip": 16 rows of 128 bytes, swizzled so that no access has a bank conflict. In
 * registers, a lane's part of a strip is 16 words:
 *
 *     element    a strip is                    word i holds
 *     4 bytes    half a slab                   accumulator i of that half
 *     2 bytes    a slab                        accumulators 2i and 2i + 1
 *     1 byte     a slab, in half of each row   the same, in its low 16 bits */
#pragma once

#include "cuda/common/panels.cuh"
#include "cuda/common/registers.cuh"

constexpr int SLAB_ROWS = CUDA_SLAB_ROWS;
constexpr int SLAB_COLUMNS = 64;
constexpr int SLAB_REGISTERS = SLAB_ROWS * SLAB_COLUMNS / WARP_THREADS;
constexpr int STRIP_REGISTERS = SLAB_REGISTERS / 2;
constexpr int STRIP_ROW_BYTES = CUDA_STRIP_BYTES / SLAB_ROWS;

using Slab = uint32_t[SLAB_REGISTERS];
using Strip = uint32_t[STRIP_REGISTERS];

/* These give the place of a lane's accumulator, counted from its first. The second holds for slabs that lie
 * side by side too. */
DEVICE constexpr int slab_row_of(int accumulator) {
    return accumulator / 2 % 2 * 8;
}

DEVICE constexpr int slab_column_of(int accumulator) {
    return accumulator / 4 * 8 + accumulator % 2;
}

/* Calls function(slab, index) in a loop, for slabs of which Count accumulators are used. Unrolled, a long
 * function would not stay in the instruction cache. */
template <int Count, int Slabs, class Function>
DEVICE void for_each_slab(Slab (&slabs)[Slabs], Function function) {
#pragma unroll 1
    for (int index = 0; index < Slabs; index++) {
        Slab values;
        with_constant<Slabs>(index, [&](auto slab) {
#pragma unroll
            for (int i = 0; i < SLAB_REGISTERS; i++) {
                values[i] = slab.VALUE * SLAB_REGISTERS + i < Count ? slabs[slab.VALUE][i] : 0;
            }
        });
        function(values, index);
        with_constant<Slabs>(index, [&](auto slab) { copy_registers(slabs[slab.VALUE], values); });
    }
}

DEVICE int strip_columns(int element_bytes) {
    return element_bytes == 4 ? SLAB_COLUMNS / 2 : SLAB_COLUMNS;
}

/* Returns the offset of a byte of a staged strip. Any 8 consecutive rows have their chunks in different
 * orders, as stmatrix needs, and any 4 from a multiple of 4 on have their pairs of chunks so, as pairs of
 * words need. */
DEVICE uint32_t staged_offset(uint32_t row, uint32_t byte) {
    return row * STRIP_ROW_BYTES + (byte ^ ((row % 4 * 2 + row / 4 % 2) * CHUNK_BYTES));
}

/* Returns the offset of the pair of elements that is this lane's in a fragment's upper or lower row. */
DEVICE uint32_t staged_pair_offset(uint32_t lane, int fragment, int lower, int element_bytes) {
    return staged_offset(lane / 4, (fragment * 8 + lane % 4 * 2) * element_bytes) +
           lower * 8 * STRIP_ROW_BYTES;
}

/* Returns the offset of the row that this lane names when stmatrix or ldmatrix moves the words from `first`
 * on. */
DEVICE uint32_t staged_matrix_offset(uint32_t lane, int first) {
    return staged_offset(lane % SLAB_ROWS, (first / 2 + lane / SLAB_ROWS) * CHUNK_BYTES);
}

/* Writes a strip to the staging buffer. */
DEVICE void stage_strip(uint32_t staging, const Strip &strip, int element_bytes) {
    uint32_t lane = current_lane();
    if (element_bytes == 4) {
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS; i += 2) {
            in_shared<uint2>(staging + staged_pair_offset(lane, i / 4, i / 2 % 2, 4)) = {strip[i],
                                                                                         strip[i + 1]};
        }
    } else if (element_bytes == 1) {
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS; i++) {
            in_shared<uint16_t>(staging + staged_pair_offset(lane, i / 2, i % 2, 1)) = strip[i];
        }
    } else {
#if __CUDA_ARCH__ >= 900
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS; i += 4) {
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                         :
                         : "r"(staging + staged_matrix_offset(lane, i)), "r"(strip[i]), "r"(strip[i + 1]),
                           "r"(strip[i + 2]), "r"(strip[i + 3])
                         : "memory");
        }
#else
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS; i++) {
            in_shared<uint32_t>(staging + staged_pair_offset(lane, i / 2, i % 2, 2)) = strip[i];
        }
#endif
    }
}

/* Reads a strip back from the staging buffer. */
DEVICE void unstage_strip(Strip &strip, uint32_t staging, int element_bytes) {
    uint32_t lane = current_lane();
    if (element_bytes == 4) {
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS; i += 2) {
            uint2 pair = in_shared<uint2>(staging + staged_pair_offset(lane, i / 4, i / 2 % 2, 4));
            strip[i] = pair.x;
            strip[i + 1] = pair.y;
        }
    } else if (element_bytes == 1) {
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS; i++) {
            strip[i] = in_shared<uint16_t>(staging + staged_pair_offset(lane, i / 2, i % 2, 1));
        }
    } else {
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS; i += 4) {
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(strip[i]), "=r"(strip[i + 1]), "=r"(strip[i + 2]), "=r"(strip[i + 3])
                         : "r"(staging + staged_matrix_offset(lane, i))
                         : "memory");
        }
    }
}

/* Where a strip lies in a matrix. The matrix has `rows` and `bytes` left from there, and ends before the
 * strip does if those are less than a strip's. */
struct StripPlace {
    uint64_t address, pitch;
    int rows, bytes;

    /* Whether the strip can be moved in words of this size. */
    DEVICE bool suits(uint32_t word_bytes) const {
        return uint32_t(address | pitch | bytes) % word_bytes == 0;
    }
};

/* The Words into which a strip is cut. The lanes take them in order, a pass at a time. */
template <class Word> struct StripWords {
    static constexpr int ROW_WORDS = STRIP_ROW_BYTES / sizeof(Word);
    static constexpr int PASSES = SLAB_ROWS * ROW_WORDS / WARP_THREADS;
    int row, byte;

    DEVICE StripWords(uint32_t lane, uint32_t pass) {
        row = pass * WARP_THREADS / ROW_WORDS + lane / ROW_WORDS;
        byte = (pass * WARP_THREADS % ROW_WORDS + lane % ROW_WORDS) * sizeof(Word);
    }

    DEVICE Word &staged(uint32_t staging) const {
        return in_shared<Word>(staging + staged_offset(row, byte));
    }

    DEVICE bool lies_in(const StripPlace &place) const {
        return row < place.rows && byte < place.bytes;
    }

    DEVICE uint64_t address_in(const StripPlace &place) const {
        return place.address + row * place.pitch + byte;
    }
};

template <class Word> DEVICE void store_staged_words(uint32_t staging, const StripPlace &to) {
    constexpr int IN_FLIGHT = sizeof(Word) > 1 ? 4 : 1; /* loads from shared memory before the first store */
    uint32_t lane = current_lane();
#pragma unroll 1
    for (int first = 0; first < StripWords<Word>::PASSES; first += IN_FLIGHT) {
        Word words[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            words[i] = StripWords<Word>(lane, first + i).staged(staging);
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            StripWords<Word> word(lane, first + i);
            if (word.lies_in(to)) {
                in_global<Word>(word.address_in(to)) = words[i];
            }
        }
    }
}

/* The usual case, which needs few instructions. A warp that is slow here leaves the tensor cores idle. */
DEVICE void store_whole_strip(uint32_t staging, const StripPlace &to) {
    using Chunks = StripWords<uint4>;
    uint32_t lane = current_lane();
    uint4 chunks[Chunks::PASSES];
#pragma unroll
    for (int pass = 0; pass < Chunks::PASSES; pass++) {
        chunks[pass] = Chunks(lane, pass).staged(staging);
    }
    uint64_t address = Chunks(lane, 0).address_in(to);
#pragma unroll
    for (int pass = 0; pass < Chunks::PASSES; pass++) {
        in_global<uint4>(kept(address)) = chunks[pass];
        address += SLAB_ROWS / Chunks::PASSES * to.pitch;
    }
}

/* Stores the staged strip, in the widest words that the alignment allows. The whole warp must call it, and
 * may reuse the staging buffer afterwards. */
DEVICE void store_staged_strip(uint32_t staging, const StripPlace &to) {
    __syncwarp();
    if (to.suits(sizeof(uint4)) && to.rows >= SLAB_ROWS && to.bytes >= STRIP_ROW_BYTES) {
        store_whole_strip(staging, to);
    } else if (to.suits(sizeof(uint4))) {
        store_staged_words<uint4>(staging, to);
    } else if (to.suits(sizeof(uint2))) {
        store_staged_words<uint2>(staging, to);
    } else if (to.suits(sizeof(uint32_t))) {
        store_staged_words<uint32_t>(staging, to);
    } else if (to.suits(sizeof(uint16_t))) {
        store_staged_words<uint16_t>(staging, to);
    } else {
        store_staged_words<uint8_t>(staging, to);
    }
    __syncwarp();
}

/* A strip on its way from a matrix to the staging buffer. Whatever lies outside the matrix becomes zero. */
struct FetchedStrip {
    using Chunks = StripWords<uint4>;
    uint4 chunks[Chunks::PASSES];

    /* Starts the loads, if the strip is aligned to 16 bytes. Otherwise it gives only zeros. */
    DEVICE void fetch(const StripPlace &from) {
        uint32_t lane = current_lane();
#pragma unroll
        for (int pass = 0; pass < Chunks::PASSES; pass++) {
            Chunks chunk(lane, pass);
            bool loads = from.suits(CHUNK_BYTES) && chunk.lies_in(from);
            chunks[pass] = loads ? in_global<const uint4>(chunk.address_in(from)) : uint4{};
        }
    }

    DEVICE void stage(uint32_t staging) const {
        uint32_t lane = current_lane();
#pragma unroll
        for (int pass = 0; pass < Chunks::PASSES; pass++) {
            Chunks(lane, pass).staged(staging) = chunks[pass];
        }
    }
};

/* The slow way to the staging buffer, for a strip that FetchedStrip cannot load. */
DEVICE void stage_unaligned_strip(uint32_t staging, const StripPlace &from) {
    uint32_t lane = current_lane();
#pragma unroll 1
    for (int pass = 0; pass < StripWords<uint4>::PASSES; pass++) {
        StripWords<uint4> chunk(lane, pass);
        chunk.staged(staging) =
            load_chunk(chunk.address_in(from), chunk.lies_in(from) ? from.bytes - chunk.byte : 0);
    }
}
