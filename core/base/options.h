/* Checking the arguments of public calls, and copying their option and info structs.
 *
 * These structs begin with struct_size and grow at the end. A program may have been compiled against an older
 * or a newer header than the library, so the library never uses the program's struct (`given`) directly. It
 * works on a copy of the size that it knows (`own`). */
#ifndef TWINQ_BASE_OPTIONS_H
#define TWINQ_BASE_OPTIONS_H

#include "base/error.h"

/* Copies the program's desc into *own, and evaluates to a status. Fields that the program's version
 * lacks become zero, as they all do if `given` is NULL. It fails if the program has set a field that
 * this version does not know. */
#define READ_DESC(type, given, own) options_read(#type, (const type *){given}, (type *){own}, sizeof(type))

/* Copies as much of *own as the program's struct can hold, and evaluates to a status. Fields that this
 * version does not know become zero. */
#define WRITE_INFO(type, given, own) options_write(#type, (type *){given}, (const type *){own}, sizeof(type))

/* Returns TWQ_ERROR_INVALID from the calling function if a pointer argument is NULL. */
#define REQUIRE(argument)                                                          \
    do {                                                                           \
        if (!(argument)) {                                                         \
            return FAIL(TWQ_ERROR_INVALID, "%s: %s is NULL", __func__, #argument); \
        }                                                                          \
    } while (0)

/* These implement READ_DESC and WRITE_INFO. `name` is the struct's type, for messages. */
twq_status options_read(const char *name, const void *given, void *own, size_t own_size);
twq_status options_write(const char *name, void *given, const void *own, size_t own_size);

/* Fails if `flags` has a bit that is not in `known`. The message begins with `name`. */
twq_status options_check_flags(const char *name, uint64_t flags, uint64_t known);

#endif
