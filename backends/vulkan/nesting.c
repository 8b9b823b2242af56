#include "backends/vulkan/nesting.h"

#include "base/numbers.h"
#include "shader/spirv/spirv.h"

enum { LAVAPIPE_MAX_NESTING = 79 };

typedef struct nesting {
    const spirv_module *module;
    uint32_t *depths; /* by id: of a function, one more than its deepest; of a merge block, its construct's */
} nesting;

/* The driver inlines every call, so a callee's branches nest within its caller's. */
static uint32_t deepest_in(nesting *found, const spirv_instruction *function) {
    uint32_t *known = &found->depths[function->result];
    uint32_t depth = 0;
    uint32_t deepest = 0;
    for (const spirv_instruction *in = function; !*known && in->opcode != SpvOpFunctionEnd; in++) {
        if (in->opcode == SpvOpSelectionMerge || in->opcode == SpvOpLoopMerge) {
            found->depths[in->uses[0]] = ++depth;
        } else if (in->opcode == SpvOpLabel && found->depths[in->result]) {
            depth = found->depths[in->result] - 1;
        }
        bool calls = in->opcode == SpvOpFunctionCall;
        uint32_t within = calls ? deepest_in(found, spirv_definition(found->module, in->uses[0])) : 0;
        deepest = (uint32_t)max_u64(deepest, depth + within);
    }
    *known = *known ? *known : deepest + 1;
    return *known - 1;
}

static twq_status check_depth(const vulkan_physical *physical, spirv_module *module) {
    nesting found = {module, ARENA_NEW(&module->memory, uint32_t, module->id_count)};
    if (!found.depths) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    FOR_EACH_INSTRUCTION(in, module) {
        uint32_t deepest = in->opcode == SpvOpFunction ? deepest_in(&found, in) : 0;
        if (deepest > LAVAPIPE_MAX_NESTING) {
            return FAIL(
                TWQ_ERROR_LIMIT,
                "its control flow nests %u deep (each else-if counts), but %s runs at most %d rightly",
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
