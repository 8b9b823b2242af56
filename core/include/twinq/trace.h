/* Traces: every command of a context with its GPU times, as a JSON file that Perfetto opens.
 *
 * The two calls here trace a part of a program. To trace all of one without changing it, set the environment
 * variable `TWINQ_TRACE` to a file's path, as docs/api.md describes. Either way, tracing costs two GPU
 * timestamps for each command, and in a replay two for each of a command's launches. A graph that is replayed
 * while nothing is traced has none. */
#ifndef TWINQ_TRACE_H
#define TWINQ_TRACE_H

#include "base.h"

/* Starts to trace the commands that are enqueued from here on, on every device of the context. The trace
 * gathers in host memory until twq_trace_end. It is independent of a trace that `TWINQ_TRACE` asked for.
 *
 * Gives TWQ_ERROR_INVALID if this call has already started a trace on the context.
 *
 * Threads: safe. */
TWQ_API twq_status twq_trace_begin(twq_context *context);

/* Stops the trace and writes it to the file at `path`.
 *
 * The call does not wait for the GPU, so finish the queues first. A command appears in the file only if a
 * wait, on any queue, has seen it finish, and if its device could time it (TWQ_FEATURE_TIMING). The file
 * counts all other commands in `otherData.dropped`.
 *
 * Gives TWQ_ERROR_FILE if the file cannot be written. The trace then goes on, and the call can be repeated.
 * Gives TWQ_ERROR_INVALID if no trace was begun.
 *
 * Threads: safe. */
TWQ_API twq_status twq_trace_end(twq_context *context, const char *path);

#endif
