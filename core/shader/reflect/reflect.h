/* The parts of reflection. They take a valid module with one entry point, whose constants are folded. */
#ifndef TWINQ_SHADER_REFLECT_REFLECT_H
#define TWINQ_SHADER_REFLECT_REFLECT_H

#include "shader/shader.h"
#include "shader/spirv/spirv.h"

/* Sizes stop growing here, far past any limit, so that sums of them cannot overflow. */
#define HUGE_BYTES (UINT64_C(1) << 48)

/* What reflection has learnt about an id. */
typedef struct id_facts {
    /* Of a type. */
    uint64_t length;      /* of an array */
    uint64_t extent;      /* of a struct: to the end of its last member, by its decorations */
    uint64_t packed_size; /* with each scalar at its own alignment */
    uint32_t alignment;
    uint32_t depth;
    twq_type scalar; /* TWQ_TYPE_NONE unless all its scalars agree */
    /* Of a pointer. */
    uint32_t variable; /* the global variable that it points into, or 0 */
    twq_access access; /* of a global variable: what the code does with it */
} id_facts;

typedef struct reflection {
    const spirv_module *module;
    id_facts *facts; /* by id */
    shader *result;
} reflection;

/* Fills the entry and the interface of a shader from its words, apart from TWQ_FEATURE_SCALAR_LAYOUT. */
twq_status reflect_shader(shader *result, bool trusted);

/* These two fill the facts. */
twq_status reflect_types(reflection *state);
void reflect_uses(reflection *state);

twq_status reflect_slots(reflection *state);
twq_status reflect_params(reflection *state);

/* The features that a module needs. Unless it is trusted, fails for anything outside the profile. */
twq_status profile_check(const spirv_module *module, bool trusted, twq_features *features);

/* The features that one instruction is known to need. */
twq_features profile_instruction_features(const spirv_module *module, const spirv_instruction *instruction);

/* The bytes from a value's first to its last, as a member of a block. A run-time array counts as empty. */
uint64_t type_extent(const reflection *state, uint32_t type, const spirv_member *member);

/* The bytes between the elements of an array, the columns of a matrix or the components of a vector. `member`
 * is the member of a block that the value is or lies in. */
uint32_t type_stride(const reflection *state, uint32_t type, const spirv_member *member);

#endif
