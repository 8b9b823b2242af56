/* Small helpers for integer arithmetic. */
#ifndef TWINQ_BASE_NUMBERS_H
#define TWINQ_BASE_NUMBERS_H

#include <stdbool.h>
#include <twinq.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Returns -1, 0 or 1 as `a` is less than, equal to or greater than `b`, for use in sorting. */
static inline int compare_u64(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* Divides and rounds up. It cannot overflow. */
static inline uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return value / divisor + (value % divisor != 0);
}

/* `multiple` need not be a power of two. */
static inline uint64_t round_up(uint64_t value, uint64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

/* Whether [offset, offset + size) lies within [0, total). It cannot overflow, so it is
 * safe on unchecked input. */
static inline bool span_fits(uint64_t offset, uint64_t size, uint64_t total) {
    return offset <= total && size <= total - offset;
}

/* Makes a twq_figure, which is a number together with where it came from. */
static inline twq_figure figure(uint64_t value, twq_origin origin) {
    return (twq_figure){.value = value, .origin = origin};
}

#endif
