/* Vulkan's names for twinq's formats, and what a device can do with each. */
#include "backends/vulkan/device.h"
#include "backends/vulkan/image.h"
#include "base/formats.h"

/* The three formats that have one kind of channel. */
#define FAMILY(suffix, bits, kind)                                 \
    [TWQ_FORMAT_R##suffix] = VK_FORMAT_R##bits##_##kind,           \
    [TWQ_FORMAT_RG##suffix] = VK_FORMAT_R##bits##G##bits##_##kind, \
    [TWQ_FORMAT_RGBA##suffix] = VK_FORMAT_R##bits##G##bits##B##bits##A##bits##_##kind

static const VkFormat formats[LAST_FORMAT + 1] = {
    FAMILY(8, 8, UNORM),     FAMILY(8_SNORM, 8, SNORM), FAMILY(8UI, 8, UINT),        FAMILY(8I, 8, SINT),
    FAMILY(8_SRGB, 8, SRGB), FAMILY(16, 16, UNORM),     FAMILY(16_SNORM, 16, SNORM), FAMILY(16UI, 16, UINT),
    FAMILY(16I, 16, SINT),   FAMILY(16F, 16, SFLOAT),   FAMILY(32UI, 32, UINT),      FAMILY(32I, 32, SINT),
    FAMILY(32F, 32, SFLOAT),
};

VkFormat vulkan_format(twq_format format) {
    return formats[format];
}

static uint32_t use_if(VkFormatFeatureFlags features, VkFormatFeatureFlags needed, uint32_t use) {
    return (features & needed) == needed ? use : 0;
}

uint32_t vulkan_format_uses(const backend_device *device, twq_format format, VkImageTiling tiling) {
    VkFormatProperties properties;
    device->instance.vkGetPhysicalDeviceFormatProperties(device->physical.handle, formats[format],
                                                         &properties);
    VkFormatFeatureFlags image =
        tiling == VK_IMAGE_TILING_LINEAR ? properties.linearTilingFeatures : properties.optimalTilingFeatures;
    const VkFormatFeatureFlags copies =
        VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_TRANSFER_DST_BIT;
    const VkFormatFeatureFlags samples = copies | VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    const VkFormatFeatureFlags stores = copies | VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
    /* A view's format must suit each usage of its buffer, and twinq's buffers have both. */
    const VkFormatFeatureFlags texels =
        VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT | VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT;
    uint32_t uses =
        use_if(image, samples, TWQ_FORMAT_CAN_SAMPLE) |
        use_if(image, samples | VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT, TWQ_FORMAT_CAN_FILTER) |
        use_if(image, stores, TWQ_FORMAT_CAN_STORE) |
        use_if(image, stores | VK_FORMAT_FEATURE_STORAGE_IMAGE_ATOMIC_BIT, TWQ_FORMAT_CAN_ATOMIC) |
        use_if(properties.bufferFeatures, texels, TWQ_FORMAT_CAN_FETCH_BUFFER | TWQ_FORMAT_CAN_STORE_BUFFER);
    /* Some drivers claim to filter integers, or to do atomics on several channels, which SPIR-V cannot ask
     * for.
     */
    const format_facts *facts = format_find(format);
    if (facts->kind == CHANNEL_INTEGER) {
        uses &= ~(uint32_t)TWQ_FORMAT_CAN_FILTER;
    }
    if (facts->channels != 1 || twq_format_size(format) != sizeof(uint32_t)) {
        uses &= ~(uint32_t)TWQ_FORMAT_CAN_ATOMIC;
    }
    return uses;
}
