/* What the files of the CUDA planner share. */
#ifndef TWINQ_CUDA_GEMM_PLANNER_H
#define TWINQ_CUDA_GEMM_PLANNER_H

#include "cuda/gemm/launch.h"
#include "ops/gemm/plan.h"

enum { GEMM_CUDA_MAX_TILES = INT32_MAX }; /* of one launch */

/* The last three are wgmma: with tensor maps, the same in clusters of two, and with threads that copy. */
typedef enum gemm_cuda_family {
    GEMM_CUDA_FMA,
    GEMM_CUDA_MMA,
    GEMM_CUDA_TENSOR,
    GEMM_CUDA_PAIR,
    GEMM_CUDA_COPY,
} gemm_cuda_family;

/* A kernel that multiplies. */
typedef struct gemm_cuda_variant {
    const char *name;
    gemm_cuda_family family;
    uint32_t height, width;
    uint32_t threads;
    uint32_t element_sizes; /* that it is built for: a set of the bits 1, 2 and 4 */
    uint32_t resident;      /* workgroups that an SM has the registers for */
    double efficiency;      /* the share of its instruction's peak that the main loop reaches */
} gemm_cuda_variant;

/* ---- cuda_kernels.c ---- */

extern const gemm_cuda_variant gemm_cuda_variants[];
extern const size_t gemm_cuda_variant_count;

/* Whether the device has this kernel for the problem's type, and the problem's units and flags allow it. */
bool gemm_cuda_is_available(const twq_device *device, const gemm_problem *problem,
                            const gemm_cuda_variant *variant);

/* A plan for the kernel that neither repacks nor splits, and has no cost yet. */
gemm_plan gemm_cuda_plain_plan(const gemm_problem *problem, const gemm_cuda_variant *variant);

uint32_t gemm_cuda_stages(const twq_device *device, const gemm_cuda_variant *variant);
uint32_t gemm_cuda_shared_bytes(const twq_device *device, const gemm_cuda_variant *variant);

twq_status gemm_cuda_multiplier(twq_device *device, const gemm_cuda_variant *variant, twq_type type,
                                twq_kernel **kernel);
twq_status gemm_cuda_repacker(twq_device *device, twq_kernel **kernel);
twq_status gemm_cuda_summer(twq_device *device, twq_kernel **kernel);

static inline bool gemm_cuda_is_wgmma(const gemm_cuda_variant *variant) {
    return variant->family >= GEMM_CUDA_TENSOR;
}

static inline bool gemm_cuda_uses_maps(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_TENSOR || variant->family == GEMM_CUDA_PAIR;
}

static inline uint32_t gemm_cuda_cluster(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_PAIR ? 2 : 1;
}

/* Whether an input's stored rows run along k. */
static inline bool gemm_cuda_along_k(const gemm_problem *problem, const gemm_matrix *input) {
    return input->transposed == (input == &problem->b);
}

/* Whether the tensor cores need the input transposed. */
static inline bool gemm_cuda_must_turn(const gemm_problem *problem, const gemm_matrix *input) {
    return input->range.size > 0 && input->element_bytes != 2 && !gemm_cuda_along_k(problem, input);
}

/* ---- cuda_cost.c ---- */

/* How a kernel covers one product. A cluster's tiles count as one. */
typedef struct gemm_cuda_tiling {
    uint32_t shared_input; /* CUDA_SHARE_* */
    uint32_t height, width;
    uint64_t count;
} gemm_cuda_tiling;

gemm_cuda_tiling gemm_cuda_tile(const gemm_problem *problem, const gemm_cuda_variant *variant);

/* The tiles that the device works on at once. */
uint64_t gemm_cuda_slots(const twq_device *device, const gemm_cuda_variant *variant);

/* What the estimates need of a problem, worked out once for all its plans. */
typedef struct gemm_cuda_facts {
    const twq_device *device;
    const gemm_problem *problem;
    uint32_t a_alignment, b_alignment; /* of the rows, up to 16; 0 if the input must be turned */
    double a_bytes, b_bytes, out_elements;
} gemm_cuda_facts;

gemm_cuda_facts gemm_cuda_gather_facts(const twq_device *device, const gemm_problem *problem);

/* Estimates in microseconds: of a plan whose products have this many tiles in all, and of one launch for a
 * group, which repacks `repacked_bytes`. */
double gemm_cuda_cost(const gemm_cuda_facts *facts, const gemm_plan *plan, double tiles);
double gemm_cuda_group_cost(const twq_device *device, const gemm_problem *problems, size_t count,
                            const gemm_plan *plan, uint64_t repacked_bytes);

/* ---- cuda_lower.c ---- */

twq_status gemm_cuda_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                              twq_kernel **kernel, twq_size3 *groups);
twq_status gemm_cuda_lower(operation *work, const gemm_pass *pass, const gemm_plan *plan);

cuda_product gemm_cuda_product(const gemm_problem *problem);

/* The launch that multiplies one problem, unsplit. */
cuda_gemm_launch gemm_cuda_launch(const twq_device *device, const gemm_problem *problem,
                                  const gemm_plan *plan);
twq_status gemm_cuda_multiply(operation *work, const gemm_plan *plan, const cuda_wgmma_launch *launch);

/* The job that copies an input. Its workgroups start at `*groups`, which grows by their number. */
cuda_repack gemm_cuda_repack_job(const gemm_matrix *from, const gemm_matrix *to,
                                 const uint64_t batches[GEMM_LEVELS], uint32_t *groups);
twq_status gemm_cuda_run_repack(operation *work, const cuda_repack_launch *launch, uint32_t groups);

/* ---- cuda_group.c ---- */

void gemm_cuda_list_group(const twq_device *device, const gemm_problem *problems, size_t count,
                          gemm_plans *plans);
twq_status gemm_cuda_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                 const gemm_plan *plan, twq_range scratch);

#endif
