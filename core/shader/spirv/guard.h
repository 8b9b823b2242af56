/* Bounds checks written into SPIR-V, for a Vulkan device that does not make them itself. Out of range, a read
 * gives zero and a write is dropped. */
#ifndef TWINQ_SHADER_SPIRV_GUARD_H
#define TWINQ_SHADER_SPIRV_GUARD_H

#include "shader/shader.h"

/* What to check. Indices into arrays of buffers are always checked, because no device does that. */
typedef struct guard_request {
    bool ranges;   /* loads, stores and atomics */
    bool vectors;  /* loads and stores of vectors, even without `ranges` */
    bool matrices; /* loads and stores of cooperative matrices */
    /* A matrix that straddles the end passes through shared memory. Where there is no room for it, all of it
     * counts as out of range. */
    uint32_t spare_shared_bytes;
    uint32_t least_subgroup_size;
    bool has_float16; /* the device has shaderFloat16 */
} guard_request;

/* `is_complete` becomes false if an access stays unchecked, as one through a variable pointer does. The
 * caller frees the words, which are empty if the shader needs no check. */
twq_status shader_guard(const shader *module, guard_request request, bytes *words, bool *is_complete);

#endif
