/* Where the elements of a convolution's left factor lie in the images.
 *
 * A row of that factor is an output pixel, and a column is one channel of one tap of the filter. An element's
 * address is the sum of a part that depends only on its row, and one that depends only on its column. */
#pragma once

#include "cuda/convolution/launch.h"
#include "cuda/gemm/tiles.cuh"

/* The input pixel under the filter's first tap. In the padding, x or y has wrapped around below 0. */
struct Corner {
    uint32_t x, y, image;
};

DEVICE Corner corner_of(const cuda_gather &gather, uint32_t row) {
    uint32_t line = divide(row, gather.across.by_out_size);
    uint32_t image = divide(line, gather.down.by_out_size);
    return {(row - line * gather.across.out_size) * gather.across.stride - gather.across.padding,
            (line - image * gather.down.out_size) * gather.down.stride - gather.down.padding, image};
}

/* The part that depends on the row: its corner, and the address that the group's first channel has there. */
struct alignas(CUDA_ORIGIN_BYTES) Origin {
    uint64_t address;
    uint32_t x, y;
};

/* The part that depends on the column: the distance from the origin, in bytes and in pixels. */
struct Tap {
    uint64_t offset;
    uint32_t right, down;
    uint32_t width, height; /* of the images; the height is 0 for a column past the end */

    /* Whether the element is in the image, and so is not a zero. */
    DEVICE bool finds_pixel(const Origin &origin) const {
        return origin.x + right < width && origin.y + down < height;
    }
};

DEVICE constexpr int log2_of(int element_bytes) {
    return element_bytes == 4 ? 2 : 1;
}

/* The part of the left factor that one tile reads. */
struct GatheredTile {
    static constexpr bool along_k = true;

    const cuda_gather &gather;
    const cuda_matrix &images;
    const Tile &tile;
    int log2_element_bytes;

    /* `row` counts from the tile's first. Past the end of the output, the last pixel repeats. */
    DEVICE Origin origin(uint32_t row) const {
        Corner corner = corner_of(gather, min(tile.row + row, tile.product->m - 1));
        int64_t line = int64_t(corner.image * gather.down.size) + int(corner.y);
        int64_t pixel = line * gather.across.size + int(corner.x);
        return {tile.start_of(images) + pixel * images.pitch, corner.x, corner.y};
    }

    /* `k` counts from the start of the tile's range. */
    DEVICE Tap tap(uint32_t k) const {
        uint32_t column = tile.k_first + k;
        uint32_t number = divide(column, gather.by_channels);
        uint32_t line = divide(number, gather.by_taps_across);
        uint32_t right = (number - line * gather.across.taps) * gather.across.dilation;
        uint32_t down = line * gather.down.dilation;
        uint64_t pixels = uint64_t(down) * gather.across.size + right;
        uint64_t offset =
            pixels * images.pitch + (uint64_t(column - number * gather.channels) << log2_element_bytes);
        return {offset, right, down, gather.across.size, k < uint32_t(tile.depth) ? gather.down.size : 0};
    }
};

/* Returns the rows of the filter that a tile reads. */
DEVICE InputTile tile_of_filter(const Tile &tile, int width, int element_bytes) {
    int extent = min(width, int(tile.product->n - tile.column));
    return input_tile(tile, tile.product->b, tile.column, extent, true, element_bytes);
}
