/* GEMM's planner for the shaders in this folder. plan.c lists the plans, and lower.c turns
 * them into launches. */
#ifndef TWINQ_SHADERS_GEMM_PLANNER_H
#define TWINQ_SHADERS_GEMM_PLANNER_H

#include "ops/gemm/pass.h"
#include "shaders/gemm/params.h"
#include "shaders/gemm/tuning.h"

/* The shaders compute offsets within one step of a tile in 32 bits. This leaves room for a tile's row and its
 * misalignment on top of the offset of the row. */
#define GEMM_SHADER_MAX_OFFSET (UINT32_MAX - 4096)

/* The most bytes of one matrix that a shader can reach through a binding. That starts at an aligned offset
 * before the matrix, and ends at a whole word after it. */
static inline uint64_t gemm_shader_bound_span(const twq_device_info *info) {
    return min_u64(info->max_binding_bytes, GEMM_SHADER_MAX_OFFSET) - info->binding_alignment -
           GEMM_VECTOR_BYTES;
}

/* What an operation that is built on GEMM's shaders asks this planner to size and price. */
typedef struct gemm_shader_listing {
    const gemm_problem *problem;
    uint32_t alignment; /* of the inputs, in bytes */
    bool has_addresses;
    const gemm_shader_variant *variants; /* none may repack */
    size_t variant_count;
    /* This is called with each plan, in place of gemm_offer. */
    void (*offer)(plan_list *plans, const struct gemm_shader_listing *listing, const gemm_plan *plan);
} gemm_shader_listing;

void gemm_shader_list(plan_list *plans, const gemm_shader_listing *listing);

/* The planner's slots that lower.c defines. */
twq_status gemm_shader_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                                gemm_launches *launches);
twq_status gemm_shader_lower_repack(operation *work, const gemm_pass *pass, const gemm_plan *plan);
twq_status gemm_shader_lower_multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan);
twq_status gemm_shader_lower_sum(operation *work, const gemm_pass *pass, const gemm_plan *plan);
twq_status gemm_shader_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                   const gemm_plan *plan, twq_range scratch);

/* The size of a group's two tables: a task for each product, and then the number of each
 * task's first tile. */
static inline uint64_t gemm_shader_table_bytes(size_t count) {
    return count * (sizeof(gemm_task) + sizeof(uint32_t));
}

#endif
