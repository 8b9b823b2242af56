/* Commands, submissions and waits: noted, and made to fail. */
#include <string.h>

#include "hooks.h"

static VkQueue real_queue;
static PFN_vkQueueWaitIdle next_vkQueueWaitIdle;

static void note(command_kind kind, seen_barrier barrier) {
    if (seen.command_count < MAX_SEEN_COMMANDS) {
        seen.barriers[seen.command_count] = barrier;
        seen.commands[seen.command_count++] = (char)kind;
        seen.commands[seen.command_count] = '\0';
    }
}

/* What each command buffer holds. The oldest is forgotten when there are too many. */
typedef struct recorded {
    VkCommandBuffer commands;
    uint64_t workgroups;
} recorded;

static recorded *record_of(VkCommandBuffer commands) {
    enum { MAX_RECORDS = 256 };
    static recorded records[MAX_RECORDS];
    static size_t made;
    for (size_t i = 0; i < MAX_RECORDS; i++) {
        if (records[i].commands == commands) {
            return &records[i];
        }
    }
    recorded *record = &records[made++ % MAX_RECORDS];
    *record = (recorded){.commands = commands};
    return record;
}

HOOK(VkResult, vkAllocateCommandBuffers, VkDevice device, const VkCommandBufferAllocateInfo *info,
     VkCommandBuffer *made) {
    MAY_FAIL(vkAllocateCommandBuffers);
    return next_vkAllocateCommandBuffers(device, info, made);
}

HOOK(VkResult, vkResetCommandBuffer, VkCommandBuffer commands, VkCommandBufferResetFlags flags) {
    MAY_FAIL(vkResetCommandBuffer);
    return next_vkResetCommandBuffer(commands, flags);
}

HOOK(VkResult, vkBeginCommandBuffer, VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
    MAY_FAIL(vkBeginCommandBuffer);
    *record_of(commands) = (recorded){.commands = commands};
    return next_vkBeginCommandBuffer(commands, info);
}

HOOK(VkResult, vkEndCommandBuffer, VkCommandBuffer commands) {
    if (layer_fails("vkEndCommandBuffer")) {
        next_vkResetCommandBuffer(commands, 0); /* what was recorded is lost */
        return script.failure;
    }
    note(COMMAND_END, (seen_barrier){0});
    return next_vkEndCommandBuffer(commands);
}

HOOK(void, vkCmdPipelineBarrier, VkCommandBuffer commands, VkPipelineStageFlags before,
     VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *memory,
     uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
     const VkImageMemoryBarrier *images) {
    note(COMMAND_BARRIER,
         (seen_barrier){before, after, count ? memory->srcAccessMask : 0, count ? memory->dstAccessMask : 0});
    next_vkCmdPipelineBarrier(commands, before, after, flags, count, memory, buffer_count, buffers,
                              image_count, images);
}

HOOK(void, vkCmdDispatch, VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    note(COMMAND_DISPATCH, (seen_barrier){0});
    record_of(commands)->workgroups += (uint64_t)x * y * z;
    if (!script.skips_shaders) {
        next_vkCmdDispatch(commands, x, y, z);
    }
}

HOOK(void, vkCmdCopyBuffer, VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
     const VkBufferCopy *regions) {
    note(COMMAND_COPY, (seen_barrier){0});
    next_vkCmdCopyBuffer(commands, from, to, count, regions);
}

HOOK(void, vkCmdFillBuffer, VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
     uint32_t word) {
    note(COMMAND_FILL, (seen_barrier){0});
    next_vkCmdFillBuffer(commands, buffer, offset, size, word);
}

HOOK(void, vkGetDeviceQueue, VkDevice device, uint32_t family, uint32_t index, VkQueue *queue) {
    (void)family;
    (void)index;
    next_vkGetDeviceQueue(device, 0, 0, queue);
    real_queue = *queue;
}

static VkResult hook_vkQueueWaitIdle(VkQueue queue) {
    VkResult result = next_vkQueueWaitIdle(queue);
    return script.failure == VK_ERROR_DEVICE_LOST && seen.failed_call ? VK_ERROR_DEVICE_LOST : result;
}

void layer_drain(void) {
    next_vkQueueWaitIdle(real_queue);
}

HOOK(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *parts, VkFence fence) {
    MAY_FAIL(vkQueueSubmit);
    size_t buffers = 0;
    uint64_t workgroups = 0;
    for (const VkSubmitInfo *part = parts; part < parts + count; part++) {
        for (uint32_t i = 0; i < part->commandBufferCount; i++, buffers++) {
            workgroups += record_of(part->pCommandBuffers[i])->workgroups;
        }
    }
    seen.submitted_workgroups += workgroups;
    if (buffers > seen.most_submitted_buffers) {
        seen.most_submitted_buffers = buffers;
    }
    if (workgroups > seen.most_submitted_workgroups) {
        seen.most_submitted_workgroups = workgroups;
    }
    return next_vkQueueSubmit(queue, count, parts, fence);
}

HOOK(VkResult, vkGetSemaphoreCounterValue, VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    bool hidden = script.hides_progress && strcmp(seen.last_call, "vkWaitSemaphores") != 0;
    MAY_FAIL(vkGetSemaphoreCounterValue);
    *value = 0;
    return hidden ? VK_SUCCESS : next_vkGetSemaphoreCounterValue(device, semaphore, value);
}

HOOK(VkResult, vkWaitSemaphores, VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    MAY_FAIL(vkWaitSemaphores);
    return next_vkWaitSemaphores(device, info, timeout);
}

HOOK(VkResult, vkGetQueryPoolResults, VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count,
     size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags) {
    MAY_FAIL(vkGetQueryPoolResults);
    VkResult result = next_vkGetQueryPoolResults(device, pool, first, count, size, data, stride, flags);
    if (script.ticks) {
        *(uint64_t *)data = *script.ticks++;
    }
    return result;
}

const hook command_hooks[] = {
    ENTRY(vkAllocateCommandBuffers),
    ENTRY(vkBeginCommandBuffer),
    ENTRY(vkCmdCopyBuffer),
    ENTRY(vkCmdDispatch),
    ENTRY(vkCmdFillBuffer),
    ENTRY(vkCmdPipelineBarrier),
    ENTRY(vkEndCommandBuffer),
    ENTRY(vkGetDeviceQueue),
    ENTRY(vkGetQueryPoolResults),
    ENTRY(vkGetSemaphoreCounterValue),
    ENTRY(vkQueueSubmit),
    ENTRY(vkQueueWaitIdle),
    ENTRY(vkResetCommandBuffer),
    ENTRY(vkWaitSemaphores),
    {0},
};
