/* How a warp holds the results of the tensor cores, and how it stores them as a 16-bit type.
 *
 * A "slab" is 16 rows of 64 accumulators, 32 in each lane. mma.sync and wgmma both arrange them as eight
 * fragments of 16 x 8. In fragment f, lane l holds two neighbouring columns of two rows:
 *
 *                      column 8f + 2(l % 4)    the next column
 *     row l / 4        accumulator 4f          accumulator 4f + 1
 *     row l / 4 + 8    accumulator 4f + 2      accumulator 4f + 3
 *
 * Stored straight from there, 16-bit results would go out four bytes per lane, scattered over eight rows. So
 * the warp first writes the slab to a staging buffer of its own in shared memory, swizzled like the rows of a
 * panel (panels.cuh), and then reads it back and stores whole rows. */
#pragma once

#include "cuda/common/panels.cuh"

constexpr int SLAB_ROWS = CUDA_SLAB_ROWS;
constexpr int SLAB_COLUMNS = 64;
constexpr int SLAB_REGISTERS = SLAB_ROWS * SLAB_COLUMNS / WARP_THREADS;

/* One lane's part of a slab: as accumulators, and rounded to pairs of 16-bit values. */
using Slab = uint32_t[SLAB_REGISTERS];
using RoundedSlab = uint32_t[SLAB_REGISTERS / 2];

/* Writes a rounded slab to CUDA_SLAB_BYTES of shared memory. */
DEVICE void stage_slab(uint32_t staging, const RoundedSlab &pairs) {
    uint32_t lane = threadIdx.x % WARP_THREADS;
#if __CUDA_ARCH__ >= 900
#pragma unroll
    for (int i = 0; i < SLAB_REGISTERS / 2; i += 4) {
        uint32_t address = staging + swizzled(lane % SLAB_ROWS, (i / 2 + lane / SLAB_ROWS) * CHUNK_BYTES);
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                     :
                     : "r"(address), "r"(pairs[i]), "r"(pairs[i + 1]), "r"(pairs[i + 2]), "r"(pairs[i + 3])
                     : "memory");
    }
#else
#pragma unroll
    for (int i = 0; i < SLAB_REGISTERS / 2; i++) {
        uint32_t row = lane / 4 + i % 2 * 8;
        uint32_t byte = i / 2 * CHUNK_BYTES + lane % 4 * 4;
        in_shared<uint32_t>(staging + swizzled(row, byte)) = pairs[i];
    }
#endif
}

/* Copies the first `bytes` of the first `rows` staged rows to global memory, a Word per lane at a time. */
template <int Slabs, class Word>
DEVICE void store_staged_words(uint32_t staging, uint64_t to, uint64_t pitch, int rows, int bytes) {
    constexpr int IN_FLIGHT = 4; /* loads from shared memory before the first store */
    constexpr int ROW_WORDS = CUDA_PANEL_ROW_BYTES / sizeof(Word);
#pragma unroll 1
    for (int first = 0; first < Slabs * SLAB_ROWS * ROW_WORDS; first += IN_FLIGHT * WARP_THREADS) {
        auto row = [&](int i) {
            return int((first + i * WARP_THREADS + threadIdx.x % WARP_THREADS) / ROW_WORDS);
        };
        auto byte = [&](int i) {
            return int((i * WARP_THREADS + threadIdx.x % WARP_THREADS) % ROW_WORDS * sizeof(Word));
        };
        Word words[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            words[i] = in_shared<Word>(staging + swizzled(row(i), byte(i)));
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            if (row(i) < rows && byte(i) < bytes) {
                in_global<Word>(to + row(i) * pitch + byte(i)) = words[i];
            }
        }
    }
}

/* Stores staged slabs one below the other, in the widest words that the alignment allows. The matrix has
 * `rows` and `columns` left from the address `to`, and nothing is stored outside them. The whole warp must
 * call it, and may reuse the staging buffer afterwards. */
template <int Slabs>
DEVICE void store_staged_slabs(uint32_t staging, uint64_t to, uint64_t pitch, int rows, int columns) {
    int bytes = min(columns, SLAB_COLUMNS) * int(sizeof(uint16_t));
    uint32_t offsets = to | pitch | bytes;
    __syncwarp();
    if (offsets % sizeof(uint4) == 0) {
        store_staged_words<Slabs, uint4>(staging, to, pitch, rows, bytes);
    } else if (offsets % sizeof(uint2) == 0) {
        store_staged_words<Slabs, uint2>(staging, to, pitch, rows, bytes);
    } else if (offsets % sizeof(uint32_t) == 0) {
        store_staged_words<Slabs, uint32_t>(staging, to, pitch, rows, bytes);
    } else {
        store_staged_words<Slabs, uint16_t>(staging, to, pitch, rows, bytes);
    }
    __syncwarp();
}
