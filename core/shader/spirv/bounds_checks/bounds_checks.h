/* The rewrite that adds bounds checks to SPIR-V, for a Vulkan device that does not make them itself. Out of
 * range, a read gives zero and a write is dropped. */
#ifndef TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_H
#define TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_H

#include "shader/shader.h"

/* Which accesses to check. Indices into arrays of buffers are always checked, because no device does that. */
typedef struct bounds_check_request {
    bool ranges;   /* loads, stores and atomics */
    bool vectors;  /* loads and stores of vectors, even without `ranges` */
    bool matrices; /* loads and stores of cooperative matrices */
    /* The shared memory that the checks may use. A matrix that straddles the end of its range passes through
     * it. If there is not enough, the whole of such a matrix counts as out of range. */
    uint32_t spare_shared_bytes;
    uint32_t least_subgroup_size; /* the smallest subgroup that the shader may run with */
    bool has_float16;             /* the device has shaderFloat16 */
} bounds_check_request;

/* Adds the checks. The caller frees the words, which are empty if the shader needs no check. `is_complete` is
 * set to false if some access stays unchecked, as one through a variable pointer does. */
twq_status shader_add_bounds_checks(const shader *module, bounds_check_request request, bytes *words,
                                    bool *is_complete);

#endif
