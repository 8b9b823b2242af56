#include "common/memory.h"

#include "common/errors.h"

#include <stdbool.h>

void *or_out_of_memory(void *pointer) {
    if (!pointer) {
        exit(fail("out of host memory"));
    }
    return pointer;
}

void *allocate(size_t count, size_t size) {
    void *memory = count && size ? calloc(count, size) : calloc(1, 1);
    if (!memory) {
        exit(fail("out of host memory: %.0f bytes were needed", (double)count * (double)size));
    }
    return memory;
}

void *grow(void *array, size_t count, size_t size) {
    /* The capacity is the next power of two, so it need not be stored. */
    bool full = (count & (count - 1)) == 0;
    return or_out_of_memory(full ? reallocarray(array, count ? 2 * count : 1, size) : array);
}
