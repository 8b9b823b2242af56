/* Finds out what the code does with each image, sampler and texel buffer. */
#include "shader/reflect/reflect.h"
#include "shader/spirv/images.h"

/* It is 0 for a query. */
static twq_access access_of(SpvOp opcode) {
    switch (opcode) {
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod:
    case SpvOpImageQueryLevels:
        return 0;
    case SpvOpImageWrite:
        return TWQ_ACCESS_WRITE;
    case SpvOpImageTexelPointer:
        return TWQ_ACCESS_READ_WRITE;
    default:
        return TWQ_ACCESS_READ;
    }
}

/* reflect_uses has found the variables that the code loads, which says nothing about their texels. One that
 * is only asked for its size still needs a binding, and counts as read. */
void reflect_image_uses(reflection *state) {
    const spirv_module *module = state->module;
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (spirv_uses_image(instruction->opcode)) {
            state->facts[spirv_find_origins(module, instruction->uses[0]).image.variable].texel_access |=
                access_of(instruction->opcode);
        }
    }
    FOR_EACH_INSTRUCTION(variable, module) {
        id_facts *facts = &state->facts[variable->result];
        if (spirv_is_variable_in(variable, SpvStorageClassUniformConstant) && facts->access) {
            facts->access = facts->texel_access ? facts->texel_access : TWQ_ACCESS_READ;
        }
    }
}

/* The slots from `first` to before `end`. */
typedef struct slot_span {
    size_t first;
    size_t end;
} slot_span;

/* The slots that an origin may stand for: one, or all of an array that a variable indexes. */
static slot_span slots_of(const reflection *state, spirv_origin origin) {
    const shader_interface *interface = &state->result->interface;
    const spirv_id *variable = spirv_lookup(state->module, origin.variable);
    if (!origin.variable) {
        return (slot_span){0};
    }
    size_t first = interface_find_slot(interface, variable->set, variable->binding);
    uint64_t length = state->facts[spirv_variable_type(state->module, variable->definition)].length;
    uint64_t index = 0;
    if (!origin.index || (spirv_constant(state->module, origin.index, &index) && index < length)) {
        return (slot_span){first + index, first + index + 1};
    }
    return (slot_span){first, first + length};
}

/* Each image's list has room for every slot. */
static twq_status add_samplers(shader *result, shader_slot *image, slot_span samplers) {
    uint32_t *list = (uint32_t *)image->samplers;
    image->samplers = list = list ? list : ARENA_NEW(&result->memory, uint32_t, result->interface.slot_count);
    if (!list) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    size_t known = image->sampler_count;
    for (size_t sampler = samplers.first; sampler < samplers.end; sampler++) {
        size_t i = 0;
        while (i < known && list[i] != sampler) {
            i++;
        }
        if (i == known) {
            list[image->sampler_count++] = (uint32_t)sampler;
        }
    }
    return TWQ_OK;
}

static twq_status note_sampling(reflection *state, spirv_origins origins) {
    shader_slot *slots = state->result->interface.slots;
    slot_span images = slots_of(state, origins.image);
    slot_span samplers = origins.sampler.variable ? slots_of(state, origins.sampler) : images;
    bool is_float = spirv_image_of(state->module, origins.image.variable).type == TWQ_TYPE_F32;
    for (size_t slot = samplers.first; slot < samplers.end; slot++) {
        slots[slot].samples_floats |= is_float;
        slots[slot].samples_integers |= !is_float;
    }
    for (size_t slot = images.first; origins.sampler.variable && slot < images.end; slot++) {
        TRY(add_samplers(state->result, &slots[slot], samplers));
    }
    return TWQ_OK;
}

twq_status reflect_image_slots(reflection *state) {
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        SpvOp opcode = instruction->opcode;
        if (opcode == SpvOpImageSampleExplicitLod || opcode == SpvOpImageGather) {
            TRY(note_sampling(state, spirv_find_origins(state->module, instruction->uses[0])));
        } else if (opcode == SpvOpImageTexelPointer) {
            slot_span images = slots_of(state, spirv_find_origins(state->module, instruction->uses[0]).image);
            for (size_t slot = images.first; slot < images.end; slot++) {
                state->result->interface.slots[slot].has_atomics = true;
            }
        }
    }
    return TWQ_OK;
}
