/* Pads each group's channels with zeros, in a copy of the images or of the filter, so that the kernels which
 * multiply can load them in wide pieces.
 *
 * Tiling: the copy is cut into pieces of 8 or 16 bytes, numbered by row, then group, then position.
 * Neighbouring threads take neighbouring pieces. A thread loads all its four before it stores any.
 *
 * Limits: the source may have any alignment. There are fewer than 2^31 pieces. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/divisor.cuh"
#include "cuda/common/memory.cuh"
#include "cuda/convolution/launch.h"

/* Every element is a whole number of these. */
using Half = uint16_t;

struct Piece {
    uint32_t row, group, byte;

    DEVICE Piece(const cuda_pad_launch &launch, uint32_t index) {
        uint32_t run = divide(index, launch.by_row_pieces);
        row = divide(run, launch.by_groups);
        group = run - row * launch.groups;
        byte = (index - run * launch.row_pieces) * launch.piece_bytes;
    }

    DEVICE uint64_t address_in(const cuda_matrix &matrix) const {
        return matrix.address + row * matrix.pitch + group * matrix.inner_stride + byte;
    }
};

template <class Word> DEVICE void pad_pieces(const cuda_pad_launch &launch) {
    constexpr int HALVES = sizeof(Word) / sizeof(Half);
    uint32_t first = blockIdx.x * CUDA_PAD_PIECES * CUDA_PAD_THREADS + threadIdx.x;
    union {
        Word word;
        Half halves[HALVES];
    } values[CUDA_PAD_PIECES];
#pragma unroll
    for (int i = 0; i < CUDA_PAD_PIECES; i++) {
        Piece piece(launch, min(first + i * CUDA_PAD_THREADS, launch.pieces - 1));
        const Half *from = &in_global<const Half>(piece.address_in(launch.from));
#pragma unroll
        for (int half = 0; half < HALVES; half++) {
            values[i].halves[half] = piece.byte + half * sizeof(Half) < launch.from_bytes ? from[half] : 0;
        }
    }
#pragma unroll
    for (int i = 0; i < CUDA_PAD_PIECES; i++) {
        uint32_t index = first + i * CUDA_PAD_THREADS;
        if (index < launch.pieces) {
            in_global<Word>(Piece(launch, index).address_in(launch.to)) = values[i].word;
        }
    }
}

extern "C" __global__ void __launch_bounds__(CUDA_PAD_THREADS)
    pad(const __grid_constant__ cuda_pad_launch launch) {
    wait_for_previous_launch();
    allow_next_launch();
    if (launch.piece_bytes == sizeof(uint4)) {
        pad_pieces<uint4>(launch);
    } else {
        pad_pieces<uint2>(launch);
    }
}
