/* Reading users' files. */
#ifndef TWINQ_COMMAND_INPUT_H
#define TWINQ_COMMAND_INPUT_H

#include <stddef.h>

/* Reads a whole file or pipe, and puts a zero byte after it. Release *data with free, after a failure too. */
int input_read(const char *path, char **data, size_t *size);

/* The text after the byte-order mark that Windows editors write, if there is one. */
const char *skip_byte_order_mark(const char *text);

#endif
