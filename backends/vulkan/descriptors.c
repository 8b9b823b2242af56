#include "backends/vulkan/descriptors.h"

#include <string.h>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/kernel.h"
#include "backends/vulkan/samplers.h"

/* A descriptor pool has room for this many descriptors of each type, and for as many sets. So counting
 * descriptors is enough to tell whether a set fits. */
enum { POOL_DESCRIPTORS = VULKAN_MAX_BINDINGS };

void vulkan_descriptors_reset(vulkan_descriptors *descriptors, backend_device *device) {
    descriptors->device = device;
    for (size_t i = 0; i < COUNT_OF(descriptors->pools); i++) {
        descriptors->pools[i].used = 0;
        descriptors->pools[i].descriptors_left = 0;
    }
    texel_bindings_reset(&descriptors->texels, device);
}

void vulkan_descriptors_free(vulkan_descriptors *descriptors) {
    const backend_device *device = descriptors->device;
    for (size_t i = 0; i < COUNT_OF(descriptors->pools); i++) {
        const descriptor_pools *pools = &descriptors->pools[i];
        for (size_t pool = 0; pool < pools->all.count; pool++) {
            device->vk.vkDestroyDescriptorPool(device->handle, pools->all.items[pool], NULL);
        }
        free((void *)pools->all.items);
    }
    texel_bindings_free(&descriptors->texels, device);
}

/* Moves on to an empty descriptor pool: one that an earlier recording used, or else a new one. */
static twq_status next_pool(const backend_device *device, descriptor_pools *pools, bool has_images) {
    if (pools->used < pools->all.count) {
        TRY(VULKAN_CALL(device->vk, vkResetDescriptorPool, device->handle, pools->all.items[pools->used], 0));
    } else {
        /* The two types of buffers are numbered last. */
        uint32_t first = has_images ? 0 : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        VkDescriptorPoolSize sizes[VULKAN_DESCRIPTOR_TYPES];
        for (uint32_t type = 0; type < VULKAN_DESCRIPTOR_TYPES; type++) {
            sizes[type] = (VkDescriptorPoolSize){type, POOL_DESCRIPTORS};
        }
        VkDescriptorPoolCreateInfo info = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
            .maxSets = POOL_DESCRIPTORS,
            .poolSizeCount = VULKAN_DESCRIPTOR_TYPES - first,
            .pPoolSizes = sizes + first,
        };
        TRY(ARRAY_RESERVE(&pools->all, 1));
        TRY(VULKAN_CREATE(device->vk, vkCreateDescriptorPool, &pools->all.items[pools->all.count],
                          device->handle, &info));
        pools->all.count++;
    }
    pools->used++;
    pools->descriptors_left = POOL_DESCRIPTORS;
    return TWQ_OK;
}

static twq_status allocate_set(vulkan_descriptors *descriptors, const backend_kernel *kernel,
                               const vulkan_set *set, VkDescriptorSet *allocated) {
    const backend_device *device = descriptors->device;
    descriptor_pools *pools = &descriptors->pools[kernel->has_images];
    if (pools->descriptors_left < set->descriptor_count) {
        TRY(next_pool(device, pools, kernel->has_images));
    }
    pools->descriptors_left -= set->descriptor_count;
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = pools->all.items[pools->used - 1],
        .descriptorSetCount = 1,
        .pSetLayouts = &set->layout,
    };
    return VULKAN_CALL(device->vk, vkAllocateDescriptorSets, device->handle, &info, allocated);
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

