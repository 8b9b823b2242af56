/* Flattens the push-constant block into a list of params, each of which is a run of evenly spaced scalars. */
#include <inttypes.h>

#include "base/numbers.h"
#include "shader/limits.h"
#include "shader/reflect/reflect.h"

typedef struct param_walk {
    const reflection *state;
    ARRAY(twq_param_info) params;
    size_t visits;
} param_walk;

/* A value inside the block. */
typedef struct block_value {
    uint32_t type;
    const spirv_member *member; /* the member that it is, or that it lies in */
    const char *name;
    uint32_t offset;
} block_value;

/* How many parts a vector, a matrix or an array has, and the bytes between them. */
typedef struct spacing {
    uint32_t count;
    uint32_t stride;
} spacing;

static spacing part_spacing(const reflection *state, const spirv_instruction *type,
                            const spirv_member *member) {
    return (spacing){(uint32_t)state->facts[type->result].length, type_stride(state, type->result, member)};
}

static bool has_parts(const spirv_instruction *type) {
    return type->opcode == SpvOpTypeVector || type->opcode == SpvOpTypeMatrix ||
           type->opcode == SpvOpTypeArray;
}

/* The spacing of all of a value's scalars. The count is 0 for a struct, and wherever the scalars are not
 * evenly spaced. One param cannot describe such a value. */
static spacing scalar_spacing(const reflection *state, uint32_t type_id, const spirv_member *member) {
    const spirv_instruction *type = spirv_definition(state->module, type_id);
    if (!has_parts(type)) {
        return (spacing){type->opcode != SpvOpTypeStruct, state->facts[type_id].alignment};
    }
    spacing parts = part_spacing(state, type, member);
    spacing inner = scalar_spacing(state, type->words[2], member);
    if (inner.count == 1) {
        return parts;
    }
    bool is_even = parts.count == 1 || parts.stride == inner.count * inner.stride;
    return (spacing){is_even ? parts.count * inner.count : 0, inner.stride};
}

/* Adds one param for the value if that can describe it, and otherwise recurses into its parts. */
static twq_status add_params(param_walk *walk, block_value at) {
    const reflection *state = walk->state;
    arena *names = &state->result->memory;
    if (!at.name) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    walk->visits++;
    if (walk->visits > SHADER_MAX_PARAMS_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "params have more members than the limit of %d",
                    SHADER_MAX_PARAMS_BYTES);
    }
    const spirv_instruction *type = spirv_definition(state->module, at.type);
    spacing scalars = scalar_spacing(state, at.type, at.member);
    if (scalars.count > 0) {
        uint32_t size = (scalars.count - 1) * scalars.stride + state->facts[at.type].alignment;
        const twq_param_info param = {
            .struct_size = sizeof param,
            .name = at.name,
            .offset = at.offset,
            .size = size,
            .type = state->facts[at.type].scalar,
            .count = scalars.count,
            .stride = scalars.stride,
        };
        return ARRAY_PUSH(&walk->params, param);
    }
    if (has_parts(type)) {
        spacing parts = part_spacing(state, type, at.member);
        for (uint32_t i = 0; i < parts.count; i++) {
            const char *name = at.name[0] ? arena_format(names, "%s[%" PRIu32 "]", at.name, i) : "";
            TRY(add_params(walk,
                           (block_value){type->words[2], at.member, name, at.offset + i * parts.stride}));
        }
        return TWQ_OK;
    }
    for (uint32_t i = 0; i < type->use_count; i++) {
        const spirv_member *member = &spirv_lookup(state->module, at.type)->members[i];
        const char *name = member->name ? member->name : "";
        if (at.name[0] && name[0]) {
            name = arena_format(names, "%s.%s", at.name, name);
        }
        TRY(add_params(walk, (block_value){type->uses[i], member, name, at.offset + member->offset}));
    }
    return TWQ_OK;
}

/* Returns the type of the push-constant block, or 0. An entry point uses at most one. If it uses none, a
 * block that is only declared still sets the size of the params. */
static uint32_t find_block(const reflection *state) {
    uint32_t block = 0;
    FOR_EACH_INSTRUCTION(variable, state->module) {
        if (spirv_is_variable_in(variable, SpvStorageClassPushConstant) &&
            (!block || state->facts[variable->result].access)) {
            block = spirv_variable_type(state->module, variable);
        }
    }
    return block;
}

twq_status reflect_params(reflection *state) {
    shader_interface *interface = &state->result->interface;
    uint32_t block = find_block(state);
    if (!block) {
        return TWQ_OK;
    }
    uint64_t size = state->facts[block].extent;
    if (size > SHADER_MAX_PARAMS_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "params take %" PRIu64 " bytes, past the limit of %d", size,
                    SHADER_MAX_PARAMS_BYTES);
    }
    interface->params_size = (uint32_t)size;
    param_walk walk = {.state = state};
    twq_status status = add_params(&walk, (block_value){block, &(spirv_member){0}, "", 0});
    if (status == TWQ_OK) {
        interface->param_count = walk.params.count;
        interface->params =
            arena_copy(&state->result->memory, walk.params.items, walk.params.count * sizeof(twq_param_info));
        status = interface->params ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    free(walk.params.items);
    return status;
}
