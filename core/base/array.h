/* A growable array of any type. Zero-initialise it; free its items. */
#ifndef TWINQ_BASE_ARRAY_H
#define TWINQ_BASE_ARRAY_H

#include "base/memory.h"

#define ARRAY(type)                                                                               \
    struct {                                                                                      \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot stand in parentheses */ \
        size_t count;                                                                             \
        size_t capacity;                                                                          \
    }

/* Makes room for `extra` more items. Evaluates to a status. */
#define ARRAY_RESERVE(array, extra)                                                  \
    ((array)->capacity - (array)->count >= (extra)                                   \
         ? (twq_status)TWQ_OK                                                        \
         : array_grow(&(array)->items, &(array)->capacity, (array)->count + (extra), \
                      sizeof *(array)->items))

/* Appends a value. Evaluates to a status. */
#define ARRAY_PUSH(array, ...)                      \
    (ARRAY_RESERVE(array, 1) != TWQ_OK              \
         ? (twq_status)TWQ_ERROR_OUT_OF_HOST_MEMORY \
         : ((array)->items[(array)->count++] = (__VA_ARGS__), (twq_status)TWQ_OK))

twq_status array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
