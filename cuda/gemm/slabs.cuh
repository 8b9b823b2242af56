/* The tensor-core kernels' way out. A warp holds its sums as slabs of 16 rows of 64, two neighbouring columns
 * to a thread. Values of 16 bits pass through shared memory, so that the warp stores whole rows. */
#pragma once

#include "cuda/gemm/epilogue.cuh"
#include "cuda/gemm/panels.cuh"

constexpr int SLAB_ROWS = CUDA_SLAB_ROWS;
constexpr int SLAB_COLUMNS = 64;

using SlabPatch = Patch<2, 8, 8, 8, 2>;
using SlabSums = uint32_t[SlabPatch::COUNT];
using SlabPairs = uint32_t[SlabPatch::COUNT / 2];

/* Puts a slab of 16-bit values into the warp's buffer. */
DEVICE void stage_slab(uint32_t buffer, const SlabPairs &pairs) {
    uint32_t lane = threadIdx.x % WARP;
#if __CUDA_ARCH__ >= 900
#pragma unroll
    for (int i = 0; i < SlabPatch::COUNT / 2; i += 4) {
        uint32_t place = buffer + swizzled(lane % SLAB_ROWS, (i / 2 + lane / SLAB_ROWS) * CHUNK_BYTES);
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(place),
                     "r"(pairs[i]), "r"(pairs[i + 1]), "r"(pairs[i + 2]), "r"(pairs[i + 3])
                     : "memory");
    }
#else
#pragma unroll
    for (int i = 0; i < SlabPatch::COUNT / 2; i++) {
        in_shared<uint32_t>(buffer + swizzled(lane / 4 + i % 2 * 8, i / 2 * CHUNK_BYTES + lane % 4 * 4)) =
            pairs[i];
    }
#endif
}

template <int Slabs, class Word>
DEVICE void store_words(uint32_t buffer, uint64_t corner, uint64_t pitch, int rows, int bytes) {
    constexpr int BATCH = 4; /* loads in flight */
    constexpr int ROW_WORDS = CUDA_PANEL_ROW_BYTES / sizeof(Word);
#pragma unroll 1
    for (int first = 0; first < Slabs * SLAB_ROWS * ROW_WORDS; first += BATCH * WARP) {
        auto row = [&](int i) { return int((first + i * WARP + threadIdx.x % WARP) / ROW_WORDS); };
        auto byte = [&](int i) { return int((i * WARP + threadIdx.x % WARP) % ROW_WORDS * sizeof(Word)); };
        Word words[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            words[i] = in_shared<Word>(buffer + swizzled(row(i), byte(i)));
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (row(i) < rows && byte(i) < bytes) {
                in_global<Word>(corner + row(i) * pitch + byte(i)) = words[i];
            }
        }
    }
}

/* Stores staged slabs, one below the other, in the widest words that their rows allow. */
template <int Slabs>
DEVICE void store_staged(uint32_t buffer, uint64_t corner, uint64_t pitch, int rows, int columns) {
    int bytes = min(columns, SLAB_COLUMNS) * int(sizeof(uint16_t));
    uint32_t offsets = corner | pitch | bytes;
    __syncwarp();
    if (offsets % sizeof(uint4) == 0) {
        store_words<Slabs, uint4>(buffer, corner, pitch, rows, bytes);
    } else if (offsets % sizeof(uint2) == 0) {
        store_words<Slabs, uint2>(buffer, corner, pitch, rows, bytes);
    } else if (offsets % sizeof(uint32_t) == 0) {
        store_words<Slabs, uint32_t>(buffer, corner, pitch, rows, bytes);
    } else {
        store_words<Slabs, uint16_t>(buffer, corner, pitch, rows, bytes);
    }
    __syncwarp();
}

/* The short way for a plain epilogue and slabs that lie one below the other. The buffer holds them all. */
template <int Slabs>
DEVICE void write_plain_slabs(const cuda_gemm_launch &launch, const Tile &tile, Window window,
                              const SlabSums (&sums)[Slabs], uint32_t buffer) {
#pragma unroll
    for (int slab = 0; slab < Slabs; slab++) {
        SlabPairs pairs;
        round_pairs(pairs, sums[slab], __uint_as_float(tile.product->alpha),
                    launch.out_type == TWQ_TYPE_BF16);
        stage_slab(buffer + slab * CUDA_SLAB_BYTES, pairs);
    }
    if (!window.is_empty()) {
        store_staged<Slabs>(buffer, out_corner(launch, tile, window), tile.product->out.pitch, window.rows,
                            window.columns);
    }
}

/* Finishes and stores a warp's slabs, which lie Down rows and Right columns apart from `first` on. */
template <bool Integer, int Down, int Right, int Slabs>
DEVICE void write_slabs(const cuda_gemm_launch &launch, const Tile &tile, Window first,
                        const SlabSums (&sums)[Slabs], uint32_t buffer) {
    uint32_t lane = threadIdx.x % WARP;
    uint64_t pitch = tile.product->out.pitch;
#pragma unroll 1
    for (int slab = 0; slab < Slabs; slab++) {
        Window window = first.moved(slab * Down, slab * Right);
        if (window.is_empty()) {
            break;
        }
        Window own = window.moved(lane / 4, lane % 4 * 2);
        SlabPatch patch;
        pick(patch.values, sums, slab);
        patch.finish<Integer>(launch, tile, own);
        if (type_bytes(launch.out_type) == 2) {
            SlabPairs pairs;
            round_pairs(pairs, patch.values, 1, launch.out_type == TWQ_TYPE_BF16);
            stage_slab(buffer, pairs);
            store_staged<1>(buffer, out_corner(launch, tile, window), pitch, window.rows, window.columns);
        } else {
            patch.store_unrounded<Integer>(out_corner(launch, tile, own), pitch, launch.out_type, own);
        }
    }
}
