#include "backends/vulkan/robustness.h"

texel_check_request vulkan_texel_checks(const vulkan_physical *physical, const kernel_request *request) {
    const VkPhysicalDeviceRobustness2FeaturesEXT *robustness = &physical->features.robustness2;
    const shader_interface *interface = &request->module->interface;
    bool is_checked = request->checks != CHECK_NOTHING;
    /* Plain robustImageAccess is not enough, because it leaves the alpha of a stray read open. */
    texel_check_request wanted = {
        .images = is_checked && !robustness->robustImageAccess2,
        .texel_buffers = is_checked && !robustness->robustBufferAccess2,
        .buffer_atomics = is_checked, /* no device promises their result */
        .has_stand_ins = is_checked && !robustness->nullDescriptor,
        .clamps_layers = is_checked && physical->v10.vendorID == VENDOR_NVIDIA,
        /* The profile's conversions are those of NVIDIA's hardware. */
        .converts_stores = physical->v10.vendorID != VENDOR_NVIDIA,
    };
    /* The bits take the binding after the last of the last set that is in use. */
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        const twq_binding_info *info = &interface->slots[slot].info;
        if (info->access || info->set == wanted.set) {
            wanted.set = info->set;
            wanted.binding = info->binding + 1;
        }
    }
    return wanted;
}

/* `words` holds the module with the checks of its buffers, or nothing if it needs none. */
static twq_status add_texel_checks(const vulkan_physical *physical, const kernel_request *request,
                                   bytes *words) {
    shader module = *request->module;
    if (words->data) {
        module.words = words->data;
        module.word_count = words->size / sizeof(uint32_t);
    }
    bytes checked = {0};
    twq_status status = shader_add_texel_checks(&module, vulkan_texel_checks(physical, request), &checked);
    if (status != TWQ_OK || checked.data) {
        free(words->data);
        *words = checked;
    }
    return status;
}

twq_status vulkan_add_bounds_checks(const vulkan_physical *physical, const kernel_request *request,
                                    uint32_t least_subgroup_size, bytes *words) {
    const vulkan_features *enabled = &physical->features;
    const twq_device_info *info = &physical->described.info;
    /* Plain robustBufferAccess is not enough, because it lets a stray write land anywhere in the buffer. */
    bool is_exact = enabled->robustness2.robustBufferAccess2;
    const bounds_check_request wanted = {
        .ranges = !is_exact,
        /* NVIDIA's driver drops the whole of a vector that straddles the end, so vectors are always
         * checked. */
        .vectors = true,
        .matrices = !(is_exact && enabled->matrix.cooperativeMatrixRobustBufferAccess),
        .spare_shared_bytes = info->max_shared_bytes - request->module->interface.shared_bytes,
        .has_float16 = enabled->v12.shaderFloat16,
        .least_subgroup_size = least_subgroup_size,
    };
    *words = (bytes){0};
    if (request->checks == CHECK_NOTHING) {
        return add_texel_checks(physical, request, words);
    }
    bool is_complete = true;
    TRY(shader_add_bounds_checks(request->module, wanted, words, &is_complete));
    if (!is_complete && !enabled->v10.features.robustBufferAccess) {
        free(words->data);
        *words = (bytes){0};
        return FAIL(
            TWQ_ERROR_UNSUPPORTED,
            "twinq cannot check the bounds of all its buffer accesses, such as those through variable "
            "pointers: enable robustBufferAccess on %s, or set TWQ_KERNEL_NO_BOUNDS_CHECKS",
            physical->v10.deviceName);
    }
    return add_texel_checks(physical, request, words);
}

const void *vulkan_pipeline_robustness(const vulkan_physical *physical, const kernel_request *request) {
    static const VkPipelineRobustnessCreateInfoEXT disabled = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT,
        .storageBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT,
        .uniformBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT,
        .images = VK_PIPELINE_ROBUSTNESS_IMAGE_BEHAVIOR_DISABLED_EXT,
    };
    bool can_choose = physical->features.pipeline_robustness.pipelineRobustness;
    return can_choose && request->checks == CHECK_NOTHING ? &disabled : NULL;
}
