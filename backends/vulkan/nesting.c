#include "backends/vulkan/nesting.h"

#include "base/numbers.h"
#include "shader/spirv/spirv.h"

enum { LAVAPIPE_MAX_NESTING = 79 };

typedef struct nesting {
    const spirv_module *module;
    /* Indexed by id, and 0 where nothing is known yet. For a function, this is its greatest depth plus one.
     * For a merge block, it is the depth inside the construct that the block ends. */
    uint32_t *depths;
} nesting;

/* Returns the greatest depth of control flow in a function. The driver inlines every call, so a callee's
 * constructs count as nested within its caller's. */
static uint32_t function_depth(nesting *state, const spirv_instruction *function) {
    uint32_t *known = &state->depths[function->result];
    if (*known) {
        return *known - 1;
    }
    uint32_t depth = 0;
    uint32_t deepest = 0;
    for (const spirv_instruction *instruction = function; instruction->opcode != SpvOpFunctionEnd;
         instruction++) {
        uint32_t callee_depth = 0;
        if (instruction->opcode == SpvOpSelectionMerge || instruction->opcode == SpvOpLoopMerge) {
            depth++;
            state->depths[instruction->uses[0]] = depth;
        } else if (instruction->opcode == SpvOpLabel && state->depths[instruction->result]) {
            depth = state->depths[instruction->result] - 1;
        } else if (instruction->opcode == SpvOpFunctionCall) {
            callee_depth = function_depth(state, spirv_definition(state->module, instruction->uses[0]));
        }
        deepest = (uint32_t)max_u64(deepest, depth + callee_depth);
    }
    *known = deepest + 1;
    return deepest;
}

static twq_status check_depth(const vulkan_physical *physical, spirv_module *module) {
    nesting state = {module, ARENA_NEW(&module->memory, uint32_t, module->id_count)};
    if (!state.depths) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        uint32_t deepest = instruction->opcode == SpvOpFunction ? function_depth(&state, instruction) : 0;
        if (deepest > LAVAPIPE_MAX_NESTING) {
            return FAIL(TWQ_ERROR_LIMIT,
                        "its control flow nests %u deep (each else-if counts), but %s runs at most %d levels "
                        "correctly",
                        deepest, physical->v10.deviceName, LAVAPIPE_MAX_NESTING);
        }
    }
    return TWQ_OK;
}

twq_status vulkan_check_nesting(const vulkan_physical *physical, const shader *module) {
    if (physical->v12.driverID != VK_DRIVER_ID_MESA_LLVMPIPE) {
        return TWQ_OK;
    }
    spirv_module parsed;
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = check_depth(physical, &parsed);
    }
    spirv_free(&parsed);
    return status;
}
