/* A queue's calls of vkQueueSubmit, with the timeline values that they wait for and signal. */
#ifndef TWINQ_VULKAN_SUBMISSION_H
#define TWINQ_VULKAN_SUBMISSION_H

#include "backends/vulkan/queue.h"

/* A value of a timeline semaphore. A null semaphore stands for no point. */
typedef struct timeline_point {
    VkSemaphore semaphore;
    uint64_t value;
} timeline_point;

/* Where a submission goes, and the labels under which tools show it. Either may be NULL. */
typedef struct destination {
    hardware_queue *hardware;
    const char *queue_label;
    const char *work_label;
} destination;

/* Makes the next submission wait for a point. Two waits on one semaphore are merged. */
twq_status vulkan_waits_add(vulkan_waits *waits, timeline_point point);

/* Submits a batch, which may be empty. It signals the next value of the queue's timeline, and `extra_signal`
 * if that is set. */
twq_status vulkan_submit(backend_queue *queue, destination to, VkCommandBuffer commands,
                         timeline_point extra_signal);

/* Submits a graph's command buffers. They signal nothing, so that independent steps can overlap from one to
 * the next. But if no entries follow, the last one signals as a batch does, which saves a submission. */
twq_status vulkan_submit_replayed(backend_queue *queue, timeline_point extra_signal);

#endif
