/* The trace that the environment variable TWINQ_TRACE asks for. All contexts of a process record into it. */
#ifndef TWINQ_RUNTIME_TRACE_ENVIRONMENT_H
#define TWINQ_RUNTIME_TRACE_ENVIRONMENT_H

#include "runtime/trace/log.h"

/* Call this for each new context. It sets *log to the trace, which lasts as long as the process, or leaves it
 * alone if TWINQ_TRACE is not set. It fails if the trace's file cannot be written. */
twq_status environment_trace_join(trace **log);

/* Call this when a context that joined is freed. After the last such context, the trace is written,
 * unless it goes to a stream. */
void environment_trace_leave(const trace *log);

#endif
