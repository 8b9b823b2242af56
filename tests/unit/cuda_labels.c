/* Tests the labels and the names that reach Nsight, on the stand-in driver. */
#include "support/fixture.h"

#if TWINQ_WITH_NVTX
#include <stdlib.h>

#include "nvtx/tool.h"
#include "unit/cuda_stand_in.h"

static void launch_labelled(twq_queue *queue, twq_kernel *kernel, const char *label) {
    OK(twq_launch(queue, kernel, twq_groups(1, 1, 1), TWQ_DESC(twq_launch_desc, .label = label)));
}

static void expect_ranges(const char *expected) {
    cr_expect_str_eq(tool_seen.ranges, expected);
    tool_seen.ranges[0] = '\0';
}

static void check_graph(fixture *f, twq_kernel *kernel, twq_buffer *buffer) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, TWQ_DESC(twq_graph_desc, .label = "step"), &graph, &recorder));
    launch_labelled(recorder, kernel, "inner");
    OK(twq_fill(recorder, twq_whole(buffer), "x", 1));
    OK(twq_graph_seal(graph));
    expect_ranges("(inner)(fill)");
    OK(twq_replay(f->queue, graph));
    expect_ranges("(step)");
    twq_graph_destroy(graph);
}

Test(cuda_labels, nsight_gets_them) {
    setenv("NVTX_INJECTION64_PATH", TOOL_LIBRARY, 1);
    fixture f = stand_in_open();
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f.device, TWQ_DESC(twq_buffer_desc, .size = 64, .label = "x"), &buffer));
    const twq_cuda_desc *cuda =
        TWQ_DESC(twq_cuda_desc, .ptx = ".version", .entry = "mix", .workgroup_size = {32, 1, 1});
    twq_kernel *kernel = make_kernel(&f, TWQ_DESC(twq_kernel_desc, .cuda = cuda, .label = "sum"));
    cr_expect_str_eq(tool_seen.names, "stream queue 0;pointer x;handle sum;");

    launch_labelled(f.queue, kernel, "forces");
    launch_labelled(f.queue, kernel, NULL);
    expect_ranges("(forces)(sum)");
    check_graph(&f, kernel, buffer);

    twq_buffer_destroy(buffer);
    stand_in_close(&f);
    cr_expect_eq(tool_seen.resources, 0);
}
#endif
