/* A trace is a list of slices, one for each finished command. It is written as a JSON file in the Trace Event
 * format, which Perfetto and chrome://tracing display. Any thread may add to a trace. */
#ifndef TWINQ_RUNTIME_TRACE_LOG_H
#define TWINQ_RUNTIME_TRACE_LOG_H

#include "base/os/result_file.h"
#include "runtime/queue/queue.h"

typedef struct trace trace;

/* A finished command. The times are in nanoseconds. */
typedef struct trace_slice {
    const char *category; /* the kind of command, as a string that is never freed */
    const char *label;
    const char *details; /* see details.h */
    /* A viewer cannot draw slices that overlap in one row, unless one lies within the other. So the commands
     * of a replay are spread over lanes. Lane 0 is the queue's own row. */
    unsigned lane;
    int64_t enqueued; /* when the host enqueued it, by clock_nanoseconds */
    int64_t start;    /* when it began, by the device's clock, which only roughly matches the host's */
    int64_t duration;
} trace_slice;

/* Creates an empty trace. It is a counted object, so free it with `release`. */
twq_status trace_create(trace **created);

/* Counts commands that are being enqueued. Unless trace_add later gives its slice, the file reports each as
 * dropped. */
void trace_count(trace *log, size_t count);

/* Adds the slice of a counted command. It copies the texts. If there is no memory, the
 * command stays dropped. */
void trace_add(trace *log, const twq_queue *queue, trace_slice slice);

/* Whether no command has been counted. */
bool trace_is_empty(trace *log);

/* Writes the trace so far to an opened file. */
twq_status trace_write(trace *log, const result_file *file);

/* Turns what a function of result_file.h returned into a status and a message. */
twq_status trace_file_status(const char *path, int error);

#endif
