#include "backends/vulkan/labels.h"

#include <string.h>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/kernel.h"
#include "backends/vulkan/queue.h"

enum { MAX_LAYERS = 16 };

/* Drivers install these layers, which are active in every program and read no labels. */
static bool comes_with_driver(const char *layer) {
    static const char *const prefixes[] = {"VK_LAYER_MESA_device_select", "VK_LAYER_MESA_anti_lag",
                                           "VK_LAYER_NV_optimus", "VK_LAYER_NV_present",
                                           "VK_LAYER_AMD_switchable_graphics"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(layer, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_other_layer(const backend_device *device) {
    VkLayerProperties layers[MAX_LAYERS];
    uint32_t count = MAX_LAYERS;
    if (device->instance.vkEnumerateDeviceLayerProperties(device->physical.handle, &count, layers) <
        VK_SUCCESS) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!comes_with_driver(layers[i].layerName)) {
            return true;
        }
    }
    return false;
}

static bool lists_tool(const backend_device *device) {
    uint32_t count = 0;
    return device->physical.features.api_version >= VK_API_VERSION_1_3 &&
           device->instance.vkGetPhysicalDeviceToolProperties(device->physical.handle, &count, NULL) ==
               VK_SUCCESS &&
           count > 0;
}

/* A tool need not list itself, and one that is built into the driver has no layer. */
bool vulkan_tool_is_attached(const backend_device *device) {
    return device->instance.vkCmdBeginDebugUtilsLabelEXT && (has_other_layer(device) || lists_tool(device));
}

static VkDebugUtilsLabelEXT region(const char *label) {
    return (VkDebugUtilsLabelEXT){.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = label};
}

void vulkan_label_begin(const backend_device *device, VkCommandBuffer commands, const char *label) {
    if (device->shows_labels && label) {
        VkDebugUtilsLabelEXT info = region(label);
        device->instance.vkCmdBeginDebugUtilsLabelEXT(commands, &info);
    }
}

void vulkan_label_end(const backend_device *device, VkCommandBuffer commands, const char *label) {
    if (device->shows_labels && label) {
        device->instance.vkCmdEndDebugUtilsLabelEXT(commands);
    }
}

void vulkan_queue_label_begin(const backend_device *device, VkQueue queue, const char *label) {
    if (device->shows_labels && label) {
        VkDebugUtilsLabelEXT info = region(label);
        device->instance.vkQueueBeginDebugUtilsLabelEXT(queue, &info);
    }
}

void vulkan_queue_label_end(const backend_device *device, VkQueue queue, const char *label) {
    if (device->shows_labels && label) {
        device->instance.vkQueueEndDebugUtilsLabelEXT(queue);
    }
}

/* An object works as well without its name, so a failure is ignored. */
static void name_object(const backend_device *device, VkObjectType type, uint64_t handle, const char *label) {
    VkDebugUtilsObjectNameInfoEXT info = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        .objectType = type,
        .objectHandle = handle,
        .pObjectName = label,
    };
    if (device->shows_labels && handle) {
        device->instance.vkSetDebugUtilsObjectNameEXT(device->handle, &info);
    }
}

void vulkan_buffer_name(backend_buffer *buffer, const char *label) {
    if (!buffer->wrapped) {
        name_object(buffer->device, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer->handle, label);
    }
}

void vulkan_image_name(backend_image *image, const char *label) {
    if (!image->wrapped) {
        name_object(image->device, VK_OBJECT_TYPE_IMAGE, (uint64_t)image->handle, label);
    }
}

/* An imported cubin has no pipeline, and tools show the name of its entry. */
void vulkan_kernel_name(backend_kernel *kernel, const char *label) {
    name_object(kernel->device, VK_OBJECT_TYPE_PIPELINE, (uint64_t)kernel->pipeline, label);
}

/* Queues may share a VkQueue, which is named after the first. The regions around their submissions tell them
 * apart. */
void vulkan_queue_name(backend_queue *queue, const char *label) {
    backend_device *device = queue->device;
    hardware_queue *hardware = queue->hardware;
    queue->label = label;
    mutex_lock(&device->lock);
    bool is_first = hardware->users == 1;
    mutex_unlock(&device->lock);
    if (is_first && !device->wrapped) {
        mutex_lock(&hardware->submit_lock);
        name_object(device, VK_OBJECT_TYPE_QUEUE, (uintptr_t)hardware->handle, label);
        mutex_unlock(&hardware->submit_lock);
    }
}
