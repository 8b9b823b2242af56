/* The swizzled layout in which tensor-core kernels keep their inputs in shared memory.
 *
 * A "panel" is 64 rows of 128 bytes, and starts at a multiple of 1024 bytes. A row is eight chunks of 16
 * bytes. Chunk c of row r is stored at position c ^ (r % 8), which is the 128-byte swizzle of TMA and wgmma:
 *
 *     byte     0   16  32  48  64  80  96  112
 *     row 0  | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 |
 *     row 1  | 1 | 0 | 3 | 2 | 5 | 4 | 7 | 6 |
 *     row 2  | 2 | 3 | 0 | 1 | 6 | 7 | 4 | 5 |
 *     row 3  | 3 | 2 | 1 | 0 | 7 | 6 | 5 | 4 |
 *     row 4  | 4 | 5 | 6 | 7 | 0 | 1 | 2 | 3 |
 *     row 5  | 5 | 4 | 7 | 6 | 1 | 0 | 3 | 2 |
 *     row 6  | 6 | 7 | 4 | 5 | 2 | 3 | 0 | 1 |
 *     row 7  | 7 | 6 | 5 | 4 | 3 | 2 | 1 | 0 |     rows 8 to 63 repeat the pattern
 *
 * One chunk from each of eight consecutive rows, which is what ldmatrix reads at a time, thus covers all 32
 * banks without a conflict.
 *
 * A matrix product walks along k in "steps" of 128 bytes of k. One step of an input takes a panel for every
 * 64 of its "extent", which is the tile's size along m for A and along n for B. A tensor-core instruction
 * covers a quarter of a step, called a "slice". A panel's rows run in one of two directions:
 *
 *     along k (K-major), for every type            transposed (MN-major), for 16-bit types only
 *
 *              128 bytes of k                                  64 of the extent
 *            +----+----+----+----+                          +-------------------+
 *     64 of  |    |    |    |    |                          |      slice 0      |  16 rows
 *     the    |  slices 0 to 3    |                  64 of k |      slice 1      |
 *     extent |    |    |    |    |                          |      slice 2      |
 *            |    |    |    |    |                          |      slice 3      |
 *            +----+----+----+----+                          +-------------------+
 *             32 bytes each
 */
#pragma once

#include "cuda/common/elements.cuh"
#include "cuda/common/memory.cuh"
#include "cuda/common/shared_layout.h"

constexpr int SWIZZLE_ROWS = 8; /* the period of the pattern */
constexpr int SLICES = 4;       /* in a step */
constexpr int SLICE_BYTES = CUDA_PANEL_ROW_BYTES / SLICES;

/* Whether the tensor cores can read transposed panels of a type. They transpose units of 16 bits, so only the
 * size matters. */
template <twq_type Type> constexpr bool CAN_TRANSPOSE = BYTES_OF<Type> == 2;

/* Returns the offset at which a byte of a row is stored. Rows from 64 on lie in the panels that follow. */
DEVICE uint32_t swizzled(uint32_t row, uint32_t byte) {
    return row * CUDA_PANEL_ROW_BYTES + (byte ^ (row % SWIZZLE_ROWS * CHUNK_BYTES));
}

__host__ DEVICE constexpr int panel_count(int extent) {
    return divide_up(extent, CUDA_PANEL_ROWS);
}
