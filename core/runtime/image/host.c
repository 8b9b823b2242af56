/* The commands twq_image_write and twq_image_read. Like those for buffers, they pass the data through the
 * queue's blocks of staging memory. */
#include <inttypes.h>

#include "base/options.h"
#include "runtime/image/transfer.h"
#include "runtime/queue/queue.h"

/* A graph keeps the data of a write in buffers of at most this size. */
#define RECORDED_PIECE_BYTES (64 * MIB)

static twq_status check_host_transfer(twq_queue *queue, twq_region region, twq_access access,
                                      const void *data, uint64_t size) {
    TRY(device_check(queue->device));
    TRY(transfer_check(queue->device, region, access, "the region"));
    if (size != region_bytes(region)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "size is %" PRIu64 ", but %u x %u x %u texels of image \"%s\" (%s) have %" PRIu64
                    " bytes",
                    size, region.size.x, region.size.y, region.size.z, region.image->info.label,
                    twq_format_name(region.image->info.format), region_bytes(region));
    }
    if (!data && size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "data is NULL, but size is %" PRIu64, size);
    }
    return TWQ_OK;
}

static twq_status lower_write(operation *work, twq_region to, const char *data) {
    TRY(transfer_use(work, to, TWQ_ACCESS_WRITE));
    FOR_EACH_PIECE(piece, to, RECORDED_PIECE_BYTES) {
        twq_range uploaded;
        TRY(operation_upload(work, data + piece.offset, piece.bytes, &uploaded));
        TRY(transfer_add(work, IMAGE_FROM_BUFFER, piece.region, uploaded, 0));
    }
    return TWQ_OK;
}

static twq_status write_at_once(twq_queue *queue, twq_region to, const char *data) {
    operation *work = NULL;
    TRY(operation_begin(queue, &image_copy_operation, "image write", &work));
    return operation_end(work, lower_write(work, to, data));
}

/* In a graph a write is one command. On a queue it is one for each block, so that the blocks can be reused.
 */
static twq_status write_region(twq_queue *queue, twq_region to, const char *data, uint64_t size) {
    TRY(check_host_transfer(queue, to, TWQ_ACCESS_WRITE, data, size));
    if (queue->graph) {
        return write_at_once(queue, to, data);
    }
    FOR_EACH_PIECE(piece, to, STAGING_BLOCK_BYTES) {
        TRY(write_at_once(queue, piece.region, data + piece.offset));
    }
    return TWQ_OK;
}

twq_status twq_image_write(twq_queue *queue, twq_region to, const void *data, uint64_t size) {
    REQUIRE(queue);
    return error_prefix(write_region(queue, to, data, size), "image write");
}

static twq_status lower_read(operation *work, twq_range to, twq_region from) {
    TRY(transfer_use(work, from, TWQ_ACCESS_READ));
    TRY(operation_use(work, to, TWQ_ACCESS_WRITE));
    return transfer_add(work, IMAGE_TO_BUFFER, from, to, 0);
}

static twq_status fetch_piece(twq_queue *queue, const void *source, uint64_t offset, twq_range *block) {
    region_piece piece = region_piece_at(*(const twq_region *)source, offset, block->size);
    block->size = piece.bytes;
    operation *work = NULL;
    TRY(operation_begin(queue, &image_copy_operation, "image read", &work));
    return operation_end(work, lower_read(work, *block, piece.region));
}

static twq_status read_region(twq_queue *queue, void *data, twq_region from, uint64_t size) {
    if (queue->graph) {
        return FAIL(TWQ_ERROR_INVALID,
                    "a graph cannot write to a host pointer: record twq_copy_from_image to a "
                    "buffer of TWQ_MEMORY_READBACK");
    }
    TRY(check_host_transfer(queue, from, TWQ_ACCESS_READ, data, size));
    return staging_read(queue, data, size, fetch_piece, &from);
}

twq_status twq_image_read(twq_queue *queue, void *data, twq_region from, uint64_t size) {
    REQUIRE(queue);
    return error_prefix(read_region(queue, data, from, size), "image read");
}
