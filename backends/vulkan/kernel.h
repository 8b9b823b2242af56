#ifndef TWINQ_VULKAN_KERNEL_H
#define TWINQ_VULKAN_KERNEL_H

#include "backends/vulkan/physical.h"

/* A buffer, or an array of them, that the kernel uses. */
typedef struct vulkan_binding {
    uint32_t binding;
    uint32_t first_slot;
    uint32_t count;
    VkDescriptorType type;
} vulkan_binding;

typedef struct vulkan_set {
    VkDescriptorSetLayout layout;
    const vulkan_binding *bindings;
    uint32_t binding_count;
    uint32_t descriptor_count;
    bool pushed; /* written into the command buffer, not allocated from a pool */
} vulkan_set;

struct backend_kernel {
    backend_device *device;
    VkPipeline pipeline;
    VkPipelineLayout layout;
    uint32_t params_size; /* a multiple of 4 */
    uint32_t invocations; /* per workgroup */
    size_t slot_count;
    vulkan_set sets[VULKAN_MAX_SETS];
    uint32_t set_count;
    uint32_t binding_count;
    vulkan_binding bindings[];
};

twq_status vulkan_kernel_create(backend_device *device, const kernel_request *request,
                                backend_kernel **kernel, kernel_report *report);
void vulkan_kernel_destroy(backend_kernel *kernel);

/* Fills in the resource figures that the driver has, for a report whose subgroup size is set. */
twq_status vulkan_kernel_statistics(const backend_kernel *kernel, kernel_report *report);

#endif
