#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

/* Makes room for `size` more bytes and a zero byte. Returns false if this or an earlier allocation failed. */
static bool reserve(text *out, size_t size) {
    if (!out->failed && out->capacity - out->size <= size) {
        out->failed = array_grow(&out->data, &out->capacity, out->size + size + 1, 1) != TWQ_OK;
    }
    return !out->failed;
}

void text_append(text *out, const void *data, size_t size) {
    if (reserve(out, size)) {
        if (size > 0) {
            memcpy(out->data + out->size, data, size);
        }
        out->size += size;
        out->data[out->size] = '\0';
    }
}

void text_format(text *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (reserve(out, size)) {
        va_start(arguments, format);
        vsnprintf(out->data + out->size, size + 1, format, arguments);
        va_end(arguments);
        out->size += size;
    }
}

twq_status text_finish(text *out, bytes *result) {
    text_append(out, "", 0);
    if (out->failed) {
        text_free(out);
        return FAIL_HOST_MEMORY();
    }
    *result = (bytes){out->data, out->size};
    *out = (text){0};
    return TWQ_OK;
}

void text_free(text *out) {
    free(out->data);
    *out = (text){0};
}
