/* Timeline semaphores: a queue's own, and those shared with CUDA. */
#ifndef TWINQ_VULKAN_TIMELINE_H
#define TWINQ_VULKAN_TIMELINE_H

#include <stdatomic.h>

#include "backends/vulkan/api.h"

struct backend_timeline {
    backend_device *device;
    VkSemaphore semaphore;
    atomic_uint_least64_t reached; /* a value that it is known to have had */
};

/* With a handle, the semaphore is exported to it. */
twq_status vulkan_timeline_create(backend_device *device, os_handle *handle, backend_timeline **timeline);
void vulkan_timeline_destroy(backend_timeline *timeline);

/* Brings `reached` up to date. This and the wait may be called from any thread. */
twq_status vulkan_timeline_poll(backend_timeline *timeline);
twq_status vulkan_timeline_wait(backend_timeline *timeline, uint64_t value, uint64_t timeout_ns);

#endif
