/* Binding a launch's slots in a command buffer. */
#ifndef TWINQ_VULKAN_DESCRIPTORS_H
#define TWINQ_VULKAN_DESCRIPTORS_H

#include "backends/vulkan/texel_bindings.h"

typedef struct descriptor_pools {
    ARRAY(VkDescriptorPool) all;
    size_t used;               /* how many of them the current recording has drawn on */
    uint32_t descriptors_left; /* the room that is left in the last of those */
} descriptor_pools;

/* The descriptor sets of one command buffer. It must start out zeroed. */
typedef struct vulkan_descriptors {
    backend_device *device;
    descriptor_pools pools[2]; /* for kernels with only buffers, and for those with images */
    texel_bindings texels;
    /* Those of the last launch. */
    const backend_range *bindings;
    const backend_image_binding *images;
} vulkan_descriptors;

/* Starts anew, when the command buffer is about to be recorded. The GPU must have finished with it. */
void vulkan_descriptors_reset(vulkan_descriptors *descriptors, backend_device *device);
void vulkan_descriptors_free(vulkan_descriptors *descriptors);

/* Binds a launch's slots. `kernel_is_bound` says that the last launch had the same kernel, so that equal
 * bindings need not be bound again. */
twq_status vulkan_descriptors_bind(vulkan_descriptors *descriptors, VkCommandBuffer commands,
                                   const step *work, bool kernel_is_bound);

#endif
