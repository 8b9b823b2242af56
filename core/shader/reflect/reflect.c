#include "shader/reflect/reflect.h"

#include "base/numbers.h"

/* Counts the shared variables that the code uses. Blocks all start at the first byte of shared memory, and
 * other variables follow each other. */
static uint32_t count_shared_bytes(const reflection *state) {
    uint64_t total = 0;
    FOR_EACH_INSTRUCTION(variable, state->module) {
        if (spirv_is_variable_in(variable, SpvStorageClassWorkgroup) &&
            state->facts[variable->result].access) {
            uint32_t type = spirv_variable_type(state->module, variable);
            const id_facts *facts = &state->facts[type];
            if (spirv_lookup(state->module, type)->is_block) {
                total = max_u64(total, facts->extent);
            } else {
                total = min_u64(round_up(total, facts->alignment) + facts->packed_size, HUGE_BYTES);
            }
        }
    }
    return (uint32_t)min_u64(total, UINT32_MAX);
}

static twq_status reflect_entry_point(const spirv_module *module, shader *result) {
    spirv_entry_point entry;
    TRY(spirv_find_entry_point(module, NULL, &entry));
    result->entry = entry.name;
    return spirv_workgroup_size(module, &entry, &result->interface.workgroup_size);
}

static twq_status reflect_module(reflection *state, bool trusted) {
    shader_interface *interface = &state->result->interface;
    TRY(profile_check(state->module, trusted, &interface->features));
    state->facts = NEW_ARRAY(id_facts, state->module->id_count);
    if (!state->facts) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(reflect_types(state));
    reflect_uses(state);
    reflect_image_uses(state);
    TRY(reflect_entry_point(state->module, state->result));
    interface->shared_bytes = count_shared_bytes(state);
    interface->uses_addresses = (interface->features & TWQ_FEATURE_ADDRESSES) != 0;
    TRY(reflect_constants(state));
    TRY(reflect_slots(state));
    TRY(reflect_image_slots(state));
    return reflect_params(state);
}

twq_status reflect_shader(shader *result, bool trusted) {
    spirv_module module;
    reflection state = {.module = &module, .result = result};
    twq_status status = spirv_parse(shader_words(result), &module);
    if (status == TWQ_OK) {
        status = reflect_module(&state, trusted);
    }
    free(state.facts);
    spirv_free(&module);
    return status;
}
