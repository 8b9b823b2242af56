/* Many small allocations that are freed together and never move. Zero-initialise it. */
#ifndef TWINQ_BASE_ARENA_H
#define TWINQ_BASE_ARENA_H

#include "base/memory.h"

typedef struct arena {
    struct arena_block *newest;
} arena;

#define ARENA_NEW(pool, type, count) ((type *)arena_allocate(pool, count, sizeof(type)))

/* Zeroed and aligned for any type; NULL with the error message set if there is no memory. */
void *arena_allocate(arena *pool, size_t count, size_t size);

/* A copy with a zero byte after it. */
void *arena_copy(arena *pool, const void *data, size_t size);
char *arena_format(arena *pool, const char *format, ...) PRINTF_LIKE(2, 3);

/* Forgets every allocation, but keeps the largest block for the next ones. */
void arena_reset(arena *pool);
void arena_free(arena *pool);

#endif
