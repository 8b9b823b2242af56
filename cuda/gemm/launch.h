/* The parameters that the planner passes to the kernels of cuda/gemm, and the sizes that both must agree on.
 * Both C and CUDA C++ include this header. */
#ifndef TWINQ_CUDA_GEMM_LAUNCH_H
#define TWINQ_CUDA_GEMM_LAUNCH_H

#include "cuda/common/host_types.h"
#include "cuda/common/shared_layout.h"

/* The element types that the kernels with 32-bit accumulators handle, with bit `1 << type` set for each. The
 * kernels do not check a launch's types, so the planner must offer no plan for any other. A type that is
 * added here stops the kernels from compiling until they handle it (types.cuh). */
enum {
    CUDA_GEMM_INPUT_TYPES = 1 << TWQ_TYPE_F16 | 1 << TWQ_TYPE_BF16 | 1 << TWQ_TYPE_F32 | 1 << TWQ_TYPE_I8,
    /* The types of the output, C and the bias. */
    CUDA_GEMM_RESULT_TYPES = CUDA_GEMM_INPUT_TYPES | 1 << TWQ_TYPE_I32,
};

enum {
    /* fma.cu: one step of k loads this many elements of each input, in vectors of this many. */
    CUDA_FMA_STEP_ELEMENTS = 1024,
    CUDA_FMA_VECTOR_ELEMENTS = 4,

    /* mma.cu: the stages of its pipeline. */
    CUDA_MMA_STAGES = 3,
    CUDA_MMA_STAGES_BEFORE_80 = 2,
    CUDA_MMA_WIDENING_HEIGHT = 64, /* its kernels of this height take quantized weights too */

    /* wgmma.cu: the most stages that a launch may ask for, and the shared memory for their barriers. */
    CUDA_WGMMA_MAX_STAGES = 12,
    /* The bias has a stage too. */
    CUDA_WGMMA_BARRIER_BYTES = (CUDA_WGMMA_MAX_STAGES + 1) * CUDA_RING_BARRIER_BYTES_PER_STAGE,

    /* double.cu: the stages of its pipeline. */
    CUDA_DOUBLE_STAGES = 3,

    /* gemv_mma.cu and gemv_fma.cu: the threads of a workgroup, the rows of its tile, and the loads of B that
       a thread has in flight. */
    CUDA_GEMV_THREADS = 256,
    CUDA_SLIM_GEMV_THREADS = 128,
    CUDA_GEMV_ROWS = 8,
    CUDA_GEMV_LOADS = 8,

    /* widen.cu: the threads of a workgroup, each of which widens 32 weights. */
    CUDA_WIDEN_THREADS = 256,

    /* sum.cu: the threads of a workgroup, and the output columns that each thread adds up. */
    CUDA_SUM_THREADS = 128,
    CUDA_SUM_COLUMNS = 4,

    /* repack.cu: the threads of a workgroup, the tile that it copies, and the tile that it transposes. */
    CUDA_REPACK_THREADS = 256,
    CUDA_REPACK_ROWS = 32,
    CUDA_REPACK_ROW_BYTES = 512,
    CUDA_TRANSPOSE_ROWS = 128,
    CUDA_TRANSPOSE_ROW_BYTES = 128,
};

/* The FUSED_FORM of a wgmma kernel: its inputs' type, and whether the tensor cores transpose each. */
enum { CUDA_FORM_TRANSPOSES_B = 1, CUDA_FORM_TRANSPOSES_A = 2, CUDA_FORM_TYPE_SHIFT = 2 };

/* A batched matrix in global memory. All distances are in bytes. */
typedef struct cuda_matrix {
    uint64_t address;                    /* 0 if the matrix is not used */
    uint64_t pitch;                      /* from one stored row to the next; 0 for a bias */
    uint64_t inner_stride, outer_stride; /* from one matrix to the next, at each level of batching */
} cuda_matrix;

/* One product: out = activation(alpha * A * B + beta * C + bias). */
typedef struct cuda_product {
    uint32_t first_index; /* in a table, the index of this product's first tile among the launch's tiles */
    uint32_t m, n, k;
    uint64_t alpha, beta; /* the bits of an f64 for f64 inputs, of an i32 if `exact` is set, else of an f32 */
    uint32_t exact;       /* whether the epilogue computes in i32 rather than in f32 */
    uint32_t bias_type;   /* a twq_type */
    cuda_matrix a, b, c, bias, out;
} cuda_product;

