#include "backends/cuda/image_transfer.h"

#include <string.h>

#include "backends/cuda/image.h"
#include "backends/cuda/textures.h"
#include "base/embedded.h"
#include "base/numbers.h"

enum { WORKGROUP_SIZE = 256 };

EMBEDDED(cuda_image_transfer_fatbin);

static void prepare_driver_copy(const image_transfer *transfer, backend_range range, CUDA_MEMCPY3D *copy) {
    const twq_image_info *info = &transfer->image->info;
    CUarray array = transfer->image->levels[transfer->level].array;
    size_t texel_bytes = twq_format_size(info->format);
    twq_size3 offset = transfer->offset;
    twq_size3 size = transfer->size;
    if (info->height == 0) {
        /* CUDA counts the layers of a 1-D array in z. */
        offset = (twq_size3){offset.x, 0, offset.y};
        size = (twq_size3){size.x, 1, size.y};
    }
    *copy = (CUDA_MEMCPY3D){.WidthInBytes = size.x * texel_bytes, .Height = size.y, .Depth = size.z};
    if (transfer->action == IMAGE_FROM_BUFFER) {
        copy->srcMemoryType = CU_MEMORYTYPE_UNIFIED;
        copy->srcDevice = cuda_address(range);
        copy->srcPitch = transfer->row_bytes;
        copy->srcHeight = size.y;
        copy->dstMemoryType = CU_MEMORYTYPE_ARRAY;
        copy->dstArray = array;
        copy->dstXInBytes = offset.x * texel_bytes;
        copy->dstY = offset.y;
        copy->dstZ = offset.z;
    } else {
        copy->dstMemoryType = CU_MEMORYTYPE_UNIFIED;
        copy->dstDevice = cuda_address(range);
        copy->dstPitch = transfer->row_bytes;
        copy->dstHeight = size.y;
        copy->srcMemoryType = CU_MEMORYTYPE_ARRAY;
        copy->srcArray = array;
        copy->srcXInBytes = offset.x * texel_bytes;
        copy->srcY = offset.y;
        copy->srcZ = offset.z;
    }
}

/* Loading a kernel waits for all the device's work, so it is not put off until a copy needs it. */
twq_status cuda_open_images(backend_device *device) {
    bytes fatbin = {(void *)cuda_image_transfer_fatbin, cuda_image_transfer_fatbin_size};
    return cuda_load_own_kernel(device, fatbin, "twinq_copy_image", WORKGROUP_SIZE,
                                &device->images.copy_kernel);
}

static bool is_widened(twq_format format) {
    return cuda_array_channels(format) != format_find(format)->channels;
}

twq_status cuda_prepare_image_kernel(const step *work, cuda_launch *launch) {
    const image_transfer *transfer = &work->image.transfer;
    backend_image *image = transfer->image;
    const twq_image_info *info = &image->info;
    if (!image->has_surfaces) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "this copy needs a surface, but the array was created without "
                                           "CUDA_ARRAY3D_SURFACE_LDST");
    }
    launch->kernel = image->device->images.copy_kernel;
    uint64_t surface = 0;
    TRY(cuda_image_surface(image, transfer->level, &surface));
    twq_size3 offset = transfer->offset;
    twq_size3 size = transfer->size;
    /* Each argument gets 16 bytes, and starts at the first of them. */
    const union {
        uint64_t number;
        twq_size3 triple;
    } values[] = {
        {surface},
        {cuda_address(work->image.range)},
        {transfer->row_bytes},
        {.triple = offset},
        {.triple = size},
        {1 + (info->height > 0) + (info->depth > 0)},
        {info->layers > 0},
        {twq_format_size(info->format)},
        {is_widened(info->format)},
        {transfer->action == IMAGE_FROM_BUFFER},
    };
    memcpy(launch->values, values, sizeof values);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        launch->arguments[i] = (char *)launch->values + i * sizeof *values;
    }
    uint64_t groups = divide_up((uint64_t)size.x * size.y * size.z, WORKGROUP_SIZE);
    launch->groups = twq_groups((uint32_t)min_u64(groups, INT32_MAX), 1, 1);
    return TWQ_OK;
}

/* The driver refuses a range that runs from one registration into the next, and cannot widen texels. */
twq_status cuda_prepare_image_transfer(const step *work, cuda_launch *launch) {
    const image_transfer *transfer = &work->image.transfer;
    if (work->image.range.buffer->spans_registrations || is_widened(transfer->image->info.format)) {
        return cuda_prepare_image_kernel(work, launch);
    }
    launch->kernel = NULL;
    prepare_driver_copy(transfer, work->image.range, &launch->copy);
    return TWQ_OK;
}
