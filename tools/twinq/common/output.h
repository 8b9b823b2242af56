/* The command's result files, which never replace an input or each other. The path "-" is standard output.
 * base/result_file.h says how they are written. */
#ifndef TWINQ_COMMAND_OUTPUT_H
#define TWINQ_COMMAND_OUTPUT_H

#include <twinq.h>

/* Call before the work, so that a path that cannot be written costs no time. Touches no existing file.
 * Claiming standard output keeps it for that result: whatever is printed there afterwards is dropped. */
int output_claim(const char *flag, const char *path);

/* Claims the file that TWINQ_TRACE names, if any, which the library opens and writes by itself. */
int output_claim_environment_trace(void);

/* Notes an input. It is an error if a result is claimed for the same file, earlier or later, by any name. */
int output_protect(const char *path);

/* The name of a claimed result that will replace an existing file whose path matches the shell pattern, or
 * NULL. */
const char *output_replacing(const char *pattern);

/* Writes a claimed path. After a failure the file is as it was, and after a signal it is that or complete. */
int output_write(const char *path, const void *data, size_t size);

/* Has the library write the context's trace to a claimed path. */
int output_write_trace(const char *path, twq_context *context);

/* Reports a failure to write what was printed on standard output. */
int output_flush(void);

#endif
