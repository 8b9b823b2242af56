/* NumPy's .npy format: a header that states an array's type, order and shape, and then its elements. */
#ifndef TWINQ_COMMAND_RUN_NPY_H
#define TWINQ_COMMAND_RUN_NPY_H

#include <stdbool.h>
#include <twinq.h>

enum { NPY_MAX_DIMENSIONS = 64 }; /* NumPy's own limit */

typedef struct npy_array {
    twq_type type; /* TWQ_TYPE_U8 for booleans */
    bool is_bool;
    size_t rank; /* 0 for a single value */
    uint64_t shape[NPY_MAX_DIMENSIONS];
} npy_array;

/* Whether the path ends in .npy. */
bool npy_is_named(const char *path);

/* Reads a file of data. If it is named .npy or begins like such a file, *data gets its elements in C order
 * and in the host's byte order. Any other file gives its raw bytes, and an array of TWQ_TYPE_NONE. Release
 * *data with free, after a failure too. */
int npy_read_or_raw(const char *path, npy_array *array, char **data, size_t *size);

/* Writes elements of a type other than bf16, which NumPy lacks, to a claimed path. They get the shape of
 * `model` if their number is the same, and stay booleans if the model is and each is 0 or 1. */
int npy_write(const char *path, twq_type type, const npy_array *model, const char *data, size_t size);

#endif
