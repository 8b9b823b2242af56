/* How Vulkan exports memory and semaphores as the operating system's handles. This is the only part of the
 * backend that depends on which kind of handle the system has (base/os/handle.h). */
#ifndef TWINQ_VULKAN_OS_HANDLES_H
#define TWINQ_VULKAN_OS_HANDLES_H

#include "backends/vulkan/api.h"

#if OS_HANDLE_IS_FILE_DESCRIPTOR

#define EXPORT_MEMORY_EXTENSION_NAME "VK_KHR_external_memory_fd"
#define EXPORT_SEMAPHORE_EXTENSION_NAME "VK_KHR_external_semaphore_fd"
#define EXPORT_MEMORY_HANDLE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define EXPORT_SEMAPHORE_HANDLE_TYPE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT

static inline twq_status vulkan_export_memory(const vulkan_calls *vk, VkDevice device, VkDeviceMemory memory,
                                              os_handle *handle) {
    VkMemoryGetFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
        .memory = memory,
        .handleType = EXPORT_MEMORY_HANDLE_TYPE,
    };
    return VULKAN_CALL(*vk, vkGetMemoryFdKHR, device, &info, handle);
}

static inline twq_status vulkan_export_semaphore(const vulkan_calls *vk, VkDevice device,
                                                 VkSemaphore semaphore, os_handle *handle) {
    VkSemaphoreGetFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
        .semaphore = semaphore,
        .handleType = EXPORT_SEMAPHORE_HANDLE_TYPE,
    };
    return VULKAN_CALL(*vk, vkGetSemaphoreFdKHR, device, &info, handle);
}

#else
#error "The Vulkan backend does not know this system's kind of handle."
#endif

#endif
