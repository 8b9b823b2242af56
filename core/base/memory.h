/* Host memory. The library allocates only through these calls, so that a test can fail each one in turn.
 * On failure they return NULL with the error message set. Release with free(). */
#ifndef TWINQ_BASE_MEMORY_H
#define TWINQ_BASE_MEMORY_H

#include <stdlib.h>

#include "base/error.h"

#define NEW(type) ((type *)memory_allocate(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_allocate(count, sizeof(type)))

/* Zeroed, and never NULL for a count of 0. */
void *memory_allocate(size_t count, size_t size);
void *memory_resize(void *old, size_t count, size_t size);

/* A copy with a zero byte after it. */
void *memory_copy(const void *data, size_t size);
char *string_copy(const char *string);

/* Owned bytes. Whatever makes them puts a zero byte after them, so text can be read in place. */
typedef struct bytes {
    void *data;
    size_t size;
} bytes;

#endif
