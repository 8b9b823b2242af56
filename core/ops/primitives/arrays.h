/* The checks that reduce, scan, select and sort share: of their arrays, and of counts in device memory. */
#ifndef TWINQ_OPS_PRIMITIVES_ARRAYS_H
#define TWINQ_OPS_PRIMITIVES_ARRAYS_H

#include "runtime/memory/buffer.h"

/* Whether the program has given an optional range. One with an offset or a size but no buffer counts as
 * given, so that it is refused and not ignored. */
static inline bool array_is_given(twq_range range) {
    return range.buffer || range.offset || range.size;
}

/* Fails unless the range is aligned to an element and holds `count` of them. *array gets just those elements,
 * and is all zero if there are none, in which case the range may be left out. `role` names the range at the
 * start of a message. */
twq_status array_check(const twq_device *device, twq_range range, uint64_t count, uint32_t element_bytes,
                       const char *role, twq_range *array);

/* Fails unless the range is one aligned u32 or u64, as a `device_count` or a `selected_count` is. Its size
 * says which. */
twq_status array_check_counter(const twq_device *device, twq_range range, const char *role);

/* The same for a desc's `device_count`, which may be left out. */
twq_status array_check_device_count(const twq_device *device, twq_range device_count);

/* Fails unless `type` is one of the types of elements that the primitives take. */
twq_status array_check_type(const char *role, twq_type type);

/* A range that has passed one of the checks above, with its name for messages. It may be empty. */
typedef struct named_array {
    const char *role;
    twq_range range;
} named_array;

/* Fails if one of the first `written` of the `count` arrays overlaps any other. */
twq_status arrays_check_apart(const named_array *arrays, size_t written, size_t count);

/* Whether two checked ranges are exactly the same bytes, through whichever buffers. */
bool arrays_coincide(twq_range a, twq_range b);

#endif
