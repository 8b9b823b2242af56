#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

enum { FIRST_BLOCK_BYTES = 256 };

typedef struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char data[];
} arena_block;

void *arena_allocate(arena *pool, size_t count, size_t size) {
    size_t total = 0;
    /* The bound keeps the rounding and the doubling below from overflowing. */
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4) {
        error_set("out of host memory for %zu items of %zu bytes", count, size);
        return NULL;
    }
    total = round_up(total, alignof(max_align_t));
    arena_block *block = pool->newest;
    if (!block || block->capacity - block->used < total) {
        size_t capacity = max_u64(total, block ? block->capacity * 2 : FIRST_BLOCK_BYTES);
        block = memory_resize(NULL, 1, sizeof *block + capacity);
        if (!block) {
            return NULL;
        }
        *block = (arena_block){.older = pool->newest, .capacity = capacity};
        pool->newest = block;
    }
    void *allocation = block->data + block->used;
    block->used += total;
    return memset(allocation, 0, total);
}

void *arena_copy(arena *pool, const void *data, size_t size) {
    void *copy = arena_allocate(pool, size + 1, 1);
    if (copy && size > 0) {
        memcpy(copy, data, size);
    }
    return copy;
}

char *arena_format(arena *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_allocate(pool, size, 1);
    if (string) {
        va_start(arguments, format);
        vsnprintf(string, size, format, arguments);
        va_end(arguments);
    }
    return string;
}

static void free_blocks(arena_block *block) {
    while (block) {
        arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(arena *pool) {
    if (pool->newest) {
        free_blocks(pool->newest->older);
        pool->newest->older = NULL;
        pool->newest->used = 0;
    }
}

void arena_free(arena *pool) {
    free_blocks(pool->newest);
    pool->newest = NULL;
}
