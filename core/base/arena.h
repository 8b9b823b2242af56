/* An arena holds many small allocations that are freed together. An allocation never moves. A
 * zero-initialised arena is empty and ready for use. Each function that allocates returns NULL, with the
 * error message set, if there is no memory. */
#ifndef TWINQ_BASE_ARENA_H
#define TWINQ_BASE_ARENA_H

#include "base/memory.h"

typedef struct arena {
    struct arena_block *newest; /* the head of a list of ever larger blocks */
} arena;

#define ARENA_NEW(pool, type, count) ((type *)arena_allocate(pool, count, sizeof(type)))

/* Allocates `count` items of `size` bytes, zeroed and aligned for any type. */
void *arena_allocate(arena *pool, size_t count, size_t size);

/* Copies `size` bytes and adds a zero byte after them, so it can also copy a string given its length. */
void *arena_copy(arena *pool, const void *data, size_t size);

/* Formats a string as printf does. */
char *arena_format(arena *pool, const char *format, ...) PRINTF_LIKE(2, 3);

/* Ends the life of every allocation, but keeps the largest block to serve the next ones. */
void arena_reset(arena *pool);

/* Frees all the memory, and leaves the arena empty. */
void arena_free(arena *pool);

#endif
