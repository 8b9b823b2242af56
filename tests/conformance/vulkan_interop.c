/* Tests twinq beside a program's own Vulkan code. */
#include "conformance/steering/kernels.h"
#include "own_vulkan.h"
#include "support/overlays.h"

enum { WORDS = 1024, BYTES = WORDS * sizeof(uint32_t) };

static void copy_word(own_commands commands, VkBuffer buffer, uint64_t to, uint64_t from) {
    VK(vkCmdCopyBuffer)(commands.buffer, buffer, buffer, 1, &(VkBufferCopy){from, to, sizeof(uint32_t)});
}

/* The program copies the word that a kernel wrote, and then copies that copy, with no wait on the host.
 * Without a barrier between them the two copies are a hazard. Returns the second copy as twinq reads it. */
static uint32_t copy_behind_a_kernel(fixture *f, bool with_barrier) {
    twq_buffer *buffer = make_buffer(f, (uint32_t[WORDS]){0}, BYTES);
    VkBuffer handle = VK_NULL_HANDLE;
    VkQueue queue = NULL;
    uint32_t family = 0;
    launch_slow_store(f, f->queue, buffer, 77);
    OK(twq_vulkan_get_buffer(buffer, &handle));
    OK(twq_vulkan_get_queue(f->queue, &queue, &family));
    own_commands commands = begin_commands(family);
    add_barrier(commands);
    copy_word(commands, handle, 4, 0);
    if (with_barrier) {
        add_barrier(commands);
    }
    copy_word(commands, handle, 8, 4);
    submit_commands(queue, commands);
    uint32_t word = read_word(f->queue, buffer, 8);
    VK(vkDestroyCommandPool)(own_handles.device, commands.pool, NULL);
    return word;
}

BACKEND_TEST(TWQ_BACKEND_VULKAN, interop, own_commands_run_in_order_and_a_hazard_is_reported_vulkan) {
    OK(twq_vulkan_get_device(f->device, &own_handles));
    cr_assert_eq(copy_behind_a_kernel(f, true), 77);
    cr_assert_eq(take_validation_messages(), 0);
    /* If this goes unnoticed, the other tests prove nothing about synchronization. */
    fputs("The next validation message is expected.\n", stderr);
    copy_behind_a_kernel(f, false);
    cr_assert_gt(take_validation_messages(), 0, "synchronization validation is not on");
}

typedef struct own_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
} own_buffer;

#define USAGE \
    (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

static VkBuffer create_own_handle(void) {
    VkBuffer handle = VK_NULL_HANDLE;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = BYTES, .usage = USAGE};
    VK_OK(VK(vkCreateBuffer)(own_handles.device, &info, NULL, &handle));
    return handle;
}

static own_buffer create_own_buffer(void) {
    own_buffer buffer = {.handle = create_own_handle()};
    VkMemoryRequirements needs;
    VK(vkGetBufferMemoryRequirements)(own_handles.device, buffer.handle, &needs);
    buffer.memory = allocate_own_memory(needs);
    VK_OK(VK(vkBindBufferMemory)(own_handles.device, buffer.handle, buffer.memory, 0));
    return buffer;
}

static void use_own_buffer(fixture *wrapped, own_buffer own) {
    twq_buffer *buffer = NULL;
    FAILS(twq_vulkan_wrap_buffer(wrapped->device, own.handle, BYTES, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                 &buffer),
          TWQ_ERROR_INVALID, "usage");
    OK(twq_vulkan_wrap_buffer(wrapped->device, own.handle, BYTES, USAGE, &buffer));
    OK(twq_fill(wrapped->queue, twq_whole(buffer), &(uint32_t){5}, sizeof(uint32_t)));
    twq_buffer *ones = make_buffer(wrapped, (uint32_t[WORDS]){[WORDS - 1] = 1}, BYTES);
    OK(launch_mix(wrapped->queue, make_mix(wrapped), twq_whole(buffer), twq_whole(ones),
                  (mix_params){10, 2}));
    cr_assert_eq(read_word(wrapped->queue, buffer, BYTES - sizeof(uint32_t)), 53);

    static const char glsl[] = "#version 450\n"
                               "layout(binding = 0) buffer B { uint x; };"
                               "layout(binding = 1) uniform U { uint y; };"
                               "void main() { x = y; }";
    twq_kernel *uniform = make_kernel(wrapped, TWQ_DESC(twq_kernel_desc, .glsl = glsl));
    twq_range bindings[] = {twq_whole(ones), twq_whole(buffer)};
    FAILS(twq_launch(wrapped->queue, uniform, twq_groups(1, 1, 1),
                     TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = COUNT(bindings))),
          TWQ_ERROR_INVALID, "uniform");
    twq_buffer_destroy(buffer);
}

