/* Creating, wrapping and destroying images. */
#include "runtime/image/image.h"

#include <string.h>

#include "base/options.h"
#include "runtime/image/access.h"

static void image_free(object *self) {
    twq_image *image = (twq_image *)self;
    access_unregister(image);
    if (image->backend_object) {
        image->device->backend->images->destroy(image->backend_object);
    }
    mutex_destroy(&image->lock);
    free(image);
}

static twq_status check_shape(const twq_image_info *info) {
    if (info->width == 0) {
        return FAIL(TWQ_ERROR_INVALID, "width is 0, but must be at least 1");
    }
    if (info->depth > 0 && info->height == 0) {
        return FAIL(TWQ_ERROR_INVALID, "depth is %u, but height is 0", info->depth);
    }
    if (info->depth > 0 && info->layers > 0) {
        return FAIL(TWQ_ERROR_INVALID, "depth is %u and layers is %u, but a 3-D image cannot be an array",
                    info->depth, info->layers);
    }
    uint64_t longest = max_u64(info->width, max_u64(info->height, info->depth));
    uint32_t most_levels = 0;
    while (longest >> most_levels) {
        most_levels++;
    }
    if (info->levels > most_levels) {
        return FAIL(TWQ_ERROR_INVALID, "levels is %u, but a longest side of %u texels allows at most %u",
                    info->levels, (uint32_t)longest, most_levels);
    }
    return TWQ_OK;
}

static twq_status check_limit(const twq_device *device, const char *name, uint32_t value, const char *limit,
                              uint32_t most) {
    return value <= most ? TWQ_OK
                         : FAIL(TWQ_ERROR_LIMIT, "%s is %u, but %s of %s is %u", name, value, limit,
                                device->info.id, most);
}

static twq_status check_info(const twq_device *device, const twq_image_info *info) {
    TRY(format_validate(info->format));
    TRY(check_shape(info));
    if (!(format_uses(device, info->format) & (TWQ_FORMAT_CAN_SAMPLE | TWQ_FORMAT_CAN_STORE))) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "%s has no images of format %s", device->info.id,
                    twq_format_name(info->format));
    }
    static const char *const names[] = {"max_size_1d", "max_size_2d", "max_size_3d"};
    twq_image_limits limits = image_limits(device);
    const uint32_t sides[] = {limits.max_size_1d, limits.max_size_2d, limits.max_size_3d};
    int last = (info->height > 0) + (info->depth > 0);
    TRY(check_limit(device, "width", info->width, names[last], sides[last]));
    TRY(check_limit(device, "height", info->height, names[last], sides[last]));
    TRY(check_limit(device, "depth", info->depth, names[last], sides[last]));
    return check_limit(device, "layers", info->layers, "max_layers", limits.max_layers);
}

/* An API may give an image and a buffer the same handle. So the extents of images get a `device` that no
 * buffer has, since a device's handle is an even address. */
static memory_extent extent_of_handle(const twq_image *image, uint64_t handle) {
    return (memory_extent){.device = (uintptr_t)image->device->handles.device + 1,
                           .handle = handle,
                           .end = image->stand_in->size};
}

static twq_status create_backend_object(twq_image *image, const image_request *request) {
    twq_device *device = image->device;
    const backend_images *images = device->backend->images;
    backend_image *created = NULL;
    twq_status status = images->create(device->backend_object, request, &created, &image->report);
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        device_reclaim_memory(device);
        status = images->create(device->backend_object, request, &created, &image->report);
    }
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        return device_explain_no_memory(device, TWQ_MEMORY_DEVICE, request->bytes);
    }
    TRY(device_track_loss(device, status));
    image->backend_object = created;
    if (images->name) {
        images->name(created, image->info.label);
    }
    return TWQ_OK;
}

static bool have_one_shape(const twq_image *a, const twq_image *b) {
    twq_size3 a_size = image_level_size(&a->info, 0);
    twq_size3 b_size = image_level_size(&b->info, 0);
    return a->texel_bytes == b->texel_bytes && a->stand_in->size == b->stand_in->size &&
           memcmp(&a_size, &b_size, sizeof a_size) == 0;
}

/* If another image has the handle, its stand-in becomes the origin of this one's. The two then share their
 * hazards and their history, and this one keeps the other alive. */
