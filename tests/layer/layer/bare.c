/* Describes a bare device, which has the least that Vulkan 1.2 demands. */
#include "hooks.h"

static void lower_limits(VkPhysicalDeviceLimits *limits) {
    limits->maxUniformBufferRange = 16384;
    limits->maxStorageBufferRange = 1 << 27;
    limits->maxPushConstantsSize = 128;
    limits->maxMemoryAllocationCount = 4096;
    limits->maxBoundDescriptorSets = 4;
    limits->maxPerStageDescriptorUniformBuffers = 12;
    limits->maxPerStageDescriptorStorageBuffers = 4;
    limits->maxPerStageResources = 128;
    limits->maxDescriptorSetUniformBuffers = 72;
    limits->maxDescriptorSetStorageBuffers = 24;
    limits->maxComputeSharedMemorySize = 16384;
    limits->maxComputeWorkGroupInvocations = 128;
    limits->minUniformBufferOffsetAlignment = 256;
    limits->minStorageBufferOffsetAlignment = 256;
    for (int axis = 0; axis < 3; axis++) {
        limits->maxComputeWorkGroupCount[axis] = 65535;
        limits->maxComputeWorkGroupSize[axis] = axis < 2 ? 128 : 64;
    }
}

void layer_make_bare(void *structure, VkStructureType type) {
    void *next = ((VkBaseOutStructure *)structure)->pNext;
    if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2) {
        VkPhysicalDeviceProperties2 *all = structure;
        all->properties.apiVersion = VK_API_VERSION_1_2;
        all->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
        lower_limits(&all->properties.limits);
    } else if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) {
        VkPhysicalDeviceVulkan11Properties *v11 = structure;
        v11->subgroupSupportedOperations = VK_SUBGROUP_FEATURE_BASIC_BIT;
        v11->maxMemoryAllocationSize = 1 << 30;
    } else if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2) {
        ((VkPhysicalDeviceFeatures2 *)structure)->features =
            (VkPhysicalDeviceFeatures){.robustBufferAccess = VK_TRUE};
    } else if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES) {
        *(VkPhysicalDeviceVulkan11Features *)structure =
            (VkPhysicalDeviceVulkan11Features){.sType = type, .pNext = next, .multiview = VK_TRUE};
    } else if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES) {
        *(VkPhysicalDeviceVulkan12Features *)structure = (VkPhysicalDeviceVulkan12Features){
            .sType = type,
            .pNext = next,
            .imagelessFramebuffer = VK_TRUE,
            .uniformBufferStandardLayout = VK_TRUE,
            .shaderSubgroupExtendedTypes = VK_TRUE,
            .separateDepthStencilLayouts = VK_TRUE,
            .hostQueryReset = VK_TRUE,
            .timelineSemaphore = VK_TRUE,
            .subgroupBroadcastDynamicId = VK_TRUE,
        };
    }
}
