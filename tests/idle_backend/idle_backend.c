#include "idle_backend/idle_backend.h"

static twq_status create_queue(backend_device *device, const queue_request *request, backend_queue **queue,
                               queue_report *report) {
    (void)request;
    *queue = (void *)device;
    *report = (queue_report){0};
    return TWQ_OK;
}

static twq_status flush_queue(backend_queue *queue) {
    (void)queue;
    return TWQ_OK;
}

static twq_status record_event(backend_queue *queue, bool timed, backend_event **event) {
    (void)timed;
    *event = (void *)queue;
    return TWQ_OK;
}

static twq_status wait_for_event(backend_event *event, uint64_t timeout_ns) {
    (void)event;
    (void)timeout_ns;
    return TWQ_OK;
}

/* Defines a destructor that does nothing. */
#define DEFINE_DESTROY(kind)                                \
    static void destroy_##kind(backend_##kind *destroyed) { \
        (void)destroyed;                                    \
    }

DEFINE_DESTROY(driver)
DEFINE_DESTROY(device)
DEFINE_DESTROY(queue)
DEFINE_DESTROY(event)

backend idle_backend(void) {
    return (backend){
        .driver_close = destroy_driver,
        .device_destroy = destroy_device,
        .queue_create = create_queue,
        .queue_destroy = destroy_queue,
        .queue_flush = flush_queue,
        .event_record = record_event,
        .event_destroy = destroy_event,
        .event_wait = wait_for_event,
    };
}
