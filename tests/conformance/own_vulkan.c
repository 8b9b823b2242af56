#include "own_vulkan.h"

twq_vulkan_device own_handles = {.struct_size = sizeof own_handles};

own_commands begin_commands(uint32_t family) {
    own_commands commands = {0};
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = family};
    VK_OK(VK(vkCreateCommandPool)(own_handles.device, &pool, NULL, &commands.pool));
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = commands.pool,
                                       .commandBufferCount = 1};
    VK_OK(VK(vkAllocateCommandBuffers)(own_handles.device, &one, &commands.buffer));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK_OK(VK(vkBeginCommandBuffer)(commands.buffer, &begin));
    return commands;
}

void add_barrier(own_commands commands) {
    VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                           VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VK(vkCmdPipelineBarrier)(commands.buffer, stages, stages, 0, 1, &all, 0, NULL, 0, NULL);
}

void submit_commands(VkQueue queue, own_commands commands) {
    VK_OK(VK(vkEndCommandBuffer)(commands.buffer));
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands.buffer};
    VK_OK(VK(vkQueueSubmit)(queue, 1, &info, VK_NULL_HANDLE));
}

VkDeviceMemory allocate_own_memory(VkMemoryRequirements needs) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                 (uint32_t)__builtin_ctz(needs.memoryTypeBits)};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VK_OK(VK(vkAllocateMemory)(own_handles.device, &info, NULL, &memory));
    return memory;
}
