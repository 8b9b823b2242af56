#include "backends/vulkan/submission.h"

#include "backends/vulkan/labels.h"

twq_status vulkan_waits_add(vulkan_waits *waits, timeline_point point) {
    for (size_t i = 0; i < waits->semaphores.count; i++) {
        if (waits->semaphores.items[i] == point.semaphore) {
            waits->values.items[i] = max_u64(waits->values.items[i], point.value);
            return TWQ_OK;
        }
    }
    TRY(ARRAY_RESERVE(&waits->semaphores, 1));
    TRY(ARRAY_RESERVE(&waits->values, 1));
    TRY(ARRAY_RESERVE(&waits->stages, 1));
    waits->semaphores.items[waits->semaphores.count++] = point.semaphore;
    waits->values.items[waits->values.count++] = point.value;
    waits->stages.items[waits->stages.count++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    return TWQ_OK;
}

/* Submits one command buffer, or none if `commands` is NULL. The submission consumes the queue's waits, and
 * signals up to two points. `second` may be set only if `first` is.
 *
 * Command buffers are never submitted together, because drivers join all those of one vkQueueSubmit into a
 * single job, which the watchdog times as a whole. */
static twq_status submit_and_signal(backend_queue *queue, destination to, VkCommandBuffer commands,
                                    timeline_point first, timeline_point second) {
    vulkan_waits *waits = &queue->waits;
    VkSemaphore semaphores[] = {first.semaphore, second.semaphore};
    uint64_t values[] = {first.value, second.value};
    VkTimelineSemaphoreSubmitInfo timelines = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = (uint32_t)waits->values.count,
        .pWaitSemaphoreValues = waits->values.items,
        .signalSemaphoreValueCount = (first.semaphore != NULL) + (second.semaphore != NULL),
        .pSignalSemaphoreValues = values,
    };
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &timelines,
        .waitSemaphoreCount = timelines.waitSemaphoreValueCount,
        .pWaitSemaphores = waits->semaphores.items,
        .pWaitDstStageMask = waits->stages.items,
        .commandBufferCount = commands != NULL,
        .pCommandBuffers = &commands,
        .signalSemaphoreCount = timelines.signalSemaphoreValueCount,
        .pSignalSemaphores = semaphores,
    };
    hardware_queue *target = to.hardware;
    const char *queue_label = commands ? to.queue_label : NULL;
    mutex_lock(&target->submit_lock);
    vulkan_queue_label_begin(queue->device, target->handle, queue_label);
    vulkan_queue_label_begin(queue->device, target->handle, to.work_label);
    twq_status status =
        VULKAN_CALL(queue->device->vk, vkQueueSubmit, target->handle, 1, &info, VK_NULL_HANDLE);
    vulkan_queue_label_end(queue->device, target->handle, to.work_label);
    vulkan_queue_label_end(queue->device, target->handle, queue_label);
    mutex_unlock(&target->submit_lock);
    if (status == TWQ_OK) {
        waits->semaphores.count = 0;
        waits->values.count = 0;
        waits->stages.count = 0;
    }
    return status;
}

twq_status vulkan_submit(backend_queue *queue, destination to, VkCommandBuffer commands,
                         timeline_point extra_signal) {
    timeline_point next = {queue->timeline->semaphore, queue->submitted + 1};
    TRY(submit_and_signal(queue, to, commands, next, extra_signal));
    queue->submitted++;
    queue->must_submit = false;
    return TWQ_OK;
}

twq_status vulkan_submit_replayed(backend_queue *queue, timeline_point extra_signal) {
    destination to = {queue->hardware, queue->label, queue->replayed_label};
    for (; queue->replayed_submitted < queue->replayed.count; queue->replayed_submitted++) {
        VkCommandBuffer commands = queue->replayed.items[queue->replayed_submitted];
        bool signals = queue->entries.count == 0 && queue->replayed_submitted + 1 == queue->replayed.count;
        TRY(signals ? vulkan_submit(queue, to, commands, extra_signal)
                    : submit_and_signal(queue, to, commands, (timeline_point){0}, (timeline_point){0}));
    }
    queue->replayed.count = 0;
    queue->replayed_submitted = 0;
    return TWQ_OK;
}
