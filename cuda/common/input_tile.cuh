/* The part of an input matrix in global memory that one tile of a matrix product reads. */
#pragma once

#include "cuda/common/basics.cuh"

struct InputTile {
    uint64_t address; /* of the first element that is still to be read */
    uint64_t pitch;   /* bytes from one stored row to the next */
    int extent;       /* the tile's size along m or n, cut off at the edge of the matrix */
    bool along_k;     /* whether the stored rows run along k, rather than along m or n */

    /* Returns how far the address moves when k grows by `depth`. */
    DEVICE uint64_t step_bytes(int depth, int element_bytes) const {
        return depth * (along_k ? element_bytes : pitch);
    }

    /* Whether every row starts at a multiple of this many bytes. */
    DEVICE bool is_aligned(uint32_t bytes) const {
        return (address | pitch) % bytes == 0;
    }
};
