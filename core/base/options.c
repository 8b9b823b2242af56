#include "base/options.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"

/* This is far above the size of any real struct. It lets most uninitialised values of struct_size be refused
 * before they cause a read or a write out of bounds. */
enum { MAX_STRUCT_SIZE = 4096 };

static twq_status read_struct_size(const char *name, const void *given, size_t *size) {
    memcpy(size, given, sizeof *size);
    if (*size < sizeof *size || *size > MAX_STRUCT_SIZE || *size % sizeof *size != 0) {
        return FAIL(TWQ_ERROR_INVALID, "%s has struct_size %zu: set it to sizeof(%s)", name, *size, name);
    }
    return TWQ_OK;
}

twq_status options_read(const char *name, const void *given, void *own, size_t own_size) {
    size_t size = 0;
    if (given) {
        TRY(read_struct_size(name, given, &size));
        memcpy(own, given, min_u64(size, own_size));
    }
    if (size < own_size) {
        memset((char *)own + size, 0, own_size - size);
    }
    memcpy(own, &own_size, sizeof own_size);
    for (size_t i = own_size; i < size; i++) {
        if (((const char *)given)[i] != 0) {
            return FAIL(TWQ_ERROR_UNSUPPORTED,
                        "%s sets a field at byte %zu, but twinq %s knows only %zu bytes", name, i,
                        twq_version(), own_size);
        }
    }
    return TWQ_OK;
}

twq_status options_write(const char *name, void *given, const void *own, size_t own_size) {
    if (!given) {
        return FAIL(TWQ_ERROR_INVALID, "the %s to fill is NULL", name);
    }
    size_t size = 0;
    TRY(read_struct_size(name, given, &size));
    memset(given, 0, size);
    memcpy(given, own, min_u64(size, own_size));
    memcpy(given, &size, sizeof size);
    return TWQ_OK;
}

twq_status options_check_flags(const char *name, uint64_t flags, uint64_t known) {
    if (flags & ~known) {
        return FAIL(TWQ_ERROR_INVALID, "%s has unknown flags 0x%" PRIx64, name, flags & ~known);
    }
    return TWQ_OK;
}
