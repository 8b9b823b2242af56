/* The host's view of the shaders in this folder: where each can run, and building it. */
#ifndef TWINQ_SHADERS_GEMM_KERNELS_H
#define TWINQ_SHADERS_GEMM_KERNELS_H

#include "ops/common/builtin.h"
#include "ops/gemm/plan.h"
#include "shaders/common/sm_count.h"
#include "shaders/gemm/geometry.h"
#include "shaders/gemm/params.h"

/* What a device needs for the shaders that reach their matrices through addresses. */
#define GEMM_SHADER_ADDRESS_FEATURES \
    (TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16)

static inline bool gemm_shader_has_addresses(const twq_device *device) {
    return (device->info.features & GEMM_SHADER_ADDRESS_FEATURES) == GEMM_SHADER_ADDRESS_FEATURES;
}

/* The workgroup sizes of the shaders that repack or widen an input, and of those that add up splits. */
enum { GEMM_REPACK_INVOCATIONS = 128, GEMM_SUM_INVOCATIONS = 64 };

/* Whether a family's shader is built for this type of input, and the device has the features
 * that it needs. */
bool gemm_shader_is_available(const twq_device *device, gemm_shader_family family, twq_type type);

/* The floating-point operations of a workgroup that sums `depth` of k. One in f64 counts as many, since most
 * GPUs are that much slower at it. The result is never 0, so it can be a divisor. */
static inline uint64_t gemm_shader_tile_flops(const gemm_plan *plan, uint64_t depth) {
    const gemm_shader_variant *variant = plan->variant;
    uint64_t flops = 2 * plan->tile.m * plan->tile.n * max_u64(depth, 1);
    if (variant->family == GEMM_SHADER_F64_EMULATED) {
        return flops * gemm_shader_tuned.emulated_flop_weight;
    }
    return gemm_shader_is_f64(variant) ? flops * gemm_shader_tuned.f64_flop_weight : flops;
}

/* The activation and the GEMM_OPTION_* flags that describe a problem's epilogue. */
uint32_t gemm_shader_options(const gemm_problem *problem);

/* Builds a kernel from any module that includes task.glsl. It first sets the constants that follow from the
 * device, the type and the epilogue. */
twq_status gemm_shader_build(twq_device *device, builtin_code module, const char *label, twq_type input_type,
                             twq_kernel *epilogue, uint32_t constants[GEMM_ID_COUNT], twq_kernel **kernel);

/* These find or build the kernel of each phase of a plan. A grouped kernel reads its tasks from a table. The
 * problem of a widening kernel has the weights as its B, and their copy as its output. */
twq_status gemm_shader_repack_kernel(twq_device *device, twq_type input_type, twq_kernel **kernel);
twq_status gemm_shader_widen_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                    twq_kernel **kernel);
twq_status gemm_shader_multiply_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                       bool grouped, twq_kernel **kernel);
twq_status gemm_shader_sum_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                  twq_kernel **kernel);

#endif
