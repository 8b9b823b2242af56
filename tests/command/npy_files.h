/* Writes and checks .npy files, without the command's own code for them. */
#ifndef TWINQ_TESTS_COMMAND_NPY_FILES_H
#define TWINQ_TESTS_COMMAND_NPY_FILES_H

#include <stddef.h>

/* A header as NumPy writes it. */
#define HEADER(type, fortran, shape) \
    "{'descr': '" type "', 'fortran_order': " fortran ", 'shape': " shape ", }"

void write_array(const char *path, char version, const char *header, const void *data, size_t size);

/* Expects a file of version 1, whose elements begin at byte 128. */
void expect_array(const char *path, const char *header, const void *data, size_t size);

#endif
