/* The disk cache for compiled code, which all processes share. It maps keys to values, with one file for each
 * entry. Nothing here can fail: whatever goes wrong counts as a miss.
 *
 * Creating a kernel looks in it twice: shader.c for the SPIR-V of a source, and kernel.c
 * for a backend's binary. */
#ifndef TWINQ_RUNTIME_KERNEL_CACHE_H
#define TWINQ_RUNTIME_KERNEL_CACHE_H

#include "runtime/device/context.h"
#include "shader/record.h"

static inline bool cache_enabled(const twq_context *context) {
    return context->desc.cache_directory != NULL;
}

/* Starts a key with the kind of entry and the identity of this build of the library. The caller appends the
 * rest with the functions of shader/record.h. */
void cache_begin_key(text *key, const char *kind);

/* Looks up a key, and returns the value, whose size is 0 on a miss. The value points into *file, which the
 * caller frees in either case. */
bytes cache_get(const twq_context *context, const text *key, bytes *file);

/* Stores a value. If the cache would grow past its bound, the least recently used
 * entries are evicted first. */
void cache_put(twq_context *context, const text *key, bytes value);

#endif
