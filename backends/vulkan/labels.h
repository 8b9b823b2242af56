/* Labels and object names for debuggers and profilers, through VK_EXT_debug_utils.
 *
 * A driver spends time on labels even if no tool reads them. So these calls do nothing unless
 * backend_device.shows_labels is set, and they also ignore a label that is NULL. */
#ifndef TWINQ_VULKAN_LABELS_H
#define TWINQ_VULKAN_LABELS_H

#include "backends/vulkan/device.h"

/* Whether a tool is attached to the device, and its instance has the extension. */
bool vulkan_tool_is_attached(const backend_device *device);

/* These enclose commands in a region. Both get the same label. */
void vulkan_label_begin(const backend_device *device, VkCommandBuffer commands, const char *label);
void vulkan_label_end(const backend_device *device, VkCommandBuffer commands, const char *label);

/* The same for submissions. The caller holds the queue's submit_lock. */
void vulkan_queue_label_begin(const backend_device *device, VkQueue queue, const char *label);
void vulkan_queue_label_end(const backend_device *device, VkQueue queue, const char *label);

/* The functions of the table. An object that the program owns keeps the name that it has. */
void vulkan_buffer_name(backend_buffer *buffer, const char *label);
void vulkan_image_name(backend_image *image, const char *label);
void vulkan_kernel_name(backend_kernel *kernel, const char *label);
void vulkan_queue_name(backend_queue *queue, const char *label);

#endif
