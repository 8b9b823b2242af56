/* The commands that copy between an image and a buffer, or between two images. */
#include <inttypes.h>

#include "base/options.h"
#include "runtime/image/transfer.h"

/* A copy between a region and rows in a buffer. */
typedef struct buffer_copy {
    image_action action;
    twq_region region;
    twq_range range;
    uint64_t row_bytes;
} buffer_copy;

/* Checks the range and the rows. It makes `row_bytes` explicit, and cuts the range off after the last row. */
static twq_status fit_range(const twq_device *device, buffer_copy *copy, const char *role) {
    TRY(range_check(device, copy->range, role));
    uint64_t texel_bytes = region_row_bytes(copy->region);
    uint64_t rows = texel_bytes > 0 ? region_rows(copy->region) : 0;
    if (copy->row_bytes > 0 && copy->row_bytes < texel_bytes) {
        return FAIL(TWQ_ERROR_INVALID, "row_bytes is %" PRIu64 ", but a row of %u %s texels has %" PRIu64,
                    copy->row_bytes, copy->region.size.x, twq_format_name(copy->region.image->info.format),
                    texel_bytes);
    }
    copy->row_bytes = copy->row_bytes > 0 && rows > 1 ? copy->row_bytes : texel_bytes;
    uint64_t size = copy->range.size;
    if (rows > 0 && (size < texel_bytes || (size - texel_bytes) / copy->row_bytes < rows - 1)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has %" PRIu64 " bytes of buffer \"%s\", too few for %" PRIu64 " rows of %" PRIu64
                    " bytes that are %" PRIu64 " apart",
                    role, size, copy->range.buffer->label, rows, texel_bytes, copy->row_bytes);
    }
    copy->range.size = rows > 0 ? (rows - 1) * copy->row_bytes + texel_bytes : 0;
    return TWQ_OK;
}

/* Whether a backend takes the copy as it is. */
static bool is_direct(const buffer_copy *copy) {
    uint32_t texel = copy->region.image->texel_bytes;
    return range_for_backend(copy->range).offset % texel == 0 && range_address(copy->range) % texel == 0 &&
           copy->row_bytes % texel == 0 && copy->row_bytes <= INT32_MAX;
}

/* Copies a piece's rows between the program's range and scratch memory, where they have no gaps. */
static twq_status move_rows(operation *work, const buffer_copy *copy, region_piece piece, twq_range scratch) {
    uint64_t tight = region_row_bytes(copy->region);
    uint64_t run = copy->row_bytes == tight ? piece.bytes : region_row_bytes(piece.region);
    for (uint64_t done = 0; done < piece.bytes; done += run) {
        uint64_t at = piece.offset + done;
        twq_range own =
            twq_part(copy->range.buffer, copy->range.offset + at / tight * copy->row_bytes + at % tight, run);
        twq_range packed = twq_part(scratch.buffer, scratch.offset + done, run);
        TRY(copy->action == IMAGE_FROM_BUFFER ? operation_copy(work, packed, own)
                                              : operation_copy(work, own, packed));
    }
    return TWQ_OK;
}

static twq_status write_unaligned(operation *work, const void *job, twq_range scratch) {
    const buffer_copy *copy = job;
    FOR_EACH_PIECE(piece, copy->region, scratch.size) {
        TRY(copy->action == IMAGE_FROM_BUFFER ? move_rows(work, copy, piece, scratch) : TWQ_OK);
        TRY(transfer_add(work, copy->action, piece.region, scratch, 0));
        TRY(copy->action == IMAGE_TO_BUFFER ? move_rows(work, copy, piece, scratch) : TWQ_OK);
    }
    return TWQ_OK;
}

/* As in region_use, a checked device must not take the gaps between the rows for a part of the copy. */
static twq_status use_rows(operation *work, const buffer_copy *copy, twq_access access) {
    twq_range range = copy->range;
    if (!range.buffer->device->checked || range.size == region_bytes(copy->region)) {
        return operation_use(work, range, access);
    }
    for (uint64_t row = 0; row < region_rows(copy->region); row++) {
        TRY(operation_use(
            work,
            twq_part(range.buffer, range.offset + row * copy->row_bytes, region_row_bytes(copy->region)),
            access));
    }
    return TWQ_OK;
}

