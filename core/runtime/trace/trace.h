/* Timing commands for traces.
 *
 * While a context is being traced, each command gets a span, which is a pair of timed events around it. The
 * queue's batch holds the span. When the batch retires, the span reads its events and adds a slice (log.h) to
 * each trace that was on when the command was enqueued. The span of a replay also times the graph's
 * commands (replay.h). */
#ifndef TWINQ_RUNTIME_TRACE_TRACE_H
#define TWINQ_RUNTIME_TRACE_TRACE_H

#include "runtime/queue/queue.h"

typedef struct trace_span trace_span;

/* Call these when a context is created and when it is freed. They connect it to the trace that TWINQ_TRACE
 * asks for, if any, and disconnect it from all its traces. */
twq_status trace_attach(twq_context *context);
void trace_detach(twq_context *context);

/* Call these before and after enqueuing a command. *span must be NULL at first, and stays so if nothing is
 * being traced. Ending a span calls queue_keep, so the caller must have reserved room for that. */
twq_status trace_span_begin(twq_queue *queue, const operation *work, trace_span **span);
void trace_span_end(trace_span *span);

/* Has the backend replay a prepared graph, within a span if anything is being traced. The caller must have
 * reserved room for that too. */
twq_status trace_replay(twq_queue *queue, const twq_graph *graph);

/* The same for backend.graph_repeat. All its passes are one slice, since the host does not know how many ran.
 */
twq_status trace_repeat(twq_queue *queue, const twq_graph *graph, const repeat_request *request,
                        uint32_t *enqueued);

/* Call this when a queue is destroyed. It drops the clock marks that hold its events,
 * which would keep it alive. */
void trace_forget_queue(twq_queue *queue);

#endif
