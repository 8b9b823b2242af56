/* How a variant cuts a problem into tiles, and what it takes of the device. tiles.cuh explains the words. */
#ifndef TWINQ_CUDA_ATTENTION_TILING_H
#define TWINQ_CUDA_ATTENTION_TILING_H

#include "cuda/attention/tuning.h"
#include "ops/attention/problem.h"

enum { ATTENTION_CUDA_MAX_TILES = INT32_MAX };

typedef struct attention_cuda_tiling {
    uint32_t queries, heads; /* in a tile */
    uint32_t query_tiles;    /* in a stack */
    uint32_t head_tiles;     /* for each key head */
    uint32_t step_keys;
    uint64_t most_steps; /* of a tile */
    uint64_t stacks, count;
} attention_cuda_tiling;

attention_cuda_tiling attention_cuda_tile(const attention_problem *problem,
                                          const attention_cuda_variant *variant, uint32_t splits);

/* The stages of a wgmma kernel's ring. */
uint32_t attention_cuda_stages(const twq_device *device, const attention_cuda_variant *variant);

uint32_t attention_cuda_shared_bytes(const twq_device *device, const attention_cuda_variant *variant);

/* The workgroups that an SM holds at once. It is 0 if the kernel does not fit. */
uint32_t attention_cuda_resident(const twq_device *device, const attention_cuda_variant *variant);

/* The tiles that the device works on at once: one wave. */
uint64_t attention_cuda_wave_tiles(const twq_device *device, const attention_cuda_variant *variant);

/* The scratch memory of a split: the rows of each part, and their references and sums. */
typedef struct attention_cuda_parts {
    uint32_t columns;
    uint64_t bytes, total_bytes;
} attention_cuda_parts;

attention_cuda_parts attention_cuda_parts_of(const attention_problem *problem, uint32_t splits);

#endif
