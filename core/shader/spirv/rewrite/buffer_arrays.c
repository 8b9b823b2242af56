/* The rewrite that gives each array of buffers, images or samplers the length that the program binds. The
 * backends then see only arrays of a fixed size. */
#include <inttypes.h>

#include "base/numbers.h"
#include "shader/limits.h"
#include "shader/spirv/images.h"
#include "shader/spirv/notes.h"
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/rewrite.h"

/* What the variables of one binding have in common. */
typedef struct binding_state {
    uint32_t set;
    uint32_t binding;
    uint64_t least;  /* the length that its sized variables and its constant indices call for */
    uint64_t length; /* what its variables get; 0 leaves them as they are */
    bool is_unsized;
} binding_state;

typedef struct sizer {
    const spirv_module *module;
    ARRAY(binding_state) bindings;
    bool has_other_unsized; /* it has an array of something else with no size */
} sizer;

/* The array type that a variable holds, or NULL if the instruction is no such variable. */
static const spirv_instruction *array_of(const spirv_module *module, const spirv_instruction *variable) {
    const spirv_instruction *pointer = spirv_definition(module, variable->type);
    if (variable->opcode != SpvOpVariable || pointer->opcode != SpvOpTypePointer) {
        return NULL;
    }
    const spirv_instruction *type = spirv_definition(module, pointer->operands[1]);
    return type->opcode == SpvOpTypeArray || type->opcode == SpvOpTypeRuntimeArray ? type : NULL;
}

static bool is_buffer_array(const spirv_module *module, const spirv_instruction *variable) {
    return array_of(module, variable) && (spirv_is_variable_in(variable, SpvStorageClassStorageBuffer) ||
                                          spirv_is_variable_in(variable, SpvStorageClassUniform) ||
                                          spirv_is_opaque(module, variable->result));
}

static binding_state *find_binding(const sizer *state, uint32_t set, uint32_t binding) {
    for (size_t i = 0; i < state->bindings.count; i++) {
        if (state->bindings.items[i].set == set && state->bindings.items[i].binding == binding) {
            return &state->bindings.items[i];
        }
    }
    return NULL;
}

static binding_state *binding_of(const sizer *state, const spirv_instruction *variable) {
    const spirv_id *id = spirv_lookup(state->module, variable->result);
    return is_buffer_array(state->module, variable) ? find_binding(state, id->set, id->binding) : NULL;
}

static twq_status add_variable(sizer *state, const spirv_instruction *variable) {
    const spirv_id *id = spirv_lookup(state->module, variable->result);
    if (state->bindings.count > SHADER_MAX_SLOTS) {
        return FAIL(TWQ_ERROR_LIMIT, "the arrays of buffers are past the limit of %d slots",
                    SHADER_MAX_SLOTS);
    }
    if (!binding_of(state, variable)) {
        TRY(ARRAY_PUSH(&state->bindings,
                       (binding_state){.set = id->set, .binding = id->binding, .least = 1}));
    }
    binding_state *binding = binding_of(state, variable);
    const spirv_instruction *array = array_of(state->module, variable);
    uint64_t length = 0;
    if (array->opcode == SpvOpTypeRuntimeArray) {
        binding->is_unsized = true;
    } else if (spirv_constant(state->module, array->operands[1], &length)) {
        binding->least = max_u64(binding->least, length);
    }
    return TWQ_OK;
}

static void add_index(const sizer *state, const spirv_instruction *chain) {
    const spirv_instruction *variable = spirv_definition(state->module, chain->uses[0]);
    binding_state *binding = binding_of(state, variable);
    uint64_t index = 0;
    if (binding && array_of(state->module, variable)->opcode == SpvOpTypeRuntimeArray &&
        chain->use_count > 1 && spirv_constant(state->module, chain->uses[1], &index)) {
        binding->least = max_u64(binding->least, min_u64(index, SHADER_MAX_SLOTS) + 1);
    }
}

static twq_status find_bindings(sizer *state) {
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        const spirv_instruction *array = array_of(state->module, instruction);
        if (is_buffer_array(state->module, instruction)) {
            TRY(add_variable(state, instruction));
        } else if (array) {
            state->has_other_unsized |= array->opcode == SpvOpTypeRuntimeArray;
        } else if (instruction->opcode == SpvOpAccessChain ||
                   instruction->opcode == SpvOpInBoundsAccessChain) {
            add_index(state, instruction);
        }
    }
    return TWQ_OK;
}

static twq_status apply_length(const sizer *state, const twq_array_length *given, bool is_packaged) {
    binding_state *binding = find_binding(state, given->set, given->binding);
    if (!binding) {
        return FAIL(TWQ_ERROR_INVALID, "the shader has no array of buffers there, nor one of images");
    }
    if (binding->length) {
        return FAIL(TWQ_ERROR_INVALID, "it is given twice");
    }
    if (is_packaged && given->length != binding->least) {
        return FAIL(TWQ_ERROR_INVALID, "it is %" PRIu32 ", but the package was compiled for %" PRIu64,
                    given->length, binding->least);
    }
    if (given->length < binding->least) {
        return FAIL(TWQ_ERROR_INVALID, "it is %" PRIu32 ", but the shader needs at least %" PRIu64,
                    given->length, binding->least);
    }
    binding->length = given->length;
    return TWQ_OK;
}

static twq_status choose_lengths(const sizer *state, const shader_source *source) {
    for (size_t i = 0; i < source->desc.array_length_count; i++) {
        const twq_array_length *given = &source->desc.array_lengths[i];
        TRY(error_prefix(apply_length(state, given, source->is_packaged),
                         "the array length of set %" PRIu32 ", binding %" PRIu32, given->set,
                         given->binding));
    }
    for (size_t i = 0; i < state->bindings.count; i++) {
        binding_state *binding = &state->bindings.items[i];
        if (binding->is_unsized && !binding->length) {
            binding->length = binding->least;
        }
    }
    return TWQ_OK;
}

static bool resize(spirv_editor *editor, const spirv_instruction *instruction, void *user) {
    const sizer *state = user;
    if (instruction->opcode == SpvOpCapability &&
        instruction->operands[0] == SpvCapabilityRuntimeDescriptorArray && !state->has_other_unsized) {
        spirv_emit(&editor->out, SpvOpCapability, WORDS(SpvCapabilityShader)); /* which it implies */
        return true;
    }
    const binding_state *binding = binding_of(state, instruction);
    if (!binding || !binding->length) {
        return false;
    }
    const spirv_instruction *old = array_of(state->module, instruction);
    if (old->opcode == SpvOpTypeRuntimeArray) {
        note_unsized_array(&editor->added[EDIT_SOURCES], binding->set, binding->binding);
    }
    uint32_t storage = instruction->operands[0];
    uint32_t length = edit_constant(editor, TWQ_TYPE_U32, 0, binding->length);
    uint32_t array = edit_declare(editor, SpvOpTypeArray, 0, WORDS(old->operands[0], length));
    uint32_t pointer = edit_declare(editor, SpvOpTypePointer, 0, WORDS(storage, array));
    edit_emit(editor, SpvOpVariable, pointer, instruction->result, WORDS(storage));
    return true;
}

twq_status rewrite_size_buffer_arrays(const spirv_module *module, const shader_source *source, bytes *words) {
    sizer state = {.module = module};
    twq_status status = find_bindings(&state);
    if (status == TWQ_OK) {
        status = choose_lengths(&state, source);
    }
    if (status == TWQ_OK) {
        status = spirv_edit(module, resize, &state, words);
    }
    free(state.bindings.items);
    return status;
}
