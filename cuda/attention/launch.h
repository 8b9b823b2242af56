/* The parameters that the planner passes to the kernels of cuda/attention, and the sizes that both must agree
 * on. Both C and CUDA C++ include this header. tiles.cuh explains tiles, stacks and sections. */
#ifndef TWINQ_CUDA_ATTENTION_LAUNCH_H
#define TWINQ_CUDA_ATTENTION_LAUNCH_H

#include "cuda/common/host_types.h"
#include "cuda/common/shared_layout.h"

enum {
    CUDA_ATTENTION_ELEMENT_BYTES = 2,

    /* mma.cu: the rows of a tile, which is also the number of keys in a step. */
    CUDA_ATTENTION_MMA_ROWS = 64,
    CUDA_ATTENTION_MMA_THREADS = 128,

    /* wgmma.cu: the shared memory for the barriers of its stages and of Q. */
    CUDA_ATTENTION_MAX_STAGES = 12,
    CUDA_ATTENTION_BARRIER_BYTES = (CUDA_ATTENTION_MAX_STAGES + 1) * CUDA_RING_BARRIER_BYTES_PER_STAGE,

    /* merge.cu: a thread takes this many columns of a row, and loads them from this many parts at once. */
    CUDA_MERGE_COLUMNS = 4,
    CUDA_MERGE_PARTS_AT_ONCE = 4,
    CUDA_MERGE_THREADS = 128,
};

/* The sizes of the wgmma kernel for a depth: the keys in a step, the most rows of a tile, and its threads. A
 * consumer's results must fit in its registers beside the scores. */
#define CUDA_ATTENTION_WGMMA_KEYS(depth) ((depth) <= 128 ? 128 : 64)
#define CUDA_ATTENTION_WGMMA_ROWS(depth) ((depth) <= 64 ? 192 : 128)
#define CUDA_ATTENTION_WGMMA_THREADS(depth) (2 * CUDA_ATTENTION_WGMMA_ROWS(depth) + 128)

/* Q, K, V or the output, with its distances in bytes. */
typedef struct cuda_attention_operand {
    uint64_t address, batch_stride, head_stride, row_stride;
} cuda_attention_operand;

/* The order in which the tiles are numbered. */
typedef struct cuda_attention_order {
    uint32_t query_tiles;  /* in a stack */
    uint32_t last_section; /* its number */
    uint32_t section_stacks, last_section_stacks;
    uint32_t head_tiles; /* the tiles that the heads of one key head take */
    cuda_divisor by_section_tiles, by_section_stacks, by_last_section_stacks;
    cuda_divisor by_splits, by_head_tiles, by_key_heads;
} cuda_attention_order;

typedef struct cuda_attention_launch {
    cuda_attention_operand q, k, v, out;
    uint64_t key_lengths; /* their address, or 0 */

    /* With a split, each row of the output has `splits` rows of `part_columns` f32 values here. They are not
     * yet divided by their sums. */
    uint64_t parts;
    uint64_t part_totals; /* for each of those rows, two f32 values: its reference, and its sum */
    uint32_t part_columns;
    uint32_t splits;

    uint32_t heads, key_heads, group, queries, keys, depth;
    uint32_t before, after; /* the band of visible keys, as in attention_problem */
    float scale;            /* turns a score into an exponent of 2 */
    float slack;            /* by how much a score may exceed its row's reference (softmax.cuh) */

    /* These divide the address of every row, and its length in bytes. They are at most 16. */
    uint32_t input_alignment, out_alignment;

    uint32_t tile_queries, tile_heads;
    cuda_divisor by_tile_queries;
    cuda_attention_order order;
    uint32_t first_tile, end_tile; /* those of this launch */
} cuda_attention_launch;

/* The parameters of the wgmma kernels. Each map is a CUtensorMap. */
typedef struct cuda_attention_wgmma_launch {
    uint64_t q_map[16] __attribute__((aligned(64)));
    uint64_t k_map[16];
    uint64_t v_map[16];
    cuda_attention_launch attention;
    uint32_t stages;
    uint32_t consumers; /* the warpgroups that have rows */
} cuda_attention_wgmma_launch;

/* The parameters of the kernel that merges the parts of a split. */
typedef struct cuda_merge_launch {
    cuda_attention_launch attention;
    twq_type type;
    uint32_t rows;       /* of the whole output */
    uint32_t team_shift; /* 1 << team_shift lanes divide the parts among them */
} cuda_merge_launch;

#endif