/* Which input the two workgroups of a cluster have in common, and load by multicast. */
enum { CUDA_SHARE_NOTHING = 0, CUDA_SHARE_A = 1, CUDA_SHARE_B = 2 };

/* The tiles of a single product, and the divisors that find one by its number (tiles.cuh). */
typedef struct cuda_tile_order {
    uint32_t down, across;
    cuda_divisor band_tiles, band_height, last_band_height;
} cuda_tile_order;

/* The parameters of the kernels that multiply. */
typedef struct __attribute__((aligned(16))) cuda_gemm_launch {
    cuda_product product;

    /* A grouped GEMM replaces `product` with an array of them in global memory, in the order of their
     * first_index. These are its address, which is 0 for any other GEMM, and its length. */
    uint64_t table;
    uint32_t table_count;

    /* The launch computes the tiles from first_tile up to end_tile. They are numbered over all products,
     * batches and splits, and a cluster's two tiles count as one. */
    uint32_t first_tile, end_tile;
    uint32_t inner_batches; /* the number of matrices at the inner level of batching */

    /* Split-K divides k into `splits` ranges of `split_depth`, and writes the partial sums of each range to
     * an output of its own, `split_stride` bytes after the one before. Without it, `splits` is 1 and
     * `split_depth` is at least k. */
    uint32_t splits;
    uint64_t split_stride;
    uint32_t split_depth;

    uint32_t band;                 /* the height, in tiles, of the bands that order the tiles (tiles.cuh) */
    uint32_t input_type, out_type; /* each a twq_type; C has the output's type */
    uint32_t a_along_k, b_along_k; /* whether the input's stored rows run along k (K-major) */
    uint32_t activation;           /* a twq_activation */

    /* If B is quantized, this is its type, and otherwise 0. `scales` then has a row for each of B's, with one
     * scale for every `group_depth` weights. `group_size` divides by that. */
    uint32_t weight_type;
    uint32_t group_depth;
    cuda_divisor group_size;
    cuda_matrix scales;

    uint32_t first_product; /* the number that the program's epilogue sees for the first product */

    /* Only the wgmma kernels read these. */
    uint32_t stages;       /* of the ring in shared memory */
    uint32_t shared_input; /* a CUDA_SHARE_* value */
    cuda_tile_order order; /* in those that take no table */

    /* A kernel that is fused with the program's epilogue takes that function's arguments too. So a struct of
     * parameters that holds this one must end with it. */
#ifdef FUSED_ENTRY
    alignas(16) program::shader_arguments epilogue_arguments;
#endif
} cuda_gemm_launch;

/* The parameters of the wgmma kernels. Each map is a CUtensorMap, which only the kernels that
 * use TMA read. */
typedef struct cuda_wgmma_launch {
    uint64_t a_map[16] __attribute__((aligned(64)));
    uint64_t b_map[16];
    cuda_gemm_launch gemm;
} cuda_wgmma_launch;

/* The parameters of the kernel that adds up the partial sums of split-K. */
typedef struct cuda_sum_launch {
    cuda_matrix partials;  /* the first split's sums */
    cuda_gemm_launch gemm; /* its end_tile is the number of threads that have work */
} cuda_sum_launch;

/* The parameters of the kernel that widens quantized weights to a matrix of A's type. */
typedef struct cuda_widen_launch {
    cuda_matrix to;
    cuda_gemm_launch gemm; /* its end_tile is the number of threads that have work */
} cuda_widen_launch;

/* One job of the repack kernel: a batched matrix to copy to rows that are padded to a multiple
 * of 128 bytes. */
typedef struct cuda_repack {
    uint32_t first_index;      /* the first of the launch's workgroups that works on this job */
    uint32_t rows, row_bytes;  /* the size of one source matrix */
    uint32_t inner_batches;    /* the number of matrices at the inner level of batching */
    uint32_t transposed_bytes; /* 0 to copy; to transpose, the size of an element, which must be 1 or 4 */
    cuda_matrix from, to;
} cuda_repack;

/* The parameters of the repack kernel. Its jobs are in the order of their first_index. */
typedef struct cuda_repack_launch {
    cuda_repack jobs[2]; /* the jobs, if `table` is 0 */
    uint64_t table;      /* the address of an array of any number of jobs, or 0 */
    uint32_t count;      /* the number of jobs */
} cuda_repack_launch;

#endif
