/* Binding a launch's slots in a command buffer. */
#ifndef TWINQ_VULKAN_DESCRIPTORS_H
#define TWINQ_VULKAN_DESCRIPTORS_H

#include "backends/vulkan/device.h"
#include "base/array.h"

/* The descriptor sets of one command buffer. It must start out zeroed. */
typedef struct vulkan_descriptors {
    backend_device *device;
    ARRAY(VkDescriptorPool) pools;
    size_t pools_used;             /* how many of the pools the current recording has drawn on */
    uint32_t descriptors_left;     /* the room that is left in the last of those */
    const backend_range *bindings; /* those of the last launch */
} vulkan_descriptors;

/* Starts anew, when the command buffer is about to be recorded. The GPU must have finished with it. */
void vulkan_descriptors_reset(vulkan_descriptors *descriptors, backend_device *device);
void vulkan_descriptors_free(vulkan_descriptors *descriptors);

/* Binds a launch's slots. `kernel_is_bound` says that the last launch had the same kernel, so that equal
 * bindings need not be bound again. */
twq_status vulkan_descriptors_bind(vulkan_descriptors *descriptors, VkCommandBuffer commands,
                                   const step *work, bool kernel_is_bound);

#endif
