/* A growable array of any type. Declare one as `ARRAY(int) numbers = {0};` and release it with
 * free(numbers.items). Growing it may move the items. The macros evaluate `array` more than once. */
#ifndef TWINQ_BASE_ARRAY_H
#define TWINQ_BASE_ARRAY_H

#include "base/memory.h"

#define ARRAY(type)                                                                               \
    struct {                                                                                      \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot stand in parentheses */ \
        size_t count;                                                                             \
        size_t capacity;                                                                          \
    }

/* Makes room for `extra` more items, so that adding them cannot fail. Evaluates to a status. */
#define ARRAY_RESERVE(array, extra)                                                  \
    ((array)->capacity - (array)->count >= (extra)                                   \
         ? (twq_status)TWQ_OK                                                        \
         : array_grow(&(array)->items, &(array)->capacity, (array)->count + (extra), \
                      sizeof *(array)->items))

/* Appends a value, which may be a compound literal. Evaluates to a status. */
#define ARRAY_PUSH(array, ...)                      \
    (ARRAY_RESERVE(array, 1) != TWQ_OK              \
         ? (twq_status)TWQ_ERROR_OUT_OF_HOST_MEMORY \
         : ((array)->items[(array)->count++] = (__VA_ARGS__), (twq_status)TWQ_OK))

/* Reallocates an array to hold at least `needed` items, and at least twice as many as before. `items_pointer`
 * is the address of the array's pointer to its items. On failure nothing changes. */
twq_status array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
