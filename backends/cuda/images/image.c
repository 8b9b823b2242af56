/* Freeing an array waits until the whole device is idle. So a destroyed image is deferred like a mapped
 * buffer (buffer.c), and a later request for the same shape may reuse it. */
#include "backends/cuda/images/image.h"

#include "backends/cuda/images/textures.h"
#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"

/* An array takes at least about this much memory, however few texels it has. */
#define SMALLEST_ARRAY_BYTES (64 * KIB)

static uint32_t least_of(const backend_device *device, CUdevice_attribute a, CUdevice_attribute b) {
    return (uint32_t)min_u64(cuda_attribute(device->handle, a), cuda_attribute(device->handle, b));
}

uint32_t cuda_max_linear_texels(const backend_device *device) {
    return cuda_attribute(device->handle, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
}

/* Arrays with levels or layers have the lowest limits. textures.c explains that of texel buffers. */
static void get_limits(backend_device *device, twq_image_limits *limits) {
    limits->max_size_1d = least_of(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH,
                                   CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH);
    limits->max_size_2d = least_of(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT,
                                   CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT);
    limits->max_size_3d = least_of(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
                                   CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH);
    limits->max_layers = least_of(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
                                  CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS);
    limits->max_buffer_texels = cuda_max_linear_texels(device) / 2;
    limits->buffer_alignment = TRANSLATED_BINDING_ALIGNMENT;
}

static uint32_t get_uses(backend_device *device, twq_format format) {
    (void)device;
    channel_kind kind = format_find(format)->kind;
    uint32_t uses = TWQ_FORMAT_CAN_SAMPLE;
    if (kind != CHANNEL_INTEGER) {
        uses |= TWQ_FORMAT_CAN_FILTER;
    }
    if (kind != CHANNEL_SRGB) {
        uses |= TWQ_FORMAT_CAN_STORE | TWQ_FORMAT_CAN_STORE_BUFFER;
    }
    if (!cuda_is_widened(format)) {
        uses |= TWQ_FORMAT_CAN_FETCH_BUFFER;
    }
    if (format == TWQ_FORMAT_R32UI || format == TWQ_FORMAT_R32I) {
        uses |= TWQ_FORMAT_CAN_ATOMIC;
    }
    return uses;
}

CUarray_format cuda_channel_format(const format_facts *facts) {
    switch (facts->stored_type) {
    case TWQ_TYPE_U8:
        return CU_AD_FORMAT_UNSIGNED_INT8;
    case TWQ_TYPE_I8:
        return CU_AD_FORMAT_SIGNED_INT8;
    case TWQ_TYPE_U16:
        return CU_AD_FORMAT_UNSIGNED_INT16;
    case TWQ_TYPE_I16:
        return CU_AD_FORMAT_SIGNED_INT16;
    case TWQ_TYPE_U32:
        return CU_AD_FORMAT_UNSIGNED_INT32;
    case TWQ_TYPE_I32:
        return CU_AD_FORMAT_SIGNED_INT32;
    case TWQ_TYPE_F16:
        return CU_AD_FORMAT_HALF;
    default:
        return CU_AD_FORMAT_FLOAT;
    }
}

/* A surface converts what it stores only if its array says that the channels are normalised. */
static CUarray_format array_format(twq_format format) {
    const format_facts *facts = format_find(format);
    if (facts->kind == CHANNEL_INTEGER || facts->kind == CHANNEL_FLOAT) {
        return cuda_channel_format(facts);
    }
    bool is_wide = twq_type_size(facts->stored_type) == 2;
    CUarray_format one_channel = facts->kind == CHANNEL_SNORM
                                     ? (is_wide ? CU_AD_FORMAT_SNORM_INT16X1 : CU_AD_FORMAT_SNORM_INT8X1)
                                     : (is_wide ? CU_AD_FORMAT_UNORM_INT16X1 : CU_AD_FORMAT_UNORM_INT8X1);
    /* Those of two and of four channels follow it. */
    return one_channel + cuda_array_channels(format) / 2;
}

twq_size3 cuda_level_size(const twq_image_info *info, uint32_t level) {
    twq_size3 size = {(uint32_t)max_u64(info->width >> level, 1), (uint32_t)max_u64(info->height >> level, 1),
                      (uint32_t)max_u64(info->depth >> level, 1)};
    if (info->layers > 0) {
        *(info->height > 0 ? &size.z : &size.y) = info->layers;
    }
    return size;
}

static CUDA_ARRAY3D_DESCRIPTOR describe_array(const twq_image_info *info) {
    return (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = info->width,
        .Height = info->height,
        .Depth = info->layers > 0 ? info->layers : info->depth,
        .Format = array_format(info->format),
        .NumChannels = cuda_array_channels(info->format),
        .Flags = CUDA_ARRAY3D_SURFACE_LDST | (info->layers > 0 ? CUDA_ARRAY3D_LAYERED : 0),
    };
}

/* Frees an image, which may be only partly created. */
static void free_now(backend_image *image) {
    backend_device *device = image->device;
    cuda_textures_destroy(device, &image->textures);
    for (uint32_t i = 0; i < image->info.levels; i++) {
        if (image->levels[i].surface) {
            CUDA_QUIET(device, cuSurfObjectDestroy, image->levels[i].surface);
        }
    }
    if (!image->is_wrapped && image->mipmapped) {
        CUDA_QUIET(device, cuMipmappedArrayDestroy, image->mipmapped);
    } else if (!image->is_wrapped && image->levels[0].array) {
        CUDA_QUIET(device, cuArrayDestroy, image->levels[0].array);
    }
    free(image);
}

void cuda_free_images(backend_image *first) {
    while (first) {
        backend_image *next = first->next_deferred;
        free_now(first);
        first = next;
    }
}

void cuda_close_images(backend_device *device) {
    cuda_kernel_destroy(device->images.copy_kernel);
    if (device->images.locks) {
        CUDA_QUIET(device, cuMemFree, device->images.locks);
    }
}

/* An estimate, which leaves out the smaller levels. */
static uint64_t image_bytes(const twq_image_info *info) {
    twq_size3 size = cuda_level_size(info, 0);
    return max_u64((uint64_t)size.x * size.y * size.z * twq_format_size(info->format), SMALLEST_ARRAY_BYTES);
}

static void destroy(backend_image *image) {
    if (image->is_wrapped) {
        free_now(image);
        return;
    }
    backend_device *device = image->device;
    mutex_lock(&device->lock);
    image->next_deferred = device->images.deferred;
    device->images.deferred = image;
    device->deferred_bytes += image_bytes(&image->info);
    mutex_unlock(&device->lock);
    cuda_free_deferred_if_due(device);
}

static bool have_same_shape(const twq_image_info *a, const twq_image_info *b) {
    return a->format == b->format && a->width == b->width && a->height == b->height && a->depth == b->depth &&
           a->layers == b->layers && a->levels == b->levels;
}

/* Returns NULL if no deferred image has the shape. */
static backend_image *reuse_deferred(backend_device *device, const twq_image_info *info) {
    backend_image *found = NULL;
    mutex_lock(&device->lock);
    backend_image **link = &device->images.deferred;
    for (int i = 0; *link && i < CUDA_DEFERRED_SEARCH_LENGTH; i++, link = &(*link)->next_deferred) {
        if (have_same_shape(&(*link)->info, info)) {
            found = *link;
            *link = found->next_deferred;
            device->deferred_bytes -= image_bytes(info);
            break;
        }
    }
    mutex_unlock(&device->lock);
    return found;
}

static twq_status find_levels(backend_image *image) {
    for (uint32_t i = 0; image->mipmapped && i < image->info.levels; i++) {
        TRY(CUDA(image->device, cuMipmappedArrayGetLevel, &image->levels[i].array, image->mipmapped, i));
    }
    return TWQ_OK;
}

static twq_status allocate(backend_image *image) {
    CUDA_ARRAY3D_DESCRIPTOR desc = describe_array(&image->info);
    image->has_surfaces = true;
    if (image->info.levels == 1) {
        return CUDA(image->device, cuArray3DCreate, &image->levels[0].array, &desc);
    }
    TRY(CUDA(image->device, cuMipmappedArrayCreate, &image->mipmapped, &desc, image->info.levels));
    return find_levels(image);
}

/* The program's array may hold a normalised format as plain integers, as cudaMallocArray makes for uchar4. */
static twq_status check_wrapped(const twq_image_info *info, const CUDA_ARRAY3D_DESCRIPTOR *found) {
    CUDA_ARRAY3D_DESCRIPTOR wanted = describe_array(info);
    if (found->Flags & CUDA_ARRAY3D_CUBEMAP) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the array is a cube map, which twinq does not support");
    }
    if (found->Width != wanted.Width || found->Height != wanted.Height || found->Depth != wanted.Depth ||
        (found->Flags ^ wanted.Flags) & CUDA_ARRAY3D_LAYERED) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the array has width %zu, height %zu and %s %zu, but the desc has width %u, height %u, "
                    "depth %u and layers %u",
                    found->Width, found->Height, found->Flags & CUDA_ARRAY3D_LAYERED ? "layers" : "depth",
                    found->Depth, info->width, info->height, info->depth, info->layers);
    }
    CUarray_format plain = cuda_channel_format(format_find(info->format));
    if ((found->Format != wanted.Format && found->Format != plain) ||
        found->NumChannels != wanted.NumChannels) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the array has %u channels of CUarray_format 0x%x, but the format %s needs %u of 0x%x",
                    found->NumChannels, found->Format, twq_format_name(info->format), wanted.NumChannels,
                    plain);
    }
    return TWQ_OK;
}

