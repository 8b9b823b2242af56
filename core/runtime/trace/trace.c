#include "runtime/trace/trace.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/graph/graph.h"
#include "runtime/trace/details.h"
#include "runtime/trace/environment.h"
#include "runtime/trace/replay.h"

/* A driver may give the time between two events as a float, which loses precision as the time grows. So the
 * device's clock mark moves up to a newer event once it is this many seconds old. */
#define REBASE_SECONDS 0.1

struct trace_span {
    object counted;
    trace *logs[2]; /* references to the context's two traces; either may be NULL */
    twq_event *start;
    twq_event *end; /* NULL if it could not be recorded */
    uint64_t enqueued_ns;
    const char *category;
    text details;
    traced_replay replay;
    char label[];
};

twq_status trace_attach(twq_context *context) {
    TRY(environment_trace_join(&context->environment_trace));
    atomic_store(&context->tracing, context->environment_trace != NULL);
    return TWQ_OK;
}

void trace_detach(twq_context *context) {
    release(context->trace);
    if (context->environment_trace) {
        environment_trace_leave(context->environment_trace);
    }
}

twq_status twq_trace_begin(twq_context *context) {
    REQUIRE(context);
    TRY(check_not_forked());
    mutex_lock(&context->lock);
    twq_status status = context->trace ? FAIL(TWQ_ERROR_INVALID, "the context is already being traced")
                                       : trace_create(&context->trace);
    atomic_store(&context->tracing, context->trace || context->environment_trace);
    mutex_unlock(&context->lock);
    return status;
}

static twq_status write_to_path(trace *log, const char *path) {
    result_file file;
    TRY(trace_file_status(path, result_file_locate(&file, path)));
    TRY(trace_file_status(path, result_file_open(&file)));
    twq_status status = trace_write(log, &file);
    result_file_close(&file);
    return status;
}

twq_status twq_trace_end(twq_context *context, const char *path) {
    REQUIRE(context);
    REQUIRE(path);
    TRY(check_not_forked());
    mutex_lock(&context->lock);
    twq_status status = context->trace ? write_to_path(context->trace, path)
                                       : FAIL(TWQ_ERROR_INVALID, "no trace was begun on the context");
    if (status == TWQ_OK) {
        release(context->trace);
        context->trace = NULL;
        atomic_store(&context->tracing, context->environment_trace != NULL);
    }
    mutex_unlock(&context->lock);
    return status;
}

/* The caller holds the device's lock. It also holds a reference to the device, so releasing the old event
 * cannot free the device and its lock. */
static void set_mark(clock_mark *mark, twq_event *event, double seconds) {
    release(mark->event);
    *mark = (clock_mark){event ? retain(event) : NULL, seconds};
}

/* Finds the time at which a span started, by measuring from the device's clock mark. If that was dropped
 * when its queue was destroyed, the mark of any other queue serves. If there is no mark at all, the span
 * is taken to have started when it was enqueued, which ties the device's clock to the host's. The caller
 * holds the device's lock. */
static twq_status find_start_time(const trace_span *span, double *seconds) {
    twq_queue *queue = span->start->queue;
    twq_device *device = queue->device;
    clock_mark reference = device->clock;
    for (size_t i = 0; !reference.event && i < device->queues.count; i++) {
        reference = device->queues.items[i]->clock;
    }
    double elapsed = 0;
    if (reference.event) {
        TRY(device->backend->event_elapsed(reference.event->backend_object, span->start->backend_object,
                                           &elapsed));
    }
    *seconds = reference.event ? reference.seconds + elapsed : (double)span->enqueued_ns * 1e-9;
    set_mark(&queue->clock, span->start, *seconds);
    if (!device->clock.event || fabs(elapsed) > REBASE_SECONDS) {
        set_mark(&device->clock, span->start, *seconds);
    }
    return TWQ_OK;
}

static twq_status measure(trace_span *span, trace_slice *slice) {
    twq_device *device = span->start->queue->device;
    double start = 0;
    double duration = 0;
    if (!span->end) {
        return TWQ_NOT_READY;
    }
    TRY(event_wait(span->end, 0));
    TRY(device->backend->event_elapsed(span->start->backend_object, span->end->backend_object, &duration));
    mutex_lock(&device->lock);
    twq_status status = find_start_time(span, &start);
    mutex_unlock(&device->lock);
    *slice = (trace_slice){.category = span->category,
                           .label = span->label,
                           .details = span->details.data ? span->details.data : "",
                           .enqueued = (int64_t)span->enqueued_ns,
                           .start = (int64_t)(start * 1e9),
                           .duration = duration > 0 ? (int64_t)(duration * 1e9) : 0};
    return status == TWQ_OK ? traced_replay_measure(&span->replay, span->start, slice) : status;
}

