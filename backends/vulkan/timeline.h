/* Timeline semaphores: a queue's own, and those shared with CUDA. */
#ifndef TWINQ_VULKAN_TIMELINE_H
#define TWINQ_VULKAN_TIMELINE_H

#include "vulkan/api.h"

twq_status vulkan_semaphore_create(native_device *device, const void *chain, VkSemaphore *semaphore);

twq_status vulkan_timeline_create(native_device *device, os_handle *handle, native_timeline **timeline);
void vulkan_timeline_destroy(native_timeline *timeline);
twq_status vulkan_timeline_enqueue(native_queue *queue, native_timeline *timeline, uint64_t value,
                                   bool signal);

#endif
