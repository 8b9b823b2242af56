/* What a device can do with each format, and how large its images may be. */
#include "base/formats.h"
#include "base/options.h"
#include "runtime/image/image.h"

twq_status format_validate(twq_format format) {
    return format_find(format) ? TWQ_OK
                               : FAIL(TWQ_ERROR_INVALID, "format is %u, which is no TWQ_FORMAT_* value%s",
                                      format, format == TWQ_FORMAT_NONE ? " that holds texels" : "");
}

uint32_t format_uses(const twq_device *device, twq_format format) {
    const backend_images *images = device->backend->images;
    return images ? images->get_uses(device->backend_object, format) : 0;
}

twq_image_limits image_limits(const twq_device *device) {
    twq_image_limits limits = {0};
    if (device->backend->images) {
        device->backend->images->get_limits(device->backend_object, &limits);
    }
    limits.buffer_alignment = max_u64(limits.buffer_alignment, device->info.binding_alignment);
    return limits;
}

twq_status twq_device_get_format(twq_device *device, twq_format format, twq_format_info *info) {
    REQUIRE(device);
    TRY(check_drivers_usable());
    TRY(format_validate(format));
    const format_facts *facts = format_find(format);
    twq_format_info own = {.uses = format_uses(device, format),
                           .channels = facts->channels,
                           .stored_type = facts->stored_type,
                           .shader_type = facts->shader_type};
    return WRITE_INFO(twq_format_info, info, &own);
}

twq_status twq_device_get_image_limits(twq_device *device, twq_image_limits *limits) {
    REQUIRE(device);
    TRY(check_drivers_usable());
    twq_image_limits own = image_limits(device);
    return WRITE_INFO(twq_image_limits, limits, &own);
}
