/* A physical device: what its driver says, and the same in twinq's terms. */
#ifndef TWINQ_VULKAN_PHYSICAL_H
#define TWINQ_VULKAN_PHYSICAL_H

#include "backends/vulkan/features.h"

enum {
    VULKAN_MAX_FAMILIES = 16, /* later queue families are ignored */
    VULKAN_MAX_BINDINGS = 256,
    VULKAN_MAX_SETS = 32,
    VENDOR_NVIDIA = 0x10de,
};

#define VULKAN_NO_FAMILY UINT32_MAX

/* What every buffer that twinq creates can do, but for having an address. */
#define VULKAN_BUFFER_USAGE                                                    \
    (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | \
     VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

/* The struct of an absent extension is zero. */
typedef struct vulkan_physical {
    VkPhysicalDevice handle;
    vulkan_features features;
    VkPhysicalDeviceProperties v10;
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceShaderCorePropertiesAMD amd_core;
    VkPhysicalDeviceShaderCoreProperties2AMD amd_core2;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host_memory;
    VkPhysicalDeviceMaintenance4Properties maintenance4;
    VkPhysicalDeviceCooperativeMatrixPropertiesKHR matrix;
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci_bus;
    VkPhysicalDevicePushDescriptorPropertiesKHR push_descriptor;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV sm_builtins;
    VkPhysicalDeviceSubgroupSizeControlProperties subgroup_size;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t local_heap; /* the largest device-local one */
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];
    uint32_t family_count;
    uint32_t compute_family;  /* one without graphics if there is one: its queues overlap */
    uint32_t graphics_family; /* that can compute too; else the same as compute_family */
    uint32_t transfer_family; /* of a discrete GPU's DMA queues, or VULKAN_NO_FAMILY */
    adapter described;
} vulkan_physical;

typedef struct vulkan_physical_request {
    const vulkan_instance *instance;
    VkPhysicalDevice handle;
    const VkDeviceCreateInfo *wrapped; /* limits the features to those enabled there */
} vulkan_physical_request;

/* Fills a zeroed struct, which must not move afterwards. A device that twinq cannot use is
 * TWQ_ERROR_UNSUPPORTED. */
twq_status vulkan_physical_query(vulkan_physical *physical, const vulkan_physical_request *request,
                                 arena *memory);

/* The parts of `described`. */
twq_status vulkan_describe(vulkan_physical *physical, const vulkan_instance *instance, arena *memory);
twq_features vulkan_shader_features(const vulkan_physical *physical);
void vulkan_describe_sm(vulkan_physical *physical);

#endif
