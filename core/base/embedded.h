/* Device code that the build compiles and embeds. */
#ifndef TWINQ_BASE_EMBEDDED_H
#define TWINQ_BASE_EMBEDDED_H

#include <stddef.h>

/* Declares the bytes `name`, aligned to 16 and followed by a zero byte, and their count `name_size`. */
#define EMBEDDED(name)                                                                        \
    extern const unsigned char name[]; /* NOLINT(bugprone-macro-parentheses): a declarator */ \
    extern const size_t name##_size

#endif
