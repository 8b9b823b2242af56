/* The calls of twinq_cuda.h and twinq_vulkan.h that wrap the program's own images, and give the handles
 * behind twinq's. */
#include <twinq_cuda.h>
#include <twinq_vulkan.h>

#include "base/options.h"
#include "runtime/image/access.h"
#include "runtime/interop/interop.h"
#include "runtime/queue/queue.h"

/* The program may write the image through what this returns. */
static void *give_handle(const twq_image *image) {
    buffer_note_unseen_writes(image->stand_in);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the integer holds a handle */
    return (void *)(uintptr_t)image->report.handle;
}

twq_status twq_cuda_get_array(twq_image *image, struct cudaArray **array) {
    REQUIRE(image);
    REQUIRE(array);
    REQUIRE_BACKEND(image->device, TWQ_BACKEND_CUDA);
    if (image->report.is_mipmapped) {
        return FAIL(TWQ_ERROR_INVALID, "image \"%s\" is a mipmapped array: call twq_cuda_get_mipmapped_array",
                    image->info.label);
    }
    *array = give_handle(image);
    return TWQ_OK;
}

twq_status twq_cuda_get_mipmapped_array(twq_image *image, struct cudaMipmappedArray **array) {
    REQUIRE(image);
    REQUIRE(array);
    REQUIRE_BACKEND(image->device, TWQ_BACKEND_CUDA);
    if (!image->report.is_mipmapped) {
        return FAIL(TWQ_ERROR_INVALID, "image \"%s\" is not a mipmapped array: call twq_cuda_get_array",
                    image->info.label);
    }
    *array = give_handle(image);
    return TWQ_OK;
}

static twq_status wrap_array(twq_device *device, image_request request, const twq_image_desc *desc,
                             twq_image **image) {
    TRY(image_read_desc(desc, "wrapped", &request.info));
    if (!request.is_mipmapped && request.info.levels > 1) {
        return FAIL(TWQ_ERROR_INVALID,
                    "image \"%s\": levels is %u, but an array has one: call twq_cuda_wrap_mipmapped_array",
                    request.info.label, request.info.levels);
    }
    return image_open(device, request, 0, image);
}

twq_status twq_cuda_wrap_array(twq_device *device, struct cudaArray *array, const twq_image_desc *desc,
                               twq_image **image) {
    REQUIRE(image);
    *image = NULL;
    REQUIRE(device);
    REQUIRE(array);
    REQUIRE_BACKEND(device, TWQ_BACKEND_CUDA);
    return wrap_array(device, (image_request){.wrapped = (uintptr_t)array}, desc, image);
}

twq_status twq_cuda_wrap_mipmapped_array(twq_device *device, struct cudaMipmappedArray *array,
                                         const twq_image_desc *desc, twq_image **image) {
    REQUIRE(image);
    *image = NULL;
    REQUIRE(device);
    REQUIRE(array);
    REQUIRE_BACKEND(device, TWQ_BACKEND_CUDA);
    return wrap_array(device, (image_request){.wrapped = (uintptr_t)array, .is_mipmapped = true}, desc,
                      image);
}

twq_status twq_vulkan_get_image(twq_queue *queue, twq_image *image, VkImage *handle) {
    REQUIRE(queue);
    REQUIRE(image);
    REQUIRE(handle);
    REQUIRE_BACKEND(image->device, TWQ_BACKEND_VULKAN);
    TRY(queue_check(queue, "give a VkImage"));
    TRY(image_check(queue->device, image, "the handle"));
    TRY(access_initialize(queue, image));
    TRY(twq_queue_flush(queue));
    *handle = give_handle(image);
    return TWQ_OK;
}

