/* Tests that wrong arguments get the same status on every backend, and a message that names the cause. */
#include <twinq_cuda.h>
#include <twinq_vulkan.h>

#include "support/kernels.h"

#define INVALID(call, words) FAILS(call, TWQ_ERROR_INVALID, words)

Test(bad_input, null_handles) {
    twq_device *device = NULL;
    twq_buffer *buffer = NULL;
    twq_queue *queue = NULL;
    twq_event *event = NULL;
    twq_graph *graph = NULL;
    void *pointer = NULL;
    twq_range none = twq_whole(NULL);
    twq_size3 one = twq_groups(1, 1, 1);
    INVALID(twq_context_create(NULL, NULL), "context is NULL");
    INVALID(twq_context_get_backend_info(NULL, TWQ_BACKEND_CUDA, NULL), "context is NULL");
    INVALID(twq_context_count_devices(NULL, NULL, &(size_t){0}), "context is NULL");
    INVALID(twq_context_get_device_info(NULL, NULL, 0, NULL), "context is NULL");
    INVALID(twq_context_choose_device(NULL, NULL, NULL), "context is NULL");
    INVALID(twq_device_create(NULL, NULL, &device), "context is NULL");
    INVALID(twq_device_get_info(NULL, NULL), "device is NULL");
    INVALID(twq_device_get_free_memory(NULL, NULL), "device is NULL");
    INVALID(twq_buffer_create(NULL, NULL, &buffer), "device is NULL");
    INVALID(twq_buffer_get_info(NULL, NULL), "buffer is NULL");
    INVALID(twq_buffer_get_pointer(NULL, &pointer), "buffer is NULL");
    INVALID(twq_buffer_get_address(NULL, NULL), "buffer is NULL");
    INVALID(twq_buffer_share(NULL, NULL, &buffer), "buffer is NULL");
    INVALID(twq_kernel_get_occupancy(NULL, one, NULL), "kernel is NULL");
    INVALID(twq_queue_create(NULL, NULL, &queue), "device is NULL");
    INVALID(twq_queue_get_info(NULL, NULL), "queue is NULL");
    INVALID(twq_queue_flush(NULL), "queue is NULL");
    INVALID(twq_queue_finish(NULL), "queue is NULL");
    INVALID(twq_queue_wait(NULL, NULL), "queue is NULL");
    INVALID(twq_write(NULL, NULL, 0, NULL, 0), "queue is NULL");
    INVALID(twq_read(NULL, NULL, NULL, 0, 0), "queue is NULL");
    INVALID(twq_copy(NULL, none, none), "queue is NULL");
    INVALID(twq_copy_between(NULL, none, NULL, none), "to_queue is NULL");
    INVALID(twq_fill(NULL, none, NULL, 0), "queue is NULL");
    INVALID(twq_launch(NULL, NULL, one, NULL), "queue is NULL");
    INVALID(twq_event_record(NULL, NULL, &event), "queue is NULL");
    INVALID(twq_event_wait(NULL, 0), "event is NULL");
    INVALID(twq_event_elapsed(NULL, NULL, NULL), "start is NULL");
    INVALID(twq_graph_create(NULL, NULL, &graph, &queue), "device is NULL");
    INVALID(twq_graph_seal(NULL), "graph is NULL");
    INVALID(twq_graph_get_info(NULL, NULL), "graph is NULL");
    INVALID(twq_graph_update_launch(NULL, 0, one, NULL, 0), "graph is NULL");
    INVALID(twq_replay(NULL, NULL), "queue is NULL");
    INVALID(twq_trace_begin(NULL), "context is NULL");
    INVALID(twq_trace_end(NULL, NULL), "context is NULL");
    INVALID(twq_cuda_get_ordinal(NULL, NULL), "device is NULL");
    INVALID(twq_cuda_get_stream(NULL, NULL), "queue is NULL");
    INVALID(twq_cuda_get_pointer(NULL, NULL), "buffer is NULL");
    INVALID(twq_cuda_wrap_device(NULL, 0, NULL, &device), "context is NULL");
    INVALID(twq_cuda_wrap_stream(NULL, NULL, &queue), "device is NULL");
    INVALID(twq_cuda_wrap_pointer(NULL, NULL, 0, &buffer), "device is NULL");
    INVALID(twq_vulkan_get_device(NULL, NULL), "device is NULL");
    INVALID(twq_vulkan_get_queue(NULL, NULL, NULL), "queue is NULL");
    INVALID(twq_vulkan_get_buffer(NULL, NULL), "buffer is NULL");
    INVALID(twq_vulkan_wrap_device(NULL, NULL, &device), "context is NULL");
    INVALID(twq_vulkan_wrap_queue(NULL, NULL, 0, &queue), "device is NULL");
    INVALID(twq_vulkan_wrap_buffer(NULL, NULL, 0, 0, &buffer), "device is NULL");
    twq_context_destroy(NULL);
    twq_device_destroy(NULL);
    twq_buffer_destroy(NULL);
    twq_queue_destroy(NULL);
    twq_event_destroy(NULL);
    twq_graph_destroy(NULL);
}

