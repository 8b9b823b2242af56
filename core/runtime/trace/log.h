/* The slices of one trace, and the Trace Event JSON file that they become. */
#ifndef TWINQ_RUNTIME_TRACE_LOG_H
#define TWINQ_RUNTIME_TRACE_LOG_H

#include "base/os/result_file.h"
#include "runtime/queue/queue.h"

typedef struct trace trace;

/* A finished command. The times are in nanoseconds. */
typedef struct trace_slice {
    const char *category; /* a string that is never freed */
    const char *label;
    int64_t enqueued; /* by clock_nanoseconds */
    int64_t start;    /* by the device's clock, which is set only roughly by clock_nanoseconds */
    int64_t duration;
} trace_slice;

/* It is counted: release it. */
twq_status trace_create(trace **created);

/* Counts a command that is being enqueued. The file lists it as dropped unless trace_add gives its slice. */
void trace_count(trace *log);
void trace_add(trace *log, const twq_queue *queue, trace_slice slice);

/* Whether no command has been counted. */
bool trace_is_empty(trace *log);

/* Writes the trace so far to an opened file. */
twq_status trace_write(trace *log, const result_file *file);

/* The status and the message for what a function of result_file.h returned. */
twq_status trace_file_status(const char *path, int error);

#endif
