#include "backends/vulkan/image.h"

#include <inttypes.h>
#include <string.h>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/image_transfer.h"
#include "backends/vulkan/labels.h"

static void get_limits(backend_device *device, twq_image_limits *limits) {
    const VkPhysicalDeviceLimits *own = &device->physical.v10.limits;
    *limits = (twq_image_limits){
        .max_size_1d = own->maxImageDimension1D,
        .max_size_2d = own->maxImageDimension2D,
        .max_size_3d = own->maxImageDimension3D,
        .max_layers = own->maxImageArrayLayers,
        .max_buffer_texels = own->maxTexelBufferElements,
        .buffer_alignment = own->minTexelBufferOffsetAlignment,
    };
}

static uint32_t get_uses(backend_device *device, twq_format format) {
    return vulkan_format_uses(device, format, VK_IMAGE_TILING_OPTIMAL);
}

static uint32_t get_buffer_uses(const backend_buffer *buffer) {
    return (buffer->usage & VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT ? TWQ_FORMAT_CAN_FETCH_BUFFER : 0) |
           (buffer->usage & VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT ? TWQ_FORMAT_CAN_STORE_BUFFER : 0);
}

static twq_format find_format(uint32_t wanted) {
    for (twq_format format = 1; twq_format_name(format); format++) {
        if (vulkan_format(format) == (VkFormat)wanted) {
            return format;
        }
    }
    return TWQ_FORMAT_NONE;
}

static VkImageUsageFlags shader_usage(uint32_t uses) {
    return (uses & TWQ_FORMAT_CAN_SAMPLE ? VK_IMAGE_USAGE_SAMPLED_BIT : 0) |
           (uses & TWQ_FORMAT_CAN_STORE ? VK_IMAGE_USAGE_STORAGE_BIT : 0);
}

static backend_image *allocate(backend_device *device, const twq_image_info *info) {
    backend_image *made = NEW(backend_image);
    if (made) {
        made->device = device;
        made->info = *info;
        made->kept = VK_IMAGE_LAYOUT_GENERAL;
        mutex_create(&made->lock);
    }
    return made;
}

/* The shader sees unsigned integers of a texel's size, and takes a plain 2-D image as an array of one layer.
 */
static twq_status add_bits(backend_image *image) {
    static const twq_format formats[] = {[1] = TWQ_FORMAT_R8UI,
                                         [2] = TWQ_FORMAT_R16UI,
                                         [4] = TWQ_FORMAT_R32UI,
                                         [8] = TWQ_FORMAT_RG32UI,
                                         [16] = TWQ_FORMAT_RGBA32UI};
    twq_image_info info = image->info;
    info.format = formats[twq_format_size(info.format)];
    info.layers = info.depth ? 0 : (uint32_t)max_u64(info.layers, 1);
    image->as_bits = allocate(image->device, &info);
    if (!image->as_bits) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    image->as_bits->view_usage = VK_IMAGE_USAGE_STORAGE_BIT;
    return TWQ_OK;
}

static VkImageCreateInfo describe(const backend_device *device, const twq_image_info *info, uint32_t uses) {
    VkImageType flat_type = info->height ? VK_IMAGE_TYPE_2D : VK_IMAGE_TYPE_1D;
    return (VkImageCreateInfo){
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = info->depth ? VK_IMAGE_TYPE_3D : flat_type,
        .format = vulkan_format(info->format),
        .extent = {info->width, (uint32_t)max_u64(info->height, 1), (uint32_t)max_u64(info->depth, 1)},
        .mipLevels = info->levels,
        .arrayLayers = (uint32_t)max_u64(info->layers, 1),
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .tiling = VK_IMAGE_TILING_OPTIMAL,
        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | shader_usage(uses),
        .sharingMode = vulkan_sharing_mode(device),
        .queueFamilyIndexCount = device->family_count,
        .pQueueFamilyIndices = device->families,
    };
}

