#include "backends/vulkan/adapt.h"

#include "backends/vulkan/profile.h"
#include "shader/spirv/spirv.h"

/* The id of an instruction's memory scope, or 0. */
static uint32_t memory_scope(const spirv_instruction *instruction) {
    SpvOp opcode = instruction->opcode;
    if (opcode == SpvOpMemoryBarrier) {
        return instruction->uses[0];
    }
    bool is_atomic = (opcode >= SpvOpAtomicLoad && opcode <= SpvOpAtomicXor) ||
                     opcode == SpvOpAtomicFAddEXT || opcode == SpvOpAtomicFMinEXT ||
                     opcode == SpvOpAtomicFMaxEXT;
    return is_atomic || opcode == SpvOpControlBarrier ? instruction->uses[1] : 0;
}

static twq_status find_device_scope(bytes words, bool *found) {
    spirv_module module;
    twq_status status = spirv_parse(words, &module);
    *found = false;
    if (status == TWQ_OK) {
        FOR_EACH_INSTRUCTION(instruction, &module) {
            uint64_t scope = 0;
            *found |= spirv_constant(&module, memory_scope(instruction), &scope) && scope == SpvScopeDevice;
        }
    }
    spirv_free(&module);
    return status;
}

/* Plain GLSL's atomics and memory barriers have Device scope, which vulkanMemoryModel forbids unless its
 * second feature is on too. SPIRV-Tools turns such a module into one for the Vulkan memory model, with
 * QueueFamily scope. It leaves a module that uses addresses as it is. */
static twq_status avoid_device_scope(const vulkan_physical *physical, bytes *words) {
    bool found = false;
    TRY(find_device_scope(*words, &found));
    if (!found) {
        return TWQ_OK;
    }
    const char *pass = "--upgrade-memory-model";
    bytes upgraded = {0};
    TRY(spirv_optimize(*words, &pass, 1, &upgraded));
    free(words->data);
    *words = upgraded;
    TRY(find_device_scope(*words, &found));
    return found ? vulkan_refuse_module(physical, "vulkanMemoryModelDeviceScope") : TWQ_OK;
}

/* Cooperative matrices need full subgroups, which SPIR-V 1.6 gives without a feature. */
static twq_status imply_full_subgroups(const vulkan_physical *physical, bytes words) {
    ((uint32_t *)words.data)[SPIRV_VERSION_WORD] = SPIRV_VERSION_1_6;
    twq_status status = spirv_validate(words, true);
    return status == TWQ_ERROR_COMPILE ? vulkan_refuse_module(physical, "computeFullSubgroups") : status;
}

twq_status vulkan_adapt_module(const vulkan_physical *physical, const shader *module, bool full_subgroups,
                               bytes *words) {
    const VkPhysicalDeviceVulkan12Features *v12 = &physical->features.v12;
    TRY(spirv_copy(module->words, module->word_count * sizeof(uint32_t), words));
    twq_status status = TWQ_OK;
    if (v12->vulkanMemoryModel && !v12->vulkanMemoryModelDeviceScope) {
        status = avoid_device_scope(physical, words);
    }
    bool subgroups_are_full = full_subgroups || module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_6;
    if (status == TWQ_OK && module->interface.features & TWQ_FEATURE_COOPERATIVE_MATRIX &&
        !subgroups_are_full) {
        status = imply_full_subgroups(physical, *words);
    }
    if (status != TWQ_OK) {
        free(words->data);
        *words = (bytes){0};
    }
    return status;
}
