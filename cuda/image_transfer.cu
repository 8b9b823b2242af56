/* The CUDA backend's kernel that copies between a surface and a buffer, for the copies that the driver cannot
 * do (backends/cuda/image_transfer.c).
 *
 * Tiling: each thread moves one texel at a time, in the buffer's order. The loop strides by the size of the
 * grid, so any grid gives the right result. No shared memory is used.
 *
 * Limits: a texel that is not aligned in the buffer is moved byte by byte. */
#include <stdint.h>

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
__device__ void move(const Texel &texel, char *place, bool to_image) {
    const bool aligned = reinterpret_cast<uint64_t>(place) % sizeof(InBuffer) == 0;
    Stored word = {};
    if (to_image) {
        copy_word<InBuffer>(&word, place, aligned);
        texel.write(word);
    } else {
        word = texel.read<Stored>();
        copy_word<InBuffer>(place, &word, aligned);
    }
}

} // namespace

/* With `widened`, a texel of 2 bytes in the buffer has 4 in the surface. */
extern "C" __global__ void twinq_copy_image(cudaSurfaceObject_t surface, char *buffer, uint64_t row_bytes,
                                            uint3 offset, uint3 size, uint32_t dimensions, bool layered,
                                            uint32_t texel_bytes, bool widened, bool to_image) {
    const uint64_t count = uint64_t{size.x} * size.y * size.z;
    const uint64_t threads = uint64_t{gridDim.x} * blockDim.x;
    for (uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += threads) {
        const auto row = static_cast<uint32_t>(i / size.x);
        const auto column = static_cast<uint32_t>(i % size.x);
        const Texel texel = {surface,
                             dimensions,
                             layered,
                             static_cast<int>(offset.x + column),
                             static_cast<int>(offset.y + row % size.y),
                             static_cast<int>(offset.z + row / size.y)};
        char *place = buffer + row * row_bytes + column * texel_bytes;
        if (widened) {
            move<uint16_t, uint32_t>(texel, place, to_image);
        } else if (texel_bytes == 1) {
            move<uint8_t>(texel, place, to_image);
        } else if (texel_bytes == 2) {
            move<uint16_t>(texel, place, to_image);
        } else if (texel_bytes == 4) {
            move<uint32_t>(texel, place, to_image);
        } else if (texel_bytes == 8) {
            move<uint2>(texel, place, to_image);
        } else {
            move<uint4>(texel, place, to_image);
        }
    }
}
