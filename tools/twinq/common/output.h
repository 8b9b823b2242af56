/* The files that the command writes. A path is first claimed, which makes sure that it will replace neither
 * an input nor another result, and is written once the work is done. The path "-" is standard output.
 * core/base/os/result_file.h says how a file is replaced. */
#ifndef TWINQ_COMMAND_OUTPUT_H
#define TWINQ_COMMAND_OUTPUT_H

#include <stdbool.h>
#include <twinq.h>

/* Claims a path for the result of `flag`, without changing an existing file. Call it before the work, so that
 * a path that cannot be written wastes no time. Once standard output is claimed, anything else that is
 * printed there is dropped. */
int output_claim(const char *flag, const char *path);

/* Claims the file that TWINQ_TRACE names, if any, which the library opens and writes by itself. */
int output_claim_environment_trace(void);

/* Registers an input file. It is an error if the same file, under any name, is or later gets claimed. */
int output_protect(const char *path);

/* Looks for a claimed result that would replace an existing file whose path matches the shell pattern.
 * Returns the result's name, or NULL. */
const char *output_replacing(const char *pattern);

/* Whether a result has claimed standard output. */
bool output_has_standard_output(void);

/* Writes a claimed path. A failure leaves the old file, and a signal leaves either the old or the new one. */
int output_write(const char *path, const void *data, size_t size);

/* Has the library write the context's trace to a claimed path. */
int output_write_trace(const char *path, twq_context *context);

/* Has the library save an entry to the tuning file at a claimed path. */
int output_save_tuning(const char *path, twq_device *device, const twq_gemm_problem *problem,
                       const char *comment);

/* Reports a failure to write what was printed on standard output. */
int output_flush(void);

#endif
