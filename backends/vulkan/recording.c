#include "backends/vulkan/recording.h"

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/cubin.h"
#include "backends/vulkan/image_transfer.h"
#include "backends/vulkan/kernel.h"
#include "backends/vulkan/labels.h"
#include "backends/vulkan/transfer.h"

/* A copy or a fill has one unit of weight for this many bytes. */
enum { BYTES_PER_WEIGHT = 16 };

enum { MAX_BATCH_INDIRECT_LAUNCHES = 16 };

twq_status vulkan_command_pool_create(backend_device *device, uint32_t family, VkCommandPool *pool) {
    VkCommandPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = family,
    };
    return VULKAN_CREATE(device->vk, vkCreateCommandPool, pool, device->handle, &info);
}

static twq_status prepare_commands(vulkan_recording *recording, VkCommandPool pool) {
    const backend_device *device = recording->device;
    if (recording->commands && !recording->is_open) {
        return TWQ_OK; /* vkBeginCommandBuffer resets it */
    }
    if (recording->commands) {
        /* A failure has left it half recorded, and so it cannot be begun again. */
        device->vk.vkFreeCommandBuffers(device->handle, pool, 1, &recording->commands);
        recording->commands = NULL;
    }
    VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .level = recording->level,
        .commandBufferCount = 1,
    };
    VkCommandBuffer commands = NULL;
    TRY(VULKAN_CALL(device->vk, vkAllocateCommandBuffers, device->handle, &info, &commands));
    recording->commands = commands;
    return TWQ_OK;
}

twq_status vulkan_recording_begin(vulkan_recording *recording, backend_device *device, VkCommandPool pool,
                                  VkCommandBufferUsageFlags usage) {
    recording->device = device;
    vulkan_descriptors_reset(&recording->descriptors, device);
    recording->kernel = NULL;
    TRY(prepare_commands(recording, pool));
    recording->is_open = true;
    VkCommandBufferInheritanceInfo nothing = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = usage,
        .pInheritanceInfo = recording->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY ? &nothing : NULL,
    };
    return VULKAN_CALL(device->vk, vkBeginCommandBuffer, recording->commands, &info);
}

twq_status vulkan_recording_end(vulkan_recording *recording) {
    TRY(VULKAN_CALL(recording->device->vk, vkEndCommandBuffer, recording->commands));
    recording->is_open = false;
    return TWQ_OK;
}

void vulkan_recording_free(vulkan_recording *recording) {
    vulkan_descriptors_free(&recording->descriptors);
}

static VkAccessFlags writes_in(VkPipelineStageFlags stages) {
    return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_TRANSFER_BIT ? VK_ACCESS_TRANSFER_WRITE_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_HOST_BIT ? VK_ACCESS_HOST_WRITE_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT ? VK_ACCESS_MEMORY_WRITE_BIT : 0);
}

static VkAccessFlags reads_in(VkPipelineStageFlags stages) {
    return (stages & VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT ? VK_ACCESS_INDIRECT_COMMAND_READ_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
                ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT
                : 0) |
           (stages & VK_PIPELINE_STAGE_TRANSFER_BIT ? VK_ACCESS_TRANSFER_READ_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_HOST_BIT ? VK_ACCESS_HOST_READ_BIT : 0);
}

void vulkan_record_barrier(vulkan_recording *recording, VkPipelineStageFlags before,
                           VkPipelineStageFlags after) {
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes_in(before),
        .dstAccessMask = reads_in(after) | writes_in(after),
    };
    recording->device->vk.vkCmdPipelineBarrier(recording->commands, before, after, 0, 1, &barrier, 0, NULL, 0,
                                               NULL);
}

void vulkan_record_ownership_transfer(vulkan_recording *recording, const backend_range *ranges, size_t count,
                                      ownership_transfer direction, uint32_t family) {
    enum { BARRIERS_AT_ONCE = 64 };
    bool acquires = direction == OWNERSHIP_ACQUIRE;
    /* A buffer with concurrent sharing belongs to all of its families together, so the barrier names none. */
    uint32_t own_family = vulkan_sharing_mode(recording->device) == VK_SHARING_MODE_CONCURRENT
                              ? VK_QUEUE_FAMILY_IGNORED
                              : family;
    VkBufferMemoryBarrier barriers[BARRIERS_AT_ONCE];
    for (size_t done = 0; done < count; done += BARRIERS_AT_ONCE) {
        uint32_t barrier_count = (uint32_t)min_u64(count - done, BARRIERS_AT_ONCE);
        for (uint32_t i = 0; i < barrier_count; i++) {
            barriers[i] = (VkBufferMemoryBarrier){
                .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                .srcAccessMask = acquires ? 0 : VK_ACCESS_MEMORY_WRITE_BIT,
                .dstAccessMask = acquires ? VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT : 0,
                .srcQueueFamilyIndex = acquires ? VK_QUEUE_FAMILY_EXTERNAL : own_family,
                .dstQueueFamilyIndex = acquires ? own_family : VK_QUEUE_FAMILY_EXTERNAL,
                .buffer = ranges[done + i].buffer->handle,
                .offset = ranges[done + i].offset,
                .size = ranges[done + i].size,
            };
        }
        /* An ownership transfer happens in no particular pipeline stage. */
        recording->device->vk.vkCmdPipelineBarrier(recording->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                                   VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL,
                                                   barrier_count, barriers, 0, NULL);
    }
}

