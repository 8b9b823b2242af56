/* Reading the fields of a binary file that may be damaged. Nothing here reads outside the file. */
#ifndef TWINQ_SHADER_CUDA_BINARY_FIELDS_H
#define TWINQ_SHADER_CUDA_BINARY_FIELDS_H

#include "base/memory.h"
#include "base/numbers.h"

/* Where a little-endian number lies in a header. */
typedef struct field {
    uint32_t offset;
    uint32_t size;
} field;

/* Returns the value of a field, or 0 if the header ends before it. */
static inline uint64_t field_read(bytes header, field wanted) {
    uint64_t value = 0;
    if (span_fits(wanted.offset, wanted.size, header.size)) {
        const unsigned char *start = (const unsigned char *)header.data + wanted.offset;
        for (uint32_t i = 0; i < wanted.size; i++) {
            value |= (uint64_t)start[i] << (8 * i);
        }
    }
    return value;
}

/* Returns a part of a file. It is empty if the file does not hold all of it. */
static inline bytes part_of(bytes file, uint64_t offset, uint64_t size) {
    return size > 0 && span_fits(offset, size, file.size) ? (bytes){(char *)file.data + offset, size}
                                                          : (bytes){0};
}

/* Returns all that follows the first `offset` bytes of a file. */
static inline bytes rest_of(bytes file, uint64_t offset) {
    return part_of(file, offset, file.size - min_u64(offset, file.size));
}

#endif
