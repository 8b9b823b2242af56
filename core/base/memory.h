/* Allocating host memory. The library allocates only through these functions, so that a test can
 * make each allocation fail in turn. On failure they return NULL with the error message set. Release
 * the memory with free(). */
#ifndef TWINQ_BASE_MEMORY_H
#define TWINQ_BASE_MEMORY_H

#include <stdlib.h>

#include "base/error.h"

#define NEW(type) ((type *)memory_allocate(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_allocate(count, sizeof(type)))

/* Allocates `count` items of `size` bytes, zeroed. A count of 0 gives a valid pointer too. */
void *memory_allocate(size_t count, size_t size);

/* Like realloc, but checks the multiplication for overflow. `old` may be NULL, and stays valid on failure. */
void *memory_resize(void *old, size_t count, size_t size);

/* Copies `size` bytes and adds a zero byte after them. */
void *memory_copy(const void *data, size_t size);
char *string_copy(const char *string);

/* A block of memory and its size. A function that returns a newly allocated block puts a zero byte after it,
 * which `size` does not count, so that text can be used as a C string. */
typedef struct bytes {
    void *data;
    size_t size;
} bytes;

#endif
