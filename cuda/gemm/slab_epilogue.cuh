/* The epilogue of the tensor-core kernels, whose warps hold their accumulators as slabs
 * (cuda/common/slabs.cuh). f16 and bf16 results go out through the warp's staging buffer in shared memory,
 * and the other types straight from registers. */
#pragma once

#include "cuda/common/registers.cuh"
#include "cuda/common/slabs.cuh"
#include "cuda/gemm/epilogue.cuh"

/* A lane's part of a slab: in two rows that are 8 apart, eight pairs of columns that are 8 apart. */
using SlabFragment = OutputFragment<2, 8, 8, 8, 2>;

/* Whether the epilogue is "plain": it only multiplies by alpha and rounds to f16 or bf16. This is the most
 * common case, and the kernels have shorter paths for it. */
DEVICE bool has_plain_epilogue(const cuda_gemm_launch &launch, const cuda_product &product) {
    return ResultTypes::conversion(launch.out_type) == Conversion::FLOAT16 &&
           launch.activation == TWQ_ACTIVATION_NONE && !product.c.address && !product.bias.address;
}

DEVICE void apply_plain_epilogue(RoundedSlab &rounded, const Slab &slab, const cuda_gemm_launch &launch,
                                 const Tile &tile) {
    round_pairs(rounded, slab, __uint_as_float(tile.product->alpha), launch.out_type);
}

/* Applies a plain epilogue to slabs that lie one below the other, and stores them. The staging buffer must
 * have room for them all. */
template <int Slabs>
DEVICE void write_plain_slabs(const cuda_gemm_launch &launch, const Tile &tile, Window window,
                              const Slab (&slabs)[Slabs], uint32_t staging) {
#pragma unroll
    for (int slab = 0; slab < Slabs; slab++) {
        RoundedSlab rounded;
        apply_plain_epilogue(rounded, slabs[slab], launch, tile);
        stage_slab(staging + slab * CUDA_SLAB_BYTES, rounded);
    }
    if (!window.is_empty()) {
        store_staged_slabs<Slabs>(staging, out_address(launch, tile, window), tile.product->out.pitch,
                                  window.rows, window.columns);
    }
}

/* Applies any epilogue to a warp's slabs, and stores them one at a time. The first slab is at `first`, and
 * each of the others lies Down rows below and Right columns to the right of the one before it. */
template <bool MayBeInteger, int Down, int Right, int Slabs>
DEVICE void write_slabs(const cuda_gemm_launch &launch, const Tile &tile, Window first,
                        const Slab (&slabs)[Slabs], uint32_t staging) {
    uint32_t lane = threadIdx.x % WARP_THREADS;
    uint64_t pitch = tile.product->out.pitch;
#pragma unroll 1
    for (int slab = 0; slab < Slabs; slab++) {
        Window window = first.moved(slab * Down, slab * Right);
        if (window.is_empty()) {
            break;
        }
        Window lane_window = window.moved(lane / 4, lane % 4 * 2);
        SlabFragment fragment;
        select_row(fragment.values, slabs, slab);
        fragment.apply_epilogue<MayBeInteger>(launch, tile, lane_window);
        if (ResultTypes::conversion(launch.out_type) == Conversion::FLOAT16) {
            RoundedSlab rounded;
            round_pairs(rounded, fragment.values, 1, launch.out_type);
            stage_slab(staging, rounded);
            store_staged_slabs<1>(staging, out_address(launch, tile, window), pitch, window.rows,
                                  window.columns);
        } else {
            fragment.store_unrounded<MayBeInteger>(out_address(launch, tile, lane_window), pitch,
                                                   launch.out_type, lane_window);
        }
    }
}
