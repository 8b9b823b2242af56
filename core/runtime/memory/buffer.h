#ifndef TWINQ_RUNTIME_MEMORY_BUFFER_H
#define TWINQ_RUNTIME_MEMORY_BUFFER_H

#include "runtime/device/device.h"
#include "runtime/memory/owners.h"

/* Several buffers may lie over one memory. Where twinq allocated it, each of the others leads through
 * `origin` to the buffer that owns it: their root. A buffer over the program's memory is its own root, and
 * only its extent shows what it overlaps. */
struct twq_buffer {
    object counted;
    twq_device *device;
    backend_buffer *backend_object; /* NULL if empty; the origin's, if that is on the same device */
    uint64_t backend_offset;        /* of this buffer in backend_object */
    buffer_report report;
    uint64_t size;
    twq_memory memory;
    uint32_t flags;
    bool read_only;

    twq_buffer *origin; /* a reference to the buffer that this one wraps a part of, or was shared from */
    uint64_t origin_offset;
    owner_entry by_address;
    owner_entry by_handle;
    twq_buffer *next_kept[EPOCH_KINDS]; /* once destroyed, in the list of the epoch that keeps it */

    /* The fields from here to the label matter only in a root. */
    memory_extent place;
    bool foreign; /* the memory is the program's */
    /* Other extents may be the same bytes, and twinq cannot tell: the program may have bound two VkBuffers to
     * one memory, or mapped one file twice. */
    bool may_alias;
    atomic_uint_fast64_t addressable_since; /* by address_clock; 0 if the memory is not addressable */

    char label[];
};

twq_status buffer_open(twq_device *device, const buffer_request *request, const char *label,
                       twq_buffer **buffer);

static inline twq_buffer *buffer_root(twq_buffer *buffer) {
    while (buffer->origin) {
        buffer = buffer->origin;
    }
    return buffer;
}

/* Checks that a range lies in a buffer of this device. `role` starts the message: "the source", "A". */
twq_status range_check(const twq_device *device, twq_range range, const char *role);

/* Fails if a checked range is in read-only memory. */
twq_status range_check_writable(twq_range range);

/* The memory behind a checked range. */
static inline memory_extent range_extent(twq_range range) {
    if (range.size == 0) {
        return (memory_extent){0};
    }
    for (; range.buffer->origin; range.buffer = range.buffer->origin) {
        range.offset += range.buffer->origin_offset;
    }
    memory_extent found = range.buffer->place;
    found.start += range.offset;
    found.end = found.start + range.size;
    return found;
}

/* Whether two checked ranges are known to have a byte in common. */
static inline bool ranges_overlap(twq_range a, twq_range b) {
    return extents_overlap(range_extent(a), range_extent(b));
}

static inline backend_range range_for_backend(twq_range range) {
    return range.size > 0 ? (backend_range){range.buffer->backend_object,
                                            range.buffer->backend_offset + range.offset, range.size}
                          : (backend_range){0};
}

/* The device address of a range's first byte, without making its buffer addressable; 0 if it has none. */
static inline uint64_t range_address(twq_range range) {
    return range.buffer && range.buffer->report.address ? range.buffer->report.address + range.offset : 0;
}

#endif
