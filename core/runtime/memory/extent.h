/* Where bytes lie, whichever buffer they are reached through. Hazards and overlap checks compare these. */
#ifndef TWINQ_RUNTIME_MEMORY_EXTENT_H
#define TWINQ_RUNTIME_MEMORY_EXTENT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/numbers.h"

/* Host memory and CUDA's device memory share the process's address space, where `device` and `handle` are 0.
 * Vulkan's device memory has no place there, so each VkBuffer is a space of its own that starts at 0. */
typedef struct memory_extent {
    uintptr_t device; /* the VkDevice */
    uint64_t handle;  /* the VkBuffer */
    uint64_t start;
    uint64_t end;
} memory_extent;

static inline memory_extent extent_at_address(uint64_t address, uint64_t size) {
    return (memory_extent){.start = address, .end = address + min_u64(size, UINT64_MAX - address)};
}

static inline int extents_compare_spaces(const memory_extent *a, const memory_extent *b) {
    return a->device != b->device ? compare_u64(a->device, b->device) : compare_u64(a->handle, b->handle);
}

/* A total order, for sorting. */
static inline int extents_compare_starts(const memory_extent *a, const memory_extent *b) {
    int spaces = extents_compare_spaces(a, b);
    return spaces ? spaces : compare_u64(a->start, b->start);
}

/* Negative if `a` lies wholly before `b`, positive if wholly after, and 0 if they overlap. Neither is empty.
 */
static inline int extents_compare(const memory_extent *a, const memory_extent *b) {
    int spaces = extents_compare_spaces(a, b);
    return spaces ? spaces : (a->start >= b->end) - (a->end <= b->start);
}

static inline bool extents_overlap(memory_extent a, memory_extent b) {
    return a.start < a.end && b.start < b.end && extents_compare(&a, &b) == 0;
}

#endif
