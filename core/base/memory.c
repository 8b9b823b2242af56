#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

static void *report_if_null(void *allocation, size_t count, size_t size) {
    if (!allocation) {
        error_set("out of host memory for %zu items of %zu bytes", count, size);
    }
    return allocation;
}

void *memory_allocate(size_t count, size_t size) {
    return report_if_null(calloc(count ? count : 1, size ? size : 1), count, size);
}

void *memory_resize(void *old, size_t count, size_t size) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        return report_if_null(NULL, count, size);
    }
    return report_if_null(realloc(old, total ? total : 1), count, size);
}

void *memory_copy(const void *data, size_t size) {
    char *copy = memory_allocate(size + 1, 1);
    if (copy && size > 0) {
        memcpy(copy, data, size);
    }
    return copy;
}

char *string_copy(const char *string) {
    return memory_copy(string, strlen(string));
}
