#include "runtime/trace.h"

#include <math.h>
#include <string.h>

#include "base/options.h"
#include "runtime/trace_log.h"

/* CUDA gives elapsed time as a float, so the clock's reference event must stay near. */
#define REBASE_SECONDS 0.1

struct trace_span {
    object counted;
    trace *logs[2];
    twq_event *start;
    twq_event *end;
    uint64_t enqueued_ns;
    const char *category;
    char label[];
};

/* The trace that TWINQ_TRACE asks for. It spans all contexts, so it lives until the process ends. */
static struct {
    mutex lock;
    trace *log;
    char *path;
    size_t context_count;
} environment = {.lock = MUTEX_INITIALIZER};

static void write_at_exit(void) {
    if (!system_forked()) {
        mutex_lock(&environment.lock);
        if (environment.context_count > 0) {
            trace_write(environment.log, environment.path);
        }
        mutex_unlock(&environment.lock);
    }
}

/* Writes the empty trace at once, since a wrong path could not be reported later. */
static twq_status start_environment_trace(const char *path) {
    trace *log = NULL;
    TRY(trace_create(&log));
    char *kept = string_copy(path);
    twq_status status = kept ? trace_write(log, path) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (status != TWQ_OK) {
        free(kept);
        release(log);
        return error_prefix(status, "TWINQ_TRACE");
    }
    environment.log = log;
    environment.path = kept;
    atexit(write_at_exit);
    return TWQ_OK;
}

twq_status trace_attach(twq_context *context) {
    const char *path = getenv("TWINQ_TRACE");
    if (!path || !path[0] || system_forked()) {
        return TWQ_OK;
    }
    mutex_lock(&environment.lock);
    twq_status status = environment.log ? TWQ_OK : start_environment_trace(path);
    if (status == TWQ_OK) {
        environment.context_count++;
        context->environment_trace = environment.log;
        atomic_store(&context->tracing, true);
    }
    mutex_unlock(&environment.lock);
    return status;
}

void trace_detach(twq_context *context) {
    release(context->trace);
    if (context->environment_trace) {
        mutex_lock(&environment.lock);
        if (--environment.context_count == 0) {
            trace_write(environment.log, environment.path);
        }
        mutex_unlock(&environment.lock);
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

twq_status twq_trace_end(twq_context *context, const char *path) {
    REQUIRE(context);
    REQUIRE(path);
    TRY(check_not_forked());
    mutex_lock(&context->lock);
    twq_status status = context->trace ? trace_write(context->trace, path)
                                       : FAIL(TWQ_ERROR_INVALID, "no trace was begun on the context");
    if (status == TWQ_OK) {
        release(context->trace);
        context->trace = NULL;
        atomic_store(&context->tracing, context->environment_trace != NULL);
    }
    mutex_unlock(&context->lock);
    return status;
}

/* The caller holds a reference to the device, so none of these releases frees it under its lock. */
static void set_mark(clock_mark *mark, twq_event *event, double seconds) {
    release(mark->event);
    *mark = (clock_mark){event ? retain(event) : NULL, seconds};
}

/* Places the span's start on the device's clock. The first span ties that clock to the host's. */
static twq_status place_start(const trace_span *span, double *seconds) {
    twq_queue *queue = span->start->queue;
    twq_device *device = queue->device;
    clock_mark reference = device->clock;
    for (size_t i = 0; !reference.event && i < device->queues.count; i++) {
        reference = device->queues.items[i]->clock;
    }
    double elapsed = 0;
    if (reference.event) {
        TRY(device->backend->event_elapsed(reference.event->native, span->start->native, &elapsed));
    }
    *seconds = reference.event ? reference.seconds + elapsed : (double)span->enqueued_ns * 1e-9;
    set_mark(&queue->clock, span->start, *seconds);
    if (!device->clock.event || fabs(elapsed) > REBASE_SECONDS) {
        set_mark(&device->clock, span->start, *seconds);
    }
    return TWQ_OK;
}

static twq_status measure(const trace_span *span, double *start, double *duration) {
    twq_device *device = span->start->queue->device;
    TRY(span->end ? event_wait(span->end, 0) : TWQ_NOT_READY);
    TRY(device->backend->event_elapsed(span->start->native, span->end->native, duration));
    mutex_lock(&device->lock);
    twq_status status = place_start(span, start);
    mutex_unlock(&device->lock);
    return status;
}

static void span_finish(object *self) {
    trace_span *span = (trace_span *)self;
    double start = 0;
    double duration = 0;
    bool measured = measure(span, &start, &duration) == TWQ_OK;
    for (size_t i = 0; i < 2; i++) {
        if (span->logs[i] && measured) {
            trace_add(span->logs[i], span->start->queue, span->category, span->label, start, duration);
        } else if (span->logs[i]) {
            trace_drop(span->logs[i]);
        }
        release(span->logs[i]);
    }
    release(span->start);
    release(span->end);
    free(span);
}

twq_status trace_span_begin(twq_queue *queue, const char *category, const char *label, trace_span **span) {
    twq_context *context = queue->device->context;
    if (!atomic_load_explicit(&context->tracing, memory_order_relaxed) ||
        !(queue->device->info.features & TWQ_FEATURE_TIMING)) {
        return TWQ_OK;
    }
    size_t label_size = strlen(label) + 1;
    trace_span *made = memory_allocate(1, sizeof *made + label_size);
    twq_status status = made ? event_record(queue, true, &made->start) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (status != TWQ_OK) {
        free(made);
        return status;
    }
    object_init(&made->counted, span_finish);
    made->enqueued_ns = system_nanoseconds();
    made->category = category;
    memcpy(made->label, label, label_size);
    mutex_lock(&context->lock);
    made->logs[0] = context->trace ? retain(context->trace) : NULL;
    made->logs[1] = context->environment_trace ? retain(context->environment_trace) : NULL;
    mutex_unlock(&context->lock);
    *span = made;
    return TWQ_OK;
}

/* The command is enqueued by now, so a failure here only loses its slice. */
void trace_span_end(trace_span *span) {
    if (span) {
        event_record(span->start->queue, true, &span->end);
        queue_keep(span->start->queue, span);
    }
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
