#include "backends/vulkan/adapt.h"

#include "backends/vulkan/profile.h"
#include "shader/spirv/rewrite/rewrite.h"

static twq_status refuse_device_scope(const vulkan_physical *physical, bytes words) {
    spirv_module module;
    twq_status status = spirv_parse(words, &module);
    const spirv_instruction *use =
        status == TWQ_OK ? spirv_first_use(&module, SpvCapabilityVulkanMemoryModelDeviceScope) : NULL;
    if (use) {
        status = spirv_locate(vulkan_refuse_module(physical, "vulkanMemoryModelDeviceScope"), &module, use);
    }
    spirv_free(&module);
    return status;
}

/* The atomics and memory barriers of plain GLSL have Device scope. A device with vulkanMemoryModel forbids
 * that scope unless it has vulkanMemoryModelDeviceScope too. SPIRV-Tools can upgrade such a module to the
 * Vulkan memory model, with QueueFamily scope. It does not upgrade a module that uses buffer addresses, so
 * that one is refused. */
static twq_status avoid_device_scope(const vulkan_physical *physical, bytes *words) {
    twq_status status = refuse_device_scope(physical, *words);
    if (status != TWQ_ERROR_UNSUPPORTED) {
        return status;
    }
    const char *pass = "--upgrade-memory-model";
    bytes upgraded = {0};
    TRY(spirv_optimize(*words, &pass, 1, &upgraded));
    free(words->data);
    *words = upgraded;
    return refuse_device_scope(physical, *words);
}

/* Cooperative matrices need full subgroups. SPIR-V 1.6 implies them without the computeFullSubgroups feature,
 * so this raises the module's version, and checks that it is still valid. */
static twq_status imply_full_subgroups(const vulkan_physical *physical, bytes words) {
    ((uint32_t *)words.data)[SPIRV_VERSION_WORD] = SPIRV_VERSION_1_6;
    twq_status status = spirv_validate(words, true);
    return status == TWQ_ERROR_COMPILE ? vulkan_refuse_module(physical, "computeFullSubgroups") : status;
}

/* If invocations ask for the lengths of different buffers of an array, lavapipe gives all of them the first
 * one's, and SwiftShader crashes. The bounds checks ask for such lengths too. */
static twq_status avoid_nonuniform_lengths(bytes *words) {
    spirv_module module;
    bytes rewritten = {0};
    twq_status status = spirv_parse(*words, &module);
    if (status == TWQ_OK &&
        spirv_has_capability(&module, SpvCapabilityShaderNonUniform, SpvCapabilityShaderNonUniform)) {
        status = rewrite_buffer_lengths(&module, &rewritten);
    }
    spirv_free(&module);
    if (rewritten.data) {
        free(words->data);
        *words = rewritten;
    }
    return status;
}

twq_status vulkan_adapt_module(const vulkan_physical *physical, const shader *module, bool full_subgroups,
                               bytes *words) {
    const VkPhysicalDeviceVulkan12Features *v12 = &physical->features.v12;
    TRY(spirv_copy(module->words, module->word_count * sizeof(uint32_t), words));
    twq_status status = TWQ_OK;
    if (v12->vulkanMemoryModel && !v12->vulkanMemoryModelDeviceScope) {
        status = avoid_device_scope(physical, words);
    }
    VkDriverId driver = physical->v12.driverID;
    if (status == TWQ_OK &&
        (driver == VK_DRIVER_ID_MESA_LLVMPIPE || driver == VK_DRIVER_ID_GOOGLE_SWIFTSHADER)) {
        status = avoid_nonuniform_lengths(words);
    }
    bool subgroups_are_full = full_subgroups || module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_6;
    bool uses_matrices = module->interface.features & TWQ_FEATURE_COOPERATIVE_MATRIX;
    if (status == TWQ_OK && uses_matrices && !subgroups_are_full) {
        status = imply_full_subgroups(physical, *words);
    }
    if (status != TWQ_OK) {
        free(words->data);
        *words = (bytes){0};
    }
    return status;
}

twq_status vulkan_emulate_extensions(const vulkan_physical *physical, const shader *module, bytes *words) {
    emulations wanted = vulkan_emulations(physical);
    /* The second extension has more instructions on matrices, which would take a carrier's bits for f16. */
    wanted.bf16_accumulators &= !(module->interface.features & TWQ_FEATURE_COOPERATIVE_MATRIX2);
    spirv_module parsed;
    *words = (bytes){0};
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = emulate_extensions(&parsed, &wanted, words);
    }
    spirv_free(&parsed);
    TRY(status);
    /* The result is invalid if, say, the module's control flow breaks the rules of maximal reconvergence. */
    status = words->data ? spirv_validate(*words, true) : TWQ_OK;
    if (status == TWQ_ERROR_COMPILE) {
        return error_prefix(TWQ_ERROR_UNSUPPORTED,
                            "%s lacks an extension or a type of the shader, and twinq's "
                            "replacement does not fit there",
                            physical->v10.deviceName);
    }
    return status;
}
