/* The chain of launches through raw Vulkan, written as a careful program would. It binds the pipeline once
 * per command buffer, and records a barrier, a push and a dispatch per launch. It submits as it goes, so that
 * the device runs one command buffer while the host records the next. */
#include "commands/bench/yardsticks/raw.h"

#include "base/numbers.h"
#define VK_NO_PROTOTYPES
#include <twinq_vulkan.h>

DECLARE_SHADER(bench_tick);

enum { BATCH_LAUNCHES = 256 };

#define FUNCTIONS(X)              \
    X(AllocateCommandBuffers)     \
    X(AllocateDescriptorSets)     \
    X(BeginCommandBuffer)         \
    X(CmdBindDescriptorSets)      \
    X(CmdBindPipeline)            \
    X(CmdDispatch)                \
    X(CmdPipelineBarrier)         \
    X(CmdPushConstants)           \
    X(CreateCommandPool)          \
    X(CreateComputePipelines)     \
    X(CreateDescriptorPool)       \
    X(CreateDescriptorSetLayout)  \
    X(CreatePipelineLayout)       \
    X(CreateShaderModule)         \
    X(DestroyCommandPool)         \
    X(DestroyDescriptorPool)      \
    X(DestroyDescriptorSetLayout) \
    X(DestroyPipeline)            \
    X(DestroyPipelineLayout)      \
    X(DestroyShaderModule)        \
    X(EndCommandBuffer)           \
    X(QueueSubmit)                \
    X(QueueWaitIdle)              \
    X(UpdateDescriptorSets)

#define DECLARE_FUNCTION(name) PFN_vk##name name;
#define FIND_FUNCTION(name) raw->name = (PFN_vk##name)find(raw->device, "vk" #name);

typedef struct raw_vulkan {
    FUNCTIONS(DECLARE_FUNCTION)
    VkDevice device;
    VkQueue queue;
    uint32_t family;
    VkShaderModule module;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorPool descriptor_pool;
    VkDescriptorSet set;
    VkCommandPool command_pool;
    uint32_t count;
    uint32_t batch_count;
    VkCommandBuffer *batches; /* batch_count command buffers, followed by the one that is replayed */
} raw_vulkan;

static bool try_vulkan(bench *b, VkResult result) {
    if (result != VK_SUCCESS) {
        bench_fail(b, "the Vulkan driver gave VkResult %d", result);
    }
    return bench_is_ok(b);
}

static void release(void *state) {
    raw_vulkan *raw = state;
    raw->DestroyCommandPool(raw->device, raw->command_pool, NULL);
    raw->DestroyDescriptorPool(raw->device, raw->descriptor_pool, NULL);
    raw->DestroyPipeline(raw->device, raw->pipeline, NULL);
    raw->DestroyPipelineLayout(raw->device, raw->layout, NULL);
    raw->DestroyDescriptorSetLayout(raw->device, raw->set_layout, NULL);
    raw->DestroyShaderModule(raw->device, raw->module, NULL);
    free(raw);
}

static bool create_layouts(bench *b, raw_vulkan *raw) {
    VkDescriptorSetLayoutBinding counter = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = 1,
                                           .pBindings = &counter};
    VkPushConstantRange ticks = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &raw->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &ticks};
    return try_vulkan(b, raw->CreateDescriptorSetLayout(raw->device, &set, NULL, &raw->set_layout)) &&
           try_vulkan(b, raw->CreatePipelineLayout(raw->device, &layout, NULL, &raw->layout));
}

static bool create_pipeline(bench *b, raw_vulkan *raw) {
    shader tick = SHADER(bench_tick);
    VkShaderModuleCreateInfo module = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = tick.size, .pCode = tick.spirv};
    if (!try_vulkan(b, raw->CreateShaderModule(raw->device, &module, NULL, &raw->module))) {
        return false;
    }
    VkComputePipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = raw->module,
                  .pName = "main"},
        .layout = raw->layout};
    return try_vulkan(
        b, raw->CreateComputePipelines(raw->device, VK_NULL_HANDLE, 1, &pipeline, NULL, &raw->pipeline));
}

static bool create_descriptor(bench *b, raw_vulkan *raw, twq_range counter) {
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    VkDescriptorBufferInfo buffer = {.offset = counter.offset, .range = counter.size};
    if (!bench_try(b, twq_vulkan_get_buffer(counter.buffer, &buffer.buffer)) ||
        !try_vulkan(b, raw->CreateDescriptorPool(raw->device, &pool, NULL, &raw->descriptor_pool))) {
        return false;
    }
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = raw->descriptor_pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &raw->set_layout};
    if (!try_vulkan(b, raw->AllocateDescriptorSets(raw->device, &set, &raw->set))) {
        return false;
    }
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = raw->set,
                                  .descriptorCount = 1,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = &buffer};
    raw->UpdateDescriptorSets(raw->device, 1, &write, 0, NULL);
    return true;
}

