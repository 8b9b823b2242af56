/* GEMM's planner for the shaders in this folder. plan.c lists the plans, and lower.c turns
 * them into launches. */
#ifndef TWINQ_SHADERS_GEMM_PLANNER_H
#define TWINQ_SHADERS_GEMM_PLANNER_H

#include "ops/gemm/pass.h"
#include "shaders/gemm/params.h"

extern const gemm_planner gemm_shader_planner;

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
