/* The host's view of the shaders in this folder: where each can run, and building it. */
#ifndef TWINQ_SHADERS_GEMM_KERNELS_H
#define TWINQ_SHADERS_GEMM_KERNELS_H

#include "ops/gemm/plan.h"
#include "shaders/gemm/geometry.h"

/* The workgroup sizes of repack.comp and sum.comp. */
enum { GEMM_REPACK_INVOCATIONS = 128, GEMM_SUM_INVOCATIONS = 64 };

/* Whether a family's shader is built for this type of input, and the device has the features
 * that it needs. */
bool gemm_shader_is_available(const twq_device *device, gemm_shader_family family, twq_type type);

/* The SMs that the device has, or is assumed to have. */
static inline uint64_t gemm_shader_sm_count(const twq_device *device) {
    const twq_device_info *info = &device->info;
    if (info->sm_count.origin != TWQ_ORIGIN_UNAVAILABLE) {
        return info->sm_count.value;
    }
    return info->type == TWQ_DEVICE_CPU ? gemm_shader_tuned.assumed_cpu_cores
                                        : gemm_shader_tuned.assumed_gpu_sms;
}

/* The floating-point operations of a workgroup that sums `depth` of k. Never 0, so it can be a divisor. */
static inline uint64_t gemm_shader_tile_flops(twq_shape tile, uint64_t depth) {
    return 2 * tile.m * tile.n * max_u64(depth, 1);
}

/* The activation and the GEMM_OPTION_* flags that describe a problem's epilogue. */
uint32_t gemm_shader_options(const gemm_problem *problem);

/* These find or build the kernel of each phase of a plan. A grouped kernel reads its tasks from a table. */
twq_status gemm_shader_repack_kernel(twq_device *device, twq_type input_type, twq_kernel **kernel);
twq_status gemm_shader_multiply_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                       bool grouped, twq_kernel **kernel);
twq_status gemm_shader_sum_kernel(twq_device *device, twq_type input_type, bool bound, twq_kernel **kernel);

#endif
