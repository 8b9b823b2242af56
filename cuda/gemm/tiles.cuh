/* What every GEMM kernel starts with: its place in the stream, and the tile of the output that it works on.
 */
#pragma once

#include <twinq.h>

#include "cuda/gemm/launch.h"

#define DEVICE __device__ __forceinline__

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

/* A launch may begin while the one before it still runs, and touches no global memory until this returns. */
DEVICE void wait_for_earlier_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

DEVICE void admit_next_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class Value> DEVICE Value &in_global(uint64_t address) {
    return *static_cast<Value *>(__cvta_global_to_generic(address));
}

template <class Value> DEVICE Value &in_shared(uint32_t address) {
    return *static_cast<Value *>(__cvta_shared_to_generic(address));
}

/* The address of dynamic shared memory. */
DEVICE uint32_t shared_start() {
    extern __shared__ __align__(1024) unsigned char dynamic_shared[];
    return __cvta_generic_to_shared(dynamic_shared);
}

__host__ DEVICE constexpr uint32_t divide_up(uint32_t value, uint32_t divisor) {
    return (value + divisor - 1) / divisor;
}

DEVICE int type_bytes(twq_type type) {
    return type == TWQ_TYPE_I8 ? 1 : type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16 ? 2 : 4;
}

/* The entry of a table that holds this workgroup or tile. A whole warp searches, 32 entries at a time. */
template <class Entry> DEVICE const Entry *find_entry(uint64_t table, uint32_t count, uint32_t group) {
    const Entry *entries = reinterpret_cast<const Entry *>(table);
    uint32_t first = 0;
    while (count > 1) {
        uint32_t stride = divide_up(count, WARP);
        uint32_t probe = threadIdx.x % WARP * stride;
        bool reached = probe < count && entries[first + probe].first_group <= group;
        uint32_t skipped = (__popc(__ballot_sync(ALL_LANES, reached)) - 1) * stride;
        first += skipped;
        count = min(stride, count - skipped);
    }
    return &entries[first];
}

struct Tile {
    const cuda_product *product;
    uint32_t inner, outer, split;
    uint32_t row, column;
    uint32_t k_first;
    int depth;

    DEVICE void set_batch(const cuda_gemm_launch &launch, uint32_t batch) {
        outer = batch < launch.inner_batches ? 0 : batch / launch.inner_batches;
        inner = batch - outer * launch.inner_batches;
    }

    DEVICE uint64_t start_of(const cuda_matrix &matrix) const {
        return matrix.address + inner * matrix.inner_stride + outer * matrix.outer_stride;
    }
};

/* Tiles are numbered down each column of a band, band after band in alternate directions; then by split; then
 * by batch. */
template <bool MayBeGrouped = true>
DEVICE Tile find_tile(const cuda_gemm_launch &launch, uint32_t index, uint32_t height, uint32_t width) {
    Tile tile = {&launch.product};
    if (MayBeGrouped && launch.table) {
        tile.product = find_entry<cuda_product>(launch.table, launch.table_count, index);
        index -= tile.product->first_group;
    }
    uint32_t down = divide_up(tile.product->m, height);
    uint32_t across = divide_up(tile.product->n, width);
    if (index >= down * across) {
        uint32_t layer = index / (down * across);
        index -= layer * down * across;
        tile.split = layer % launch.splits;
        tile.set_batch(launch, layer / launch.splits);
    }
    uint32_t band = index / (launch.band * across);
    uint32_t within = index - band * launch.band * across;
    uint32_t band_height = min(launch.band, down - band * launch.band);
    uint32_t column = within / band_height;
    tile.row = (band * launch.band + within - column * band_height) * height;
    tile.column = (band % 2 ? across - 1 - column : column) * width;
    tile.k_first = tile.split * launch.split_depth;
    tile.depth = min(launch.split_depth, tile.product->k - tile.k_first);
    return tile;
}

/* What is left to read of A's rows or B's columns for a tile. */
struct Source {
    uint64_t address;
    uint64_t pitch;
    int extent; /* along m or n */
    bool along_k;

    DEVICE Source(const Tile &tile, const cuda_matrix &matrix, uint32_t first, int extent, bool along_k,
                  int element_bytes)
        : pitch(matrix.pitch), extent(extent), along_k(along_k) {
        uint64_t row = along_k ? first : tile.k_first;
        uint64_t column = along_k ? tile.k_first : first;
        address = tile.start_of(matrix) + row * pitch + column * element_bytes;
    }

    DEVICE uint64_t step_bytes(int step_depth, int element_bytes) const {
        return step_depth * (along_k ? element_bytes : pitch);
    }

    /* Whether every row starts at a multiple of this many bytes. */
    DEVICE bool is_aligned(uint32_t bytes) const {
        return (address | pitch) % bytes == 0;
    }
};

DEVICE Source source_a(const cuda_gemm_launch &launch, const Tile &tile, int height, int element_bytes) {
    int extent = min(height, int(tile.product->m - tile.row));
    return Source(tile, tile.product->a, tile.row, extent, launch.a_along_k, element_bytes);
}

DEVICE Source source_b(const cuda_gemm_launch &launch, const Tile &tile, int width, int element_bytes) {
    int extent = min(width, int(tile.product->n - tile.column));
    return Source(tile, tile.product->b, tile.column, extent, launch.b_along_k, element_bytes);
}
