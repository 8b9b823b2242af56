/* A queue gathers steps, and records and submits them as a batch. Each submission signals the next value of
 * the queue's timeline semaphore. Recording only at the flush lets a failed flush be repeated. */
#ifndef TWINQ_VULKAN_QUEUE_H
#define TWINQ_VULKAN_QUEUE_H

#include <stdatomic.h>

#include "vulkan/recording.h"

/* A step, or a timestamp if `queries` is set. */
typedef struct vulkan_entry {
    step work;
    VkQueryPool queries;
    uint32_t query;
} vulkan_entry;

/* A value of a timeline semaphore. */
typedef struct vulkan_point {
    VkSemaphore semaphore;
    uint64_t value;
} vulkan_point;

struct native_queue {
    native_device *device;
    hardware_queue *hardware;
    VkCommandPool pool;
    VkSemaphore timeline;
    uint64_t submitted;              /* the value that the last submission signals */
    atomic_uint_least64_t completed; /* a value that the timeline is known to have reached */

    /* The next submission. */
    ARRAY(VkSemaphore) wait_semaphores;
    ARRAY(uint64_t) wait_values;
    ARRAY(VkPipelineStageFlags) wait_stages;
    ARRAY(vulkan_entry) entries;
    arena arguments; /* what the entries point to */
    size_t steps;
    uint64_t weight;
    bool awaited; /* an event needs it, even if it is empty */

    struct batch *oldest, *newest; /* in flight */
    struct batch *idle;
    uint64_t window_start; /* the time since which `window_steps` have run */
    size_t window_steps;

    mutex timers_lock; /* guards what follows */
    struct timer_block *timer_blocks;
    native_event *free_timers;
};

twq_status vulkan_queue_create(native_device *device, const queue_request *request, native_queue **queue,
                               queue_report *report);
void vulkan_queue_destroy(native_queue *queue);
twq_status vulkan_queue_enqueue(native_queue *queue, const step *work);
twq_status vulkan_queue_flush(native_queue *queue);

/* Later work waits for the point. */
twq_status vulkan_queue_await(native_queue *queue, vulkan_point point);

/* Flushes, and signals the point after that work. */
twq_status vulkan_queue_signal(native_queue *queue, vulkan_point point);

/* Flushes, then submits finished command buffers, each on its own for the watchdog. */
twq_status vulkan_queue_submit(native_queue *queue, const VkCommandBuffer *commands, size_t count);

/* Waits on the host, from any thread, until the queue's timeline has the value. */
twq_status vulkan_queue_reach(native_queue *queue, uint64_t value, uint64_t timeout_ns);

#endif
