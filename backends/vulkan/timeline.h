/* Timeline semaphores. Each queue has one of its own, and others are exported to order work with another
 * backend. */
#ifndef TWINQ_VULKAN_TIMELINE_H
#define TWINQ_VULKAN_TIMELINE_H

#include <stdatomic.h>

#include "backends/vulkan/api.h"

struct backend_timeline {
    backend_device *device;
    VkSemaphore semaphore;
    atomic_uint_least64_t reached; /* the highest value that the host has seen the counter reach */
    backend_timeline *next_spare;  /* in the device's list, while no queue uses it */
};

/* If `handle` is not NULL, the semaphore is exported, and `handle` receives the result. */
twq_status vulkan_timeline_create(backend_device *device, os_handle *handle, backend_timeline **timeline);
void vulkan_timeline_destroy(backend_timeline *timeline);

/* A queue takes its timeline with the first of these, and counts on from its `reached`. It returns it with
 * the second, once the counter has reached the last value that the queue signalled.
 *
 * lavapipe's submission thread still uses a semaphore for a moment after the work has finished. Destroying it
 * then crashes older versions, and leaks in newer ones. So a CPU device keeps a returned timeline for its
 * next queue. */
twq_status vulkan_timeline_take(backend_device *device, backend_timeline **timeline);
void vulkan_timeline_return(backend_timeline *timeline, uint64_t last_value);

/* Destroys the timelines that the device has kept. */
void vulkan_timeline_destroy_spares(backend_device *device);

/* Brings `reached` up to date. Any thread may call this. */
twq_status vulkan_timeline_poll(backend_timeline *timeline);
/* Waits on the host until the counter reaches `value`, and returns TWQ_NOT_READY after the timeout. Any
 * thread may call this. */
twq_status vulkan_timeline_wait(backend_timeline *timeline, uint64_t value, uint64_t timeout_ns);

#endif
