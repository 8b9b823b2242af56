/* Notes keep in a finished module what its source said and the module no longer does. Each is an
 * OpSourceExtension, so it reaches the cache and packages with the module, and drivers ignore it. */
#ifndef TWINQ_SHADER_SPIRV_NOTES_H
#define TWINQ_SHADER_SPIRV_NOTES_H

#include "shader/spirv/spirv.h"

/* A specialization constant that has been applied. */
typedef struct constant_note {
    uint32_t id;
    twq_type type; /* TWQ_TYPE_NONE stands for bool */
    uint64_t default_bits;
    uint64_t bits;
    const char *name;
} constant_note;

void note_constant(text *out, const constant_note *note);

/* Returns false if the instruction is no such note. The name points into the instruction. */
bool note_read_constant(const spirv_instruction *instruction, constant_note *note);

/* The same for a binding whose array of buffers was declared with no size. */
void note_unsized_array(text *out, uint32_t set, uint32_t binding);
bool note_read_unsized_array(const spirv_instruction *instruction, uint32_t *set, uint32_t *binding);

/* The same for a module whose images have been lowered (rewrite_lower_images). */
void note_lowered_images(text *out);
bool note_is_lowered_images(const spirv_instruction *instruction);

#endif