static twq_status check_kind(const VkImageCreateInfo *given) {
    if (given->sType != VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO) {
        return FAIL(TWQ_ERROR_INVALID, "create_info has sType %d, so it is no VkImageCreateInfo",
                    given->sType);
    }
    if (given->samples != VK_SAMPLE_COUNT_1_BIT) {
        return FAIL(given->samples ? TWQ_ERROR_UNSUPPORTED : TWQ_ERROR_INVALID,
                    "samples is %d, but must be 1, since twinq has no multisampling", given->samples);
    }
    if (given->tiling != VK_IMAGE_TILING_OPTIMAL && given->tiling != VK_IMAGE_TILING_LINEAR) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "tiling is %d, but must be optimal or linear", given->tiling);
    }
    if (given->flags & VK_IMAGE_CREATE_PROTECTED_BIT) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "it is protected, and twinq submits no protected work");
    }
    return TWQ_OK;
}

static twq_status read_shape(const VkImageCreateInfo *given, twq_image_info *info) {
    VkExtent3D extent = given->extent;
    bool has_height = given->imageType == VK_IMAGE_TYPE_2D || given->imageType == VK_IMAGE_TYPE_3D;
    bool has_depth = given->imageType == VK_IMAGE_TYPE_3D;
    if ((!has_height && given->imageType != VK_IMAGE_TYPE_1D) || extent.height == 0 || extent.depth == 0 ||
        (!has_height && extent.height > 1) || (!has_depth && extent.depth > 1) || given->mipLevels == 0 ||
        given->arrayLayers == 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "no VkImage has imageType %d, an extent of %u x %u x %u, %u mipLevels and %u arrayLayers",
                    given->imageType, extent.width, extent.height, extent.depth, given->mipLevels,
                    given->arrayLayers);
    }
    info->width = extent.width;
    info->height = has_height ? extent.height : 0;
    info->depth = has_depth ? extent.depth : 0;
    info->layers = given->arrayLayers > 1 ? given->arrayLayers : 0;
    info->levels = given->mipLevels;
    return TWQ_OK;
}

/* Only the program knows which family owns an exclusive image, so all may use that. */
static twq_status read_families(const VkImageCreateInfo *given, uint64_t *families) {
    if (given->sharingMode != VK_SHARING_MODE_CONCURRENT) {
        return TWQ_OK;
    }
    if (!given->pQueueFamilyIndices) {
        return FAIL(TWQ_ERROR_INVALID, "sharingMode is concurrent, but pQueueFamilyIndices is NULL");
    }
    for (uint32_t i = 0; i < given->queueFamilyIndexCount; i++) {
        *families |= given->pQueueFamilyIndices[i] < 64 ? UINT64_C(1) << given->pQueueFamilyIndices[i] : 0;
    }
    return TWQ_OK;
}

static twq_status read_create_info(const twq_device *device, const VkImageCreateInfo *given,
                                   image_request *request, uint64_t *families) {
    TRY(check_kind(given));
    request->info.format = device->backend->images->find_format(given->format);
    if (!request->info.format) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "VkFormat %d is none of twinq's formats, whose channels are R, RG or RGBA and all of one "
                    "size: blit the image to such a format",
                    given->format);
    }
    if (request->wrapped_layout == VK_IMAGE_LAYOUT_UNDEFINED ||
        request->wrapped_layout == VK_IMAGE_LAYOUT_PREINITIALIZED) {
        return FAIL(
            TWQ_ERROR_INVALID,
            "layout is %u, in which no image can be kept: give a new image a layout with a barrier first",
            request->wrapped_layout);
    }
    request->wrapped_usage = given->usage;
    request->wrapped_tiling = given->tiling;
    TRY(read_shape(given, &request->info));
    return read_families(given, families);
}

twq_status twq_vulkan_wrap_image(twq_device *device, VkImage handle, const VkImageCreateInfo *create_info,
                                 VkImageLayout layout, twq_image **image) {
    REQUIRE(image);
    *image = NULL;
    REQUIRE(device);
    REQUIRE(handle);
    REQUIRE(create_info);
    REQUIRE_BACKEND(device, TWQ_BACKEND_VULKAN);
    image_request request = {.info.label = "wrapped", .wrapped = (uintptr_t)handle, .wrapped_layout = layout};
    uint64_t families = 0;
    TRY(error_prefix(read_create_info(device, create_info, &request, &families), "image \"wrapped\""));
    return image_open(device, request, families, image);
}
