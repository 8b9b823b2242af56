#ifndef TWINQ_VULKAN_EVENT_H
#define TWINQ_VULKAN_EVENT_H

#include "vulkan/queue.h"

twq_status vulkan_event_record(native_queue *queue, bool timed, native_event **event);
void vulkan_event_destroy(native_event *event);
twq_status vulkan_event_wait(native_event *event, uint64_t timeout_ns);
twq_status vulkan_event_elapsed(native_event *start, native_event *end, double *seconds);

/* Later work on the queue waits for the event. */
twq_status vulkan_event_await(native_queue *queue, native_event *event);

/* Frees the queue's timestamp queries. */
void vulkan_timers_free(native_queue *queue);

#endif
