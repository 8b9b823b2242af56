/* Reads the files that the user names. */
#ifndef TWINQ_COMMAND_INPUT_H
#define TWINQ_COMMAND_INPUT_H

#include <stddef.h>

/* Reads a whole file or pipe, and puts a zero byte after the data. Free *data even after a failure. */
int input_read(const char *path, char **data, size_t *size);

/* The same, but it stops and fails once the file has more than `limit` bytes. */
int input_read_at_most(const char *path, size_t limit, char **data, size_t *size);

/* Reads up to `size` bytes from the start of a regular file, and returns their number. For anything else,
 * such as a pipe or a file that cannot be read, it returns 0 and prints nothing. */
size_t input_peek(const char *path, char *data, size_t size);

/* Returns the text without the byte-order mark that Windows editors put at its start. */
const char *skip_byte_order_mark(const char *text);

#endif
