/* The tables that the CUDA GEMM planner decides by: which kernels exist, and how fast things are. tuning.c
 * holds the values, and no logic. */
#ifndef TWINQ_CUDA_GEMM_TUNING_H
#define TWINQ_CUDA_GEMM_TUNING_H

#include "ops/gemm/problem.h"

/* How a kernel multiplies, and how its inputs reach shared memory. */
typedef enum gemm_cuda_family {
    GEMM_CUDA_FMA,        /* on the ordinary cores */
    GEMM_CUDA_MMA,        /* with mma.sync */
    GEMM_CUDA_WGMMA_TMA,  /* with wgmma, loaded by TMA */
    GEMM_CUDA_WGMMA_PAIR, /* the same in clusters of two workgroups, which multicast their common input */
    GEMM_CUDA_WGMMA_COPY, /* with wgmma, loaded by threads, for inputs that TMA cannot take */
} gemm_cuda_family;

/* A kernel that multiplies. Its tile and threads must be those that its .cu file instantiates. */
typedef struct gemm_cuda_variant {
    const char *name;
    gemm_cuda_family family;
    uint32_t height, width; /* of a workgroup's tile of the output */
    uint32_t threads;
    type_set input_types;  /* the types that it is built for */
    uint32_t architecture; /* the oldest that it is built for */
    uint32_t resident;     /* the workgroups that an SM has the registers for */
    double efficiency;     /* the share of its instruction's peak rate that the main loop reaches */
} gemm_cuda_variant;

/* In the order in which they are offered, which decides between equal estimates. */
extern const gemm_cuda_variant gemm_cuda_variants[];
extern const size_t gemm_cuda_variant_count;

typedef struct gemm_cuda_tuning {
    /* The cost model: the whole device. */
    double cycles_per_microsecond;
    double launch_microseconds;
    double memory_bytes_per_microsecond;
    double exposed_share; /* the part of the SMs' work that even a longer wait for memory does not hide */
    double split_traffic; /* how many times the partial sums of a split count as memory traffic */

    /* The cost model: one SM. A tensor core does twice the multiply-adds on elements of half the size, so its
     * rate is given as multiply-adds times the bytes of an element. */
    double wgmma_bytes_per_cycle;
    double mma_bytes_per_cycle;
    double fma_products_per_cycle;
    double load_bytes_per_cycle;
    double epilogue_elements_per_cycle;
    double tile_overhead_cycles;

    /* How many times longer a tensor-core kernel takes to load an input, by the alignment of its rows. */
    double load_penalties[GEMM_VECTOR_BYTES + 1];
    double transposing_load_penalty; /* the same for an input that it must transpose while loading */

    uint32_t min_split_steps; /* a split covers at least this many steps of k */
    uint32_t max_split_waves; /* splits are tried that fill the device up to this many times */
    /* Threads' copies of under 16 bytes pass through L1, which gets what shared memory leaves over. So a
     * GEMM_CUDA_WGMMA_COPY kernel leaves this much shared memory unused. */
    uint32_t copy_cache_bytes;
    /* In a group, a wgmma kernel loads rows with this alignment faster than repacking them would be. */
    uint32_t group_copy_alignment;
} gemm_cuda_tuning;

extern const gemm_cuda_tuning gemm_cuda_tuned;

#endif