/* The device's limits do not rule out that one format has lower ones, or that the image is too large in all.
 */
static twq_status check_supported(const backend_device *device, const VkImageCreateInfo *info,
                                  uint64_t size) {
    VkImageFormatProperties most;
    VkResult result = device->instance.vkGetPhysicalDeviceImageFormatProperties(
        device->physical.handle, info->format, info->imageType, info->tiling, info->usage, info->flags,
        &most);
    if (result == VK_ERROR_FORMAT_NOT_SUPPORTED) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the device has no %d-D images in this format",
                    info->imageType + 1);
    }
    TRY(vulkan_check(result, "vkGetPhysicalDeviceImageFormatProperties"));
    if (info->extent.width > most.maxExtent.width || info->extent.height > most.maxExtent.height ||
        info->extent.depth > most.maxExtent.depth || info->mipLevels > most.maxMipLevels ||
        info->arrayLayers > most.maxArrayLayers) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "in this format the device takes at most %u x %u x %u texels, %u layers and %u levels",
                    most.maxExtent.width, most.maxExtent.height, most.maxExtent.depth, most.maxArrayLayers,
                    most.maxMipLevels);
    }
    uint64_t most_bytes = min_u64(most.maxResourceSize, device->physical.v11.maxMemoryAllocationSize);
    if (size > most_bytes) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "it needs %" PRIu64 " bytes, but the device's largest image has %" PRIu64, size,
                    most_bytes);
    }
    return TWQ_OK;
}

static twq_status bind_memory(backend_image *image, const VkImageCreateInfo *info) {
    backend_device *device = image->device;
    VkImageMemoryRequirementsInfo2 question = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
        .image = image->handle,
    };
    VkMemoryDedicatedRequirements wish = {.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
    VkMemoryRequirements2 needs = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, .pNext = &wish};
    device->vk.vkGetImageMemoryRequirements2(device->handle, &question, &needs);
    TRY(check_supported(device, info, needs.memoryRequirements.size)); /* now with the driver's padding */
    VkMemoryDedicatedAllocateInfo dedicated = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
        .image = image->handle,
    };
    vulkan_memory_request wanted = {
        .requirements = needs.memoryRequirements,
        .dedicated = wish.prefersDedicatedAllocation ? &dedicated : NULL,
        .for_image = true,
    };
    TRY(vulkan_memory_allocate(device, &wanted, &image->block));
    return VULKAN_CALL(device->vk, vkBindImageMemory, device->handle, image->handle, image->block.memory,
                       image->block.offset);
}

static twq_status create_with_memory(backend_image *image, const image_request *request, uint32_t uses) {
    backend_device *device = image->device;
    VkImageCreateInfo info = describe(device, &image->info, uses);
    TRY(vulkan_image_suits_copy_shader(device, request, uses) ? add_bits(image) : TWQ_OK);
    VkFormat formats[] = {info.format,
                          image->as_bits ? vulkan_format(image->as_bits->info.format) : info.format};
    VkImageFormatListCreateInfo list = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO,
        .viewFormatCount = COUNT_OF(formats),
        .pViewFormats = formats,
    };
    if (formats[1] != formats[0]) {
        info.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
        info.pNext = &list;
    }
    TRY(check_supported(device, &info, request->bytes));
    TRY(VULKAN_CREATE(device->vk, vkCreateImage, &image->handle, device->handle, &info));
    if (image->as_bits) {
        image->as_bits->handle = image->handle;
    }
    return bind_memory(image, &info);
}

