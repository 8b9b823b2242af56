#include "backends/vulkan/aliasing.h"

#include "backends/vulkan/buffer.h"

/* The ranges that a copy or a fill accesses. A fill reads nothing, so both fields are its written range. */
typedef struct transfer_ranges {
    backend_range written;
    backend_range read;
} transfer_ranges;

/* Returns false for a step that is not a transfer. */
static bool get_transfer_ranges(const step *work, transfer_ranges *ranges) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return false;
    case STEP_COPY:
        *ranges = (transfer_ranges){work->copy.to, work->copy.from};
        return true;
    case STEP_FILL:
        *ranges = (transfer_ranges){work->fill.range, work->fill.range};
        return true;
    case STEP_IMAGE:
        *ranges = (transfer_ranges){work->image.range, work->image.range};
        return work->image.range.buffer != NULL;
    }
    UNREACHABLE();
}

static bool is_program_memory(backend_range range) {
    return range.buffer->host_memory || range.buffer->may_alias;
}

bool vulkan_transfer_may_alias(const step *work) {
    transfer_ranges ranges;
    return get_transfer_ranges(work, &ranges) &&
           (is_program_memory(ranges.written) || is_program_memory(ranges.read));
}

static bool ranges_alias(backend_range a, backend_range b) {
    uint64_t a_start = a.buffer->host_memory + a.offset;
    uint64_t b_start = b.buffer->host_memory + b.offset;
    bool same_pages = a.buffer->host_memory && b.buffer->host_memory && a_start < b_start + b.size &&
                      b_start < a_start + a.size;
    return a.buffer->handle != b.buffer->handle &&
           (same_pages || (a.buffer->may_alias && b.buffer->may_alias));
}

bool vulkan_transfers_alias(const step *transfer, const step *other) {
    transfer_ranges a;
    transfer_ranges b;
    if (!get_transfer_ranges(other, &b) || !get_transfer_ranges(transfer, &a)) {
        return false;
    }
    return ranges_alias(a.written, b.written) || ranges_alias(a.written, b.read) ||
           ranges_alias(a.read, b.written);
}
