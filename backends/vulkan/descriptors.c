#include "backends/vulkan/descriptors.h"

#include <string.h>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/kernel.h"

/* A descriptor pool has room for this many descriptors of each type, and for as many sets. So counting
 * descriptors is enough to tell whether a set fits. */
enum { POOL_DESCRIPTORS = VULKAN_MAX_BINDINGS };

void vulkan_descriptors_reset(vulkan_descriptors *descriptors, backend_device *device) {
    descriptors->device = device;
    descriptors->pools_used = 0;
    descriptors->descriptors_left = 0;
}

void vulkan_descriptors_free(vulkan_descriptors *descriptors) {
    const backend_device *device = descriptors->device;
    for (size_t i = 0; i < descriptors->pools.count; i++) {
        device->vk.vkDestroyDescriptorPool(device->handle, descriptors->pools.items[i], NULL);
    }
    free((void *)descriptors->pools.items);
}

/* Moves on to an empty descriptor pool: one that an earlier recording used, or else a new one. */
static twq_status next_pool(vulkan_descriptors *descriptors) {
    const backend_device *device = descriptors->device;
    if (descriptors->pools_used < descriptors->pools.count) {
        TRY(VULKAN_CALL(device->vk, vkResetDescriptorPool, device->handle,
                        descriptors->pools.items[descriptors->pools_used], 0));
    } else {
        static const VkDescriptorPoolSize sizes[] = {
            {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, POOL_DESCRIPTORS},
            {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, POOL_DESCRIPTORS},
        };
        VkDescriptorPoolCreateInfo info = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
            .maxSets = POOL_DESCRIPTORS,
            .poolSizeCount = COUNT_OF(sizes),
            .pPoolSizes = sizes,
        };
        TRY(ARRAY_RESERVE(&descriptors->pools, 1));
        TRY(VULKAN_CREATE(device->vk, vkCreateDescriptorPool,
                          &descriptors->pools.items[descriptors->pools.count], device->handle, &info));
        descriptors->pools.count++;
    }
    descriptors->pools_used++;
    descriptors->descriptors_left = POOL_DESCRIPTORS;
    return TWQ_OK;
}

static twq_status allocate_set(vulkan_descriptors *descriptors, const vulkan_set *set,
                               VkDescriptorSet *allocated) {
    if (descriptors->descriptors_left < set->descriptor_count) {
        TRY(next_pool(descriptors));
    }
    descriptors->descriptors_left -= set->descriptor_count;
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = descriptors->pools.items[descriptors->pools_used - 1],
        .descriptorSetCount = 1,
        .pSetLayouts = &set->layout,
    };
    return VULKAN_CALL(descriptors->device->vk, vkAllocateDescriptorSets, descriptors->device->handle, &info,
                       allocated);
}

static VkDescriptorBufferInfo describe_range(const backend_device *device, backend_range range) {
    if (range.buffer) {
        return (VkDescriptorBufferInfo){range.buffer->handle, range.offset, range.size};
    }
    /* A descriptor's range cannot be empty. Without null descriptors, one byte is the closest thing, because
     * it holds no element of any array except an array of bytes. */
    return device->placeholder ? (VkDescriptorBufferInfo){device->placeholder->handle, 0, 1}
                               : (VkDescriptorBufferInfo){VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
}

static twq_status bind_set(vulkan_descriptors *descriptors, VkCommandBuffer commands,
                           const backend_kernel *kernel, uint32_t index, const backend_range *ranges) {
    const backend_device *device = descriptors->device;
    const vulkan_set *set = &kernel->sets[index];
    VkDescriptorSet allocated = VK_NULL_HANDLE;
    if (!set->pushed) {
        TRY(allocate_set(descriptors, set, &allocated));
    }
    VkDescriptorBufferInfo buffers[VULKAN_MAX_BINDINGS];
    VkWriteDescriptorSet writes[VULKAN_MAX_BINDINGS];
    VkDescriptorBufferInfo *next = buffers;
    for (uint32_t i = 0; i < set->binding_count; i++) {
        const vulkan_binding *binding = &set->bindings[i];
        writes[i] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = allocated,
            .dstBinding = binding->binding,
            .descriptorCount = binding->count,
            .descriptorType = binding->type,
            .pBufferInfo = next,
        };
        for (uint32_t element = 0; element < binding->count; element++) {
            *next++ = describe_range(device, ranges[binding->first_slot + element]);
        }
    }
    if (set->pushed) {
        device->vk.vkCmdPushDescriptorSetKHR(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, index,
                                             set->binding_count, writes);
    } else {
        device->vk.vkUpdateDescriptorSets(device->handle, set->binding_count, writes, 0, NULL);
        device->vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, index, 1,
                                           &allocated, 0, NULL);
    }
    return TWQ_OK;
}

twq_status vulkan_descriptors_bind(vulkan_descriptors *descriptors, VkCommandBuffer commands,
                                   const step *work, bool kernel_is_bound) {
    const backend_kernel *kernel = work->launch.kernel;
    const backend_range *ranges = work->launch.bindings;
    if (kernel_is_bound && descriptors->bindings &&
        memcmp(descriptors->bindings, ranges, kernel->slot_count * sizeof *ranges) == 0) {
        return TWQ_OK;
    }
    for (uint32_t i = 0; i < kernel->set_count; i++) {
        if (kernel->sets[i].binding_count > 0) {
            TRY(bind_set(descriptors, commands, kernel, i, ranges));
        }
    }
    descriptors->bindings = ranges;
    return TWQ_OK;
}
