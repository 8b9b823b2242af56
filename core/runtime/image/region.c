/* Levels and regions: their sizes, their checks, and where they lie in an image's stand-in. */
#include "runtime/image/image.h"

static uint32_t halved(uint32_t side, uint32_t level) {
    return level < 32 && side >> level > 0 ? side >> level : 1;
}

twq_size3 image_level_size(const twq_image_info *info, uint32_t level) {
    twq_size3 size = {halved(info->width, level), halved(info->height, level), halved(info->depth, level)};
    if (info->layers > 0) {
        *(info->height > 0 ? &size.z : &size.y) = info->layers;
    }
    return size;
}

uint64_t image_level_offset(const twq_image_info *info, uint32_t level) {
    uint64_t texels = 0;
    for (uint32_t i = 0; i < level; i++) {
        twq_size3 size = image_level_size(info, i);
        texels += (uint64_t)size.x * size.y * size.z;
    }
    return texels > 0 ? texels * twq_format_size(info->format) : 0;
}

twq_range image_levels_range(const twq_image *image, uint32_t level, uint32_t level_count) {
    uint64_t start = image_level_offset(&image->info, level);
    return twq_part(image->stand_in, start, image_level_offset(&image->info, level + level_count) - start);
}

static uint32_t level_at(const twq_image_info *info, uint64_t offset) {
    uint32_t level = 0;
    while (image_level_offset(info, level + 1) <= offset) {
        level++;
    }
    return level;
}

void image_append_levels(text *out, twq_range range) {
    const twq_image_info *info = &range.buffer->image->info;
    uint32_t first = level_at(info, range.offset);
    uint32_t last = level_at(info, range.offset + range.size - 1);
    if (first < last) {
        text_format(out, "levels %u to %u of ", first, last);
    } else if (info->levels > 1) {
        text_format(out, "level %u of ", first);
    }
    text_format(out, "image \"%s\"", info->label);
}

twq_region twq_level(twq_image *image, uint32_t level) {
    twq_region region = {.image = image, .level = level};
    if (image) {
        region.size = image_level_size(&image->info, level);
    }
    return region;
}

twq_status region_check(const twq_device *device, twq_region region, const char *role) {
    TRY(image_check(device, region.image, role));
    const twq_image_info *info = &region.image->info;
    if (region.reserved != 0) {
        return FAIL(TWQ_ERROR_INVALID, "%s has reserved %u, but that must be 0", role, region.reserved);
    }
    if (region.level >= info->levels) {
        return FAIL(TWQ_ERROR_INVALID, "%s is in level %u, but the last level of image \"%s\" is %u", role,
                    region.level, info->label, info->levels - 1);
    }
    twq_size3 at = region.offset;
    twq_size3 size = region.size;
    twq_size3 whole = image_level_size(info, region.level);
    if (!span_fits(at.x, size.x, whole.x) || !span_fits(at.y, size.y, whole.y) ||
        !span_fits(at.z, size.z, whole.z)) {
        return FAIL(
            TWQ_ERROR_INVALID,
            "%s has %u x %u x %u texels at (%u, %u, %u), but level %u of image \"%s\" has %u x %u x %u", role,
            size.x, size.y, size.z, at.x, at.y, at.z, region.level, info->label, whole.x, whole.y, whole.z);
    }
    /* Left alone, a size such as {16, 16} would silently do nothing. */
    if (size.x > 0 && ((size.y == 0 && whole.y == 1) || (size.y > 0 && size.z == 0 && whole.z == 1))) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has %u x %u x %u texels of image \"%s\", but a dimension that is not used must be 1",
                    role, size.x, size.y, size.z, info->label);
    }
    return TWQ_OK;
}

uint64_t region_row_bytes(twq_region region) {
    return (uint64_t)region.size.x * region.image->texel_bytes;
}

uint64_t region_rows(twq_region region) {
    return (uint64_t)region.size.y * region.size.z;
}

uint64_t region_bytes(twq_region region) {
    return region_rows(region) * region_row_bytes(region);
}

/* The part of the stand-in from a region's first texel to its last. */
static twq_range enclosing_range(twq_region region) {
    const twq_image *image = region.image;
    twq_size3 whole = image_level_size(&image->info, region.level);
    uint64_t first = ((uint64_t)region.offset.z * whole.y + region.offset.y) * whole.x + region.offset.x;
    uint64_t count = ((uint64_t)(region.size.z - 1) * whole.y + region.size.y - 1) * whole.x + region.size.x;
    return twq_part(image->stand_in,
                    image_level_offset(&image->info, region.level) + first * image->texel_bytes,
                    count * image->texel_bytes);
}

/* A command counts as using its whole level, since a backend may bind that. But a checked device would then
 * report a conflict between boxes that lie side by side, so it gets exactly the box's rows. */
twq_status region_use(operation *work, twq_region region, twq_access access) {
    if (region_bytes(region) == 0) {
        return TWQ_OK;
    }
    if (!region.image->device->checked) {
        return operation_use(work, image_levels_range(region.image, region.level, 1), access);
    }
    twq_range enclosing = enclosing_range(region);
    if (enclosing.size == region_bytes(region)) {
        return operation_use(work, enclosing, access);
    }
    FOR_EACH_PIECE(row, region, region_row_bytes(region)) {
        TRY(operation_use(work, enclosing_range(row.region), access));
    }
    return TWQ_OK;
}

region_piece region_piece_at(twq_region region, uint64_t offset, uint64_t most_bytes) {
    region_piece piece = {region, offset, 0};
    if (offset >= region_bytes(region)) {
        return piece;
    }
    twq_size3 size = region.size;
    uint64_t texel = offset / region.image->texel_bytes;
    uint64_t most = most_bytes / region.image->texel_bytes;
    uint64_t slice = (uint64_t)size.x * size.y;
    twq_size3 at = {(uint32_t)(texel % size.x), (uint32_t)(texel % slice / size.x),
                    (uint32_t)(texel / slice)};
    if (slice <= most) {
        size.z = (uint32_t)min_u64(size.z - at.z, most / slice);
    } else if (size.x <= most) {
        size = (twq_size3){size.x, (uint32_t)min_u64(size.y - at.y, most / size.x), 1};
    } else {
        size = (twq_size3){(uint32_t)min_u64(size.x - at.x, most), 1, 1};
    }
    piece.region.offset = (twq_size3){region.offset.x + at.x, region.offset.y + at.y, region.offset.z + at.z};
    piece.region.size = size;
    piece.bytes = region_bytes(piece.region);
    return piece;
}
