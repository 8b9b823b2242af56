/* The disk cache: a file for each key, shared by all processes. Whatever goes wrong with it counts as a miss.
 */
#ifndef TWINQ_RUNTIME_KERNEL_CACHE_H
#define TWINQ_RUNTIME_KERNEL_CACHE_H

#include "runtime/device/context.h"
#include "shader/record.h"

static inline bool cache_enabled(const twq_context *context) {
    return context->desc.cache_directory != NULL;
}

/* Starts a key with its kind and with the build of this library. */
void cache_begin_key(text *key, const char *kind);

/* The value, which lies in *file; its size is 0 on a miss. The caller frees the file. */
bytes cache_get(const twq_context *context, const text *key, bytes *file);

/* Evicts the entries that were used longest ago if the cache would pass its bound. */
void cache_put(twq_context *context, const text *key, bytes value);

#endif
