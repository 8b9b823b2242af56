/* Result files, which are replaced whole or not at all. The path "-" is standard output. */
#ifndef TWINQ_COMMAND_OUTPUT_H
#define TWINQ_COMMAND_OUTPUT_H

#include <stddef.h>

/* Call before the work, so that a path that cannot be written costs no time. Touches no existing file.
 * Claiming "-" keeps standard output for that result: whatever is printed there afterwards is dropped. */
int output_claim(const char *flag, const char *path);

/* Makes later claims of this file an error, so that a result cannot replace an input. */
void output_protect(const char *path);

/* Writes a claimed path. After a failure or a signal, the file is as it was. */
int output_write(const char *path, const void *data, size_t size);

/* Reports a failure to write what was printed on standard output. */
int output_flush(void);

#endif
