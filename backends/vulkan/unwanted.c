#include "backends/vulkan/unwanted.h"

#include <stdlib.h>

enum { MAX_TOOLS = 4, FMA_HEADER_VERSION = 329, FLOAT_DOT_HEADER_VERSION = 354 };

void vulkan_drop_unwanted_features(vulkan_features *features) {
    VkPhysicalDeviceFeatures offered = features->v10.features;
    features->v10.features = (VkPhysicalDeviceFeatures){
        .robustBufferAccess = offered.robustBufferAccess,
        .shaderUniformBufferArrayDynamicIndexing = offered.shaderUniformBufferArrayDynamicIndexing,
        .shaderStorageBufferArrayDynamicIndexing = offered.shaderStorageBufferArrayDynamicIndexing,
        .shaderSampledImageArrayDynamicIndexing = offered.shaderSampledImageArrayDynamicIndexing,
        .shaderStorageImageArrayDynamicIndexing = offered.shaderStorageImageArrayDynamicIndexing,
        .shaderStorageImageExtendedFormats = offered.shaderStorageImageExtendedFormats,
        .shaderStorageImageReadWithoutFormat = offered.shaderStorageImageReadWithoutFormat,
        .shaderStorageImageWriteWithoutFormat = offered.shaderStorageImageWriteWithoutFormat,
        .shaderFloat64 = offered.shaderFloat64,
        .shaderInt64 = offered.shaderInt64,
        .shaderInt16 = offered.shaderInt16,
    };
    features->v11.protectedMemory = VK_FALSE;
    features->v11.multiview = VK_FALSE;
    features->v11.multiviewGeometryShader = VK_FALSE;
    features->v11.multiviewTessellationShader = VK_FALSE;
    features->v12.bufferDeviceAddressCaptureReplay = VK_FALSE;
    features->v12.bufferDeviceAddressMultiDevice = VK_FALSE;
}

void vulkan_drop_update_after_bind(vulkan_features *features) {
    features->v12.descriptorBindingUniformBufferUpdateAfterBind = VK_FALSE;
    features->v12.descriptorBindingStorageBufferUpdateAfterBind = VK_FALSE;
    features->v12.descriptorBindingUniformTexelBufferUpdateAfterBind = VK_FALSE;
    features->v12.descriptorBindingStorageTexelBufferUpdateAfterBind = VK_FALSE;
}

/* Whether a validation layer is active that was built from older Vulkan headers. It would report every use
 * of a newer extension as an error. Such a layer gives its headers' VK_HEADER_VERSION as its own version. */
static bool has_older_validator(const vulkan_features *features, const vulkan_instance *instance,
                                VkPhysicalDevice physical, unsigned long header_version) {
    VkPhysicalDeviceToolProperties tools[MAX_TOOLS];
    uint32_t count = MAX_TOOLS;
    for (uint32_t i = 0; i < count; i++) {
        tools[i] =
            (VkPhysicalDeviceToolProperties){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TOOL_PROPERTIES};
    }
    if (features->api_version < VK_API_VERSION_1_3 ||
        instance->vkGetPhysicalDeviceToolProperties(physical, &count, tools) < VK_SUCCESS) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        if ((tools[i].purposes & VK_TOOL_PURPOSE_VALIDATION_BIT) &&
            strtoul(tools[i].version, NULL, 10) < header_version) {
            return true;
        }
    }
    return false;
}

/* With the second cooperative-matrix extension, no matrix may have a longer side than its limit. Intel's
 * driver leaves that at 0, so enabling the extension there would make every matrix invalid. */
static bool matrix2_forbids_all(const vulkan_instance *instance, VkPhysicalDevice physical) {
    VkPhysicalDeviceCooperativeMatrix2PropertiesNV limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV,
        .cooperativeMatrixFlexibleDimensionsMaxDimension = UINT32_MAX,
    };
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              .pNext = &limits};
    instance->vkGetPhysicalDeviceProperties2(physical, &properties);
    return limits.cooperativeMatrixFlexibleDimensionsMaxDimension == 0;
}

void vulkan_drop_unwanted_extensions(vulkan_features *features, const vulkan_instance *instance,
                                     VkPhysicalDevice physical) {
    bool *listed = features->listed;
    listed[EXTENSION_MATRIX2] = listed[EXTENSION_MATRIX2] && !matrix2_forbids_all(instance, physical);
    listed[EXTENSION_FMA] =
        listed[EXTENSION_FMA] && !has_older_validator(features, instance, physical, FMA_HEADER_VERSION);
    /* Only GEMM uses these dot products, and only where it has no matrix units. */
    listed[EXTENSION_FLOAT_DOT] =
        listed[EXTENSION_FLOAT_DOT] && !listed[EXTENSION_MATRIX] &&
        !has_older_validator(features, instance, physical, FLOAT_DOT_HEADER_VERSION);
}