/* The buffer lacks the indirect usage, and holds a grid and the word that ends a repeat. */
static void steer_from_own_buffer(fixture *wrapped, own_buffer own) {
    twq_buffer *buffer = NULL;
    OK(twq_vulkan_wrap_buffer(wrapped->device, own.handle, BYTES, USAGE, &buffer));
    OK(twq_write(wrapped->queue, buffer, BYTES - GRID_BYTES, &(twq_size3){3, 2, 1}, GRID_BYTES));
    twq_range grid = twq_part(buffer, BYTES - GRID_BYTES, GRID_BYTES);
    twq_range counts = twq_whole(make_buffer(wrapped, &(census){0}, sizeof(census)));
    twq_kernel *kernel = make_census(wrapped);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(wrapped->device, NULL, &graph, &recorder));
    OK(launch_census(wrapped->queue, kernel, grid, counts, 1));
    OK(launch_census(recorder, kernel, grid, counts, 1));
    seal_graph(graph);
    twq_range word = twq_part(buffer, grid.offset, sizeof(uint32_t));
    OK(twq_replay_until(wrapped->queue, graph, word, TWQ_STOP_IF_ZERO, 2));
    OK(twq_replay_until(wrapped->queue, graph, word, TWQ_STOP_IF_NONZERO, 5));
    census expected = {0};
    for (int i = 0; i < 1 + 2 + 1; i++) {
        census_add(&expected, twq_groups(3, 2, 1), 1);
    }
    expect_census(wrapped->queue, counts, expected, "a wrapped buffer");
    twq_graph_destroy(graph);
    twq_buffer_destroy(buffer);
}

/* Nothing tells twinq that the second VkBuffer is bound to the memory of the first. */
static void alias_own_buffer(fixture *wrapped, own_buffer own) {
    overlay overlays[3] = {0};
    VkBuffer second = create_own_handle();
    VK_OK(VK(vkBindBufferMemory)(own_handles.device, second, own.memory, 0));
    for (size_t i = 0; i < COUNT(overlays); i++) {
        OK(twq_vulkan_wrap_buffer(wrapped->device, i < 2 ? own.handle : second, BYTES, USAGE,
                                  &overlays[i].buffer));
    }
    check_overlays(wrapped, overlays, 2);

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(wrapped->device, NULL, &graph, &recorder));
    OK(twq_fill(recorder, twq_part(overlays[0].buffer, 0, 4), &(uint32_t){6}, 4));
    OK(twq_copy(recorder, twq_part(overlays[0].buffer, 4, 4), twq_part(overlays[2].buffer, 0, 4)));
    cr_assert_eq(seal_graph(graph).dependency_count, 1);
    OK(twq_replay(wrapped->queue, graph));
    cr_assert_eq(read_word(wrapped->queue, overlays[1].buffer, 4), 6);
    twq_graph_destroy(graph);
    close_overlays(wrapped, overlays, COUNT(overlays));
    VK(vkDestroyBuffer)(own_handles.device, second, NULL);
}

BACKEND_TEST(TWQ_BACKEND_VULKAN, interop, own_device_queue_and_buffer_are_wrapped_vulkan) {
    /* The new device is made in the same instance, so that it is validated too. */
    OK(twq_vulkan_get_device(f->device, &own_handles));
    twq_queue_info usual = {.struct_size = sizeof usual};
    OK(twq_queue_get_info(f->queue, &usual));
    VkDeviceQueueCreateInfo one_queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = usual.family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &(float){1}};
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, NULL, VK_TRUE};
    VkPhysicalDeviceFeatures features = {.shaderInt64 = (f->info.features & TWQ_FEATURE_INT64) != 0};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &timeline,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &one_queue,
                               .pEnabledFeatures = &features};
    VK_OK(VK(vkCreateDevice)(own_handles.physical_device, &info, NULL, &own_handles.device));
    VkQueue queue = NULL;
    VK(vkGetDeviceQueue)(own_handles.device, usual.family, 0, &queue);
    own_buffer own = create_own_buffer();

    fixture wrapped = {.context = f->context, .info.struct_size = sizeof wrapped.info};
    own_handles.create_info = &info;
    timeline.timelineSemaphore = VK_FALSE;
    FAILS(twq_vulkan_wrap_device(f->context, &own_handles, &wrapped.device), TWQ_ERROR_UNSUPPORTED,
          "timelineSemaphore");
    timeline.timelineSemaphore = VK_TRUE;
    OK(twq_vulkan_wrap_device(f->context, &own_handles, &wrapped.device));
    OK(twq_device_get_info(wrapped.device, &wrapped.info));
    cr_assert_str_eq(wrapped.info.uuid, f->info.uuid);
    cr_assert_eq(wrapped.info.features & (TWQ_FEATURE_INT64 | TWQ_FEATURE_FLOAT16 | TWQ_FEATURE_ADDRESSES),
                 f->info.features & TWQ_FEATURE_INT64);
    FAILS(twq_queue_create(wrapped.device, NULL, &wrapped.queue), TWQ_ERROR_UNSUPPORTED,
          "twq_vulkan_wrap_queue");
    OK(twq_vulkan_wrap_queue(wrapped.device, queue, usual.family, &wrapped.queue));
    use_own_buffer(&wrapped, own);
    steer_from_own_buffer(&wrapped, own);
    alias_own_buffer(&wrapped, own);
    fixture_close(&wrapped);

    /* The device, the queue and the buffer are still the program's to use and destroy. */
    own_commands commands = begin_commands(usual.family);
    add_barrier(commands);
    copy_word(commands, own.handle, 4, 0);
    submit_commands(queue, commands);
    VK_OK(VK(vkQueueWaitIdle)(queue));
    VK(vkDestroyCommandPool)(own_handles.device, commands.pool, NULL);
    VK(vkDestroyBuffer)(own_handles.device, own.handle, NULL);
    VK(vkFreeMemory)(own_handles.device, own.memory, NULL);
    VK(vkDestroyDevice)(own_handles.device, NULL);
}
