/* Fitting a variant to a device: to its matrix shapes, its subgroups, its shared memory and its registers. */
#ifndef TWINQ_SHADERS_GEMM_GEOMETRY_H
#define TWINQ_SHADERS_GEMM_GEOMETRY_H

#include "shaders/gemm/tuning.h"

/* A variant, sized for one device and problem. */
typedef struct gemm_shader_geometry {
    const gemm_shader_variant *variant;
    const twq_matrix_shape *fragment; /* NULL on the ordinary cores */
    uint32_t alignment;               /* the bytes to which the inputs' rows are aligned: 16, 8 or 1 */
    twq_shape tile;
    uint32_t invocations;
    uint32_t grid_m, grid_n; /* of subgroups on the matrix units, and otherwise of invocations */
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
    return variant->family == GEMM_SHADER_BOUND || variant->family == GEMM_SHADER_LEAN_BOUND;
}

/* The device's largest cooperative-matrix shape that the shaders can use for this problem, or NULL. */
const twq_matrix_shape *gemm_shader_fragment(const twq_device *device, const gemm_problem *problem);

/* Sets the fields of a geometry from its tile on. A step is made shallower if it has to be. Returns false if
 * the variant does not fit the device's limits. */
bool gemm_shader_size(const twq_device *device, const gemm_problem *problem, gemm_shader_geometry *geometry);

#endif
