/* Fitting a variant to a device: to its matrix shapes, its subgroups, its shared memory and its registers. */
#ifndef TWINQ_SHADERS_GEMM_GEOMETRY_H
#define TWINQ_SHADERS_GEMM_GEOMETRY_H

#include "shaders/gemm/tuning.h"

/* A variant, sized for one device and problem. */
typedef struct gemm_shader_geometry {
    const gemm_shader_variant *variant;
    const twq_matrix_shape *fragment; /* NULL on the ordinary cores */
    uint32_t alignment;               /* the bytes to which the inputs' rows are aligned: 16, 8 or 1 */
    uint32_t weight_bits;             /* of the quantized weights that the kernel widens, or 0 */
    twq_shape tile;
    uint32_t invocations;
    uint32_t grid_m, grid_n; /* of subgroups on the matrix units, and otherwise of invocations */
    uint32_t part_m, loads;  /* for gemv.comp: an invocation's rows, and its loads of B in a step */
    bool would_spill;        /* by the planner's own count, it needs more registers than the device has */
} gemm_shader_geometry;

static inline bool gemm_shader_uses_matrix_units(const gemm_shader_variant *variant) {
    return variant->family == GEMM_SHADER_KHR || variant->family == GEMM_SHADER_NV2 ||
           variant->family == GEMM_SHADER_LEAN_KHR;
}

/* Whether the variant has no pipeline, and so needs few registers. */
static inline bool gemm_shader_is_lean(const gemm_shader_variant *variant) {
    return variant->family == GEMM_SHADER_LEAN_KHR || variant->family == GEMM_SHADER_LEAN_TILED ||
           variant->family == GEMM_SHADER_DOT || variant->family == GEMM_SHADER_LEAN_BOUND;
}

static inline bool gemm_shader_is_bound(const gemm_shader_variant *variant) {
    return variant->family == GEMM_SHADER_BOUND || variant->family == GEMM_SHADER_LEAN_BOUND ||
           variant->family == GEMM_SHADER_F64_BOUND || variant->family == GEMM_SHADER_F64_EMULATED;
}

static inline bool gemm_shader_is_f64(const gemm_shader_variant *variant) {
    return variant->family == GEMM_SHADER_F64 || variant->family == GEMM_SHADER_F64_BOUND ||
           variant->family == GEMM_SHADER_F64_EMULATED;
}

/* Whether the variant can widen quantized weights as it multiplies. The others need them repacked. */
static inline bool gemm_shader_widens(const gemm_shader_variant *variant) {
    return variant->family != GEMM_SHADER_NV2 && variant->family != GEMM_SHADER_DOT &&
           !gemm_shader_is_bound(variant);
}

/* The size of a problem's quantized weights, or 0 if it has none. */
static inline uint32_t gemm_shader_weight_bits(const gemm_problem *problem) {
    if (!gemm_is_quantized(problem)) {
        return 0;
    }
    return problem->b.type == TWQ_TYPE_I4 ? 4 : 8;
}

/* The device's largest cooperative-matrix shape that the shaders can use for this problem, or NULL. */
const twq_matrix_shape *gemm_shader_fragment(const twq_device *device, const gemm_problem *problem);

/* Sets the fields of a geometry from its tile on. A step is made shallower if it has to be. Returns false if
 * the variant does not fit the device's limits. */
bool gemm_shader_size(const twq_device *device, const gemm_problem *problem, gemm_shader_geometry *geometry);

#endif
