/* Telling whether two paths lead to one file. */
#ifndef TWINQ_BASE_OS_FILE_IDENTITY_H
#define TWINQ_BASE_OS_FILE_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

typedef struct file_identity {
    uint64_t device;
    uint64_t number;
} file_identity;

/* Returns false unless the path leads to a regular file. */
bool file_identify(const char *path, file_identity *identity);

static inline bool file_identities_equal(file_identity a, file_identity b) {
    return a.device == b.device && a.number == b.number;
}

#endif