static twq_status record_launch(vulkan_recording *recording, const step *work) {
    const vulkan_calls *vk = &recording->device->vk;
    const backend_kernel *kernel = work->launch.kernel;
    if (kernel->cubin) {
        vulkan_cubin_record(recording->commands, work);
        recording->kernel = NULL; /* nothing says that the pipeline stays bound */
        return TWQ_OK;
    }
    bool is_bound = recording->kernel == kernel;
    if (!is_bound) {
        vk->vkCmdBindPipeline(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
        recording->kernel = kernel;
    }
    TRY(vulkan_descriptors_bind(&recording->descriptors, recording->commands, work, is_bound));
    if (kernel->params_size > 0) {
        vk->vkCmdPushConstants(recording->commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               kernel->params_size, work->launch.params);
    }
    backend_range grid = work->launch.indirect;
    if (grid.buffer) {
        vk->vkCmdDispatchIndirect(recording->commands, grid.buffer->handle, grid.offset);
    } else {
        vk->vkCmdDispatch(recording->commands, work->launch.groups.x, work->launch.groups.y,
                          work->launch.groups.z);
    }
    return TWQ_OK;
}

static twq_status record_work(vulkan_recording *recording, const step *work) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return record_launch(recording, work);
    case STEP_COPY:
        return vulkan_record_copy(recording, work->copy.to, work->copy.from);
    case STEP_FILL:
        return vulkan_record_fill(recording, work->fill.range, work->fill.pattern);
    case STEP_IMAGE:
        return vulkan_record_image_transfer(recording, work);
    }
    UNREACHABLE();
}

/* Each step has a region of its own, because a command's steps may lie in different command buffers. */
twq_status vulkan_record_step(vulkan_recording *recording, const step *work) {
    vulkan_label_begin(recording->device, recording->commands, work->label);
    twq_status status = record_work(recording, work);
    vulkan_label_end(recording->device, recording->commands, work->label);
    return status;
}

twq_status vulkan_record_builtin(vulkan_recording *recording, vulkan_builtin which, step launch) {
    TRY(vulkan_builtin_get(recording->device, which, &launch.launch.kernel));
    twq_status status = vulkan_record_step(recording, &launch);
    recording->kernel = NULL; /* so that the next launch does not look at these bindings */
    return status;
}

void vulkan_record_secondary(vulkan_recording *recording, VkCommandBuffer secondary) {
    recording->device->vk.vkCmdExecuteCommands(recording->commands, 1, &secondary);
    recording->kernel = NULL; /* nothing stays bound */
}

void vulkan_record_timestamp(vulkan_recording *recording, VkPipelineStageFlagBits stage, VkQueryPool queries,
                             uint32_t query) {
    const backend_device *device = recording->device;
    /* On NVIDIA's driver, a reset among the commands stops the queues from overlapping. */
    if (device->physical.features.v12.hostQueryReset) {
        device->vk.vkResetQueryPool(device->handle, queries, query, 1);
    } else {
        device->vk.vkCmdResetQueryPool(recording->commands, queries, query, 1);
    }
    device->vk.vkCmdWriteTimestamp(recording->commands, stage, queries, query);
}

VkPipelineStageFlags vulkan_step_stages(const step *work) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    case STEP_COPY:
        return vulkan_copy_stages(work->copy.to, work->copy.from);
    case STEP_FILL:
        return vulkan_fill_stages(work->fill.range, work->fill.pattern);
    case STEP_IMAGE:
        return vulkan_image_transfer_stages(work);
    }
    UNREACHABLE();
}

/* The grid is unknown, so the launch is taken to be large, and to go through all of its largest binding. */
static uint64_t indirect_weight(const step *work) {
    uint64_t weight = VULKAN_MAX_BATCH_WEIGHT / MAX_BATCH_INDIRECT_LAUNCHES;
    for (size_t i = 0; i < work->launch.kernel->slot_count; i++) {
        weight = max_u64(weight, work->launch.bindings[i].size / BYTES_PER_WEIGHT);
    }
    return weight;
}

static uint64_t launch_weight(const step *work) {
    if (work->launch.indirect.buffer) {
        return indirect_weight(work);
    }
    twq_size3 groups = work->launch.groups;
    /* The products are clamped so that they cannot overflow. */
    uint64_t count = min_u64((uint64_t)groups.x * groups.y, VULKAN_MAX_BATCH_WEIGHT) * groups.z;
    const backend_kernel *kernel = work->launch.kernel;
    uint64_t flops_per_weight =
        max_submission_flops(&kernel->device->physical.described.info) / VULKAN_MAX_BATCH_WEIGHT;
    return max_u64(min_u64(count, VULKAN_MAX_BATCH_WEIGHT) * kernel->invocations,
                   work->launch.flops / flops_per_weight);
}

uint64_t vulkan_step_weight(const step *work) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return launch_weight(work);
    case STEP_COPY:
        return work->copy.to.size / BYTES_PER_WEIGHT;
    case STEP_FILL:
        return work->fill.range.size / BYTES_PER_WEIGHT;
    case STEP_IMAGE:
        return work->image.range.size / BYTES_PER_WEIGHT;
    }
    UNREACHABLE();
}
