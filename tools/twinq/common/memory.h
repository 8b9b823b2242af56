/* Allocation of host memory. These functions end the command with an error when memory runs out, so their
 * callers need no check. Release the memory with free. */
#ifndef TWINQ_COMMAND_MEMORY_H
#define TWINQ_COMMAND_MEMORY_H

#include "base/numbers.h"

#include <stddef.h>
#include <stdlib.h>

/* Adds a value to the end of `array`, which holds `count` items and starts as NULL. */
#define APPEND(array, count, ...)                                   \
    do {                                                            \
        (array) = grow((void *)(array), (count), sizeof(*(array))); \
        (array)[(count)] = __VA_ARGS__;                             \
        (count)++;                                                  \
    } while (0)

/* Returns zeroed memory for `count` items. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes room for one more item in an array of `count`. The array must be NULL or come from this function. */
void *grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Checks the result of an allocation that was made elsewhere, such as by strndup, and returns it. */
void *or_out_of_memory(void *pointer) __attribute__((returns_nonnull));

#endif
