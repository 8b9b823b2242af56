/* Intercepts commands, submissions and waits, to record them and to make them fail. */
#include <stdio.h>
#include <string.h>

#include "hooks.h"

static VkQueue real_queue;
static PFN_vkQueueWaitIdle next_vkQueueWaitIdle;

/* What each command buffer holds. The oldest is forgotten when there are too many. */
typedef struct recorded {
    VkCommandBuffer commands;
    uint64_t workgroups;
    char kinds[MAX_SUBMITTED_COMMANDS + 1];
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

static void append_kinds(char *to, const char *kinds) {
    size_t length = strlen(to);
    snprintf(to + length, MAX_SUBMITTED_COMMANDS + 1 - length, "%s", kinds);
}

static void note(VkCommandBuffer commands, command_kind kind, seen_barrier barrier) {
    layer_note_labelled(kind);
    if (seen.command_count < MAX_SEEN_COMMANDS) {
        seen.barriers[seen.command_count] = barrier;
        seen.commands[seen.command_count++] = (char)kind;
        seen.commands[seen.command_count] = '\0';
    }
    if (kind != COMMAND_BARRIER && kind != COMMAND_END) {
        append_kinds(record_of(commands)->kinds, (char[]){(char)kind, 0});
    }
}

HOOK(VkResult, vkAllocateCommandBuffers, VkDevice device, const VkCommandBufferAllocateInfo *info,
     VkCommandBuffer *made) {
    MAY_FAIL(vkAllocateCommandBuffers);
    return next_vkAllocateCommandBuffers(device, info, made);
}

/* The library makes no such call, but the hook of vkEndCommandBuffer needs the next layer's. */
HOOK(VkResult, vkResetCommandBuffer, VkCommandBuffer commands, VkCommandBufferResetFlags flags) {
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
    note(commands, COMMAND_END, (seen_barrier){0});
    return next_vkEndCommandBuffer(commands);
}

HOOK(void, vkCmdPipelineBarrier, VkCommandBuffer commands, VkPipelineStageFlags before,
     VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *memory,
     uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
     const VkImageMemoryBarrier *images) {
    note(commands, COMMAND_BARRIER,
         (seen_barrier){before, after, count ? memory->srcAccessMask : 0, count ? memory->dstAccessMask : 0});
    for (uint32_t i = 0; i < buffer_count; i++) {
        const VkBufferMemoryBarrier *buffer = &buffers[i];
        bool acquires = buffer->srcQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL;
        if (acquires || buffer->dstQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL) {
            note(commands, acquires ? COMMAND_ACQUIRE : COMMAND_RELEASE, (seen_barrier){0});
            seen.handovers[seen.handover_count++ % MAX_SEEN_HANDOVERS] = *buffer;
        }
    }
    next_vkCmdPipelineBarrier(commands, before, after, flags, count, memory, buffer_count, buffers,
                              image_count, images);
}

HOOK(void, vkCmdDispatch, VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    note(commands, COMMAND_DISPATCH, (seen_barrier){0});
    record_of(commands)->workgroups += (uint64_t)x * y * z;
    if (!script.skips_shaders) {
        next_vkCmdDispatch(commands, x, y, z);
    }
}

HOOK(void, vkCmdDispatchIndirect, VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset) {
    note(commands, COMMAND_INDIRECT, (seen_barrier){0});
    if (!script.skips_shaders) {
        next_vkCmdDispatchIndirect(commands, buffer, offset);
    }
}

HOOK(void, vkCmdExecuteCommands, VkCommandBuffer commands, uint32_t count,
     const VkCommandBuffer *secondaries) {
    for (uint32_t i = 0; i < count; i++) {
        recorded secondary = *record_of(secondaries[i]);
        record_of(commands)->workgroups += secondary.workgroups;
        append_kinds(record_of(commands)->kinds, secondary.kinds);
    }
    next_vkCmdExecuteCommands(commands, count, secondaries);
}

HOOK(void, vkCmdCopyBuffer, VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
     const VkBufferCopy *regions) {
    note(commands, COMMAND_COPY, (seen_barrier){0});
    next_vkCmdCopyBuffer(commands, from, to, count, regions);
}

HOOK(void, vkCmdFillBuffer, VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
     uint32_t word) {
    note(commands, COMMAND_FILL, (seen_barrier){0});
    next_vkCmdFillBuffer(commands, buffer, offset, size, word);
}

HOOK(void, vkCmdWriteTimestamp, VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool,
     uint32_t query) {
    seen.waiting_timestamps += stage != VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
    next_vkCmdWriteTimestamp(commands, stage, pool, query);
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
        append_kinds(seen.submitted, (char[]){part->waitSemaphoreCount > 0 ? COMMAND_WAIT : 0, 0});
        for (uint32_t i = 0; i < part->commandBufferCount; i++, buffers++) {
            const recorded *record = record_of(part->pCommandBuffers[i]);
            workgroups += record->workgroups;
            append_kinds(seen.submitted, record->kinds);
        }
        append_kinds(seen.submitted, (char[]){part->signalSemaphoreCount > 0 ? COMMAND_SIGNAL : 0, 0});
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
    ENTRY(vkCmdDispatchIndirect),
    ENTRY(vkCmdExecuteCommands),
    ENTRY(vkCmdFillBuffer),
    ENTRY(vkCmdPipelineBarrier),
    ENTRY(vkCmdWriteTimestamp),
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