static twq_status wrap(backend_image *image, const image_request *request) {
    void *handle = (void *)(uintptr_t)request->wrapped; /* NOLINT(performance-no-int-to-ptr) */
    image->is_wrapped = true;
    if (request->is_mipmapped) {
        image->mipmapped = handle;
    } else {
        image->levels[0].array = handle;
    }
    twq_status status = find_levels(image);
    if (status != TWQ_OK) {
        return status == TWQ_ERROR_DEVICE_LOST
                   ? status
                   : FAIL(TWQ_ERROR_INVALID, "the array does not have the desc's %u levels",
                          image->info.levels);
    }
    CUDA_ARRAY3D_DESCRIPTOR found = {0};
    TRY(CUDA(image->device, cuArray3DGetDescriptor, &found, image->levels[0].array));
    image->has_surfaces = found.Flags & CUDA_ARRAY3D_SURFACE_LDST;
    image->stores_integers = found.Format != array_format(image->info.format);
    return check_wrapped(&image->info, &found);
}

static twq_status create_new(backend_device *device, const image_request *request, backend_image **image) {
    backend_image *made = NEW(backend_image);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    made->info = request->info;
    twq_status status = request->wrapped ? wrap(made, request) : allocate(made);
    if (status != TWQ_OK) {
        free_now(made);
        if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
            /* This makes room for the runtime's second attempt. */
            cuda_free_deferred(device);
        }
        return status;
    }
    *image = made;
    return TWQ_OK;
}

static twq_status create(backend_device *device, const image_request *request, backend_image **image,
                         image_report *report) {
    backend_image *made = request->wrapped ? NULL : reuse_deferred(device, &request->info);
    if (!made) {
        TRY(create_new(device, request, &made));
    }
    *image = made;
    uint32_t lacking = made->has_surfaces ? 0 : TWQ_FORMAT_CAN_STORE | TWQ_FORMAT_CAN_ATOMIC;
    *report = (image_report){
        .handle = made->mipmapped ? (uintptr_t)made->mipmapped : (uintptr_t)made->levels[0].array,
        .uses = get_uses(device, request->info.format) & ~lacking,
        .is_mipmapped = made->mipmapped != NULL,
    };
    return TWQ_OK;
}

const backend_images cuda_images = {
    .get_limits = get_limits,
    .get_uses = get_uses,
    .create = create,
    .destroy = destroy,
};
