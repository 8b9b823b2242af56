#include "backends/vulkan/samplers.h"

enum { FILTERS = 2, ADDRESS_MODES = 4, BORDERS = 3, NUMBER_KINDS = 2 };
enum {
    SAMPLER_KINDS = FILTERS * FILTERS * ADDRESS_MODES * ADDRESS_MODES * ADDRESS_MODES * BORDERS * NUMBER_KINDS
};

static const VkSamplerAddressMode address_modes[ADDRESS_MODES] = {
    [TWQ_ADDRESS_CLAMP] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    [TWQ_ADDRESS_REPEAT] = VK_SAMPLER_ADDRESS_MODE_REPEAT,
    [TWQ_ADDRESS_MIRROR] = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    [TWQ_ADDRESS_BORDER] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
};

static const VkBorderColor border_colours[BORDERS][NUMBER_KINDS] = {
    [TWQ_BORDER_TRANSPARENT] = {VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
                                VK_BORDER_COLOR_INT_TRANSPARENT_BLACK},
    [TWQ_BORDER_BLACK] = {VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK, VK_BORDER_COLOR_INT_OPAQUE_BLACK},
    [TWQ_BORDER_WHITE] = {VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE, VK_BORDER_COLOR_INT_OPAQUE_WHITE},
};

/* Samplers that never read their border count as the same, whatever its colour. */
static size_t kind_of(const twq_sampler *sampler, bool for_integers) {
    size_t kind = sampler->filter * FILTERS + sampler->level_filter;
    bool has_border = false;
    for (size_t i = 0; i < COUNT_OF(sampler->address); i++) {
        kind = kind * ADDRESS_MODES + sampler->address[i];
        has_border |= sampler->address[i] == TWQ_ADDRESS_BORDER;
    }
    return kind * BORDERS * NUMBER_KINDS + (has_border ? sampler->border * NUMBER_KINDS + for_integers : 0);
}

static twq_status create(const backend_device *device, const twq_sampler *wanted, bool for_integers,
                         VkSampler *made) {
    VkFilter filter = wanted->filter == TWQ_FILTER_LINEAR ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    VkSamplerCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
        .magFilter = filter,
        .minFilter = filter,
        .mipmapMode = wanted->level_filter == TWQ_FILTER_LINEAR ? VK_SAMPLER_MIPMAP_MODE_LINEAR
                                                                : VK_SAMPLER_MIPMAP_MODE_NEAREST,
        .addressModeU = address_modes[wanted->address[0]],
        .addressModeV = address_modes[wanted->address[1]],
        .addressModeW = address_modes[wanted->address[2]],
        .maxLod = VK_LOD_CLAMP_NONE,
        .borderColor = border_colours[wanted->border][for_integers],
    };
    return VULKAN_CREATE(device->vk, vkCreateSampler, made, device->handle, &info);
}

static twq_status find_or_create(backend_device *device, const twq_sampler *wanted, bool for_integers,
                                 VkSampler *sampler) {
    device->samplers = device->samplers ? device->samplers : NEW_ARRAY(VkSampler, SAMPLER_KINDS);
    if (!device->samplers) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    VkSampler *kept = &device->samplers[kind_of(wanted, for_integers)];
    TRY(*kept ? TWQ_OK : create(device, wanted, for_integers, kept));
    *sampler = *kept;
    return TWQ_OK;
}

twq_status vulkan_sampler_find(backend_device *device, const twq_sampler *wanted, bool for_integers,
                               VkSampler *sampler) {
    mutex_lock(&device->lock);
    twq_status status = find_or_create(device, wanted, for_integers, sampler);
    mutex_unlock(&device->lock);
    return status;
}

void vulkan_samplers_destroy(backend_device *device) {
    for (size_t i = 0; device->samplers && i < SAMPLER_KINDS; i++) {
        device->vk.vkDestroySampler(device->handle, device->samplers[i], NULL);
    }
    free((void *)device->samplers);
}
