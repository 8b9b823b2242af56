/* Buffers, and ranges of them.
 *
 * Several buffers can lie over the same memory. The program may wrap the pointer or the handle of one of
 * twinq's own buffers, or share a buffer with another device. The new buffer then has the first one as
 * its `origin`. Following the origins leads to the root, which is the buffer that owns the memory. A
 * buffer over the program's own memory is always a root, and only its extent (extent.h) shows which
 * other buffers it overlaps. */
#ifndef TWINQ_RUNTIME_MEMORY_BUFFER_H
#define TWINQ_RUNTIME_MEMORY_BUFFER_H

#include "runtime/device/device.h"
#include "runtime/memory/owners.h"

struct twq_buffer {
    object counted;
    twq_device *device;
    /* It is NULL for an empty buffer. A buffer whose origin is on the same device borrows the origin's
     * backend object, and begins `backend_offset` bytes into it. */
    backend_buffer *backend_object;
    uint64_t backend_offset;
    buffer_report report;
    uint64_t size;
    twq_memory memory;
    uint32_t flags;
    bool read_only; /* it lies over host memory that is mapped read-only */

    /* A reference to the buffer that this one wraps a part of or was shared from, and where in that one it
     * begins. `origin` is NULL in a root. */
    twq_buffer *origin;
    uint64_t origin_offset;

    /* A reference to the kernel whose variable this buffer is, or to the image below, or NULL. */
    object *memory_owner;
    /* The image that this buffer is the stand-in of (runtime/image/image.h), or NULL. */
    twq_image *image;

    /* The entries by which owners_find finds this buffer. */
    owner_entry by_address;
    owner_entry by_handle;

    /* Once the program has destroyed the buffer, these link it into the lists of the
     * epochs that keep it alive. */
    twq_buffer *next_kept[EPOCH_KINDS];

    /* The next four fields have a meaning only in a root. */
    memory_extent place; /* where its memory lies */
    bool foreign;        /* the memory is the program's, and twinq did not allocate it */
    bool may_alias;      /* as in buffer_request: other extents may be the same bytes */
    /* The value of address_clock just after the memory became addressable, or 0 if it is not addressable. */
    atomic_uint_fast64_t addressable_since;

    /* These serve a checked device (runtime/debug). The last two have a meaning only in a root. */
    size_t list_position;          /* in the device's `buffers`, counting from 1; 0 if it is not there */
    atomic_bool is_destroyed;      /* the program has destroyed it */
    atomic_bool has_unseen_writes; /* so all of it counts as written */
    struct buffer_history *history;

    char label[];
};

/* Creates a buffer, for the program or for the library's own use. The caller has checked the request. */
twq_status buffer_open(twq_device *device, const buffer_request *request, const char *label,
                       twq_buffer **buffer);

/* After an allocation has failed, frees what pending work is holding, so that it can be tried again. */
void device_reclaim_memory(twq_device *device);

/* Sets the message for an allocation that has failed for good, and returns its status. */
twq_status device_explain_no_memory(twq_device *device, twq_memory memory, uint64_t size);

static inline twq_buffer *buffer_root(twq_buffer *buffer) {
    while (buffer->origin) {
        buffer = buffer->origin;
    }
    return buffer;
}

/* Call this when the memory may come to be written without a command that says so. */
static inline void buffer_note_unseen_writes(twq_buffer *buffer) {
    atomic_store(&buffer_root(buffer)->has_unseen_writes, true);
}

/* Whether the buffer lies over the program's own host memory, which the driver must keep pinned. */
static inline bool buffer_pins_host_memory(const twq_buffer *buffer) {
    return buffer->foreign && buffer->report.pointer;
}

/* Fails unless the range lies within a buffer of this device. `role` names the range at the start of the
 * message, as in "the source" or "A". The functions below take only ranges that have passed this check. */
twq_status range_check(const twq_device *device, twq_range range, const char *role);

/* Like range_check, for a range that must be exactly `count` aligned words of 32 bits. */
twq_status range_check_words(const twq_device *device, twq_range range, unsigned count, const char *role);

/* Fails if the range has any bytes in read-only memory. */
twq_status range_check_writable(twq_range range);

/* The same bytes, as a range of the buffer that owns them. */
static inline twq_range range_in_root(twq_range range) {
    while (range.buffer->origin) {
        range.offset += range.buffer->origin_offset;
        range.buffer = range.buffer->origin;
    }
    return range;
}

/* Where the range's bytes lie, whichever buffer it names them through. */
static inline memory_extent range_extent(twq_range range) {
    if (range.size == 0) {
        return (memory_extent){0};
    }
    range = range_in_root(range);
    memory_extent extent = range.buffer->place;
    extent.start += range.offset;
    extent.end = extent.start + range.size;
    return extent;
}

/* Whether two ranges are known to have a byte in common. It cannot see the aliases
 * that `may_alias` warns of. */
static inline bool ranges_overlap(twq_range a, twq_range b) {
    return extents_overlap(range_extent(a), range_extent(b));
}

/* The range as a backend takes it, which is all zero for an empty one. */
static inline backend_range range_for_backend(twq_range range) {
    if (range.size == 0) {
        return (backend_range){0};
    }
    return (backend_range){range.buffer->backend_object, range.buffer->backend_offset + range.offset,
                           range.size};
}

/* The device address of the range's first byte, or 0 if it has no buffer or the buffer has no address. This
 * does not make the buffer addressable, so an operation that passes the address to a kernel must also call
 * operation_use on the range. */
static inline uint64_t range_address(twq_range range) {
    return range.buffer && range.buffer->report.address ? range.buffer->report.address + range.offset : 0;
}

#endif
