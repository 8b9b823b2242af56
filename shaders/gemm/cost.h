/* Estimates how long a plan takes, in microseconds.
 *
 * An SM runs its variant's `resident` workgroups at once, and they share its rate. A step of k takes them the
 * longer of their multiply-adds and one workgroup's latency. A launch takes the steps and epilogues of its
 * busiest SM, overlapped with the time to read the inputs from memory.
 *
 * gemv.comp takes the longest of its multiply-adds, its waits for memory, and the time to read the inputs. */
#ifndef TWINQ_SHADERS_GEMM_COST_H
#define TWINQ_SHADERS_GEMM_COST_H

#include "ops/gemm/plan.h"
#include "shaders/gemm/tuning.h"

/* A plan's estimate is the sum of these two. The second is for a plan that repacks or splits. */
double gemm_shader_cost(const twq_device *device, const gemm_problem *problem, const gemm_plan *plan);
double gemm_shader_scratch_cost(const twq_device *device, const gemm_problem *problem, const gemm_plan *plan);

/* No plan with this variant is estimated to take less than this. It is quick, and needs no tile. */
double gemm_shader_least_cost(const twq_device *device, const gemm_problem *problem,
                              const gemm_shader_variant *variant);

/* No plan that splits k is estimated to take less than this. */
double gemm_shader_least_split_cost(const gemm_shader_variant *variant);

/* The work of a group, under one plan's tile. */
typedef struct gemm_shader_group_work {
    uint64_t workgroups;
    double total_depth; /* the sum of k over the workgroups */
    uint64_t max_depth;
} gemm_shader_group_work;

/* `first` is the group's first product. */
double gemm_shader_group_cost(const twq_device *device, const gemm_problem *first, const gemm_plan *plan,
                              const gemm_shader_group_work *work);

#endif
