/* GEMM's planner for the kernels in this folder.
 *
 * plan.c lists the plans for one problem, and lower.c turns them into launches. group.c does both
 * for a group. */
#ifndef TWINQ_CUDA_GEMM_PLANNER_H
#define TWINQ_CUDA_GEMM_PLANNER_H

#include "cuda/gemm/launch.h"
#include "ops/gemm/pass.h"

/* The planner's slots that plan.c does not define itself. */
twq_status gemm_cuda_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                              gemm_launches *launches);
twq_status gemm_cuda_lower_repack(operation *work, const gemm_pass *pass, const gemm_plan *plan);
twq_status gemm_cuda_lower_multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan);
twq_status gemm_cuda_lower_sum(operation *work, const gemm_pass *pass, const gemm_plan *plan);
void gemm_cuda_list_group(plan_list *plans, const gemm_problem *problems, size_t count);
twq_status gemm_cuda_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                 const gemm_plan *plan, twq_range scratch);

/* The rest is the part of lower.c that group.c and cuda/convolution use too. */

enum { GEMM_CUDA_MAX_PARAMS_BYTES = 1024 }; /* of a kernel, without the arguments of the program's epilogue */

/* A matrix as the kernels take it, with its distances in bytes. */
cuda_matrix gemm_cuda_matrix(const gemm_matrix *matrix);

/* A problem as the kernels take it. */
cuda_product gemm_cuda_product(const gemm_problem *problem);

/* The params of a launch that multiplies one problem without splitting k. */
cuda_gemm_launch gemm_cuda_params(const twq_device *device, const gemm_problem *problem,
                                  const gemm_plan *plan);

/* Makes such params split k, if the plan does. */
void gemm_cuda_split(const gemm_pass *pass, const gemm_plan *plan, cuda_gemm_launch *params);

/* The order of one product's tiles, in bands of this height. */
cuda_tile_order gemm_cuda_tile_order(const gemm_problem *problem, const gemm_plan *plan, uint64_t band);

/* Adds the launches of a kernel for all the tiles of `gemm`, which is the end of its parameters. No tile
 * covers more than `depth` of k. */
twq_status gemm_cuda_launch_tiles(operation *work, const twq_kernel *kernel, const gemm_problem *problem,
                                  const gemm_plan *plan, uint64_t depth, const void *params,
                                  cuda_gemm_launch *gemm);

/* The number of those launches, and the grid of the first. It gives no kernel. */
gemm_launches gemm_cuda_describe_tiles(const twq_device *device, const gemm_problem *problem,
                                       const gemm_plan *plan, uint64_t depth);

/* Adds the launches that multiply. A kernel that does not use wgmma gets only params->gemm. For a group,
 * `problem` is the first product. No tile covers more than `depth` of k. */
twq_status gemm_cuda_launch_multiply(operation *work, const gemm_problem *problem, const gemm_plan *plan,
                                     uint64_t depth, cuda_wgmma_launch *params);

/* The job that repacks one input. Its workgroups are numbered from *groups, which then grows
 * by their count. */
cuda_repack gemm_cuda_repack_job(const gemm_matrix *from, const gemm_matrix *to,
                                 const uint64_t batches[GEMM_LEVELS], uint32_t *groups);

/* Adds a launch that runs repacking jobs, unless they have no workgroups. */
twq_status gemm_cuda_launch_repack(operation *work, const cuda_repack_launch *params, uint32_t groups);

#endif
