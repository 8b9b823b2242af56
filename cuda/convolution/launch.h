/* The parameters that the planner passes to the kernels of cuda/convolution, and the sizes that both must
 * agree on. Both C and CUDA C++ include this header. */
#ifndef TWINQ_CUDA_CONVOLUTION_LAUNCH_H
#define TWINQ_CUDA_CONVOLUTION_LAUNCH_H

#include "cuda/gemm/launch.h"

enum {
    /* gathered_panels.cuh: the shared memory that each row of a tile takes besides the stages. */
    CUDA_ORIGIN_BYTES = 16,

    /* wgmma.cu: the output pixels of a run, which is one group of a descriptor's rows or all of them. */
    CUDA_SHORT_RUN_PIXELS = 8,
    CUDA_LONG_RUN_PIXELS = 64,

    /* pad.cu: the threads of a workgroup, and the pieces that each of them writes. */
    CUDA_PAD_THREADS = 256,
    CUDA_PAD_PIECES = 4,
};

/* A step has whole slices of this size. The FUSED_FORM of a wgmma kernel is its inputs' type, shifted as in
 * GEMM, plus the slices of a step - 1. */
enum { CUDA_SLICE_BYTES = 32 };

/* How a kernel loads the left factor. wgmma.cu explains each way, and the other kernels always gather. */
typedef enum cuda_loader { CUDA_LOAD_IM2COL, CUDA_LOAD_PATCHES, CUDA_LOAD_GATHER } cuda_loader;

/* A convolution along the height or the width of its images. Distances are in pixels. */
typedef struct cuda_axis {
    uint32_t size, out_size;
    uint32_t taps; /* of the filter */
    uint32_t stride, dilation;
    uint32_t padding; /* before the first pixel */
    cuda_divisor by_out_size;
} cuda_axis;

/* How the left factor of the product is gathered from the images. */
typedef struct cuda_gather {
    cuda_axis down, across;
    uint32_t channels;  /* of one group */
    uint32_t alignment; /* in bytes, up to 16, of the address and the length of each run of channels */
    /* The kernels that use TMA take `channel_steps` steps for each tap, each with `step_channels` channels,
     * which are `step_bytes` long. */
    uint32_t channel_steps, step_channels, step_bytes;
    cuda_divisor by_channels, by_channel_steps, by_taps_across;
} cuda_gather;

/* The ring of patches of the wgmma kernels that have one. wgmma.cu explains it. */
typedef struct cuda_patches {
    uint32_t run_pixels; /* CUDA_SHORT_RUN_PIXELS or CUDA_LONG_RUN_PIXELS */
    uint32_t run_bytes;  /* of the input pixels that one run reads */
    uint32_t bytes;      /* of a patch: all the runs of a tile */
    uint32_t start;      /* of the ring, from the start of dynamic shared memory */
    uint32_t ring_bytes;
} cuda_patches;

/* The parameters of the kernels that multiply. Only those that use TMA read the maps and the patches.
 *
 * In gemm.product, `a` is the images: its pitch is from one pixel to the next, and its inner stride from one
 * group to the next. */
typedef struct cuda_convolution_launch {
    uint64_t input_map[16] __attribute__((aligned(64)));
    uint64_t filter_map[16];
    uint64_t last_filter_map[16]; /* for a tile that the end of the outputs cuts short */
    cuda_patches patches;
    cuda_gather gather;
    cuda_gemm_launch gemm;
} cuda_convolution_launch;

/* The parameters of the kernel that pads channels. */
typedef struct cuda_pad_launch {
    cuda_matrix from, to; /* a matrix for each group */
    uint32_t from_bytes;  /* of a row */
    uint32_t piece_bytes; /* 8 or 16; the rows of `to` are aligned to it, and have `row_pieces` of them */
    uint32_t row_pieces, groups;
    uint32_t pieces; /* of all rows and groups */
    cuda_divisor by_row_pieces, by_groups;
} cuda_pad_launch;

#endif
