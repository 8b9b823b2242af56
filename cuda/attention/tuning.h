/* The attention kernels that the planner may choose from, and the figures of its cost model. */
#ifndef TWINQ_CUDA_ATTENTION_TUNING_H
#define TWINQ_CUDA_ATTENTION_TUNING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One way to run a kernel, which is compiled for one depth and for both types. */
typedef struct attention_cuda_variant {
    const char *name;
    bool is_wgmma;
    uint32_t rows;                 /* of a tile */
    uint32_t least_depth, depth;   /* it is offered for these depths and those between */
    uint32_t resident;             /* the workgroups that an SM's registers hold */
    double step_microseconds;      /* if the SM has that many, and the loads keep up */
    double lone_step_microseconds; /* if the workgroup has the SM to itself */
    double tile_microseconds;      /* to start a tile and to store its results */
} attention_cuda_variant;

extern const attention_cuda_variant attention_cuda_variants[];
extern const size_t attention_cuda_variant_count;

typedef struct attention_cuda_tuning {
    double merge_microseconds; /* the launch that merges a split, without its traffic */
    double imported_merge_microseconds;
    double memory_bytes_per_microsecond;
    double exposed_share; /* of the shorter of loading and computing, which the longer does not hide */
    double unaligned_slowdown;
    /* Lengths in device memory may differ, so this share of the longest tile is expected to run alone. */
    double straggler_share;
    uint32_t max_split_waves;
    /* A section's keys should take about this much of L2, but it needs some waves of tiles to be even. */
    uint64_t section_bytes;
    uint32_t least_section_waves;
} attention_cuda_tuning;

extern const attention_cuda_tuning attention_cuda_tuned;

#endif
