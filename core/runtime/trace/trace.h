/* Timing commands for traces.
 *
 * A span is a pair of timed events around a command. Its queue's batch holds it, and when the batch retires
 * the span turns into a slice of each trace that was on. */
#ifndef TWINQ_RUNTIME_TRACE_TRACE_H
#define TWINQ_RUNTIME_TRACE_TRACE_H

#include "runtime/queue/queue.h"

typedef struct trace_span trace_span;

/* Joins a new context to the trace that TWINQ_TRACE asks for, if any, and parts it from its traces. */
twq_status trace_attach(twq_context *context);
void trace_detach(twq_context *context);

/* *span is NULL if nothing is traced. Ending it takes a place that was reserved in the queue's open batch. */
twq_status trace_span_begin(twq_queue *queue, const char *category, const char *label, trace_span **span);
void trace_span_end(trace_span *span);

/* Drops the queue's events from the device's clock, so that it can be freed. */
void trace_forget_queue(twq_queue *queue);

#endif
