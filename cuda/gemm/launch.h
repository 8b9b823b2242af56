/* What the CUDA planner passes to the kernels of cuda/gemm. Both C and CUDA C++ include it. */
#ifndef TWINQ_CUDA_GEMM_LAUNCH_H
#define TWINQ_CUDA_GEMM_LAUNCH_H

#include <stdint.h>

enum {
    /* The tensor-core kernels keep their inputs in shared memory as panels of 64 rows of 128 bytes. */
    CUDA_PANEL_ROWS = 64,
    CUDA_PANEL_ROW_BYTES = 128,
    CUDA_PANEL_BYTES = CUDA_PANEL_ROWS * CUDA_PANEL_ROW_BYTES,
    /* A warp's results leave as slabs of 16 rows of 64, which pass through this much shared memory. */
    CUDA_SLAB_ROWS = 16,
    CUDA_SLAB_BYTES = CUDA_SLAB_ROWS * CUDA_PANEL_ROW_BYTES,

    CUDA_FMA_STEP_ELEMENTS = 1024, /* of each input, in one step of k */
    CUDA_MMA_STAGES = 3,
    CUDA_MMA_STAGES_BEFORE_80 = 2,
    CUDA_WGMMA_MAX_STAGES = 12,
    CUDA_WGMMA_BARRIER_BYTES = 2 * CUDA_WGMMA_MAX_STAGES * 8,

    CUDA_SUM_THREADS = 128,
    CUDA_SUM_COLUMNS = 4, /* of each thread */

    /* The piece of a matrix that one workgroup repacks, or repacks and transposes. */
    CUDA_REPACK_THREADS = 256,
    CUDA_REPACK_ROWS = 32,
    CUDA_REPACK_ROW_BYTES = 512,
    CUDA_TRANSPOSE_ROWS = 128,
    CUDA_TRANSPOSE_ROW_BYTES = 128,
};

/* All in bytes. The address is 0 for a matrix that is not used. */
typedef struct cuda_matrix {
    uint64_t address;
    uint64_t pitch;
    uint64_t inner_stride, outer_stride;
} cuda_matrix;

typedef struct cuda_product {
    uint32_t first_group; /* of the launch's tiles, the first that is this product's */
    uint32_t m, n, k;
    uint32_t alpha, beta; /* the bits of an f32, or of an i32 if the product is exact */
    uint32_t exact;
    uint32_t bias_type;
    cuda_matrix a, b, c, bias, out;
} cuda_product;

/* Which input the two workgroups of a cluster have in common. */
enum { CUDA_SHARE_NOTHING = 0, CUDA_SHARE_A = 1, CUDA_SHARE_B = 2 };

typedef struct cuda_gemm_launch {
    cuda_product product;
    uint64_t table; /* the address of a group's products, which replace the one above; else 0 */
    uint32_t table_count;
    uint32_t tile_count; /* over all products and splits; a cluster's tiles count as one */
    uint32_t inner_batches;
    uint32_t splits;
    uint64_t split_stride; /* bytes from one split's sums to the next's */
    uint32_t split_depth;
    uint32_t band; /* tiles are taken in bands this many high, so that neighbours in time share inputs */
    uint32_t input_type, out_type;
    uint32_t a_along_k, b_along_k; /* the input's stored rows run along k */
    uint32_t activation;
    uint32_t stages; /* wgmma only, as is the next */
    uint32_t shared_input;
} cuda_gemm_launch;

typedef struct cuda_wgmma_launch {
    uint64_t a_map[16] __attribute__((aligned(64)));
    uint64_t b_map[16];
    cuda_gemm_launch gemm;
} cuda_wgmma_launch;

/* Adds up the splits of `gemm`, whose tile_count counts threads. */
typedef struct cuda_sum_launch {
    cuda_gemm_launch gemm;
    cuda_matrix partials;
} cuda_sum_launch;

/* A matrix and its batches, to be copied to rows that are padded to 128 bytes. */
typedef struct cuda_repack {
    uint32_t first_group;
    uint32_t rows, row_bytes; /* of the source */
    uint32_t inner_batches;
    uint32_t transposed_bytes; /* to transpose: the size of an element, 1 or 4; else 0 */
    cuda_matrix from, to;
} cuda_repack;

typedef struct cuda_repack_launch {
    cuda_repack pair[2];
    uint64_t table; /* the address of any number of them, in place of the pair; else 0 */
    uint32_t count;
} cuda_repack_launch;

#endif
