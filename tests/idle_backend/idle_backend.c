#include "idle_backend/idle_backend.h"

adapter idle_adapter;

static twq_status open_driver(const twq_context_desc *desc, backend_driver **driver, driver_report *report) {
    (void)desc;
    static max_align_t stateless; /* the handle of every object that needs no state */
    *driver = (void *)&stateless;
    *report = (driver_report){.version = "", .diagnosis = "", .adapters = &idle_adapter, .adapter_count = 1};
    return TWQ_OK;
}

static twq_status create_device(backend_driver *driver, const device_request *request,
                                backend_device **device, device_report *report) {
    (void)request;
    *device = (void *)driver;
    *report = (device_report){.opened = idle_adapter};
    return TWQ_OK;
}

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
        .driver_open = open_driver,
        .driver_close = destroy_driver,
        .device_create = create_device,
        .device_destroy = destroy_device,
        .queue_create = create_queue,
        .queue_destroy = destroy_queue,
        .queue_flush = flush_queue,
        .event_record = record_event,
        .event_destroy = destroy_event,
        .event_wait = wait_for_event,
    };
}
