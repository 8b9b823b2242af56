/* Access to files that the build embeds in the library, such as compiled shaders and cubins.
 * cmake/DeviceCode.cmake generates their definitions. */
#ifndef TWINQ_BASE_EMBEDDED_H
#define TWINQ_BASE_EMBEDDED_H

#include <stddef.h>

/* Declares the array `name` with the file's bytes, and `name_size` with their number. The array is aligned to
 * 16 bytes, and a zero byte follows it. */
#define EMBEDDED(name)                                                                        \
    extern const unsigned char name[]; /* NOLINT(bugprone-macro-parentheses): a declarator */ \
    extern const size_t name##_size

#endif
