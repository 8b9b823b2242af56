/* Tests the timestamps of a traced replay on NVIDIA's driver, where one that waits holds up all later work.
 */
#include <jansson.h>

#include "layer/pretend.h"

LAYER_SUITE(trace);

static void edit_vendor(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.vendorID = 0x10de;
    }
}

/* Three launches may overlap, and a fourth follows the first. */
static void trace_two_levels(fixture *f) {
    enum { COMMANDS = 4, STRIDE = 256 };
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    twq_buffer *words = make_buffer(f, NULL, COMMANDS * STRIDE);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (unsigned i = 0; i < COMMANDS; i++) {
        OK(launch_add(recorder, add, twq_part(words, i % 3 * STRIDE, 4), 1));
    }
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    OK(twq_queue_finish(f->queue));
    cr_expect_eq(seen.waiting_timestamps, 0);
    OK(twq_trace_begin(f->context));
    OK(twq_replay(f->queue, graph));
    OK(twq_queue_finish(f->queue));
    OK(twq_trace_end(f->context, "trace.json"));
    twq_graph_destroy(graph);
    cr_expect_eq(seen.waiting_timestamps, 4, "one for each level, and two around the replay");

    json_t *file = json_load_file("trace.json", 0, NULL);
    const json_t *events = json_object_get(file, "traceEvents");
    double ends[COMMANDS] = {0};
    for (size_t i = 0; i < json_array_size(events); i++) {
        double start = 0;
        double duration = 0;
        int command = 0;
        const char *end = NULL;
        if (json_unpack(json_array_get(events, i), "{s:F, s:F, s:{s:i, s?s}}", "ts", &start, "dur", &duration,
                        "args", "command", &command, "end", &end) == 0) {
            ends[command] = start + duration;
            cr_expect_eq(end != NULL, command < 3);
        }
    }
    const double rounding = 0.0005; /* microseconds */
    cr_expect_float_eq(ends[0], ends[2], rounding);
    cr_expect_float_eq(ends[1], ends[2], rounding);
    cr_expect(ends[2] > 0 && ends[3] > ends[2]);
    json_decref(file);
}

Test(trace, commands_that_may_overlap_share_their_end_on_nvidia) {
    script.edit = edit_vendor;
    pretend_run(trace_two_levels);
}
