#include "shader/epilogue.h"

#include <inttypes.h>
#include <string.h>

/* The features that let an invocation work with others, or reach memory that is not bound. */
#define FORBIDDEN_FEATURES                                                                                \
    (TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_MEMORY_MODEL | TWQ_FEATURE_COOPERATIVE_MATRIX |                  \
     TWQ_FEATURE_COOPERATIVE_MATRIX2 | TWQ_FEATURE_SUBGROUP_VOTE | TWQ_FEATURE_SUBGROUP_ARITHMETIC |      \
     TWQ_FEATURE_SUBGROUP_BALLOT | TWQ_FEATURE_SUBGROUP_SHUFFLE | TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE | \
     TWQ_FEATURE_SUBGROUP_CLUSTERED | TWQ_FEATURE_SUBGROUP_QUAD | TWQ_FEATURE_SUBGROUP_ROTATE |           \
     TWQ_FEATURE_SUBGROUP_PARTITIONED)

#define EXCHANGE EPILOGUE_EXCHANGE
#define SIGNATURE "float epilogue(float value, uint row, uint column, uint batch)"

twq_status epilogue_complete_source(const char *function, bytes *source) {
    text whole = {0};
    text_append(&whole, function, strlen(function));
    /* The empty line ends a comment or a directive that is continued by a backslash. */
    text_format(&whole, "\n\nuvec4 " EXCHANGE "; void main() { " EXCHANGE
                        ".x = floatBitsToUint(epilogue(uintBitsToFloat(" EXCHANGE ".x), " EXCHANGE
                        ".y, " EXCHANGE ".z, " EXCHANGE ".w)); }\n");
    return text_finish(&whole, source);
}

twq_status epilogue_explain(twq_status status) {
    const char *message = twq_last_error();
    if (status == TWQ_ERROR_COMPILE &&
        (strstr(message, "'epilogue' : no matching") || strstr(message, "'main' :") ||
         strstr(message, "'floatBitsToUint' : no matching"))) {
        error_append("\nan epilogue has no main, and must define " SIGNATURE);
    }
    return status;
}

bool epilogue_is_exchange(const spirv_module *module, const spirv_instruction *variable) {
    const char *name = spirv_lookup(module, variable->result)->name;
    return spirv_is_variable_in(variable, SpvStorageClassPrivate) && name &&
           strcmp(name, EPILOGUE_EXCHANGE) == 0;
}

/* Names what is wrong with an instruction, or returns NULL. */
static const char *forbidden_use(const spirv_module *module, const spirv_instruction *instruction) {
    if (instruction->opcode == SpvOpControlBarrier || instruction->opcode == SpvOpMemoryBarrier) {
        return "barriers";
    }
    if (instruction->opcode == SpvOpGroupNonUniformElect) {
        return "subgroup operations";
    }
    if (spirv_is_printf(module, instruction)) {
        return "debugPrintfEXT";
    }
    if (spirv_is_mode(instruction) && instruction->operands[1] != SpvExecutionModeLocalSize) {
        return "execution modes";
    }
    for (uint32_t i = 0; i < instruction->use_count && instruction->in_function; i++) {
        if (spirv_lookup(module, instruction->uses[i])->is_built_in) {
            return "built-in variables";
        }
        if (spirv_is_variable_in(spirv_definition(module, instruction->uses[i]), SpvStorageClassWorkgroup)) {
            return "shared memory";
        }
    }
    return NULL;
}

static twq_status check_instructions(const spirv_module *module) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        const char *use = forbidden_use(module, instruction);
        if (use) {
            return spirv_locate(FAIL(TWQ_ERROR_UNSUPPORTED, "an epilogue cannot use %s", use), module,
                                instruction);
        }
    }
    return TWQ_OK;
}

static twq_status check_interface(const shader *module) {
    const shader_interface *interface = &module->interface;
    twq_features forbidden = interface->features & FORBIDDEN_FEATURES;
    if (forbidden) {
        forbidden &= -forbidden;
        error_set("an epilogue cannot use the feature %s", twq_feature_name(forbidden));
        return shader_locate_features(TWQ_ERROR_UNSUPPORTED, module, forbidden);
    }
    if (interface->slot_count > EPILOGUE_MAX_SLOTS || interface->params_size > EPILOGUE_MAX_PARAMS_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "it has %zu slots and %" PRIu32 " bytes of params, but an epilogue has at most %d and %d",
                    interface->slot_count, interface->params_size, EPILOGUE_MAX_SLOTS,
                    EPILOGUE_MAX_PARAMS_BYTES);
    }
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        const twq_binding_info *info = &interface->slots[slot].info;
        if (info->kind != TWQ_SLOT_BUFFER) {
            return FAIL(
                TWQ_ERROR_UNSUPPORTED,
                "slot %zu (\"%s\") is an image, a sampler or a texel buffer, which an epilogue cannot use",
                slot, info->name);
        }
        if (info->access & TWQ_ACCESS_WRITE) {
            return FAIL(TWQ_ERROR_UNSUPPORTED,
                        "it writes to slot %zu (\"%s\"), but an epilogue can only read its buffers", slot,
                        info->name);
        }
    }
    return TWQ_OK;
}

twq_status epilogue_check(const shader *module) {
    TRY(check_interface(module));
    spirv_module parsed;
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = check_instructions(&parsed);
    }
    spirv_free(&parsed);
    return status;
}