static void wrong_descs(fixture *f) {
    twq_buffer *buffer = NULL;
    twq_queue *queue = NULL;
    twq_event *event = NULL;
    INVALID(twq_context_get_backend_info(f->context, 9, NULL), "backend 9");
    INVALID(twq_device_get_info(f->device, NULL), "twq_device_info to fill is NULL");
    INVALID(twq_buffer_create(f->device, NULL, NULL), "buffer is NULL");
    INVALID(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .memory = 3), &buffer), "memory is 3");
    INVALID(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .flags = 64), &buffer),
            "unknown flags 0x40");
    FAILS(
        twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = UINT64_MAX, .label = "vast"), &buffer),
        TWQ_ERROR_LIMIT, "\"vast\"");
    INVALID(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .priority = -1), &queue), "priority is -1");
    INVALID(twq_event_record(f->queue, TWQ_DESC(twq_event_desc, .flags = 2), &event), "unknown flags");
    INVALID(twq_trace_end(f->context, "never.json"), "no trace was begun");
    if (f->info.backend == TWQ_BACKEND_CUDA) {
        INVALID(twq_vulkan_get_device(f->device, NULL), "is not a");
    } else {
        INVALID(twq_cuda_get_ordinal(f->device, &(int){0}), "is not a");
    }
}

static void wrong_transfers(fixture *f, twq_buffer *buffer) {
    char data[8] = {0};
    void *pointer = NULL;
    INVALID(twq_buffer_get_pointer(buffer, &pointer), "not mapped");
    INVALID(twq_write(f->queue, NULL, 0, data, 1), "has no buffer");
    INVALID(twq_write(f->queue, buffer, 0, NULL, 1), "data is NULL");
    INVALID(twq_write(f->queue, buffer, 1021, data, 4),
            "offset 1021 and size 4, but buffer \"unnamed\" has 1024 bytes");
    INVALID(twq_read(f->queue, data, buffer, UINT64_MAX, 2), "offset 18446744073709551615");
    INVALID(twq_read(f->queue, data, buffer, 2, UINT64_MAX), "size 18446744073709551615");
    INVALID(twq_copy(f->queue, twq_part(buffer, 0, 4), twq_part(buffer, 8, 5)),
            "4 bytes, but the source has 5");
    INVALID(twq_copy(f->queue, twq_part(buffer, 0, 4), twq_part(buffer, 3, 4)), "overlap");
    INVALID(twq_fill(f->queue, twq_whole(buffer), data, 3), "1, 2, 4 or 8");
    INVALID(twq_fill(f->queue, twq_whole(buffer), data, 16), "1, 2, 4 or 8");
    INVALID(twq_fill(f->queue, twq_part(buffer, 1025, 0), data, 1), "offset 1025");

    /* Transfers of no bytes are valid. */
    twq_buffer *empty = make_buffer(f, NULL, 0);
    OK(twq_write(f->queue, empty, 0, NULL, 0));
    OK(twq_read(f->queue, NULL, buffer, 1024, 0));
    OK(twq_copy(f->queue, twq_whole(empty), twq_part(buffer, 7, 0)));
    OK(twq_fill(f->queue, twq_whole(empty), data, 1));
}

