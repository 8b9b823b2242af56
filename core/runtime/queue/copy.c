/* The commands twq_copy and twq_fill, which work within one device. */
#include <inttypes.h>

#include "base/options.h"
#include "runtime/queue/queue.h"

twq_status copy_check(const twq_device *to_device, twq_range to, const twq_device *from_device,
                      twq_range from) {
    TRY(range_check(to_device, to, "the destination"));
    TRY(range_check(from_device, from, "the source"));
    if (to.size != from.size) {
        return FAIL(TWQ_ERROR_INVALID, "the destination has %" PRIu64 " bytes, but the source has %" PRIu64,
                    to.size, from.size);
    }
    if (!ranges_overlap(to, from)) {
        return range_check_writable(to);
    }
    if (to.buffer != from.buffer) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the %" PRIu64 " bytes at offset %" PRIu64 " of buffer \"%s\" and at offset %" PRIu64
                    " of buffer \"%s\" overlap, since both buffers lie over one memory",
                    to.size, to.offset, to.buffer->label, from.offset, from.buffer->label);
    }
    return FAIL(TWQ_ERROR_INVALID,
                "the %" PRIu64 " bytes at offsets %" PRIu64 " and %" PRIu64 " of buffer \"%s\" overlap",
                to.size, to.offset, from.offset, to.buffer->label);
}

static twq_status lower_copy(operation *work, twq_range to, twq_range from) {
    TRY(operation_use(work, to, TWQ_ACCESS_WRITE));
    TRY(operation_use(work, from, TWQ_ACCESS_READ));
    return operation_copy(work, to, from);
}

twq_status copy_enqueue(twq_queue *queue, const char *label, twq_range to, twq_range from) {
    operation *work = NULL;
    TRY(operation_begin(queue, &copy_operation, label, &work));
    return operation_end(work, lower_copy(work, to, from));
}

twq_status twq_copy(twq_queue *queue, twq_range to, twq_range from) {
    REQUIRE(queue);
    twq_status status = copy_check(queue->device, to, queue->device, from);
    if (status == TWQ_OK) {
        status = copy_enqueue(queue, NULL, to, from);
    }
    return error_prefix(status, "copy");
}

/* The program's pattern repeats from the start of its range, but a step's pattern repeats from the start of
 * the buffer. This widens the pattern to 8 bytes, and rotates it for a range that starts at `offset`. */
static uint64_t pattern_word(const uint8_t *pattern, size_t size, uint64_t offset) {
    uint64_t word = 0;
    for (unsigned i = 0; i < sizeof word; i++) {
        word |= (uint64_t)pattern[i % size] << ((offset + i) % sizeof word * 8);
    }
    return word;
}

static twq_status lower_fill(operation *work, twq_range range, const void *pattern, size_t pattern_size) {
    if (pattern_size != 1 && pattern_size != 2 && pattern_size != 4 && pattern_size != 8) {
        return FAIL(TWQ_ERROR_INVALID, "the pattern has %zu bytes, but must have 1, 2, 4 or 8", pattern_size);
    }
    TRY(range_check(work->queue->device, range, "the range"));
    TRY(operation_use(work, range, TWQ_ACCESS_WRITE));
    return operation_fill(work, range, pattern_word(pattern, pattern_size, range_for_backend(range).offset));
}

twq_status twq_fill(twq_queue *queue, twq_range range, const void *pattern, size_t pattern_size) {
    REQUIRE(queue);
    REQUIRE(pattern);
    operation *work = NULL;
    twq_status status = operation_begin(queue, &fill_operation, NULL, &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower_fill(work, range, pattern, pattern_size));
    }
    return error_prefix(status, "fill");
}
