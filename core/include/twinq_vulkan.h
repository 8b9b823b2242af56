/* Working beside a program's own Vulkan code.
 *
 * twinq does not see work that the program submits: keep its buffers until it has finished. A VkQueue needs
 * external synchronisation, so submit to it only while no twinq call runs on a queue behind which it stands.
 */
#ifndef TWINQ_VULKAN_H
#define TWINQ_VULKAN_H

#include <vulkan/vulkan_core.h>

#include "twinq.h"

typedef struct twq_vulkan_device {
    size_t struct_size;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    VkInstance instance; /* made for Vulkan 1.2 or later */
    VkPhysicalDevice physical_device;
    VkDevice device;
    /* For wrapping: what the device was created with. twinq uses only the features and extensions enabled
     * there, and needs timelineSemaphore. NULL when twinq fills in this struct. */
    const VkDeviceCreateInfo *create_info;
    uint32_t api_version; /* of the instance's VkApplicationInfo */
    uint32_t reserved;
} twq_vulkan_device;

TWQ_API twq_status twq_vulkan_get_device(twq_device *device, twq_vulkan_device *handles);

/* Flushes the queue. What the program then submits runs after the queue's earlier commands and before its
 * later ones, if it begins with a barrier. */
TWQ_API twq_status twq_vulkan_get_queue(twq_queue *queue, VkQueue *handle, uint32_t *family);

/* The buffer starts at offset 0 of *handle. An empty buffer has none. Between twinq's commands, a
 * TWQ_BUFFER_SHAREABLE buffer belongs to VK_QUEUE_FAMILY_EXTERNAL, so acquire it before use and release it
 * after. */
TWQ_API twq_status twq_vulkan_get_buffer(twq_buffer *buffer, VkBuffer *handle);

/* A device over the program's own, which must outlive it and all its objects. Its queues come from
 * twq_vulkan_wrap_queue alone. */
TWQ_API twq_status twq_vulkan_wrap_device(twq_context *context, const twq_vulkan_device *handles,
                                          twq_device **device);

TWQ_API twq_status twq_vulkan_wrap_queue(twq_device *device, VkQueue handle, uint32_t family,
                                         twq_queue **queue);

/* A buffer over the first `size` bytes of the program's own, created with `usage`, which must include storage
 * and both transfer usages. The VkBuffer must outlive it and the work on it. If it is one of twinq's, the
 * new buffer keeps it alive. */
TWQ_API twq_status twq_vulkan_wrap_buffer(twq_device *device, VkBuffer handle, uint64_t size,
                                          VkBufferUsageFlags usage, twq_buffer **buffer);

#endif
