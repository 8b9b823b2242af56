/* From the index of a tile to its work: which product, batch and split it belongs to, where it lies in the
 * output, and which parts of A and B it reads. */
#pragma once

#include "cuda/common/divisor.cuh"
#include "cuda/common/input_tile.cuh"
#include "cuda/common/quantized.cuh"
#include "cuda/gemm/launch.h"

/* Returns the last entry of a sorted table whose first_index is at most `group`. The whole warp must call it
 * with the same arguments: each round probes 32 entries, and narrows the range to the gap between two. */
template <class Entry> DEVICE const Entry *find_entry(uint64_t table, uint32_t count, uint32_t group) {
    const Entry *entries = reinterpret_cast<const Entry *>(table);
    uint32_t first = 0;
    while (count > 1) {
        uint32_t stride = divide_up(count, WARP_THREADS);
        uint32_t probe = threadIdx.x % WARP_THREADS * stride;
        bool reached = probe < count && entries[first + probe].first_index <= group;
        uint32_t skipped = (__popc(__ballot_sync(ALL_LANES, reached)) - 1) * stride;
        first += skipped;
        count = min(stride, count - skipped);
    }
    return &entries[first];
}

/* Returns the address of one matrix of a batch. */
DEVICE uint64_t batch_address(const cuda_matrix &matrix, uint32_t inner, uint32_t outer) {
    return matrix.address + inner * matrix.inner_stride + outer * matrix.outer_stride;
}

/* A tile of the output, and the range of k that is summed for it. */
struct Tile {
    const cuda_product *product;
    uint32_t inner, outer; /* its indices at the two levels of batching */
    uint32_t split;
    uint32_t row, column; /* of its first element */
    uint32_t k_first;
    int depth; /* the length of the range of k */

    DEVICE void set_batch(const cuda_gemm_launch &launch, uint32_t batch) {
        /* The test spares most launches a division. */
        outer = batch < launch.inner_batches ? 0 : batch / launch.inner_batches;
        inner = batch - outer * launch.inner_batches;
    }

    /* Returns the number of its product, as the program's epilogue sees it. */
    DEVICE uint32_t product_number(const cuda_gemm_launch &launch) const {
        return launch.first_product + outer * launch.inner_batches + inner;
    }

    /* Returns the address of the matrix of this tile's batch. */
    DEVICE uint64_t start_of(const cuda_matrix &matrix) const {
        return batch_address(matrix, inner, outer);
    }
};

/* Returns the tile with this index, for tiles of height x width. If MayBeGrouped, the whole warp
 * must call it.
 *
 * Tiles that run at the same time should read the same rows of A and columns of B, so that those stay in L2.
 * The output is therefore cut into "bands" that are launch.band tiles high. Tiles are numbered down each
 * column of a band, and the bands run alternately to the right and to the left. With a band of 2:
 *
 *      0   2   4   6     band 0
 *      1   3   5   7
 *     14  12  10   8     band 1
 *     15  13  11   9
 *     16  17  18  19     band 2, cut short by the end of the matrix
 *
 * The numbering then goes on with the next split, and after the last split with the next batch. */
template <bool MayBeGrouped = true>
DEVICE Tile find_tile(const cuda_gemm_launch &launch, uint32_t index, uint32_t height, uint32_t width) {
    Tile tile = {&launch.product};
    if (MayBeGrouped && launch.table) {
        tile.product = find_entry<cuda_product>(launch.table, launch.table_count, index);
        index -= tile.product->first_index;
    }
    /* Divisions are slow. For a single product, the host has prepared them. */
    const cuda_tile_order &order = launch.order;
    uint32_t tiles_down = MayBeGrouped ? divide_up(tile.product->m, height) : order.down;
    uint32_t tiles_across = MayBeGrouped ? divide_up(tile.product->n, width) : order.across;
    if (index >= tiles_down * tiles_across) {
        uint32_t output = index / (tiles_down * tiles_across);
        index -= output * tiles_down * tiles_across;
        tile.split = output % launch.splits;
        tile.set_batch(launch, output / launch.splits);
    }
    uint32_t band = MayBeGrouped ? index / (launch.band * tiles_across) : divide(index, order.band_tiles);
    uint32_t index_in_band = index - band * launch.band * tiles_across;
    uint32_t band_height = min(launch.band, tiles_down - band * launch.band);
    uint32_t column =
        MayBeGrouped
            ? index_in_band / band_height
            : divide(index_in_band, band_height == launch.band ? order.band_height : order.last_band_height);
    tile.row = (band * launch.band + index_in_band - column * band_height) * height;
    tile.column = (band % 2 ? tiles_across - 1 - column : column) * width;
    tile.k_first = tile.split * launch.split_depth;
    tile.depth = min(launch.split_depth, tile.product->k - tile.k_first);
    return tile;
}

