/* Which shader runs a reduction, a scan or a selection, and with which constants. */
#ifndef TWINQ_SHADERS_PRIMITIVES_KERNELS_H
#define TWINQ_SHADERS_PRIMITIVES_KERNELS_H

#include "ops/primitives/problem.h"

/* What a primitive_plan's `variant` points to. */
typedef struct primitive_variant {
    const char *name;
    bool is_bound;   /* it uses bindings and no subgroup operations: see common.glsl */
    bool is_stalled; /* its look-back never waits, and its tiles start out of order */
} primitive_variant;

/* The specialization constants that the shaders describe. */
typedef struct primitive_geometry {
    uint32_t invocations, lanes;
    uint32_t runs, run_elements;
    uint32_t arithmetic;
    uint32_t in_bytes, second_bytes, result_bytes;
    uint32_t most_parts;
    bool is_long;
    uint32_t resident_groups; /* no constant, but a hint for the compiler */
} primitive_geometry;

primitive_geometry primitive_shader_geometry(const twq_device *device, const primitive_problem *problem,
                                             const primitive_variant *variant);

/* The elements that `invocations` load at once. */
static inline uint64_t primitive_shader_reach(const primitive_geometry *geometry, uint32_t invocations) {
    return (uint64_t)invocations * geometry->runs * geometry->run_elements;
}

/* Whether the device has the features for the variant, and can reach the problem's arrays with it. It notes
 * any limit in the way. */
bool primitive_shader_fits(plan_list *plans, const primitive_problem *problem,
                           const primitive_variant *variant);

/* The `build` of both planners. */
twq_status primitive_shader_build(twq_device *device, const primitive_problem *problem,
                                  const primitive_plan *plan, twq_kernel **kernel);

#endif