static twq_status find_origin(twq_image *image, uint64_t handle) {
    twq_buffer *origin = owners_find(extent_of_handle(image, handle)).owner;
    image->stand_in->origin = origin;
    if (origin && !have_one_shape(image, origin->image)) {
        return FAIL(TWQ_ERROR_INVALID, "its handle is that of image \"%s\", which has another size",
                    origin->label);
    }
    return TWQ_OK;
}

static twq_status set_up(twq_image *image, const image_request *request) {
    twq_buffer *stand_in = image->stand_in;
    TRY(request->wrapped ? find_origin(image, request->wrapped) : TWQ_OK);
    TRY(create_backend_object(image, request));
    access_register(image);
    if (stand_in->origin) {
        return TWQ_OK;
    }
    /* The program may have put its image in the same memory as another. */
    stand_in->foreign = stand_in->may_alias = image->is_wrapped;
    stand_in->place = extent_of_handle(image, image->report.handle);
    return owners_add(&stand_in->by_handle, stand_in->place, stand_in);
}

static twq_status open_checked(twq_device *device, image_request *request, uint64_t families,
                               twq_image **image) {
    twq_buffer *stand_in = NULL;
    TRY(buffer_open(device, &(buffer_request){0}, request->info.label, &stand_in));
    twq_image *made = NEW(twq_image);
    if (!made) {
        release(stand_in);
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, image_free);
    mutex_create(&made->lock);
    made->stand_in = stand_in;
    made->device = device;
    made->info = request->info;
    made->info.label = stand_in->label;
    made->texel_bytes = (uint32_t)twq_format_size(made->info.format);
    made->is_wrapped = request->wrapped != 0;
    made->families = families;
    stand_in->image = made;
    stand_in->memory_owner = &made->counted;
    stand_in->size = request->bytes = image_level_offset(&made->info, made->info.levels);
    twq_status status = set_up(made, request);
    if (status != TWQ_OK) {
        release(stand_in);
        return status;
    }
    *image = made;
    return TWQ_OK;
}

twq_status image_open(twq_device *device, image_request request, uint64_t families, twq_image **image) {
    twq_status status = check_info(device, &request.info);
    if (status == TWQ_OK) {
        status = open_checked(device, &request, families, image);
    }
    return error_prefix(status, "image \"%s\"", request.info.label);
}

twq_status image_read_desc(const twq_image_desc *desc, const char *default_label, twq_image_info *info) {
    twq_image_desc options;
    TRY(READ_DESC(twq_image_desc, desc, &options));
    *info = (twq_image_info){.format = options.format,
                             .width = options.width,
                             .height = options.height,
                             .depth = options.depth,
                             .layers = options.layers,
                             .levels = options.levels ? options.levels : 1,
                             .label = options.label ? options.label : default_label};
    return TWQ_OK;
}

twq_status twq_image_create(twq_device *device, const twq_image_desc *desc, twq_image **image) {
    REQUIRE(image);
    *image = NULL;
    REQUIRE(device);
    image_request request = {0};
    TRY(image_read_desc(desc, "unnamed", &request.info));
    TRY(device_check(device));
    return image_open(device, request, 0, image);
}

void twq_image_destroy(twq_image *image) {
    if (!image || process_is_forked_child()) {
        return;
    }
    twq_buffer *stand_in = image->stand_in;
    if (image->is_wrapped) {
        /* The program may now destroy its own image, and get the same handle for a new one. */
        owners_remove(&stand_in->by_handle);
    }
    atomic_fetch_add_explicit(&image->device->destroyed_bytes, stand_in->size, memory_order_relaxed);
    release(stand_in);
}

twq_status twq_image_get_info(twq_image *image, twq_image_info *info) {
    REQUIRE(image);
    return WRITE_INFO(twq_image_info, info, &image->info);
}

twq_status image_check(const twq_device *device, const twq_image *image, const char *role) {
    if (!image) {
        return FAIL(TWQ_ERROR_INVALID, "%s has no image", role);
    }
    if (image->device != device) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s is in image \"%s\" of another device (%s) than the one in use (%s)", role,
                    image->info.label, image->device->info.id, device->info.id);
    }
    return TWQ_OK;
}
