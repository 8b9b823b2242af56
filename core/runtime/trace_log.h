/* The slices of one trace, and the Trace Event JSON file that they become. */
#ifndef TWINQ_RUNTIME_TRACE_LOG_H
#define TWINQ_RUNTIME_TRACE_LOG_H

#include "runtime/queue.h"

typedef struct trace trace;

/* It is counted: release it. */
twq_status trace_create(trace **created);

/* `start` is in seconds of system_nanoseconds. */
void trace_add(trace *log, const twq_queue *queue, const char *category, const char *label, double start,
               double duration);

/* Counts a command whose times could not be had; the file says how many there were. */
void trace_drop(trace *log);

twq_status trace_write(trace *log, const char *path);

#endif
