/* Making a queue wait, on the GPU, for an event that was recorded through the same GPU's other API.
 *
 * CUDA and Vulkan cannot wait for each other's events, but they can share a timeline semaphore. So
 * the waiting queue has a bridge to the event's device, which consists of such a semaphore and a
 * relay queue on that device:
 *
 *     the event's queue:   work, event
 *     the relay queue:             wait for the event, signal value N
 *     the waiting queue:                                  wait for value N, later work
 *
 * The relay is always flushed before the wait is enqueued, so the wait cannot hang. */
#ifndef TWINQ_RUNTIME_INTEROP_BRIDGE_H
#define TWINQ_RUNTIME_INTEROP_BRIDGE_H

#include "runtime/queue/queue.h"

/* Does the work of twq_queue_wait for an event of another device. It fails unless that
 * device is the same GPU. */
twq_status bridge_wait(twq_queue *queue, twq_event *event);

/* Frees the bridges of a queue whose work has finished. */
void bridges_free(twq_queue *queue);

#endif
