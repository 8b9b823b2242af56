/* Lists the specialization constants that were applied to a module, from its notes. */
#include <string.h>

#include "base/numbers.h"
#include "shader/reflect/reflect.h"
#include "shader/spirv/notes.h"
#include "shader/spirv/rewrite/float_bits.h"

static twq_constant decode(const constant_note *note, uint64_t bits) {
    if (spirv_type_is_float(note->type)) {
        return twq_real_constant(note->id, float_decode(bits, note->type));
    }
    if (spirv_type_is_signed(note->type)) {
        return twq_integer_constant(note->id, spirv_sign_extend(bits, note->type));
    }
    return (twq_constant){
        note->id, bits > INT64_MAX ? TWQ_CONSTANT_BITS : TWQ_CONSTANT_INTEGER, {.bits = bits}};
}

/* Sorts by id, and within one id puts the nameless last. */
static int compare_constants(const void *left, const void *right) {
    const twq_constant_info *a = left;
    const twq_constant_info *b = right;
    return a->id != b->id ? compare_u64(a->id, b->id) : strcmp(b->name, a->name);
}

/* glslang may declare a side of the workgroup twice, once with no name. */
static void drop_repeats(shader_interface *interface) {
    size_t kept = 0;
    for (size_t i = 0; i < interface->constant_count; i++) {
        const twq_constant_info *next = &interface->constants[i];
        if (kept == 0 || next->name[0] || next->id != interface->constants[kept - 1].id) {
            interface->constants[kept++] = *next;
        }
    }
    interface->constant_count = kept;
}

twq_status reflect_constants(reflection *state) {
    shader_interface *interface = &state->result->interface;
    constant_note note;
    size_t count = 0;
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        count += note_read_constant(instruction, &note);
    }
    interface->constants = ARENA_NEW(&state->result->memory, twq_constant_info, count);
    if (!interface->constants) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    interface->constant_count = 0;
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        if (note_read_constant(instruction, &note)) {
            interface->constants[interface->constant_count++] = (twq_constant_info){
                .struct_size = sizeof(twq_constant_info),
                .name = note.name,
                .id = note.id,
                .type = note.type,
                .default_value = decode(&note, note.default_bits),
                .value = decode(&note, note.bits),
            };
        }
    }
    qsort(interface->constants, count, sizeof *interface->constants, compare_constants);
    drop_repeats(interface);
    return TWQ_OK;
}
