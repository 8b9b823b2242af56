/* Sizes a variant's workgroup, tile and step for a device and a problem. */
#ifndef TWINQ_SHADERS_ATTENTION_GEOMETRY_H
#define TWINQ_SHADERS_ATTENTION_GEOMETRY_H

#include "shaders/attention/tuning.h"

typedef struct attention_shader_geometry {
    const attention_shader_variant *variant;
    const twq_matrix_shape *fragment; /* NULL on the ordinary cores */
    uint32_t alignment;               /* of all rows and of the depth, in bytes: 16, 4 or 2 */
    uint32_t depth;                   /* that the kernel is built for */
    uint32_t invocations;
    uint32_t tile_rows;
    uint32_t step_keys;
    uint32_t column_parts; /* the subgroups of matrix.comp that take the same rows; 1 in other kernels */
    bool converts;         /* matrix.comp uses the conversions of VK_NV_cooperative_matrix2 */
    bool fetches_far;      /* it requests K and V a whole step ahead, and not half a step */
    uint32_t shared_bytes;
    bool would_spill; /* even its smallest form seems to need more registers than the device has */
} attention_shader_geometry;

/* Whether the device has so few registers that its kernels load nothing ahead. */
bool attention_shader_is_lean(const twq_device *device);

/* Returns false if the variant does not fit the device. */
bool attention_shader_size(const twq_device *device, const attention_problem *problem,
                           const attention_shader_variant *variant, attention_shader_geometry *geometry);

/* The rows of the matrix that the heads of Q make with one key head: see task.glsl. */
static inline uint64_t attention_shader_rows(const attention_problem *problem) {
    return (uint64_t)problem->queries * attention_group(problem);
}

/* The tiles of one key head. */
static inline uint64_t attention_shader_tiles(const attention_problem *problem,
                                              const attention_shader_geometry *geometry) {
    return divide_up(attention_shader_rows(problem), geometry->tile_rows);
}

/* The most queries that have rows in one tile. */
static inline uint64_t attention_shader_tile_queries(const attention_problem *problem,
                                                     const attention_shader_geometry *geometry) {
    return min_u64(divide_up(geometry->tile_rows - 1, attention_group(problem)) + 1, problem->queries);
}

/* The most steps that a tile takes, over all its splits. */
static inline uint64_t attention_shader_most_steps(const attention_problem *problem,
                                                   const attention_shader_geometry *geometry) {
    uint64_t keys = attention_band_keys(problem, attention_shader_tile_queries(problem, geometry));
    return divide_up(keys, geometry->step_keys);
}

/* The workgroups that an SM holds at once. */
uint64_t attention_shader_resident(const twq_device *device, const attention_shader_geometry *geometry);

#endif
