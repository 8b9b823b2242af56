/* Checking the ranges that a program passes to commands. */
#include <inttypes.h>

#include "base/numbers.h"
#include "runtime/memory/buffer.h"

twq_range twq_whole(twq_buffer *buffer) {
    return twq_part(buffer, 0, buffer ? buffer->size : 0);
}

twq_status range_check(const twq_device *device, twq_range range, const char *role) {
    const twq_buffer *buffer = range.buffer;
    if (!buffer) {
        return FAIL(TWQ_ERROR_INVALID, "%s has no buffer", role);
    }
    if (buffer->device != device) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s is in buffer \"%s\" of another device (%s) than the one in use (%s)", role,
                    buffer->label, buffer->device->info.id, device->info.id);
    }
    if (!span_fits(range.offset, range.size, buffer->size)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has offset %" PRIu64 " and size %" PRIu64 ", but buffer \"%s\" has %" PRIu64 " bytes",
                    role, range.offset, range.size, buffer->label, buffer->size);
    }
    return TWQ_OK;
}

twq_status range_check_writable(twq_range range) {
    if (range.size > 0 && range.buffer->read_only) {
        return FAIL(TWQ_ERROR_INVALID, "it would write buffer \"%s\", whose host_memory is mapped read-only",
                    range.buffer->label);
    }
    return TWQ_OK;
}

twq_status range_check_words(const twq_device *device, twq_range range, unsigned count, const char *role) {
    TRY(range_check(device, range, role));
    if (range.size != count * sizeof(uint32_t)) {
        return FAIL(TWQ_ERROR_INVALID, "%s has %" PRIu64 " bytes, but must have %zu", role, range.size,
                    count * sizeof(uint32_t));
    }
    if (range_for_backend(range).offset % sizeof(uint32_t) != 0 ||
        range_address(range) % sizeof(uint32_t) != 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s is at offset %" PRIu64 " of buffer \"%s\", which is not aligned to 4 bytes", role,
                    range.offset, range.buffer->label);
    }
    return TWQ_OK;
}
