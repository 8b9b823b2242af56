/* Events on Vulkan. An event is a value of its queue's timeline semaphore.
 *
 * A timed event, or timer, also has a timestamp query. A queue allocates its timers in blocks. A destroyed
 * timer goes to the end of the queue's free list, and is used again once the timeline has reached its
 * value. */
#ifndef TWINQ_VULKAN_EVENT_H
#define TWINQ_VULKAN_EVENT_H

#include "backends/vulkan/queue.h"

twq_status vulkan_event_record(backend_queue *queue, bool timed, backend_event **event);
void vulkan_event_destroy(backend_event *event);
twq_status vulkan_event_wait(backend_event *event, uint64_t timeout_ns);
twq_status vulkan_event_elapsed(backend_event *start, backend_event *end, double *seconds);

/* Gives a timer whose timestamp is in a command buffer of the queue's next replay. */
twq_status vulkan_timer_record(backend_queue *queue, vulkan_recording *recording,
                               VkPipelineStageFlagBits stage, backend_event **event);

/* Makes the queue's later work wait for the event. */
twq_status vulkan_queue_wait_event(backend_queue *queue, backend_event *event);

/* Frees all of the queue's timers and their query pools. */
void vulkan_timers_free(backend_queue *queue);

#endif