/* The same for the kernels with few rows, whose tiles are numbered row by row. Most of their launches have
 * only the first row, and then need no division. */
template <int Height, int Width> DEVICE Tile find_flat_tile(const cuda_gemm_launch &launch, uint32_t index) {
    Tile tile = {&launch.product};
    uint32_t tiles_across = divide_up(launch.product.n, Width);
    if (index >= tiles_across) {
        uint32_t tiles_down = divide_up(launch.product.m, Height);
        uint32_t output = index / tiles_across / tiles_down;
        tile.row = index / tiles_across % tiles_down * Height;
        tile.split = output % launch.splits;
        tile.set_batch(launch, output / launch.splits);
        index %= tiles_across;
    }
    tile.column = index * Width;
    tile.k_first = tile.split * launch.split_depth;
    tile.depth = min(launch.split_depth, launch.product.k - tile.k_first);
    return tile;
}

/* Returns the part of an input that a tile reads: `extent` rows of A, or columns of B, from `first` on. */
DEVICE InputTile input_tile(const Tile &tile, const cuda_matrix &matrix, uint32_t first, int extent,
                            bool along_k, int element_bytes) {
    uint64_t pitch = matrix.pitch;
    uint64_t row = along_k ? first : tile.k_first;
    uint64_t column = along_k ? tile.k_first : first;
    return {tile.start_of(matrix) + row * pitch + column * element_bytes, pitch, extent, along_k};
}

DEVICE InputTile tile_of_a(const cuda_gemm_launch &launch, const Tile &tile, int height, int element_bytes) {
    int extent = min(height, int(tile.product->m - tile.row));
    return input_tile(tile, tile.product->a, tile.row, extent, launch.a_along_k, element_bytes);
}

DEVICE InputTile tile_of_b(const cuda_gemm_launch &launch, const Tile &tile, int width, int element_bytes) {
    int extent = min(width, int(tile.product->n - tile.column));
    return input_tile(tile, tile.product->b, tile.column, extent, launch.b_along_k, element_bytes);
}

/* Returns the rows of a quantized B, from that of the tile's first column on. */
DEVICE WeightRows weights_of(const cuda_gemm_launch &launch, const Tile &tile) {
    const cuda_matrix &b = launch.product.b;
    const cuda_matrix &scales = launch.scales;
    return {tile.start_of(b) + tile.column * b.pitch, b.pitch,
            tile.start_of(scales) + tile.column * scales.pitch, scales.pitch, launch.group_size};
}

template <int Bits, int Threads, int Width>
DEVICE WeightPanels<Bits, Threads, Width> weight_panels(const cuda_gemm_launch &launch, const Tile &tile,
                                                        int thread) {
    return {weights_of(launch, tile), int(launch.product.n - tile.column), tile.k_first + tile.depth, thread};
}

/* Calls a function with the size of the launch's quantized weights, as a Constant. */
template <class Function> DEVICE void with_weight_bits(const cuda_gemm_launch &launch, Function function) {
    if (launch.weight_type == TWQ_TYPE_I4) {
        function(Constant<4>());
    } else {
        function(Constant<8>());
    }
}

/* If `k` starts a new 64 bytes of a tile's rows of weights, brings those and their scales into L2. */
template <int Threads, int Width>
DEVICE void prefetch_weights(const cuda_gemm_launch &launch, const Tile &tile, int k, int thread) {
    int shift = launch.weight_type == TWQ_TYPE_I4;
    if (k >= tile.depth || (k >> shift) % 64 != 0) {
        return;
    }
    WeightRows weights = weights_of(launch, tile);
    uint32_t first = tile.k_first + k;
#pragma unroll 1
    for (int row = thread; row < min(Width, int(launch.product.n - tile.column)); row += Threads) {
        WeightRows own = weights.from_row(row);
        prefetch_sector(own.address + (first >> shift));
        prefetch_sector(own.scale_of(first));
    }
}
