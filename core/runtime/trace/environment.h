/* The trace that TWINQ_TRACE asks for, which all contexts of a process share. */
#ifndef TWINQ_RUNTIME_TRACE_ENVIRONMENT_H
#define TWINQ_RUNTIME_TRACE_ENVIRONMENT_H

#include "runtime/trace/log.h"

/* Gives the trace for a new context, or NULL if TWINQ_TRACE is not set. The trace lasts as long as the
 * process. Fails if its file cannot be written. */
twq_status environment_trace_join(trace **log);

/* For a context that is going. If it was the last one, a regular file is brought up to date. */
void environment_trace_leave(const trace *log);

#endif
