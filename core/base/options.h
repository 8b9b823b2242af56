/* Reading and writing the public structs that begin with struct_size, whichever version the caller knows. */
#ifndef TWINQ_BASE_OPTIONS_H
#define TWINQ_BASE_OPTIONS_H

#include "base/error.h"

/* Copies the caller's desc into *own. NULL and missing fields become zero; an unknown non-zero tail fails. */
#define READ_DESC(type, given, own) options_read(#type, (const type *){given}, (type *){own}, sizeof(type))

/* Copies as much of *own as the caller's struct holds, and zeroes a tail that this version does not know. */
#define WRITE_INFO(type, given, own) options_write(#type, (type *){given}, (const type *){own}, sizeof(type))

/* Returns from the calling function if an argument is NULL. */
#define REQUIRE(argument)                                                          \
    do {                                                                           \
        if (!(argument)) {                                                         \
            return FAIL(TWQ_ERROR_INVALID, "%s: %s is NULL", __func__, #argument); \
        }                                                                          \
    } while (0)

twq_status options_read(const char *name, const void *given, void *own, size_t own_size);
twq_status options_write(const char *name, void *given, const void *own, size_t own_size);

/* Fails if `flags` has a bit outside `known`. */
twq_status options_check_flags(const char *name, uint64_t flags, uint64_t known);

#endif
