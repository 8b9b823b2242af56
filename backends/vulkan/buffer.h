/* Buffers on Vulkan. A buffer is a VkBuffer, bound to a block from the allocator of memory.h. */
#ifndef TWINQ_VULKAN_BUFFER_H
#define TWINQ_VULKAN_BUFFER_H

#include "backends/vulkan/memory.h"

struct backend_buffer {
    backend_device *device;
    VkBuffer handle;
    VkBufferUsageFlags usage;
    vulkan_block block;    /* its memory; zero if the buffer is wrapped */
    uintptr_t host_memory; /* the address of the program's host memory that it imports, or 0 */
    bool may_alias;        /* as in buffer_request */
    bool wrapped;          /* the VkBuffer is the program's own */
    bool on_device;        /* it is device memory, which the host does not map */
};

/* The sharing mode of every buffer that twinq creates on the device. It is concurrent if the device has
 * queues of several families, so that all of them can use a buffer without ownership transfers. */
VkSharingMode vulkan_sharing_mode(const backend_device *device);

/* Returns the buffer's device address, or 0 if it has none. */
uint64_t vulkan_buffer_address(const backend_buffer *buffer);

twq_status vulkan_buffer_create(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report);
void vulkan_buffer_destroy(backend_buffer *buffer);
twq_status vulkan_buffer_export(backend_buffer *buffer, os_handle *handle, uint64_t *allocation_bytes);

#endif
