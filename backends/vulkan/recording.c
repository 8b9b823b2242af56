#include "backends/vulkan/recording.h"

#include <string.h>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/cubin.h"
#include "backends/vulkan/kernel.h"
#include "backends/vulkan/labels.h"
#include "backends/vulkan/transfer.h"

/* A descriptor pool has room for this many descriptors of each type, and for as many sets. So counting
 * descriptors is enough to tell whether a set fits. */
enum { POOL_DESCRIPTORS = VULKAN_MAX_BINDINGS };

/* A copy or a fill has one unit of weight for this many bytes. */
enum { BYTES_PER_WEIGHT = 16 };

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
    if (recording->commands) {
        /* vkBeginCommandBuffer resets a command buffer too, but not one that a failure has left half
         * recorded. */
        return VULKAN_CALL(device->vk, vkResetCommandBuffer, recording->commands, 0);
    }
    VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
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
    recording->pools_used = 0;
    recording->descriptors_left = 0;
    recording->kernel = NULL;
    TRY(prepare_commands(recording, pool));
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    return VULKAN_CALL(device->vk, vkBeginCommandBuffer, recording->commands, &info);
}

twq_status vulkan_recording_end(vulkan_recording *recording) {
    return VULKAN_CALL(recording->device->vk, vkEndCommandBuffer, recording->commands);
}

void vulkan_recording_free(vulkan_recording *recording) {
    const backend_device *device = recording->device;
    for (size_t i = 0; i < recording->pools.count; i++) {
        device->vk.vkDestroyDescriptorPool(device->handle, recording->pools.items[i], NULL);
    }
    free((void *)recording->pools.items);
}

static VkAccessFlags writes_in(VkPipelineStageFlags stages) {
    return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_TRANSFER_BIT ? VK_ACCESS_TRANSFER_WRITE_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_HOST_BIT ? VK_ACCESS_HOST_WRITE_BIT : 0) |
           (stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT ? VK_ACCESS_MEMORY_WRITE_BIT : 0);
}

static VkAccessFlags reads_in(VkPipelineStageFlags stages) {
    return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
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

/* Moves on to an empty descriptor pool: one that an earlier recording used, or else a new one. */
static twq_status next_pool(vulkan_recording *recording) {
    const backend_device *device = recording->device;
    if (recording->pools_used < recording->pools.count) {
        TRY(VULKAN_CALL(device->vk, vkResetDescriptorPool, device->handle,
                        recording->pools.items[recording->pools_used], 0));
    } else {
        static const VkDescriptorPoolSize sizes[] = {
            {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, POOL_DESCRIPTORS},
            {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, POOL_DESCRIPTORS},
        };
        VkDescriptorPoolCreateInfo info = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
            .maxSets = POOL_DESCRIPTORS,
            .poolSizeCount = COUNT_OF(sizes),
            .pPoolSizes = sizes,
        };
        TRY(ARRAY_RESERVE(&recording->pools, 1));
        TRY(VULKAN_CREATE(device->vk, vkCreateDescriptorPool, &recording->pools.items[recording->pools.count],
                          device->handle, &info));
        recording->pools.count++;
    }
    recording->pools_used++;
    recording->descriptors_left = POOL_DESCRIPTORS;
    return TWQ_OK;
}

static twq_status allocate_set(vulkan_recording *recording, const vulkan_set *set,
                               VkDescriptorSet *allocated) {
    if (recording->descriptors_left < set->descriptor_count) {
        TRY(next_pool(recording));
    }
    recording->descriptors_left -= set->descriptor_count;
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = recording->pools.items[recording->pools_used - 1],
        .descriptorSetCount = 1,
        .pSetLayouts = &set->layout,
    };
    return VULKAN_CALL(recording->device->vk, vkAllocateDescriptorSets, recording->device->handle, &info,
                       allocated);
}

static VkDescriptorBufferInfo describe_range(const backend_device *device, backend_range range) {
    if (range.buffer) {
        return (VkDescriptorBufferInfo){range.buffer->handle, range.offset, range.size};
    }
    /* A descriptor's range cannot be empty. Without null descriptors, one byte is the closest thing, because
     * it holds no element of any array except an array of bytes. */
    return device->placeholder ? (VkDescriptorBufferInfo){device->placeholder->handle, 0, 1}
                               : (VkDescriptorBufferInfo){VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
}

static twq_status bind_set(vulkan_recording *recording, const backend_kernel *kernel, uint32_t index,
                           const backend_range *ranges) {
    const backend_device *device = recording->device;
    const vulkan_set *set = &kernel->sets[index];
    VkDescriptorSet allocated = VK_NULL_HANDLE;
    if (!set->pushed) {
        TRY(allocate_set(recording, set, &allocated));
    }
    VkDescriptorBufferInfo buffers[VULKAN_MAX_BINDINGS];
    VkWriteDescriptorSet writes[VULKAN_MAX_BINDINGS];
    VkDescriptorBufferInfo *next = buffers;
    for (uint32_t i = 0; i < set->binding_count; i++) {
        const vulkan_binding *binding = &set->bindings[i];
        writes[i] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = allocated,
            .dstBinding = binding->binding,
            .descriptorCount = binding->count,
            .descriptorType = binding->type,
            .pBufferInfo = next,
        };
        for (uint32_t element = 0; element < binding->count; element++) {
            *next++ = describe_range(device, ranges[binding->first_slot + element]);
        }
    }
    if (set->pushed) {
        device->vk.vkCmdPushDescriptorSetKHR(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                             kernel->layout, index, set->binding_count, writes);
    } else {
        device->vk.vkUpdateDescriptorSets(device->handle, set->binding_count, writes, 0, NULL);
        device->vk.vkCmdBindDescriptorSets(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                           kernel->layout, index, 1, &allocated, 0, NULL);
    }
    return TWQ_OK;
}

static twq_status record_launch(vulkan_recording *recording, const step *work) {
    const vulkan_calls *vk = &recording->device->vk;
    const backend_kernel *kernel = work->launch.kernel;
    const backend_range *ranges = work->launch.bindings;
    if (kernel->cubin) {
        vulkan_cubin_record(recording->commands, work);
        recording->kernel = NULL; /* nothing says that the pipeline stays bound */
        return TWQ_OK;
    }
    if (recording->kernel != kernel) {
        vk->vkCmdBindPipeline(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
        recording->kernel = kernel;
        recording->bindings = NULL;
    }
    if (!recording->bindings ||
        memcmp(recording->bindings, ranges, kernel->slot_count * sizeof *ranges) != 0) {
        for (uint32_t i = 0; i < kernel->set_count; i++) {
            if (kernel->sets[i].binding_count > 0) {
                TRY(bind_set(recording, kernel, i, ranges));
            }
        }
        recording->bindings = ranges;
    }
    if (kernel->params_size > 0) {
        vk->vkCmdPushConstants(recording->commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               kernel->params_size, work->launch.params);
    }
    vk->vkCmdDispatch(recording->commands, work->launch.groups.x, work->launch.groups.y,
                      work->launch.groups.z);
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
    }
    UNREACHABLE();
}

static uint64_t launch_weight(const step *work) {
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
    }
    UNREACHABLE();
}
