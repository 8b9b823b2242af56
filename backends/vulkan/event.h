#ifndef TWINQ_VULKAN_EVENT_H
#define TWINQ_VULKAN_EVENT_H

#include "backends/vulkan/queue.h"

twq_status vulkan_event_record(backend_queue *queue, bool timed, backend_event **event);
void vulkan_event_destroy(backend_event *event);
twq_status vulkan_event_wait(backend_event *event, uint64_t timeout_ns);
twq_status vulkan_event_elapsed(backend_event *start, backend_event *end, double *seconds);

/* Later work on the queue waits for the event. */
twq_status vulkan_event_await(backend_queue *queue, backend_event *event);

/* Frees the queue's timestamp queries. */
void vulkan_timers_free(backend_queue *queue);

#endif
