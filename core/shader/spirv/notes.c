#include "shader/spirv/notes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/rewrite/extensions.h"

/* A note is its kind, then numbers in hexadecimal that each have a space before them, and then any name. */
#define CONSTANT "twinq constant"
#define UNSIZED_ARRAY "twinq unsized array"
#define LOWERED_IMAGES "twinq lowered images"

enum { NOTE_CAPACITY = 1200 };

void note_constant(text *out, const constant_note *note) {
    char line[NOTE_CAPACITY];
    snprintf(line, sizeof line, CONSTANT " %" PRIx32 " %" PRIx32 " %" PRIx64 " %" PRIx64 " %s", note->id,
             note->type, note->default_bits, note->bits, note->name);
    spirv_emit_string(out, SpvOpSourceExtension, line);
}

void note_unsized_array(text *out, uint32_t set, uint32_t binding) {
    char line[NOTE_CAPACITY];
    snprintf(line, sizeof line, UNSIZED_ARRAY " %" PRIx32 " %" PRIx32, set, binding);
    spirv_emit_string(out, SpvOpSourceExtension, line);
}

/* Returns what follows the numbers, or NULL if the instruction is no note of this kind. */
static const char *read_numbers(const spirv_instruction *instruction, const char *kind, uint64_t *numbers,
                                size_t count) {
    if (instruction->opcode != SpvOpSourceExtension ||
        strncmp(spirv_string(instruction, 1), kind, strlen(kind)) != 0) {
        return NULL;
    }
    const char *rest = spirv_string(instruction, 1) + strlen(kind);
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        numbers[i] = strtoull(rest, &end, 16);
        if (end == rest) {
            return NULL;
        }
        rest = end;
    }
    return rest + (*rest == ' ');
}

bool note_read_constant(const spirv_instruction *instruction, constant_note *note) {
    uint64_t numbers[4] = {0};
    const char *name = read_numbers(instruction, CONSTANT, numbers, COUNT_OF(numbers));
    *note = (constant_note){(uint32_t)numbers[0], (twq_type)numbers[1], numbers[2], numbers[3], name};
    return name && (!note->type || spirv_type_is_float(note->type) ||
                    spirv_type_with_sign(note->type, spirv_type_is_signed(note->type)) == note->type);
}

bool note_read_unsized_array(const spirv_instruction *instruction, uint32_t *set, uint32_t *binding) {
    uint64_t numbers[2] = {0};
    bool found = read_numbers(instruction, UNSIZED_ARRAY, numbers, COUNT_OF(numbers));
    *set = (uint32_t)numbers[0];
    *binding = (uint32_t)numbers[1];
    return found;
}

void note_lowered_images(text *out) {
    spirv_emit_string(out, SpvOpSourceExtension, LOWERED_IMAGES);
}

bool note_is_lowered_images(const spirv_instruction *instruction) {
    return read_numbers(instruction, LOWERED_IMAGES, NULL, 0);
}