static bool create_command_buffers(bench *b, raw_vulkan *raw) {
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = raw->family};
    if (!try_vulkan(b, raw->CreateCommandPool(raw->device, &pool, NULL, &raw->command_pool))) {
        return false;
    }
    raw->batch_count = divide_up(raw->count, BATCH_LAUNCHES);
    raw->batches = (VkCommandBuffer *)bench_allocate(b, raw->batch_count + 1, sizeof(VkCommandBuffer));
    VkCommandBufferAllocateInfo buffers = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = raw->command_pool,
                                           .commandBufferCount = raw->batch_count + 1};
    return try_vulkan(b, raw->AllocateCommandBuffers(raw->device, &buffers, raw->batches));
}

/* The first launch of a command buffer may follow a command of any kind. */
static void add_barrier(const raw_vulkan *raw, VkCommandBuffer commands, bool after_launch) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                               after_launch ? VK_ACCESS_SHADER_WRITE_BIT : VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    raw->CmdPipelineBarrier(
        commands, after_launch ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static bool record(bench *b, const raw_vulkan *raw, VkCommandBuffer commands, uint32_t launches,
                   VkCommandBufferUsageFlags usage) {
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    if (!try_vulkan(b, raw->BeginCommandBuffer(commands, &begin))) {
        return false;
    }
    raw->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, raw->pipeline);
    raw->CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, raw->layout, 0, 1, &raw->set, 0,
                               NULL);
    const uint32_t ticks = 1;
    for (uint32_t i = 0; i < launches; i++) {
        add_barrier(raw, commands, i > 0);
        raw->CmdPushConstants(commands, raw->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof ticks, &ticks);
        raw->CmdDispatch(commands, 1, 1, 1);
    }
    return try_vulkan(b, raw->EndCommandBuffer(commands));
}

static void submit(bench *b, const raw_vulkan *raw, const VkCommandBuffer *commands) {
    VkSubmitInfo one = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = commands};
    try_vulkan(b, raw->QueueSubmit(raw->queue, 1, &one, VK_NULL_HANDLE));
}

/* Both jobs wait for their work, because the twinq queue does not know of it. */
static void enqueue_plain(bench *b, const job *work, twq_queue *queue) {
    (void)queue;
    const raw_vulkan *raw = work->state;
    for (uint32_t i = 0; i < raw->batch_count && bench_is_ok(b); i++) {
        uint32_t left = raw->count - i * BATCH_LAUNCHES;
        if (record(b, raw, raw->batches[i], min_u64(left, BATCH_LAUNCHES),
                   VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)) {
            submit(b, raw, &raw->batches[i]);
        }
    }
    try_vulkan(b, raw->QueueWaitIdle(raw->queue));
}

static void enqueue_recorded(bench *b, const job *work, twq_queue *queue) {
    (void)queue;
    const raw_vulkan *raw = work->state;
    submit(b, raw, &raw->batches[raw->batch_count]);
    try_vulkan(b, raw->QueueWaitIdle(raw->queue));
}

void raw_vulkan_jobs(bench *b, uint32_t count, job *plain, job *replayed) {
    twq_vulkan_device handles = {.struct_size = sizeof handles};
    if (!bench_try(b, twq_vulkan_get_device(b->device, &handles))) {
        return;
    }
    raw_vulkan *raw = bench_own(b, allocate(1, sizeof *raw), release);
    *raw = (raw_vulkan){.device = handles.device, .count = count};
    PFN_vkGetDeviceProcAddr find =
        (PFN_vkGetDeviceProcAddr)handles.get_instance_proc_addr(handles.instance, "vkGetDeviceProcAddr");
    FUNCTIONS(FIND_FUNCTION)
    if (bench_try(b, twq_vulkan_get_queue(b->queues[0], &raw->queue, &raw->family)) &&
        create_layouts(b, raw) && create_pipeline(b, raw) && create_descriptor(b, raw, plain->output) &&
        create_command_buffers(b, raw)) {
        record(b, raw, raw->batches[raw->batch_count], count, 0);
    }
    plain->enqueue = enqueue_plain;
    plain->state = raw;
    replayed->enqueue = enqueue_recorded;
    replayed->state = raw;
}
