/* Strict parsing of a flag's value. Each function returns 0, or EXIT_USAGE after a message that begins with
 * `what`, such as "--groups". Integers are decimal, or hexadecimal after 0x. */
#ifndef TWINQ_COMMAND_PARSE_H
#define TWINQ_COMMAND_PARSE_H

#include <stdbool.h>
#include <twinq.h>

int parse_unsigned(const char *what, const char *text, uint64_t least, uint64_t most, uint64_t *value);

int parse_signed(const char *what, const char *text, int64_t least, int64_t most, int64_t *value);

/* Takes "inf" and "nan" too. */
int parse_real(const char *what, const char *text, double *value);

/* A count of bytes, which may end in K, M or G (or KiB, MiB, GiB): powers of 1024. */
int parse_bytes(const char *what, const char *text, uint64_t most, uint64_t *value);

/* X[,Y[,Z]], each at least `least`. What is left out is 1. */
int parse_size3(const char *what, const char *text, uint32_t least, twq_size3 *size);

/* A type's short name, such as "f16". */
int parse_type(const char *what, const char *text, twq_type *type);

/* One value that fits the type, stored as an element of it. "true" and "false" are the integers 1 and 0. */
int parse_element(const char *what, const char *text, twq_type type, void *element);

/* The type of a short name, or TWQ_TYPE_NONE. */
twq_type type_named(const char *name);

/* Whether the text is "true" or "false", in any letter case. */
bool is_truth(const char *text);

#endif
