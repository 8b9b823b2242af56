/* Working beside a program's own Vulkan code: the Vulkan handles behind twinq's objects, and twinq objects
 * over the program's handles.
 *
 * twinq does not see the work that the program submits, so the program must not destroy the buffers of such
 * work until it has finished. Vulkan allows only one thread at a time on a `VkQueue`, and several twinq
 * queues may share one. So submit to a `VkQueue` only while no twinq call is running on any of the queues
 * that use it.
 *
 * These calls give TWQ_ERROR_INVALID for an object of a CUDA device. */
#ifndef TWINQ_VULKAN_H
#define TWINQ_VULKAN_H

#include <vulkan/vulkan_core.h>

#include "twinq.h"

/* The handles of a Vulkan device. twq_vulkan_get_device fills this struct, and twq_vulkan_wrap_device reads
 * it and requires every field. */
typedef struct twq_vulkan_device {
    size_t struct_size; /* The caller sets this. */
    /* The loader's `vkGetInstanceProcAddr`, through which all other functions are found. */
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    /* The instance, which was created for Vulkan 1.2 or later. */
    VkInstance instance;
    /* The physical device on which `device` was created. */
    VkPhysicalDevice physical_device;
    /* The logical device. */
    VkDevice device;
    /* What `device` was created with. twinq uses only the features and extensions that are enabled there, and
     * needs `timelineSemaphore` among them. twq_vulkan_get_device sets this field to NULL. */
    const VkDeviceCreateInfo *create_info;
    /* The `apiVersion` of the `VkApplicationInfo` that the instance was created with. */
    uint32_t api_version;
    /* Must be 0. */
    uint32_t reserved;
} twq_vulkan_device;

/* Gives the handles behind a device. They are valid as long as the device is, and the program must not
 * destroy those that twinq created.
 *
 * Threads: safe. */
TWQ_API twq_status twq_vulkan_get_device(twq_device *device, twq_vulkan_device *handles);

/* Flushes a queue, and gives the `VkQueue` behind it and the index of its family. If what the program then
 * submits begins with a pipeline barrier, it runs after the queue's earlier commands and before its later
 * ones.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_vulkan_get_queue(twq_queue *queue, VkQueue *handle, uint32_t *family);

/* Gives the `VkBuffer` behind a buffer. The buffer starts at offset 0 of it. An empty buffer gives
 * `VK_NULL_HANDLE`.
 *
 * Between twinq's commands, a TWQ_BUFFER_SHAREABLE buffer is owned by `VK_QUEUE_FAMILY_EXTERNAL`. The program
 * must acquire it from that family before its own commands, and release it afterwards.
 *
 * Threads: safe. */
TWQ_API twq_status twq_vulkan_get_buffer(twq_buffer *buffer, VkBuffer *handle);

/* Flushes a queue, and gives the `VkImage` behind an image of its device. What the program then submits to
 * that queue's `VkQueue`, or after an event of the queue, finds an image that twinq created in
 * `VK_IMAGE_LAYOUT_GENERAL`, and must leave it so. Since 0.2.
 *
 * Such an image has optimal tiling and both transfer usages, and the sampled and storage usages where its
 * format allows them. Every queue family of the device can use it without an ownership transfer.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_vulkan_get_image(twq_queue *queue, twq_image *image, VkImage *handle);

/* Makes a twinq device over the program's own `VkDevice`, which must outlive it and all its objects. The new
 * device has the id "vulkan:wrapped", and gets its queues only from twq_vulkan_wrap_queue. docs/vulkan.md
 * lists the features that are worth enabling.
 *
 * Gives TWQ_ERROR_UNSUPPORTED if the version is below 1.2, if `timelineSemaphore` is not enabled, or if the
 * device was created with no compute queue.
 *
 * Threads: safe. */
TWQ_API twq_status twq_vulkan_wrap_device(twq_context *context, const twq_vulkan_device *handles,
                                          twq_device **device);

/* Makes a queue that submits its commands to the program's own `VkQueue`. `family` is the index of that
 * queue's family, which must support compute.
 *
 * Threads: safe. */
TWQ_API twq_status twq_vulkan_wrap_queue(twq_device *device, VkQueue handle, uint32_t family,
                                         twq_queue **queue);

/* Makes a buffer over the first `size` bytes of the program's own `VkBuffer`, with no copy. twinq does not
 * destroy the `VkBuffer`, which must outlive both the buffer and the work on it. If it is the handle of one
 * of twinq's buffers, the new buffer keeps that one alive.
 *
 * `usage` is what the `VkBuffer` was created with, and must include the storage-buffer usage and both
 * transfer usages. Binding it to a uniform block also needs the uniform-buffer usage, binding it as a texel
 * buffer needs that usage, and twq_buffer_get_address needs the device-address usage.
 *
 * Threads: safe. */
TWQ_API twq_status twq_vulkan_wrap_buffer(twq_device *device, VkBuffer handle, uint64_t size,
                                          VkBufferUsageFlags usage, twq_buffer **buffer);

/* Makes an image over the program's own `VkImage`, with no copy. twinq does not destroy the `VkImage`, which
 * must outlive both the image and the work on it. If it is the handle of one of twinq's images, the new image
 * keeps that one alive. Since 0.2.
 *
 * `create_info` is what the `VkImage` was created with, and is read only during the call. An image with
 * several `arrayLayers` is an array. Any usage is accepted, and a command that needs another is refused.
 *
 * `layout` is the layout that the whole image is in whenever one of twinq's commands or replays begins, and
 * twinq leaves it in the same one. Unless it is `VK_IMAGE_LAYOUT_GENERAL`, twinq changes it in between, so no
 * other queue may use the image meanwhile, even to read it.
 *
 * twinq transfers no ownership. An exclusive image must belong to the family of the queue that uses it, and a
 * concurrent one must list that family. docs/images.md shows the ways to arrange that.
 *
 * Gives TWQ_ERROR_UNSUPPORTED for a multisampled image, and for a format that is not a twq_format.
 *
 * Threads: safe. */
TWQ_API twq_status twq_vulkan_wrap_image(twq_device *device, VkImage handle,
                                         const VkImageCreateInfo *create_info, VkImageLayout layout,
                                         twq_image **image);

#endif
