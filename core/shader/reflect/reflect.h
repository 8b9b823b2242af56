/* Reflection works out a shader's interface from its SPIR-V. It takes a valid module that has one entry point
 * and whose constants are folded. */
#ifndef TWINQ_SHADER_REFLECT_REFLECT_H
#define TWINQ_SHADER_REFLECT_REFLECT_H

#include "shader/shader.h"
#include "shader/spirv/spirv.h"

/* Sizes stop growing here, far past any limit, so that sums of them cannot overflow. */
#define HUGE_BYTES (UINT64_C(1) << 48)

/* What reflection has learnt about an id. */
typedef struct id_facts {
    /* These are for a type. */
    uint64_t length;      /* the number of parts of an array, a vector or a matrix */
    uint64_t extent;      /* a struct's bytes up to the end of its last member, by its decorations */
    uint64_t packed_size; /* its bytes if each scalar lies at its own alignment, with no other padding */
    uint32_t alignment;   /* the size of its largest scalar */
    uint32_t depth;       /* how deeply its parts nest */
    twq_type scalar;      /* the type of its scalars; TWQ_TYPE_NONE if they differ */

    /* These are for a pointer. */
    uint32_t variable;       /* the global variable that it points into, or 0 */
    twq_access access;       /* if it is a global variable, what the code does with it */
    twq_access texel_access; /* if it is an image, what the code does with its texels */
} id_facts;

typedef struct reflection {
    const spirv_module *module;
    id_facts *facts; /* by id */
    shader *result;
} reflection;

/* Fills in a shader's entry name and interface from its words. Only TWQ_FEATURE_SCALAR_LAYOUT is left to the
 * caller, because it takes the validator to find. */
twq_status reflect_shader(shader *result, bool trusted);

/* These fill in the facts, first for types, then for pointers, and then for images. */
twq_status reflect_types(reflection *state);
void reflect_uses(reflection *state);
void reflect_image_uses(reflection *state);

/* These fill in the interface from the facts and the notes. */
twq_status reflect_constants(reflection *state);
twq_status reflect_slots(reflection *state);
twq_status reflect_params(reflection *state);

/* Adds to the slots which of them take atomics, and which images and samplers are used together. */
twq_status reflect_image_slots(reflection *state);

/* Adds the features that a module needs to `features`. Unless the module is trusted, fails if it uses
 * anything outside the shader profile. */
twq_status profile_check(const spirv_module *module, bool trusted, twq_features *features);

/* The part of that check that is about images and samplers. */
twq_status profile_check_images(const spirv_module *module);

/* The first instruction with a source line that is known to need one of the features, or NULL. */
const spirv_instruction *profile_first_use(const spirv_module *module, twq_features features);

/* The bytes from the start of a value to the end of its last scalar, when it is a member of a block. A
 * run-time array counts as empty. */
uint64_t type_extent(const reflection *state, uint32_t type, const spirv_member *member);

/* The bytes between the elements of an array, the columns of a matrix or the components of a vector. `member`
 * is the member of a block that the value is or lies in. */
uint32_t type_stride(const reflection *state, uint32_t type, const spirv_member *member);

#endif
