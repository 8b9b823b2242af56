#include "vulkan/timeline.h"

#include "vulkan/queue.h"

struct native_timeline {
    native_device *device;
    VkSemaphore semaphore;
};

twq_status vulkan_semaphore_create(native_device *device, const void *chain, VkSemaphore *semaphore) {
    VkSemaphoreTypeCreateInfo type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .pNext = chain,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
    };
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    return VULKAN_CREATE(device->vk, vkCreateSemaphore, semaphore, device->handle, &info);
}

static twq_status create_exported(native_timeline *timeline, os_handle *handle) {
    native_device *device = timeline->device;
    VkExportSemaphoreCreateInfo exportable = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    TRY(vulkan_semaphore_create(device, &exportable, &timeline->semaphore));
    VkSemaphoreGetFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
        .semaphore = timeline->semaphore,
        .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    return VULKAN_CALL(device->vk, vkGetSemaphoreFdKHR, device->handle, &info, handle);
}

twq_status vulkan_timeline_create(native_device *device, os_handle *handle, native_timeline **timeline) {
    native_timeline *made = NEW(native_timeline);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    twq_status status = create_exported(made, handle);
    if (status != TWQ_OK) {
        vulkan_timeline_destroy(made);
        return status;
    }
    *timeline = made;
    return TWQ_OK;
}

void vulkan_timeline_destroy(native_timeline *timeline) {
    timeline->device->vk.vkDestroySemaphore(timeline->device->handle, timeline->semaphore, NULL);
    free(timeline);
}

twq_status vulkan_timeline_enqueue(native_queue *queue, native_timeline *timeline, uint64_t value,
                                   bool signal) {
    vulkan_point point = {timeline->semaphore, value};
    return signal ? vulkan_queue_signal(queue, point) : vulkan_queue_await(queue, point);
}
