/* Strict parsing of a flag's value. Each parse function returns 0, or EXIT_USAGE after printing a message
 * that begins with `what`, such as "--groups". Integers are decimal, or hexadecimal after 0x. */
#ifndef TWINQ_COMMAND_PARSE_H
#define TWINQ_COMMAND_PARSE_H

#include <stdbool.h>
#include <twinq.h>

int parse_unsigned(const char *what, const char *text, uint64_t least, uint64_t most, uint64_t *value);

int parse_signed(const char *what, const char *text, int64_t least, int64_t most, int64_t *value);

/* Parses a real number. "inf" and "nan" are accepted. */
int parse_real(const char *what, const char *text, double *value);

/* Parses a number of bytes. It may end in K, M or G (or KiB, MiB, GiB), which are powers of 1024. */
int parse_bytes(const char *what, const char *text, uint64_t most, uint64_t *value);

/* Parses X[,Y[,Z]], where each is at least `least`. A dimension that is left out is 1. */
int parse_size3(const char *what, const char *text, uint32_t least, twq_size3 *size);

/* Parses a type's short name, such as "f16". It refuses i4, whose elements are not whole bytes. */
int parse_type(const char *what, const char *text, twq_type *type);

/* Parses a format of texels as GLSL spells it, such as "rgba8". */
int parse_format(const char *what, const char *text, twq_format *format);

/* Parses a value that must fit the type, and stores it as one element. For an integer type, "true" and
 * "false" are 1 and 0. */
int parse_element(const char *what, const char *text, twq_type type, void *element);

/* Returns the type with this short name, or TWQ_TYPE_NONE. */
twq_type type_named(const char *name);

/* Returns whether the text is "true" or "false", in any letter case. */
bool is_boolean(const char *text);

#endif
