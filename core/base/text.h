/* A growing buffer for building text or binary data piece by piece. A zero-initialised one is
 * empty. Appending returns no status: after a failed allocation it does nothing, and
 * text_finish reports the failure. */
#ifndef TWINQ_BASE_TEXT_H
#define TWINQ_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>

#include "base/memory.h"

typedef struct text {
    char *data; /* NULL at first; after any append, a zero byte follows the contents */
    size_t size;
    size_t capacity;
    bool failed; /* an allocation has failed */
} text;

/* These append bytes, or a string that is formatted as printf does. */
void text_append(text *out, const void *data, size_t size);
void text_format(text *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Moves the contents into *result for the caller to free, or fails if any append did. Either way,
 * `out` is empty afterwards. */
twq_status text_finish(text *out, bytes *result);

/* Discards the contents, and leaves `out` empty. */
void text_free(text *out);

#endif
