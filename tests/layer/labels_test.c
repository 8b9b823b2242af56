/* Tests the labels and the names that reach a Vulkan tool, for which the test layer stands. */
#include <limits.h>
#include <stdlib.h>

#include "layer/pretend.h"

LAYER_SUITE(labels);

/* The label is gone by the time that the queue records the launch. */
static void launch_labelled(twq_queue *queue, twq_kernel *kernel, twq_buffer *buffer, const char *label) {
    char *copy = strdup(label);
    twq_range range = twq_whole(buffer);
    OK(twq_launch(queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1, .params = &(uint32_t){1},
                           .params_size = 4, .label = copy)));
    memset(copy, '?', strlen(copy));
    free(copy);
}

static void expect_commands(twq_queue *queue, bool has_tool, const char *with_tool, const char *without) {
    OK(twq_queue_finish(queue));
    cr_expect_str_eq(seen.labelled, has_tool ? with_tool : without);
    seen.labelled[0] = '\0';
}

static void check_labels(twq_context *context, bool has_tool) {
    twq_device *device = NULL;
    twq_queue *queue = NULL;
    twq_queue *recorder = NULL;
    twq_kernel *add = NULL;
    twq_buffer *buffers[2] = {0};
    twq_graph *graph = NULL;
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = "vulkan"), &device));
    OK(twq_queue_create(device, TWQ_DESC(twq_queue_desc, .label = "work"), &queue));
    OK(twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader, .label = "add"), &add));
    OK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 4, .label = "x"), &buffers[0]));
    OK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 4, .label = "y"), &buffers[1]));
    cr_expect_str_eq(seen.names, has_tool ? "queue work;pipeline add;buffer x;buffer y;" : "");

    launch_labelled(queue, add, buffers[0], "forces");
    OK(launch_add(queue, add, twq_whole(buffers[0]), 1));
    expect_commands(queue, has_tool, "|(forces:D)|(add:D)|.[work]", "|D|D|.");

    OK(twq_graph_create(device, TWQ_DESC(twq_graph_desc, .label = "step"), &graph, &recorder));
    launch_labelled(recorder, add, buffers[0], "left");
    launch_labelled(recorder, add, buffers[1], "right");
    launch_labelled(recorder, add, buffers[1], "then");
    OK(twq_graph_seal(graph));
    OK(twq_graph_update_launch(graph, 1, twq_groups(2, 1, 1), NULL, 0));
    seen.labelled[0] = '\0';
    OK(twq_replay(queue, graph));
    OK(twq_queue_finish(queue));
    /* The level with the update is recorded last, around a command buffer that holds the other. */
    const char *updated = has_tool ? "|(then:D)|.|(left:D)(right:D)|.[work[step]]" : "|D|.|DD|.";
    cr_expect(strstr(seen.labelled, updated), "%s", seen.labelled);

    /* Tracing adds no barrier between the commands that may overlap. */
    OK(twq_trace_begin(context));
    seen.labelled[0] = '\0';
    OK(twq_replay(queue, graph));
    OK(twq_queue_finish(queue));
    const char *replayed = has_tool ? "|(left:D)(right:D)|(then:D)|.[work[step]]" : "|DD|D|.";
    cr_expect(strstr(seen.labelled, replayed), "%s", seen.labelled);

    twq_graph_destroy(graph);
    twq_buffer_destroy(buffers[0]);
    twq_buffer_destroy(buffers[1]);
    twq_kernel_destroy(add);
    twq_queue_destroy(queue);
    twq_device_destroy(device);
}

static void open_and_check(bool has_tool) {
    twq_context *context = NULL;
    OK(twq_context_create(NULL, &context));
    check_labels(context, has_tool);
    twq_context_destroy(context);
}

Test(labels, a_tool_gets_them) {
    pretend_devices(1);
    open_and_check(true);
}

/* The test layer takes the name of one that comes with a driver, and so is no tool. */
Test(labels, the_driver_gets_none_without_a_tool) {
    pretend_devices(1);
    folder_write("layers/bystander.json",
                 "{\"file_format_version\": \"1.1.2\", \"layer\": {\"name\": \"VK_LAYER_NV_optimus_test\", "
                 "\"type\": \"GLOBAL\", \"library_path\": \"libtest_layer.so\", \"api_version\": \"1.4.0\", "
                 "\"implementation_version\": \"1\", \"description\": \"\", "
                 "\"functions\": {\"vkNegotiateLoaderLayerInterfaceVersion\": \"layer_negotiate\"}}}");
    char folder[PATH_MAX];
    cr_assert_not_null(realpath("layers", folder));
    setenv("VK_LAYER_PATH", folder, 1);
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_NV_optimus_test", 1);
    open_and_check(false);
}
