/* Text or bytes built piece by piece. Zero-initialise it. A failed allocation is remembered and reported
 * once, by text_finish. */
#ifndef TWINQ_BASE_TEXT_H
#define TWINQ_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>

#include "base/memory.h"

typedef struct text {
    char *data; /* zero-terminated once anything was appended */
    size_t size;
    size_t capacity;
    bool failed;
} text;

void text_append(text *out, const void *data, size_t size);
void text_format(text *out, const char *format, ...) PRINTF_LIKE(2, 3);
void text_format_list(text *out, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Moves the result into *result, or frees it and fails. Either way `out` is empty afterwards. */
twq_status text_finish(text *out, bytes *result);
void text_free(text *out);

#endif