static twq_status lower_buffer_copy(operation *work, buffer_copy copy) {
    const twq_device *device = queue_device(work->queue);
    bool to_image = copy.action == IMAGE_FROM_BUFFER;
    twq_access image_access = to_image ? TWQ_ACCESS_WRITE : TWQ_ACCESS_READ;
    TRY(transfer_check(device, copy.region, image_access, to_image ? "the destination" : "the source"));
    TRY(fit_range(device, &copy, to_image ? "the source" : "the destination"));
    if (copy.range.size == 0) {
        return TWQ_OK;
    }
    TRY(transfer_use(work, copy.region, image_access));
    TRY(use_rows(work, &copy, to_image ? TWQ_ACCESS_READ : TWQ_ACCESS_WRITE));
    if (is_direct(&copy)) {
        return transfer_add(work, copy.action, copy.region, copy.range, copy.row_bytes);
    }
    uint64_t scratch_bytes = min_u64(region_bytes(copy.region), IMAGE_SCRATCH_BYTES);
    return operation_with_scratch(work, scratch_bytes, write_unaligned, &copy, sizeof copy);
}

static twq_status copy_with_buffer(twq_queue *queue, const char *label, buffer_copy copy) {
    operation *work = NULL;
    twq_status status = operation_begin(queue, &image_copy_operation, label, &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower_buffer_copy(work, copy));
    }
    return error_prefix(status, "%s", label);
}

twq_status twq_copy_to_image(twq_queue *queue, twq_region to, twq_range from, uint64_t row_bytes) {
    REQUIRE(queue);
    return copy_with_buffer(queue, "copy to image", (buffer_copy){IMAGE_FROM_BUFFER, to, from, row_bytes});
}

twq_status twq_copy_from_image(twq_queue *queue, twq_range to, twq_region from, uint64_t row_bytes) {
    REQUIRE(queue);
    return copy_with_buffer(queue, "copy from image", (buffer_copy){IMAGE_TO_BUFFER, from, to, row_bytes});
}

typedef struct image_copy {
    twq_region to;
    twq_region from;
} image_copy;

static bool sides_overlap(uint32_t a, uint32_t b, uint32_t size) {
    return a < b + size && b < a + size;
}

static twq_status check_image_copy(const twq_device *device, twq_region to, twq_region from) {
    TRY(transfer_check(device, to, TWQ_ACCESS_WRITE, "the destination"));
    TRY(transfer_check(device, from, TWQ_ACCESS_READ, "the source"));
    twq_size3 size = to.size;
    if (size.x != from.size.x || size.y != from.size.y || size.z != from.size.z) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the destination has %u x %u x %u texels, but the source has %u x %u x %u", size.x,
                    size.y, size.z, from.size.x, from.size.y, from.size.z);
    }
    if (to.image->texel_bytes != from.image->texel_bytes) {
        return FAIL(
            TWQ_ERROR_INVALID,
            "a texel of image \"%s\" (%s) has %u bytes, but one of image \"%s\" (%s) has %u, and a copy "
            "does not convert",
            to.image->info.label, twq_format_name(to.image->info.format), to.image->texel_bytes,
            from.image->info.label, twq_format_name(from.image->info.format), from.image->texel_bytes);
    }
    if (to.image->report.handle == from.image->report.handle && to.level == from.level &&
        sides_overlap(to.offset.x, from.offset.x, size.x) &&
        sides_overlap(to.offset.y, from.offset.y, size.y) &&
        sides_overlap(to.offset.z, from.offset.z, size.z)) {
        return FAIL(TWQ_ERROR_INVALID, "the destination and the source overlap in level %u of image \"%s\"",
                    to.level, to.image->info.label);
    }
    return TWQ_OK;
}

static twq_status write_image_copy(operation *work, const void *job, twq_range scratch) {
    const image_copy *copy = job;
    FOR_EACH_PIECE(from, copy->from, scratch.size) {
        region_piece to = region_piece_at(copy->to, from.offset, scratch.size);
        TRY(transfer_add(work, IMAGE_TO_BUFFER, from.region, scratch, 0));
        TRY(transfer_add(work, IMAGE_FROM_BUFFER, to.region, scratch, 0));
    }
    return TWQ_OK;
}

static twq_status lower_image_copy(operation *work, image_copy copy) {
    TRY(check_image_copy(queue_device(work->queue), copy.to, copy.from));
    TRY(transfer_use(work, copy.to, TWQ_ACCESS_WRITE));
    TRY(transfer_use(work, copy.from, TWQ_ACCESS_READ));
    uint64_t scratch_bytes = min_u64(region_bytes(copy.to), IMAGE_SCRATCH_BYTES);
    return operation_with_scratch(work, scratch_bytes, write_image_copy, &copy, sizeof copy);
}

twq_status twq_image_copy(twq_queue *queue, twq_region to, twq_region from) {
    REQUIRE(queue);
    operation *work = NULL;
    twq_status status = operation_begin(queue, &image_copy_operation, "image copy", &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower_image_copy(work, (image_copy){to, from}));
    }
    return error_prefix(status, "image copy");
}
