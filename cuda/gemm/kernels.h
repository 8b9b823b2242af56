/* The host's view of the kernels in this folder: where each can run, what it takes of an SM,
 * and loading it. */
#ifndef TWINQ_CUDA_GEMM_KERNELS_H
#define TWINQ_CUDA_GEMM_KERNELS_H

#include "cuda/common/cubin.h"
#include "cuda/gemm/launch.h"
#include "cuda/gemm/tuning.h"
#include "ops/gemm/plan.h"

enum { GEMM_CUDA_MAX_TILES = INT32_MAX }; /* in one launch */
enum { GEMM_CUDA_ENTRY_BYTES = 32 };

static inline bool gemm_cuda_uses_tma(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_WGMMA_TMA || variant->family == GEMM_CUDA_WGMMA_PAIR;
}

static inline bool gemm_cuda_is_wgmma(const gemm_cuda_variant *variant) {
    return gemm_cuda_uses_tma(variant) || variant->family == GEMM_CUDA_WGMMA_COPY ||
           variant->family == GEMM_CUDA_WGMMA_WIDEN;
}

/* Whether it is one of the kernels for few rows. */
static inline bool gemm_cuda_is_gemv(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_GEMV_MMA || variant->family == GEMM_CUDA_GEMV_ALONG_K ||
           variant->family == GEMM_CUDA_GEMV_ALONG_N;
}

/* Whether it can take a quantized B as it is. */
static inline bool gemm_cuda_widens(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_WGMMA_WIDEN || variant->family == GEMM_CUDA_GEMV_MMA ||
           (variant->family == GEMM_CUDA_MMA && variant->height == CUDA_MMA_WIDENING_HEIGHT);
}

static inline uint32_t gemm_cuda_cluster_size(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_WGMMA_PAIR ? 2 : 1;
}

/* Whether the tensor cores can take inputs of this type only with their rows along k. */
bool gemm_cuda_needs_rows_along_k(twq_type type);

/* Whether the input, &problem->a or &problem->b, has to be transposed for the tensor cores. */
static inline bool gemm_cuda_must_transpose(const gemm_problem *problem, const gemm_matrix *input) {
    return gemm_is_used(input) && !gemm_rows_run_along_k(problem, input) &&
           gemm_cuda_needs_rows_along_k(input->type);
}

/* The planner's slot `takes`. On a device that only imports cubins, the first
 * call that gets that far runs the self-check. */
bool gemm_cuda_takes(const twq_device *device, const gemm_problem *problem);

/* Whether the device can run this kernel on the problem's type, and the caller's options allow it.
 * `architecture` is the device's cubin_architecture. */
bool gemm_cuda_is_available(const twq_device *device, uint32_t architecture, const gemm_problem *problem,
                            const gemm_cuda_variant *variant);

/* A plan for the kernel that neither repacks nor splits, and has no estimate yet. */
gemm_plan gemm_cuda_plain_plan(const gemm_problem *problem, const gemm_cuda_variant *variant);

/* The stages of the kernel's pipeline in shared memory. */
uint32_t gemm_cuda_stages(const twq_device *device, const gemm_cuda_variant *variant);

/* What a wgmma kernel keeps in shared memory besides its stages: the epilogue's strips, the bias, and the
 * barriers. */
uint32_t gemm_cuda_wgmma_fixed_bytes(const gemm_cuda_variant *variant);

/* All of the kernel's dynamic shared memory. */
uint32_t gemm_cuda_shared_bytes(const twq_device *device, const gemm_cuda_variant *variant);

/* The device's SMs. It is at least 2, so that there is room for a cluster. */
static inline uint64_t gemm_cuda_sm_count(const twq_device *device) {
    return max_u64(device->info.sm_count.value, 2);
}

/* The tiles that the device works on at once: one wave. */
uint64_t gemm_cuda_wave_tiles(const twq_device *device, const gemm_cuda_variant *variant);

/* How a kernel covers the output of one product. The tiles of a cluster's workgroups count as one. */
typedef struct gemm_cuda_tiling {
    uint32_t shared_input; /* CUDA_SHARE_* */
    uint32_t height, width;
    uint64_t count;
} gemm_cuda_tiling;

gemm_cuda_tiling gemm_cuda_tile(const gemm_problem *problem, const gemm_cuda_variant *variant);

/* The name of the entry function that runs the variant on the problem's types. */
void gemm_cuda_name_entry(const gemm_cuda_variant *variant, const gemm_problem *problem,
                          char (*entry)[GEMM_CUDA_ENTRY_BYTES]);

/* These find or load the kernel of each phase. The last two are fused with the problem's epilogue, if it has
 * one. */
twq_status gemm_cuda_repack_kernel(twq_device *device, twq_kernel **kernel);
twq_status gemm_cuda_widen_kernel(twq_device *device, twq_kernel **kernel);
twq_status gemm_cuda_multiply_kernel(twq_device *device, const gemm_cuda_variant *variant,
                                     const gemm_problem *problem, twq_kernel **kernel);
twq_status gemm_cuda_sum_kernel(twq_device *device, const gemm_problem *problem, twq_kernel **kernel);

#endif
