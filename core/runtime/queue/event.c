/* Recording events, waiting for them on the host, and measuring the time between them. */
#include "base/options.h"
#include "runtime/queue/queue.h"

static void event_free(object *self) {
    twq_event *event = (twq_event *)self;
    event->queue->device->backend->event_destroy(event->backend_object);
    moments_free(&event->before);
    release(event->queue);
    free(event);
}

twq_status event_record(twq_queue *queue, bool timed, twq_event **event) {
    twq_event *made = NEW(twq_event);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status =
        queue->device->backend->event_record(queue->backend_object, timed, &made->backend_object);
    if (status != TWQ_OK) {
        free(made);
        return device_track_loss(queue->device, status);
    }
    object_init(&made->counted, event_free);
    made->queue = retain(queue);
    made->timed = timed;
    *event = made;
    return TWQ_OK;
}

twq_status event_wait(twq_event *event, uint64_t timeout_ns) {
    twq_device *device = event->queue->device;
    TRY(device_check(device));
    if (!atomic_load(&event->completed)) {
        TRY(device_track_loss(device, device->backend->event_wait(event->backend_object, timeout_ns)));
        atomic_store(&event->completed, true);
    }
    return TWQ_OK;
}

twq_status twq_event_record(twq_queue *queue, const twq_event_desc *desc, twq_event **event) {
    REQUIRE(event);
    *event = NULL;
    REQUIRE(queue);
    twq_event_desc options;
    TRY(READ_DESC(twq_event_desc, desc, &options));
    TRY(options_check_flags("twq_event_desc", options.flags, TWQ_EVENT_TIMED));
    TRY(queue_check(queue, "record an event"));
    bool timed = options.flags & TWQ_EVENT_TIMED;
    if (timed) {
        TRY(error_prefix(device_require(queue->device, TWQ_FEATURE_TIMING), "timed event"));
    }
    return queue_close_batch(queue, timed, event);
}

void twq_event_destroy(twq_event *event) {
    release(event);
}

twq_status twq_event_wait(twq_event *event, uint64_t timeout_ns) {
    REQUIRE(event);
    twq_status status = event_wait(event, timeout_ns);
    if (status == TWQ_NOT_READY) {
        return FAIL(TWQ_NOT_READY, "the event on \"%s\" has not completed", event->queue->label);
    }
    if (status == TWQ_OK) {
        order_wait_on_host(&event->before);
        event_retire(event);
        queue_retire_finished(event->queue);
    }
    return status;
}

twq_status twq_event_elapsed(twq_event *start, twq_event *end, double *seconds) {
    REQUIRE(start);
    REQUIRE(end);
    REQUIRE(seconds);
    twq_device *device = start->queue->device;
    if (end->queue->device != device) {
        return FAIL(TWQ_ERROR_INVALID, "elapsed time: the end is on another device (%s) than the start (%s)",
                    end->queue->device->info.id, device->info.id);
    }
    if (!start->timed || !end->timed) {
        return FAIL(TWQ_ERROR_INVALID, "elapsed time: the %s was recorded without TWQ_EVENT_TIMED",
                    start->timed ? "end" : "start");
    }
    TRY(twq_event_wait(start, 0));
    TRY(twq_event_wait(end, 0));
    twq_status status = device->backend->event_elapsed(start->backend_object, end->backend_object, seconds);
    return device_track_loss(device, status);
}
