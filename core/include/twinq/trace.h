/* Traces: every command of a context with its GPU times, as a JSON file that Perfetto opens.
 *
 * Setting TWINQ_TRACE=FILE traces every context of a program, and writes the file when the last of them is
 * gone or the program exits. Tracing costs two timestamps a command. */
#ifndef TWINQ_TRACE_H
#define TWINQ_TRACE_H

#include "base.h"

/* Traces the commands enqueued from now on, on every device of the context that has TWQ_FEATURE_TIMING. */
TWQ_API twq_status twq_trace_begin(twq_context *context);

/* Stops, and writes the commands that have finished: finish the queues first. If the file cannot be written,
 * the trace goes on and the call can be repeated. */
TWQ_API twq_status twq_trace_end(twq_context *context, const char *path);

#endif