static void wrong_launches(fixture *f, twq_kernel *mix, twq_buffer *buffer) {
    twq_range bindings[] = {twq_whole(buffer), twq_whole(buffer)};
    mix_params params = {9, 9};
    twq_size3 one = twq_groups(1, 1, 1);
    const twq_launch_desc valid = {sizeof valid, bindings, 2, &params, sizeof params, .label = NULL};
    twq_launch_desc desc = valid;
    allow_reports();
    OK(twq_launch(f->queue, mix, twq_groups(1, 0, 1), &desc));
    INVALID(twq_launch(f->queue, NULL, one, &desc), "kernel is NULL");
    FAILS(twq_launch(f->queue, mix, twq_groups(1, 1, UINT32_MAX), &desc), TWQ_ERROR_LIMIT, "max_groups");
    desc.binding_count = 1;
    INVALID(twq_launch(f->queue, mix, one, &desc),
            "launch \"mix\": binding_count is 1, but the kernel has 2");
    desc = valid;
    desc.params_size = 4;
    INVALID(twq_launch(f->queue, mix, one, &desc), "params_size is 4, but the kernel takes 8");
    desc.params_size = 20;
    INVALID(twq_launch(f->queue, mix, one, &desc), "params_size is 20");
    desc = valid;
    desc.params = NULL;
    INVALID(twq_launch(f->queue, mix, one, &desc), "params is NULL");
    desc = valid;
    desc.reaches = &(twq_reach){.range = twq_part(buffer, 0, 2048)};
    desc.reach_count = 1;
    INVALID(twq_launch(f->queue, mix, one, &desc), "reach 0 has offset 0 and size 2048");
    INVALID(launch_mix(f->queue, mix, bindings[0], twq_whole(NULL), params), "binding 1 has no buffer");
    INVALID(launch_mix(f->queue, mix, bindings[0], twq_part(buffer, 2, 8), params),
            "binding 1 has offset 2, but");

    bindings[0].size = 0; /* an empty array is no error */
    OK(twq_launch(f->queue, mix, one, &valid));
}

static void other_device(fixture *f, twq_kernel *mix, twq_buffer *buffer) {
    twq_device *device = NULL;
    twq_queue *queue = NULL;
    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    twq_event *event = NULL;
    twq_buffer *shared = NULL;
    OK(twq_device_create(f->context, TWQ_DESC(twq_device_desc, .selector = f->info.id), &device));
    OK(twq_queue_create(device, NULL, &queue));
    OK(twq_graph_create(device, NULL, &graph, &recorder));
    OK(twq_graph_seal(graph));
    OK(twq_event_record(queue, NULL, &event));
    INVALID(twq_write(queue, buffer, 0, "x", 1), "another device");
    INVALID(twq_copy(queue, twq_part(buffer, 0, 4), twq_part(buffer, 4, 4)), "another device");
    INVALID(twq_fill(queue, twq_whole(buffer), "x", 1), "another device");
    INVALID(twq_launch(queue, mix, twq_groups(1, 1, 1), NULL), "another device");
    INVALID(twq_replay(f->queue, graph), "another device");
    INVALID(twq_queue_wait(f->queue, event), "another device");
    INVALID(twq_buffer_share(buffer, device, &shared), "seen through the other API");
    twq_event_destroy(event);
    twq_graph_destroy(graph);
    twq_queue_destroy(queue);
    twq_device_destroy(device);
}

DEVICE_TEST(bad_input, refused_calls_have_no_effect) {
    uint8_t before[1024];
    uint8_t after[sizeof before];
    random_bytes(&(uint64_t){3}, before, sizeof before);
    twq_buffer *buffer = make_buffer(f, before, sizeof before);
    twq_kernel *mix = make_mix(f);
    wrong_descs(f);
    wrong_transfers(f, buffer);
    wrong_launches(f, mix, buffer);
    other_device(f, mix, buffer);
    OK(twq_read(f->queue, after, buffer, 0, sizeof after));
    cr_assert_eq(memcmp(before, after, sizeof before), 0);
}
