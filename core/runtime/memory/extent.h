/* An extent says where some bytes lie, whichever buffer they are accessed through. Overlap checks and the
 * search for hazards in a graph compare extents, so they also work for two buffers over the same memory. */
#ifndef TWINQ_RUNTIME_MEMORY_EXTENT_H
#define TWINQ_RUNTIME_MEMORY_EXTENT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/numbers.h"

/* The bytes [start, end) of an address space. For memory that pointers refer to, which is host memory and
 * some APIs' device memory, that is the process's address space, and `device` and `handle` are 0. Where an
 * API identifies a buffer by an opaque handle, each such buffer is a space of its own that starts at 0. */
typedef struct memory_extent {
    uintptr_t device; /* the API's handle of the device */
    uint64_t handle;  /* the API's handle of the buffer */
    uint64_t start;
    uint64_t end;
} memory_extent;

/* An extent in the process's address space. If the size is too large, it ends at the top of that space. */
static inline memory_extent extent_at_address(uint64_t address, uint64_t size) {
    return (memory_extent){.start = address, .end = address + min_u64(size, UINT64_MAX - address)};
}

/* Orders two extents by their address spaces. It returns 0 if they are in the same one. */
static inline int extents_compare_spaces(const memory_extent *a, const memory_extent *b) {
    return a->device != b->device ? compare_u64(a->device, b->device) : compare_u64(a->handle, b->handle);
}

/* Orders two extents by where they start, for sorting. */
static inline int extents_compare_starts(const memory_extent *a, const memory_extent *b) {
    int spaces = extents_compare_spaces(a, b);
    return spaces ? spaces : compare_u64(a->start, b->start);
}

/* Compares two extents that are not empty. The result is negative if `a` lies wholly before `b`, positive if
 * it lies wholly after, and 0 if they overlap. */
static inline int extents_compare(const memory_extent *a, const memory_extent *b) {
    int spaces = extents_compare_spaces(a, b);
    return spaces ? spaces : (a->start >= b->end) - (a->end <= b->start);
}

static inline bool extents_overlap(memory_extent a, memory_extent b) {
    return a.start < a.end && b.start < b.end && extents_compare(&a, &b) == 0;
}

#endif
