/* Finds out whether the code reads and writes each image, sampler and texel buffer.
 *
 * Those are loaded, combined and passed to functions before they are used. So each access is noted on the id
 * that it names, and then flows back to every id that this one can come from, until nothing changes. */
#include "shader/reflect/reflect.h"
#include "shader/spirv/images.h"

typedef struct flow {
    const spirv_module *module;
    twq_access *accesses; /* by id */
    bool changed;
} flow;

static void add_access(flow *state, uint32_t id, twq_access access) {
    state->changed |= (access & ~state->accesses[id]) != 0;
    state->accesses[id] |= access;
}

static void follow_call(flow *state, const spirv_instruction *call) {
    const spirv_instruction *parameter = spirv_definition(state->module, call->uses[0]);
    for (uint32_t i = 1; i < call->use_count; i++) {
        do {
            parameter++;
        } while (parameter->opcode != SpvOpFunctionParameter);
        add_access(state, call->uses[i], state->accesses[parameter->result]);
    }
}

static void follow(flow *state, const spirv_instruction *instruction) {
    const uint32_t *uses = instruction->uses;
    twq_access of_result = state->accesses[instruction->result];
    switch (instruction->opcode) {
    case SpvOpImageSampleExplicitLod:
    case SpvOpImageGather:
    case SpvOpImageFetch:
    case SpvOpImageRead:
        add_access(state, uses[0], TWQ_ACCESS_READ);
        break;
    case SpvOpImageWrite:
        add_access(state, uses[0], TWQ_ACCESS_WRITE);
        break;
    case SpvOpImageTexelPointer:
        add_access(state, uses[0], TWQ_ACCESS_READ_WRITE);
        break;
    case SpvOpSampledImage:
        add_access(state, uses[0], of_result);
        add_access(state, uses[1], of_result);
        break;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpLoad:
    case SpvOpCopyObject:
    case SpvOpImage:
        add_access(state, uses[0], of_result);
        break;
    case SpvOpFunctionCall:
        follow_call(state, instruction);
        break;
    default:
        break;
    }
}

twq_status reflect_image_uses(reflection *state) {
    const spirv_module *module = state->module;
    if (!spirv_has_images(module)) {
        return TWQ_OK;
    }
    flow found = {module, NEW_ARRAY(twq_access, module->id_count), true};
    if (!found.accesses) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    while (found.changed) {
        found.changed = false;
        for (size_t i = module->instructions.count; i-- > 0;) {
            follow(&found, &module->instructions.items[i]);
        }
    }
    /* One that the code names, but only to ask for its size, still needs a binding, and counts as read. */
    FOR_EACH_INSTRUCTION(variable, module) {
        twq_access *access = &state->facts[variable->result].access;
        if (spirv_is_variable_in(variable, SpvStorageClassUniformConstant) && *access) {
            *access = found.accesses[variable->result] ? found.accesses[variable->result] : TWQ_ACCESS_READ;
        }
    }
    free(found.accesses);
    return TWQ_OK;
}
