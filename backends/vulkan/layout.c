#include "backends/vulkan/layout.h"

#include "backends/vulkan/device.h"
#include "backends/vulkan/profile.h"
#include "backends/vulkan/robustness.h"

static VkDescriptorType descriptor_type(const twq_binding_info *slot) {
    static const VkDescriptorType types[] = {
        [TWQ_SLOT_BUFFER] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        [TWQ_SLOT_STORAGE_IMAGE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
        [TWQ_SLOT_COMBINED_IMAGE] = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
        [TWQ_SLOT_SAMPLED_IMAGE] = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
        [TWQ_SLOT_SAMPLER] = VK_DESCRIPTOR_TYPE_SAMPLER,
        [TWQ_SLOT_STORAGE_TEXELS] = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
        [TWQ_SLOT_UNIFORM_TEXELS] = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
    };
    return slot->uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : types[slot->kind];
}

/* Adds a descriptor. They must come sorted by set, binding and array element. */
static twq_status add_descriptor(backend_kernel *kernel, const shader_slot *slot, uint32_t number) {
    const twq_binding_info *info = &slot->info;
    const vulkan_physical *physical = &kernel->device->physical;
    TRY(vulkan_check_count(physical, "descriptor sets", info->set + 1,
                           min_u64(physical->v10.limits.maxBoundDescriptorSets, VULKAN_MAX_SETS)));
    kernel->set_count = info->set + 1;
    vulkan_set *set = &kernel->sets[info->set];
    if (set->binding_count == 0) {
        set->bindings = &kernel->bindings[kernel->binding_count];
    }
    if (info->element == 0) {
        kernel->bindings[kernel->binding_count++] =
            (vulkan_binding){.binding = info->binding,
                             .first_slot = number,
                             .type = descriptor_type(info),
                             .first_descriptor = kernel->descriptor_count};
        set->binding_count++;
    }
    kernel->bindings[kernel->binding_count - 1].count++;
    /* A kernel with more descriptors is refused once they have been counted. */
    kernel->samples_integers[kernel->descriptor_count++ % VULKAN_MAX_BINDINGS] = slot->samples_integers;
    set->descriptor_count++;
    kernel->has_images |= info->kind != TWQ_SLOT_BUFFER;
    return TWQ_OK;
}

static twq_status gather_bindings(backend_kernel *kernel, const kernel_request *request) {
    const shader_interface *interface = &request->module->interface;
    const texel_check_request checks = vulkan_texel_checks(&kernel->device->physical, request);
    bool needs_bits = false;
    for (uint32_t slot = 0; slot < interface->slot_count; slot++) {
        TRY(interface->slots[slot].info.access ? add_descriptor(kernel, &interface->slots[slot], slot)
                                               : TWQ_OK);
        needs_bits |= texel_checks_need_bits(&interface->slots[slot], &checks);
    }
    const shader_slot bits = {.info = {.set = checks.set, .binding = checks.binding, .uniform = true}};
    return needs_bits ? add_descriptor(kernel, &bits, SLOT_OF_BITS) : TWQ_OK;
}

static twq_status check_limits(const backend_kernel *kernel) {
    const vulkan_physical *physical = &kernel->device->physical;
    const VkPhysicalDeviceLimits *limits = &physical->v10.limits;
    uint32_t counts[VULKAN_DESCRIPTOR_TYPES] = {0};
    for (uint32_t i = 0; i < kernel->binding_count; i++) {
        counts[kernel->bindings[i].type] += kernel->bindings[i].count;
    }
#define COUNTED(type) counts[VK_DESCRIPTOR_TYPE_##type]
    const struct {
        const char *what;
        uint32_t count;
        uint64_t limit;
    } rows[] = {
        {"storage buffers", COUNTED(STORAGE_BUFFER), limits->maxPerStageDescriptorStorageBuffers},
        {"uniform buffers", COUNTED(UNIFORM_BUFFER), limits->maxPerStageDescriptorUniformBuffers},
        {"samplers", COUNTED(SAMPLER) + COUNTED(COMBINED_IMAGE_SAMPLER),
         limits->maxPerStageDescriptorSamplers},
        {"sampled images and uniform texel buffers",
         COUNTED(SAMPLED_IMAGE) + COUNTED(COMBINED_IMAGE_SAMPLER) + COUNTED(UNIFORM_TEXEL_BUFFER),
         limits->maxPerStageDescriptorSampledImages},
        {"storage images and storage texel buffers", COUNTED(STORAGE_IMAGE) + COUNTED(STORAGE_TEXEL_BUFFER),
         limits->maxPerStageDescriptorStorageImages},
        {kernel->has_images ? "buffers, images and samplers" : "buffers", kernel->descriptor_count,
         min_u64(limits->maxPerStageResources, VULKAN_MAX_BINDINGS)},
    };
#undef COUNTED
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        TRY(vulkan_check_count(physical, rows[i].what, rows[i].count, rows[i].limit));
    }
    return TWQ_OK;
}

static twq_status create_set_layout(backend_device *device, vulkan_set *set) {
    VkDescriptorSetLayoutBinding bindings[VULKAN_MAX_BINDINGS];
    for (uint32_t i = 0; i < set->binding_count; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){
            .binding = set->bindings[i].binding,
            .descriptorType = set->bindings[i].type,
            .descriptorCount = set->bindings[i].count,
            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
        };
    }
    VkDescriptorSetLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags = set->pushed ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0,
        .bindingCount = set->binding_count,
        .pBindings = bindings,
    };
    return VULKAN_CREATE(device->vk, vkCreateDescriptorSetLayout, &set->layout, device->handle, &info);
}

twq_status vulkan_create_layouts(backend_kernel *kernel, const kernel_request *request) {
    backend_device *device = kernel->device;
    TRY(gather_bindings(kernel, request));
    TRY(check_limits(kernel));
    /* Only one set of a layout can use push descriptors. maxPushDescriptors is 0 without the extension. */
    uint32_t first_set = kernel->sets[0].descriptor_count;
    kernel->sets[0].pushed =
        first_set > 0 && first_set <= device->physical.push_descriptor.maxPushDescriptors;
    VkDescriptorSetLayout layouts[VULKAN_MAX_SETS];
    for (uint32_t i = 0; i < kernel->set_count; i++) {
        TRY(create_set_layout(device, &kernel->sets[i]));
        layouts[i] = kernel->sets[i].layout;
    }
    VkPushConstantRange params = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = kernel->params_size};
    VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = kernel->set_count,
        .pSetLayouts = layouts,
        .pushConstantRangeCount = params.size > 0,
        .pPushConstantRanges = &params,
    };
    return VULKAN_CREATE(device->vk, vkCreatePipelineLayout, &kernel->layout, device->handle, &info);
}
