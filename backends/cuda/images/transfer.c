#include "backends/cuda/images/transfer.h"

#include <string.h>

#include "backends/cuda/images/copy.h"
#include "backends/cuda/images/image.h"
#include "backends/cuda/images/textures.h"
#include "base/embedded.h"
#include "base/numbers.h"

/* A larger copy to or from host memory is left to DMA, which keeps no SM waiting for the bus. */
#define SMALL_COPY_BYTES (64 * KIB)

EMBEDDED(cuda_image_copy_fatbin);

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

/* Loading a kernel waits for all running work, so it is not put off until an image needs it. */
twq_status cuda_open_images(backend_device *device) {
    bytes fatbin = {(void *)cuda_image_copy_fatbin, cuda_image_copy_fatbin_size};
    return cuda_load_own_kernel(device, fatbin, "twinq_copy_image", IMAGE_COPY_THREADS,
                                &device->images.copy_kernel);
}

twq_status cuda_prepare_image_kernel(const step *work, cuda_launch *launch) {
    const image_transfer *transfer = &work->image.transfer;
    backend_image *image = transfer->image;
    const twq_image_info *info = &image->info;
    if (!image->has_surfaces) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "this copy needs a surface, but the array was created without "
                                           "CUDA_ARRAY3D_SURFACE_LDST");
    }
    twq_size3 size = transfer->size;
    image_copy_params params = {
        .address = cuda_address(work->image.range),
        .row_bytes = transfer->row_bytes,
        .offset = {transfer->offset.x, transfer->offset.y, transfer->offset.z},
        .size = {size.x, size.y, size.z},
        .dimensions = 1 + (info->height > 0) + (info->depth > 0),
        .layered = info->layers > 0,
        .texel_bytes = (uint32_t)twq_format_size(info->format),
        .widened = cuda_is_widened(info->format),
        .to_image = transfer->action == IMAGE_FROM_BUFFER,
    };
    TRY(cuda_image_surface(image, transfer->level, &params.surface));
    memcpy(launch->values, &params, sizeof params);
    launch->arguments[0] = launch->values;
    launch->kernel = image->device->images.copy_kernel;
    launch->groups = twq_groups((uint32_t)divide_up(size.x, IMAGE_COPY_TILE_WIDTH),
                                (uint32_t)divide_up(size.y, IMAGE_COPY_TILE_HEIGHT), size.z);
    return TWQ_OK;
}

/* In device memory the kernel is faster than the driver's copy.
 * The driver also refuses a range that runs from one registration into the next, and cannot widen texels. */
twq_status cuda_prepare_image_transfer(const step *work, cuda_launch *launch) {
    const image_transfer *transfer = &work->image.transfer;
    backend_range range = work->image.range;
    bool suits_kernel =
        transfer->image->has_surfaces && (!range.buffer->pointer || range.size <= SMALL_COPY_BYTES);
    if (suits_kernel || range.buffer->spans_registrations || cuda_is_widened(transfer->image->info.format)) {
        return cuda_prepare_image_kernel(work, launch);
    }
    launch->kernel = NULL;
    prepare_driver_copy(transfer, range, &launch->copy);
    return TWQ_OK;
}
