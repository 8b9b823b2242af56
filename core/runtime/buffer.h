#ifndef TWINQ_RUNTIME_BUFFER_H
#define TWINQ_RUNTIME_BUFFER_H

#include "runtime/device.h"

struct twq_buffer {
    object counted;
    twq_device *device;
    native_buffer *native; /* NULL if empty */
    buffer_report report;
    uint64_t size;
    twq_memory memory;
    uint32_t flags;
    atomic_bool addressable;
    struct address_epoch *next_epoch; /* of an addressable buffer: the one that its destruction begins */
    twq_buffer *origin;               /* the other API's buffer whose memory this one shares */
    char label[];
};

twq_status buffer_open(twq_device *device, const buffer_request *request, const char *label,
                       twq_buffer **buffer);

/* Checks that a range lies in a buffer of this device. `role` starts the message: "the source", "A". */
twq_status range_check(const twq_device *device, twq_range range, const char *role);

/* Of two checked ranges. */
static inline bool ranges_overlap(twq_range a, twq_range b) {
    return a.buffer == b.buffer && a.size > 0 && b.size > 0 && a.offset < b.offset + b.size &&
           b.offset < a.offset + a.size;
}

static inline native_range range_native(twq_range range) {
    return range.size > 0 ? (native_range){range.buffer->native, range.offset, range.size}
                          : (native_range){0};
}

/* The device address of a range's first byte, without making its buffer addressable; 0 if it has none. */
static inline uint64_t range_address(twq_range range) {
    return range.buffer && range.buffer->report.address ? range.buffer->report.address + range.offset : 0;
}

#endif
