/* Comparing text without regard to letter case. The C library's functions for this depend on the locale, and
 * in some locales the lower case of I is not i. */
#ifndef TWINQ_BASE_ASCII_H
#define TWINQ_BASE_ASCII_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline int ascii_lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Whether two strings are equal but for case, looking at no more than `length` characters. */
static inline bool ascii_equal_up_to(const char *a, const char *b, size_t length) {
    for (size_t i = 0; i < length && (a[i] || b[i]); i++) {
        if (ascii_lower(a[i]) != ascii_lower(b[i])) {
            return false;
        }
    }
    return true;
}

/* Whether two strings are equal but for case. */
static inline bool ascii_equal(const char *a, const char *b) {
    return ascii_equal_up_to(a, b, SIZE_MAX);
}

#endif
