/* A program's own Vulkan code, for tests that run twinq beside it. */
#ifndef TWINQ_TESTS_OWN_VULKAN_H
#define TWINQ_TESTS_OWN_VULKAN_H

#include <twinq_vulkan.h>

#include "support/fixture.h"

/* The device that all the calls below use. A test fills it in. */
extern twq_vulkan_device own_handles;

#define VK(name) ((PFN_##name)own_handles.get_instance_proc_addr(own_handles.instance, #name))
#define VK_OK(call) cr_assert_eq(call, VK_SUCCESS)

/* A command buffer, and the pool that the test destroys once it has run. */
typedef struct own_commands {
    VkCommandPool pool;
    VkCommandBuffer buffer;
} own_commands;

own_commands begin_commands(uint32_t family);

/* Records a barrier between all earlier and all later work. */
void add_barrier(own_commands commands);

void submit_commands(VkQueue queue, own_commands commands);

VkDeviceMemory allocate_own_memory(VkMemoryRequirements needs);

#endif
