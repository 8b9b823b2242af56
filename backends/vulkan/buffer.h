#ifndef TWINQ_VULKAN_BUFFER_H
#define TWINQ_VULKAN_BUFFER_H

#include "backends/vulkan/memory.h"

struct backend_buffer {
    backend_device *device;
    VkBuffer handle;
    VkBufferUsageFlags usage;
    vulkan_block block;    /* has no slab if the buffer is wrapped */
    uintptr_t host_memory; /* the address of the program's memory that it imports, or 0 */
    bool may_alias;        /* as in buffer_request */
    bool wrapped;
    bool on_device; /* as opposed to memory that the host maps */
};

/* Of every buffer that twinq creates on the device. */
VkSharingMode vulkan_sharing_mode(const backend_device *device);

twq_status vulkan_buffer_create(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report);
void vulkan_buffer_destroy(backend_buffer *buffer);
twq_status vulkan_buffer_export(backend_buffer *buffer, os_handle *handle, uint64_t *allocation_bytes);

#endif
