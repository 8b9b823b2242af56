/* A queue gathers steps, and records and submits them as a batch. Each batch signals the next value of
 * the queue's timeline semaphore. Recording only at the flush lets a failed flush be repeated. */
#ifndef TWINQ_VULKAN_QUEUE_H
#define TWINQ_VULKAN_QUEUE_H

#include "backends/vulkan/batch.h"
#include "backends/vulkan/timeline.h"

typedef enum vulkan_entry_kind {
    ENTRY_STEP,
    ENTRY_TIMESTAMP,
    ENTRY_ACQUIRE,
    ENTRY_RELEASE
} vulkan_entry_kind;

typedef struct vulkan_entry {
    vulkan_entry_kind kind;
    union {
        step work;
        struct {
            VkQueryPool queries;
            uint32_t query;
        } timestamp;
        struct {
            const backend_range *ranges;
            size_t count;
        } shared;
    };
} vulkan_entry;

/* Points of timelines to wait for, as vkQueueSubmit takes them. */
typedef struct vulkan_waits {
    ARRAY(VkSemaphore) semaphores;
    ARRAY(uint64_t) values;
    ARRAY(VkPipelineStageFlags) stages;
} vulkan_waits;

struct backend_queue {
    backend_device *device;
    hardware_queue *hardware;
    backend_timeline *timeline;
    uint64_t submitted; /* the value that the last submission signals */
    vulkan_batches batches;
    vulkan_batches dma_batches; /* on the device's DMA queues */
    uint64_t window_start;      /* the time since which `window_steps` have run */
    size_t window_steps;
    ARRAY(backend_range) owned; /* what it has acquired from the other API, and has yet to release */

    /* What the next flush submits, in this order. */
    vulkan_waits waits;
    ARRAY(VkCommandBuffer) replayed; /* of a graph, each for a submission of its own */
    size_t replayed_submitted;       /* of those, if a flush failed part way */
    ARRAY(vulkan_entry) entries;
    arena arguments; /* what the entries point to */
    size_t steps;
    uint64_t weight;
    bool awaited; /* something needs its signal, even if it is empty */

    mutex timers_lock; /* guards what follows */
    struct timer_block *timer_blocks;
    backend_event *first_free_timer, *last_free_timer;
};

twq_status vulkan_queue_create(backend_device *device, const queue_request *request, backend_queue **queue,
                               queue_report *report);
void vulkan_queue_destroy(backend_queue *queue);
twq_status vulkan_queue_enqueue(backend_queue *queue, const step *work);
twq_status vulkan_queue_own(backend_queue *queue, const backend_range *ranges, size_t count);
twq_status vulkan_queue_flush(backend_queue *queue);

/* Signals a timeline's value after earlier work, or waits for it before later work. */
twq_status vulkan_queue_synchronize(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                    bool signal);

/* Enqueues finished command buffers. Each is submitted on its own, for the watchdog. */
twq_status vulkan_queue_replay(backend_queue *queue, const VkCommandBuffer *commands, size_t count);

#endif
