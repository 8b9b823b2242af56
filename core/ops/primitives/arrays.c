#include "ops/primitives/arrays.h"

#include <inttypes.h>

#include "ops/common/element_types.h"

static twq_status check_aligned(twq_range range, uint64_t element_bytes, const char *role) {
    if (range.offset % element_bytes != 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has offset %" PRIu64 ", which is not a multiple of its element's %" PRIu64 " bytes",
                    role, range.offset, element_bytes);
    }
    if (range_address(range) % element_bytes != 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s is in buffer \"%s\", whose address is not a multiple of an element's %" PRIu64
                    " bytes",
                    role, range.buffer->label, element_bytes);
    }
    return TWQ_OK;
}

twq_status array_check(const twq_device *device, twq_range range, uint64_t count, uint32_t element_bytes,
                       const char *role, twq_range *array) {
    *array = (twq_range){0};
    if (count == 0 && !array_is_given(range)) {
        return TWQ_OK;
    }
    TRY(range_check(device, range, role));
    TRY(check_aligned(range, element_bytes, role));
    if (count > range.size / element_bytes) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has %" PRIu64 " bytes, which is too few for %" PRIu64 " elements of %" PRIu32
                    " bytes",
                    role, range.size, count, element_bytes);
    }
    if (count > 0) {
        *array = (twq_range){range.buffer, range.offset, count * element_bytes};
    }
    return TWQ_OK;
}

twq_status array_check_counter(const twq_device *device, twq_range range, const char *role) {
    TRY(range_check(device, range, role));
    if (range.size != sizeof(uint32_t) && range.size != sizeof(uint64_t)) {
        return FAIL(TWQ_ERROR_INVALID, "%s has %" PRIu64 " bytes, but must have 4 for a u32 or 8 for a u64",
                    role, range.size);
    }
    return check_aligned(range, range.size, role);
}

twq_status array_check_device_count(const twq_device *device, twq_range device_count) {
    return array_is_given(device_count) ? array_check_counter(device, device_count, "device_count") : TWQ_OK;
}

twq_status array_check_type(const char *role, twq_type type) {
    static const twq_type allowed[] = {TWQ_TYPE_U32, TWQ_TYPE_I32,  TWQ_TYPE_U64, TWQ_TYPE_I64,
                                       TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_F64};
    return element_type_check(role, type, allowed, COUNT_OF(allowed));
}

twq_status arrays_check_apart(const named_array *arrays, size_t written, size_t count) {
    for (size_t output = 0; output < written; output++) {
        for (size_t other = output + 1; other < count; other++) {
            if (ranges_overlap(arrays[output].range, arrays[other].range)) {
                return FAIL(TWQ_ERROR_INVALID, "%s overlaps %s, in buffer \"%s\"", arrays[output].role,
                            arrays[other].role, arrays[output].range.buffer->label);
            }
        }
    }
    return TWQ_OK;
}

bool arrays_coincide(twq_range a, twq_range b) {
    memory_extent first = range_extent(a);
    memory_extent second = range_extent(b);
    return a.size == b.size && extents_compare_starts(&first, &second) == 0;
}
