/* The code that several rewrites emit for an image instruction: the lowering, the bounds checks and the
 * monitor. */
#ifndef TWINQ_SHADER_SPIRV_REWRITE_IMAGE_CODE_H
#define TWINQ_SHADER_SPIRV_REWRITE_IMAGE_CODE_H

#include "shader/spirv/images.h"
#include "shader/spirv/rewrite/edit.h"

enum { MAX_COORDINATES = 3 };

/* Emits the loads of an image or a sampled image of the type `type`, or a pointer to one if that is the type.
 */
uint32_t image_emit_operand(spirv_editor *editor, spirv_origins origins, uint32_t type);

/* Marks an id as one that may differ among invocations, if the origin's index can. */
void image_mark_non_uniform(spirv_editor *editor, uint32_t id, spirv_origin origin);

/* Emits one component of a scalar or a vector of the module, as a 32-bit number of the given type. */
uint32_t image_emit_component(spirv_editor *editor, uint32_t value, uint32_t component, twq_type type);

/* Gives the type of a vector of 32-bit numbers, or of a scalar if `count` is 1. */
uint32_t image_vector_type(spirv_editor *editor, twq_type type, uint32_t count);

/* Emits a copy of a scalar for each component of `shape`, if that is a vector type. */
uint32_t image_emit_copies(spirv_editor *editor, uint32_t scalar, uint32_t scalar_type, uint32_t shape);

/* Defines `result`, or a new id if that is 0, as `value` where the condition holds and zero elsewhere. */
uint32_t image_emit_zero_unless(spirv_editor *editor, uint32_t condition, uint32_t type, uint32_t value,
                                uint32_t result);

/* The ids of the size of an image's level, as unsigned numbers. */
typedef struct image_size {
    uint32_t count; /* of the sides, with the layers */
    uint32_t sides[MAX_COORDINATES];
    uint32_t level_count; /* 0 if the level is known to exist */
    uint32_t has_level;   /* a bool; if it is false, the sides are those of level 0 */
} image_size;

/* Whether the id of a level is 0, which stands for none, or is that of the constant 0. */
static inline bool image_level_is_first(const spirv_module *module, uint32_t level) {
    uint64_t value = 0;
    return !level || (spirv_constant(module, level, &value) && value == 0);
}

image_size image_emit_size(spirv_editor *editor, spirv_origin image, uint32_t level);

/* The ids of the texel that an instruction addresses, as unsigned numbers. */
typedef struct texel_test {
    image_size size;
    uint32_t coordinates[MAX_COORDINATES];
    uint32_t is_inside; /* a bool */
} texel_test;

/* Emits the test of whether the texel lies in its image. The instruction must address one, with no offset. */
texel_test image_emit_test(spirv_editor *editor, const spirv_instruction *access);

/* The lowering replaces an index into an array of images or samplers by an OpSelect that keeps it in range.
 * This finds that instruction, whose first two ids are the test and the shader's own index. It returns NULL
 * for an index that is known to be in range. */
static inline const spirv_instruction *image_index_guard(const spirv_module *module, uint32_t index) {
    const spirv_instruction *guard = spirv_definition(module, index);
    return guard->opcode == SpvOpSelect ? guard : NULL;
}

#endif
