#include "backends/vulkan/timeline.h"

#include "backends/vulkan/device.h"
#include "backends/vulkan/os_handles.h"

/* A wait polls for this long before it sleeps, because waking a thread that sleeps in the driver takes longer
 * than a short kernel runs. */
#define SPIN_NS UINT64_C(2000000)

static twq_status create_semaphore(backend_timeline *timeline, os_handle *handle) {
    backend_device *device = timeline->device;
    VkExportSemaphoreCreateInfo exportable = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
        .handleTypes = EXPORT_SEMAPHORE_HANDLE_TYPE,
    };
    VkSemaphoreTypeCreateInfo type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .pNext = handle ? &exportable : NULL,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
    };
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    TRY(VULKAN_CREATE(device->vk, vkCreateSemaphore, &timeline->semaphore, device->handle, &info));
    if (!handle) {
        return TWQ_OK;
    }
    return vulkan_export_semaphore(&device->vk, device->handle, timeline->semaphore, handle);
}

twq_status vulkan_timeline_create(backend_device *device, os_handle *handle, backend_timeline **timeline) {
    backend_timeline *made = NEW(backend_timeline);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    twq_status status = create_semaphore(made, handle);
    if (status != TWQ_OK) {
        vulkan_timeline_destroy(made);
        return status;
    }
    *timeline = made;
    return TWQ_OK;
}

void vulkan_timeline_destroy(backend_timeline *timeline) {
    timeline->device->vk.vkDestroySemaphore(timeline->device->handle, timeline->semaphore, NULL);
    free(timeline);
}

twq_status vulkan_timeline_take(backend_device *device, backend_timeline **timeline) {
    mutex_lock(&device->lock);
    *timeline = device->spare_timelines;
    if (*timeline) {
        device->spare_timelines = (*timeline)->next_spare;
    }
    mutex_unlock(&device->lock);
    return *timeline ? TWQ_OK : vulkan_timeline_create(device, NULL, timeline);
}

void vulkan_timeline_return(backend_timeline *timeline, uint64_t last_value) {
    backend_device *device = timeline->device;
    if (!vulkan_device_is_cpu(device)) {
        vulkan_timeline_destroy(timeline);
        return;
    }
    atomic_store(&timeline->reached, last_value);
    mutex_lock(&device->lock);
    timeline->next_spare = device->spare_timelines;
    device->spare_timelines = timeline;
    mutex_unlock(&device->lock);
}

void vulkan_timeline_destroy_spares(backend_device *device) {
    /* This makes the submission thread finish with them. A wrapped device's queues are not twinq's to wait
     * for. */
    if (device->spare_timelines && !device->wrapped) {
        device->vk.vkDeviceWaitIdle(device->handle);
    }
    while (device->spare_timelines) {
        backend_timeline *spare = device->spare_timelines;
        device->spare_timelines = spare->next_spare;
        vulkan_timeline_destroy(spare);
    }
}

twq_status vulkan_timeline_poll(backend_timeline *timeline) {
    const backend_device *device = timeline->device;
    uint64_t value = 0;
    TRY(VULKAN_CALL(device->vk, vkGetSemaphoreCounterValue, device->handle, timeline->semaphore, &value));
    /* When the device is lost, some drivers set the counter to its maximum to wake all who wait for it. */
    if (value == UINT64_MAX) {
        return vulkan_check(VK_ERROR_DEVICE_LOST, "vkGetSemaphoreCounterValue");
    }
    /* Another thread may store a later value meanwhile, which must not be overwritten. */
    uint64_t known = atomic_load(&timeline->reached);
    while (known < value && !atomic_compare_exchange_weak(&timeline->reached, &known, value)) {
    }
    return TWQ_OK;
}

static bool has_reached(backend_timeline *timeline, uint64_t value) {
    return atomic_load(&timeline->reached) >= value;
}

/* Polls until the value is reached or the time is up. Even with a timeout of 0, it polls once if
 * necessary. */
static twq_status spin_until(backend_timeline *timeline, uint64_t value, uint64_t timeout_ns) {
    uint64_t start = clock_nanoseconds();
    while (!has_reached(timeline, value)) {
        TRY(vulkan_timeline_poll(timeline));
        if (clock_nanoseconds() - start >= timeout_ns) {
            break;
        }
    }
    return TWQ_OK;
}

static twq_status sleep_until(backend_timeline *timeline, uint64_t value, uint64_t timeout_ns) {
    VkSemaphoreWaitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
        .semaphoreCount = 1,
        .pSemaphores = &timeline->semaphore,
        .pValues = &value,
    };
    TRY(VULKAN_CALL(timeline->device->vk, vkWaitSemaphores, timeline->device->handle, &info, timeout_ns));
    return vulkan_timeline_poll(timeline);
}

twq_status vulkan_timeline_wait(backend_timeline *timeline, uint64_t value, uint64_t timeout_ns) {
    /* A wait on a CPU device does not spin, because that would take a core away from the device. */
    uint64_t spin = vulkan_device_is_cpu(timeline->device) ? 0 : min_u64(timeout_ns, SPIN_NS);
    TRY(spin_until(timeline, value, spin));
    if (!has_reached(timeline, value) && timeout_ns > spin) {
        TRY(sleep_until(timeline, value, timeout_ns == TWQ_FOREVER ? UINT64_MAX : timeout_ns - spin));
    }
    return has_reached(timeline, value) ? TWQ_OK : TWQ_NOT_READY;
}
