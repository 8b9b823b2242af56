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
};

/* If `handle` is not NULL, the semaphore is exported, and `handle` receives the result. */
twq_status vulkan_timeline_create(backend_device *device, os_handle *handle, backend_timeline **timeline);
void vulkan_timeline_destroy(backend_timeline *timeline);

/* Brings `reached` up to date. Any thread may call this. */
twq_status vulkan_timeline_poll(backend_timeline *timeline);
/* Waits on the host until the counter reaches `value`, and returns TWQ_NOT_READY after the timeout. Any
 * thread may call this. */
twq_status vulkan_timeline_wait(backend_timeline *timeline, uint64_t value, uint64_t timeout_ns);

#endif
