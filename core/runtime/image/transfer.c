#include "runtime/image/transfer.h"

#include "runtime/trace/details.h"

/* The image is alive whenever this is read, since the operation holds it. */
static void describe(const void *summary, text *details) {
    const twq_region *region = summary;
    text size = {0};
    text_format(&size, "%ux%ux%u", region->size.x, region->size.y, region->size.z);
    details_add_string(details, "image", region->image->info.label);
    details_add_string(details, "format", twq_format_name(region->image->info.format));
    details_add_number(details, "level", region->level);
    details_add_text(details, "texels", &size);
    details_add_number(details, "bytes", region_bytes(*region));
}

const operation_kind image_copy_operation = {.name = "copy", .copies = true, .describe = describe};
const operation_kind image_clear_operation = {.name = "clear", .describe = describe};

twq_status transfer_check(const twq_device *device, twq_region region, twq_access access, const char *role) {
    TRY(region_check(device, region, role));
    bool writes = access == TWQ_ACCESS_WRITE;
    if (writes ? region.image->report.refuses_copy_to : region.image->report.refuses_copy_from) {
        return FAIL(TWQ_ERROR_INVALID, "image \"%s\" was created without the transfer-%s usage",
                    region.image->info.label, writes ? "destination" : "source");
    }
    return TWQ_OK;
}

twq_status transfer_use(operation *work, twq_region region, twq_access access) {
    if (!work->summary && region_bytes(region) > 0) {
        work->summary = arena_copy(&work->memory, &region, sizeof region);
        TRY(work->summary ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    }
    return region_use(work, region, access);
}

twq_status transfer_add(operation *work, image_action action, twq_region region, twq_range range,
                        uint64_t row_bytes) {
    row_bytes = row_bytes > 0 ? row_bytes : region_row_bytes(region);
    range.size = (region_rows(region) - 1) * row_bytes + region_row_bytes(region);
    step copy = {
        .kind = STEP_IMAGE,
        .label = work->label,
        .image.transfer = {.action = action,
                           .level = region.level,
                           .image = region.image->backend_object,
                           .offset = region.offset,
                           .size = region.size,
                           .row_bytes = row_bytes},
        .image.range = range_for_backend(range),
    };
    return ARRAY_PUSH(&work->steps, copy);
}