static void wrap(backend_image *image, const image_request *request, image_report *report) {
    VkImageUsageFlags usage = request->wrapped_usage;
    memcpy((void *)&image->handle, &request->wrapped, sizeof(uint64_t));
    image->wrapped = true;
    image->kept = request->wrapped_layout;
    uint32_t allowed =
        (usage & VK_IMAGE_USAGE_SAMPLED_BIT ? TWQ_FORMAT_CAN_SAMPLE | TWQ_FORMAT_CAN_FILTER : 0) |
        (usage & VK_IMAGE_USAGE_STORAGE_BIT ? TWQ_FORMAT_CAN_STORE | TWQ_FORMAT_CAN_ATOMIC : 0);
    report->uses = allowed & vulkan_format_uses(image->device, image->info.format, request->wrapped_tiling);
    report->refuses_copy_from = !(usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
    report->refuses_copy_to = !(usage & VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    report->needs_acquiring = image->kept != VK_IMAGE_LAYOUT_GENERAL;
}

static void destroy_views(backend_image *image) {
    backend_device *device = image->device;
    for (size_t i = 0; i < image->views.count; i++) {
        device->vk.vkDestroyImageView(device->handle, image->views.items[i].handle, NULL);
    }
    mutex_destroy(&image->lock);
    free(image->views.items);
}

static void destroy(backend_image *image) {
    backend_device *device = image->device;
    destroy_views(image);
    if (image->as_bits) {
        destroy_views(image->as_bits);
    }
    if (!image->wrapped) {
        device->vk.vkDestroyImage(device->handle, image->handle, NULL);
    }
    if (image->block.slab) {
        vulkan_memory_free(device, &image->block);
    }
    free(image->as_bits);
    free(image);
}

static twq_status create(backend_device *device, const image_request *request, backend_image **image,
                         image_report *report) {
    backend_image *made = allocate(device, &request->info);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *report = (image_report){0};
    twq_status status = TWQ_OK;
    if (request->wrapped) {
        wrap(made, request, report);
    } else {
        report->uses = get_uses(device, request->info.format);
        status = create_with_memory(made, request, report->uses);
    }
    if (status != TWQ_OK) {
        destroy(made);
        return status;
    }
    made->view_usage = shader_usage(report->uses);
    report->handle = (uint64_t)made->handle;
    *image = made;
    return TWQ_OK;
}

static VkImageViewType view_type(const twq_image_info *info) {
    if (info->depth) {
        return VK_IMAGE_VIEW_TYPE_3D;
    }
    if (info->height) {
        return info->layers ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D;
    }
    return info->layers ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
}

/* The caller holds the image's lock. */
static twq_status find_or_add_view(backend_image *image, level_view wanted, VkImageView *view) {
    for (size_t i = 0; i < image->views.count; i++) {
        const level_view *known = &image->views.items[i];
        if (known->level == wanted.level && known->level_count == wanted.level_count) {
            *view = known->handle;
            return TWQ_OK;
        }
    }
    /* The image may have usages that this format does not allow. */
    VkImageViewUsageCreateInfo usage = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                        .usage = image->view_usage};
    VkImageViewCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .pNext = &usage,
        .image = image->handle,
        .viewType = view_type(&image->info),
        .format = vulkan_format(image->info.format),
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, wanted.level, wanted.level_count, 0,
                             (uint32_t)max_u64(image->info.layers, 1)},
    };
    TRY(ARRAY_RESERVE(&image->views, 1));
    TRY(VULKAN_CREATE(image->device->vk, vkCreateImageView, &wanted.handle, image->device->handle, &info));
    image->views.items[image->views.count++] = wanted;
    *view = wanted.handle;
    return TWQ_OK;
}

twq_status vulkan_image_view(backend_image *image, uint32_t level, uint32_t level_count, VkImageView *view) {
    mutex_lock(&image->lock);
    twq_status status = find_or_add_view(image, (level_view){level, level_count, VK_NULL_HANDLE}, view);
    mutex_unlock(&image->lock);
    return status;
}

const backend_images vulkan_images = {
    .needs_initializing = true,
    .get_limits = get_limits,
    .get_uses = get_uses,
    .get_buffer_uses = get_buffer_uses,
    .find_format = find_format,
    .create = create,
    .destroy = destroy,
    .name = vulkan_image_name,
};
