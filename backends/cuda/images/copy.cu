/* The CUDA backend's kernel that copies between a surface and a buffer.
 *
 * Tiling: a block of 256 threads moves 64 x 16 texels of one slice or layer. A thread has one column of that
 * tile, and every fourth row. It loads its four texels before it stores any. No shared memory is used.
 *
 * Limits: a texel that is not aligned in the buffer is moved byte by byte. */
#include <stdint.h>

#include "backends/cuda/images/copy.h"

namespace {

/* A texel of an image whose layers count as its last dimension. */
struct Texel {
    cudaSurfaceObject_t surface;
    uint32_t dimensions;
    bool layered;
    int x, y, z;

    template <class Word> __device__ Word read() const {
        const int at = x * int{sizeof(Word)};
        if (layered) {
            return dimensions == 1 ? surf1DLayeredread<Word>(surface, at, y)
                                   : surf2DLayeredread<Word>(surface, at, y, z);
        }
        return dimensions == 1   ? surf1Dread<Word>(surface, at)
               : dimensions == 2 ? surf2Dread<Word>(surface, at, y)
                                 : surf3Dread<Word>(surface, at, y, z);
    }

    template <class Word> __device__ void write(Word word) const {
        const int at = x * int{sizeof(Word)};
        if (dimensions == 1) {
            layered ? surf1DLayeredwrite(word, surface, at, y) : surf1Dwrite(word, surface, at);
        } else if (dimensions == 2) {
            layered ? surf2DLayeredwrite(word, surface, at, y, z) : surf2Dwrite(word, surface, at, y);
        } else {
            surf3Dwrite(word, surface, at, y, z);
        }
    }
};

template <class Word> __device__ void copy_word(void *to, const void *from, bool aligned) {
    if (aligned) {
        *static_cast<Word *>(to) = *static_cast<const Word *>(from);
    } else {
        memcpy(to, from, sizeof(Word));
    }
}

/* The buffer holds the first bytes of what the surface stores, and the rest are 0. */
template <class InBuffer, class Stored = InBuffer>
__device__ void move_tile(const image_copy_params &params) {
    constexpr uint32_t ROW_STEP = IMAGE_COPY_THREADS / IMAGE_COPY_TILE_WIDTH;
    constexpr uint32_t TEXELS = IMAGE_COPY_TILE_HEIGHT / ROW_STEP;
    const uint32_t x = blockIdx.x * IMAGE_COPY_TILE_WIDTH + threadIdx.x % IMAGE_COPY_TILE_WIDTH;
    const uint32_t first_y = blockIdx.y * IMAGE_COPY_TILE_HEIGHT + threadIdx.x / IMAGE_COPY_TILE_WIDTH;
    if (x >= params.size[0]) {
        return;
    }
    const bool aligned = params.address % sizeof(InBuffer) == 0;
    const auto texel_at = [&](uint32_t y) {
        return Texel{params.surface,
                     params.dimensions,
                     params.layered != 0,
                     static_cast<int>(params.offset[0] + x),
                     static_cast<int>(params.offset[1] + y),
                     static_cast<int>(params.offset[2] + blockIdx.z)};
    };
    const auto place_at = [&](uint32_t y) {
        const uint64_t row = blockIdx.z * params.size[1] + y;
        return __cvta_global_to_generic(params.address + row * params.row_bytes + x * sizeof(InBuffer));
    };

    Stored words[TEXELS] = {};
#pragma unroll
    for (uint32_t i = 0, y = first_y; i < TEXELS; i++, y += ROW_STEP) {
        if (y < params.size[1] && params.to_image) {
            copy_word<InBuffer>(&words[i], place_at(y), aligned);
        } else if (y < params.size[1]) {
            words[i] = texel_at(y).template read<Stored>();
        }
    }
#pragma unroll
    for (uint32_t i = 0, y = first_y; i < TEXELS; i++, y += ROW_STEP) {
        if (y < params.size[1] && params.to_image) {
            texel_at(y).write(words[i]);
        } else if (y < params.size[1]) {
            copy_word<InBuffer>(place_at(y), &words[i], aligned);
        }
    }
}

} // namespace

extern "C" __global__ void twinq_copy_image(const __grid_constant__ image_copy_params params) {
    if (params.widened) {
        move_tile<uint16_t, uint32_t>(params);
    } else if (params.texel_bytes == 1) {
        move_tile<uint8_t>(params);
    } else if (params.texel_bytes == 2) {
        move_tile<uint16_t>(params);
    } else if (params.texel_bytes == 4) {
        move_tile<uint32_t>(params);
    } else if (params.texel_bytes == 8) {
        move_tile<uint2>(params);
    } else {
        move_tile<uint4>(params);
    }
}
