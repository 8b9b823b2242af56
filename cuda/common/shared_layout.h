/* The sizes of what tensor-core kernels keep in shared memory. The kernels lay their memory out by these, and
 * the planners work out from them how much a launch needs, so both C and CUDA C++ include this header. */
#ifndef TWINQ_CUDA_COMMON_SHARED_LAYOUT_H
#define TWINQ_CUDA_COMMON_SHARED_LAYOUT_H

enum {
    /* A panel is a swizzled block of an input: 64 rows of 128 bytes. panels.cuh draws one. */
    CUDA_PANEL_ROWS = 64,
    CUDA_PANEL_ROW_BYTES = 128,
    CUDA_PANEL_BYTES = CUDA_PANEL_ROWS * CUDA_PANEL_ROW_BYTES,

    /* A slab is 16 rows of 64 results, which one warp holds. slabs.cuh draws one. It passes through shared
     * memory on its way out, one strip of this many bytes at a time. */
    CUDA_SLAB_ROWS = 16,
    CUDA_STRIP_BYTES = CUDA_SLAB_ROWS * CUDA_PANEL_ROW_BYTES,

    /* Each stage of a ring has two mbarriers (ring.cuh). */
    CUDA_MBARRIER_BYTES = 8,
    CUDA_RING_BARRIER_BYTES_PER_STAGE = 2 * CUDA_MBARRIER_BYTES,
};

#endif
