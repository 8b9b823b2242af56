/* Traces: every command of a context with its GPU times, as a JSON file that Perfetto opens.
 *
 * Setting TWINQ_TRACE=FILE traces every context of a program, and writes the file when the last of them is
 * gone or the program exits. If it cannot be written then, the library says so on standard error. A child
 * process writes a file of its own, with its process id in the name. Tracing costs two timestamps a command.
 */
#ifndef TWINQ_TRACE_H
#define TWINQ_TRACE_H

#include "base.h"

/* Traces the commands enqueued from now on, on every device of the context that has TWQ_FEATURE_TIMING. */
TWQ_API twq_status twq_trace_begin(twq_context *context);

/* Stops, and writes the commands that a wait has seen finish, so finish the queues first. The file counts the
 * others as "dropped". If it cannot be written, the trace goes on and the call can be repeated. */
TWQ_API twq_status twq_trace_end(twq_context *context, const char *path);

#endif
