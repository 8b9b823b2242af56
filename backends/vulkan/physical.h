/* A physical device: the properties that its driver reports, and its description in twinq's terms. */
#ifndef TWINQ_VULKAN_PHYSICAL_H
#define TWINQ_VULKAN_PHYSICAL_H

#include "backends/vulkan/features.h"

enum {
    VULKAN_MAX_FAMILIES = 16,  /* later queue families are ignored */
    VULKAN_MAX_BINDINGS = 256, /* the most buffers, images and samplers that one kernel may use */
    VULKAN_MAX_SETS = 32,
    VENDOR_NVIDIA = 0x10de,
};

#define VULKAN_NO_FAMILY UINT32_MAX

#define HOST_MEMORY_HANDLE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

/* The properties struct of an absent extension is all zero. */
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
    uint32_t local_heap; /* the index of the largest device-local heap */
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];
    uint32_t family_count;
    /* The default family. One without graphics is preferred, because the queues of such a family overlap. */
    uint32_t compute_family;
    /* A family with both graphics and compute, or compute_family if there is none. */
    uint32_t graphics_family;
    /* The family of a discrete GPU's DMA queues, or VULKAN_NO_FAMILY. */
    uint32_t transfer_family;
    bool has_priority; /* the work of graphics_family is known to get ahead of that of compute_family */
    adapter described; /* the description that the runtime gets */
} vulkan_physical;

/* The usage flags of every buffer that twinq creates. */
static inline VkBufferUsageFlags vulkan_buffer_usage(const vulkan_physical *physical) {
    return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
           VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
           VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
           VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
           (physical->features.v12.bufferDeviceAddress ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0);
}

typedef struct vulkan_physical_request {
    const vulkan_instance *instance;
    VkPhysicalDevice handle;
    /* How the program created its own device, or NULL. Only the features that are enabled there count. */
    const VkDeviceCreateInfo *wrapped;
    bool without_cubins; /* VK_NVX_binary_import is not to be enabled */
} vulkan_physical_request;

/* Fills in a zeroed struct, which points into itself and so must not move afterwards. Fails with
 * TWQ_ERROR_UNSUPPORTED if twinq cannot use the device. */
twq_status vulkan_physical_query(vulkan_physical *physical, const vulkan_physical_request *request,
                                 arena *memory);

/* Fills in `described` from the rest of the struct (describe.c). */
twq_status vulkan_describe(vulkan_physical *physical, const vulkan_instance *instance, arena *memory);

/* Fills in the part of `described` that is about SMs, where the driver reveals it (sm.c). */
void vulkan_describe_sm(vulkan_physical *physical);

#endif