/* The destructor of a span, which runs when its batch retires. */
static void span_finish(object *self) {
    trace_span *span = (trace_span *)self;
    trace_slice slice;
    bool measured = measure(span, &slice) == TWQ_OK;
    for (size_t i = 0; i < COUNT_OF(span->logs); i++) {
        if (span->logs[i] && measured) {
            trace_add(span->logs[i], span->start->queue, slice);
            for (size_t j = 0; j < span->replay.commands.count; j++) {
                trace_add(span->logs[i], span->start->queue, span->replay.commands.items[j].slice);
            }
        }
        release(span->logs[i]);
    }
    traced_replay_free(&span->replay, span->start->queue->device->backend);
    text_free(&span->details);
    release(span->start);
    release(span->end);
    free(span);
}

/* Counts commands in each trace that is on, and gives the span references to those traces. `span` may be
 * NULL. */
static void count_commands(twq_context *context, size_t count, trace_span *span) {
    mutex_lock(&context->lock);
    trace *logs[] = {context->trace, context->environment_trace};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        if (logs[i]) {
            trace_count(logs[i], count);
        }
        if (logs[i] && span) {
            span->logs[i] = retain(logs[i]);
        }
    }
    mutex_unlock(&context->lock);
}

static twq_status start_span(trace_span *span, twq_queue *queue, const operation *work,
                             const twq_graph *graph) {
    details_add_operation(&span->details, work);
    if (span->details.failed) {
        return FAIL_HOST_MEMORY();
    }
    TRY(graph ? traced_replay_list(&span->replay, graph) : TWQ_OK);
    return event_record(queue, true, &span->start);
}

/* `graph` is the one whose commands are to be timed too, or NULL. */
static twq_status begin_span(twq_queue *queue, const operation *work, const twq_graph *graph,
                             trace_span **span) {
    twq_context *context = queue->device->context;
    if (!atomic_load_explicit(&context->tracing, memory_order_relaxed)) {
        return TWQ_OK;
    }
    if (!(queue->device->info.features & TWQ_FEATURE_TIMING)) {
        count_commands(context, 1, NULL); /* it cannot be timed, so it counts as dropped */
        return TWQ_OK;
    }
    size_t label_size = strlen(work->label) + 1;
    trace_span *made = memory_allocate(1, sizeof *made + label_size);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = start_span(made, queue, work, graph);
    if (status != TWQ_OK) {
        traced_replay_free(&made->replay, queue->device->backend);
        text_free(&made->details);
        free(made);
        return status;
    }
    object_init(&made->counted, span_finish);
    made->category = work->kind->name;
    memcpy(made->label, work->label, label_size);
    count_commands(context, 1 + made->replay.commands.count, made);
    /* The clock is read after the traces were looked up, so this time is never before the
     * start of one of them. */
    made->enqueued_ns = clock_nanoseconds();
    *span = made;
    return TWQ_OK;
}

twq_status trace_span_begin(twq_queue *queue, const operation *work, trace_span **span) {
    return begin_span(queue, work, NULL, span);
}

/* The command has been enqueued by now, so a failure to record the event only loses its slice. */
void trace_span_end(trace_span *span) {
    if (span) {
        event_record(span->start->queue, true, &span->end);
        queue_keep(span->start->queue, span);
    }
}

static const operation_kind replay_operation = {.name = "replay", .runs_kernels = true};

static twq_status end_replay(trace_span *span, twq_status status) {
    if (status == TWQ_OK) {
        trace_span_end(span);
    } else {
        release(span); /* with no end, it reads none of its events, which may never be written */
    }
    return status;
}

twq_status trace_replay(twq_queue *queue, const twq_graph *graph) {
    const backend *table = queue->device->backend;
    backend_graph *replayed = graph->executable->backend_object;
    trace_span *span = NULL;
    TRY(begin_span(queue, &(operation){.kind = &replay_operation, .label = graph->label},
                   table->graph_replay_timed ? graph : NULL, &span));
    twq_status status = span && span->replay.times
                            ? table->graph_replay_timed(queue->backend_object, replayed, span->replay.times)
                            : table->graph_replay(queue->backend_object, replayed);
    return end_replay(span, status);
}

twq_status trace_repeat(twq_queue *queue, const twq_graph *graph, const repeat_request *request,
                        uint32_t *enqueued) {
    trace_span *span = NULL;
    TRY(begin_span(queue, &(operation){.kind = &replay_operation, .label = graph->label}, NULL, &span));
    return end_replay(span, queue->device->backend->graph_repeat(
                                queue->backend_object, graph->executable->backend_object, request, enqueued));
}

void trace_forget_queue(twq_queue *queue) {
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    set_mark(&queue->clock, NULL, 0);
    if (device->clock.event && device->clock.event->queue == queue) {
        set_mark(&device->clock, NULL, 0);
    }
    mutex_unlock(&device->lock);
}
