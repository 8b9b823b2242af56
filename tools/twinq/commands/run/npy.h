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

/* Returns whether the path ends in .npy. */
bool npy_is_named(const char *path);

/* Reads a data file. For a file that is named .npy or begins like one, *data gets the elements in C order and
 * the host's byte order. For any other file it gets the raw bytes, and the array's type is TWQ_TYPE_NONE.
 * Free *data even after a failure. */
int npy_read_or_raw(const char *path, npy_array *array, char **data, size_t *size);

/* Reads the header from the first bytes of a file. The array's type is TWQ_TYPE_NONE if the file does not
 * begin like a .npy file. */
int npy_describe(const char *path, const char *data, size_t size, npy_array *array);

/* Replaces the bytes of a whole .npy file with its elements, as npy_read_or_raw gives them. */
int npy_decode(const char *path, npy_array *array, char **data, size_t *size);

/* Writes an array to a claimed path. The type must be one that NumPy has. `model` describes the file that the
 * buffer was read from: the array keeps that shape if it has as many elements, and stays boolean if every
 * element is still 0 or 1. */
int npy_write(const char *path, twq_type type, const npy_array *model, const char *data, size_t size);

#endif