static twq_status describe_image(const step *work, const vulkan_binding *binding, uint32_t element,
                                 VkDescriptorImageInfo *described) {
    const backend_kernel *kernel = work->launch.kernel;
    const backend_image_binding *bound = &work->launch.images[binding->first_slot + element];
    *described = (VkDescriptorImageInfo){.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    if (binding->type == VK_DESCRIPTOR_TYPE_SAMPLER ||
        binding->type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) {
        TRY(vulkan_sampler_find(kernel->device, &bound->sampler,
                                kernel->samples_integers[binding->first_descriptor + element],
                                &described->sampler));
    }
    return bound->image
               ? vulkan_image_view(bound->image, bound->level, bound->level_count, &described->imageView)
               : TWQ_OK;
}

/* The descriptors of one set. Each has its place in the array that suits its type. */
typedef struct set_contents {
    VkDescriptorBufferInfo buffers[VULKAN_MAX_BINDINGS];
    VkDescriptorImageInfo images[VULKAN_MAX_BINDINGS];
    VkBufferView texels[VULKAN_MAX_BINDINGS];
} set_contents;

static twq_status describe_slot(vulkan_descriptors *descriptors, const step *work,
                                const vulkan_binding *binding, uint32_t element, set_contents *contents,
                                uint32_t place) {
    backend_device *device = descriptors->device;
    uint32_t slot = binding->first_slot + element;
    backend_range range = {0};
    if (slot == SLOT_OF_BITS) {
        TRY(texel_bindings_write_bits(&descriptors->texels, work, &range));
    } else {
        range = work->launch.bindings[slot];
    }
    switch (binding->type) {
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
        contents->buffers[place] = describe_range(device, range);
        return TWQ_OK;
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
        return texel_bindings_view(&descriptors->texels, device, range, work->launch.images[slot].format,
                                   &contents->texels[place]);
    default:
        return describe_image(work, binding, element, &contents->images[place]);
    }
}

static twq_status bind_set(vulkan_descriptors *descriptors, VkCommandBuffer commands, const step *work,
                           uint32_t index) {
    const backend_device *device = descriptors->device;
    const backend_kernel *kernel = work->launch.kernel;
    const vulkan_set *set = &kernel->sets[index];
    VkDescriptorSet allocated = VK_NULL_HANDLE;
    if (!set->pushed) {
        TRY(allocate_set(descriptors, kernel, set, &allocated));
    }
    set_contents contents;
    VkWriteDescriptorSet writes[VULKAN_MAX_BINDINGS];
    uint32_t place = 0;
    for (uint32_t i = 0; i < set->binding_count; i++) {
        const vulkan_binding *binding = &set->bindings[i];
        /* Vulkan ignores the two pointers that do not suit the type. */
        writes[i] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = allocated,
            .dstBinding = binding->binding,
            .descriptorCount = binding->count,
            .descriptorType = binding->type,
            .pImageInfo = &contents.images[place],
            .pBufferInfo = &contents.buffers[place],
            .pTexelBufferView = &contents.texels[place],
        };
        for (uint32_t element = 0; element < binding->count; element++) {
            TRY(describe_slot(descriptors, work, binding, element, &contents, place++));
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

static bool is_bound_already(const vulkan_descriptors *descriptors, const step *work) {
    const backend_kernel *kernel = work->launch.kernel;
    return descriptors->bindings &&
           memcmp(descriptors->bindings, work->launch.bindings, kernel->slot_count * sizeof(backend_range)) ==
               0 &&
           (!kernel->has_images || memcmp(descriptors->images, work->launch.images,
                                          kernel->slot_count * sizeof(backend_image_binding)) == 0);
}

twq_status vulkan_descriptors_bind(vulkan_descriptors *descriptors, VkCommandBuffer commands,
                                   const step *work, bool kernel_is_bound) {
    const backend_kernel *kernel = work->launch.kernel;
    if (kernel_is_bound && is_bound_already(descriptors, work)) {
        return TWQ_OK;
    }
    for (uint32_t i = 0; i < kernel->set_count; i++) {
        if (kernel->sets[i].binding_count > 0) {
            TRY(bind_set(descriptors, commands, work, i));
        }
    }
    descriptors->bindings = work->launch.bindings;
    descriptors->images = work->launch.images;
    return TWQ_OK;
}
