/* The tables that the CUDA GEMM planner decides by: which kernels exist, and how fast things are. tuning.c
 * holds the values, and no logic. */
#ifndef TWINQ_CUDA_GEMM_TUNING_H
#define TWINQ_CUDA_GEMM_TUNING_H

#include "ops/gemm/problem.h"

/* How a kernel multiplies, and how its inputs reach shared memory. */
typedef enum gemm_cuda_family {
    GEMM_CUDA_FMA,          /* on the ordinary cores */
    GEMM_CUDA_MMA,          /* with mma.sync */
    GEMM_CUDA_WGMMA_TMA,    /* with wgmma, loaded by TMA */
    GEMM_CUDA_WGMMA_PAIR,   /* the same in clusters of two workgroups, which multicast their common input */
    GEMM_CUDA_WGMMA_COPY,   /* with wgmma, loaded by threads, for inputs that TMA cannot take */
    GEMM_CUDA_WGMMA_WIDEN,  /* the same for quantized weights, which the threads widen */
    GEMM_CUDA_DFMA,         /* f64 on the ordinary cores */
    GEMM_CUDA_DMMA,         /* f64 with mma.sync */
    GEMM_CUDA_GEMV_MMA,     /* few rows with mma.sync, straight from memory */
    GEMM_CUDA_GEMV_ALONG_K, /* few rows on the ordinary cores, for a B whose rows run along k */
    GEMM_CUDA_GEMV_ALONG_N, /* the same for one whose rows run along n */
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
    double imported_launch_microseconds; /* where a launch cannot overlap the one before it */
    double memory_bytes_per_microsecond;
    double exposed_share; /* the part of the SMs' work that even a longer wait for memory does not hide */
    double split_traffic; /* how many times the partial sums of a split count as memory traffic */

    /* The cost model: one SM. A tensor core does twice the multiply-adds on elements of half the size, so its
     * rate is given as multiply-adds times the bytes of an element. */
    double wgmma_bytes_per_cycle;
    double mma_bytes_per_cycle;
    double fma_products_per_cycle;
    double dmma_products_per_cycle;
    double dfma_products_per_cycle;
    double load_bytes_per_cycle;
    double widened_weights_per_cycle; /* as they are loaded to shared memory */
    double epilogue_elements_per_cycle;
    double tile_overhead_cycles;

    /* The cost model: the kernels for few rows. */
    double gemv_step_microseconds;  /* a workgroup waits this long for each step of k */
    double gemv_round_microseconds; /* an SM loses this much whenever its workgroups give way to the next */
    double gemv_start_microseconds; /* they start this much sooner than the others */
    /* The instructions that each element of B costs besides its multiply-adds, as it is and if it is
     * quantized. */
    double gemv_element_instructions;
    double gemv_widening_instructions;
    double gemv_unaligned_slowdown;

    /* How many times longer a tensor-core kernel takes to load an input, by the alignment of its rows. */
    double load_penalties[GEMM_VECTOR_BYTES + 1];
    double transposing_load_penalty; /* the same for an input that it must transpose while loading */
    /* The same under Vulkan, for rows that lie this far apart. Most likely each has a page of its own. */
    double distant_load_penalty;
    uint64_t imported_distant_bytes;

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
