/* Loads with TMA, the tensor memory accelerator of sm_90.
 *
 * The host describes a tensor in a tensor map: its address, sizes and strides, the swizzle, and the size of
 * the "box" that one load copies. One thread starts a load. TMA fills what lies outside the tensor with
 * zeros, and counts all the box's bytes at an mbarrier as it writes them. */
#pragma once

#include "cuda/common/basics.cuh"

/* The position of a box's first element in a tensor of four dimensions, from the innermost
 * to the outermost. */
struct TmaCoordinates {
    uint32_t x, y, z, w;
};

/* Fetches a tensor map ahead of the first load that needs it. */
DEVICE void tma_prefetch_map(const void *map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(map));
}

/* Starts to copy a box into this workgroup's shared memory. */
DEVICE void tma_load(uint32_t to, uint32_t barrier, const void *map, TmaCoordinates at) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%3, %4, %5, %6}], [%2];"
                 :
                 : "r"(to), "l"(map), "r"(barrier), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)
                 : "memory");
}

/* Starts to copy pixels of channels-last images, through a tensor map in im2col mode. `at` is the channel, x,
 * y and image of the first pixel's window, and the two offsets move each pixel within its window. The map
 * says how many windows follow, and where. */
DEVICE void tma_load_im2col(uint32_t to, uint32_t barrier, const void *map, TmaCoordinates at, uint16_t right,
                            uint16_t down) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};"
                 :
                 : "r"(to), "l"(map), "r"(barrier), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "h"(right),
                   "h"(down)
                 : "memory");
}

/* Starts to copy a box into each workgroup of the cluster whose rank has its bit set in `ranks`. Each
 * receives it at the same address, and has the bytes counted at its own barrier. */
DEVICE void tma_load_multicast(uint32_t to, uint32_t barrier, const void *map, TmaCoordinates at,
                               uint16_t ranks) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%3, %4, %5, %6}], [%2], %7;"
                 :
                 : "r"(to), "l"(map), "r"(barrier), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "h"(ranks)
                 : "memory");
}
