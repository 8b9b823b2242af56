/* Tests, on the stand-in driver, of refusals that depend on what a real driver reports. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include <stdlib.h>
#include <twinq_cuda.h>

#include "base/numbers.h"
#include "runtime/kernel/kernel.h"
#include "unit/cuda_stand_in.h"

/* The stand-in's allocations are 1 GiB apart, so buffers of that size touch. */
Test(cuda_refusals, a_view_across_two_buffers_names_the_one_that_it_begins_in) {
    const char *const labels[] = {"first", "second", "third", "fourth", "fifth"};
    twq_buffer *buffers[COUNT(labels)] = {NULL};
    fixture f = stand_in_open();
    for (size_t i = 0; i < COUNT(labels); i++) {
        OK(twq_buffer_create(f.device, TWQ_DESC(twq_buffer_desc, .size = GIB, .label = labels[i]),
                             &buffers[i]));
    }
    for (size_t i = 0; i < COUNT(labels); i++) {
        void *pointer = NULL;
        twq_buffer *view = NULL;
        OK(twq_cuda_get_pointer(buffers[i], &pointer));
        FAILS(twq_cuda_wrap_pointer(f.device, pointer, GIB + 1, &view), TWQ_ERROR_INVALID, labels[i]);
    }
    for (size_t i = 0; i < COUNT(labels); i++) {
        twq_buffer_destroy(buffers[i]);
    }
    stand_in_close(&f);
}

static void check_cooperative_replay(void) {
    fixture f = stand_in_open();
    if (!(f.info.features & TWQ_FEATURE_PARTITIONS)) {
        stand_in_close(&f);
        cr_skip_test("this toolkit has no partitions");
    }
    const twq_cuda_desc *cuda =
        TWQ_DESC(twq_cuda_desc, .ptx = ".version", .entry = "mix", .workgroup_size = {32, 1, 1});
    twq_kernel *kernel = make_kernel(&f, TWQ_DESC(twq_kernel_desc, .cuda = cuda));
    kernel->report.cooperative = true;
    kernel->report.resident_groups.value = 2;

    twq_queue *partition = NULL;
    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    OK(twq_queue_create(f.device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
    OK(twq_graph_create(f.device, NULL, &graph, &recorder));
    OK(twq_launch(recorder, kernel, twq_groups(1, 1, 1), NULL));
    OK(twq_launch(recorder, kernel, twq_groups(17, 1, 1), NULL));
    OK(twq_graph_seal(graph));
    FAILS(twq_replay(partition, graph), TWQ_ERROR_LIMIT, "only 16 fit");
    cr_expect_eq(stand_in.launch_count, 0);
    OK(twq_graph_update_launch(graph, 1, twq_groups(16, 1, 1), NULL, 0));
    OK(twq_replay(partition, graph));
    cr_expect_eq(stand_in.launch_count, 2);
    OK(twq_graph_update_launch(graph, 1, twq_groups(64, 1, 1), NULL, 0));
    OK(twq_replay(f.queue, graph));

    twq_graph_destroy(graph);
    twq_queue_destroy(partition);
    stand_in_close(&f);
}

Test(cuda_refusals, a_cooperative_grid_must_fit_the_partition_that_replays_it) {
    check_cooperative_replay();
}

Test(cuda_refusals, a_cooperative_grid_must_fit_the_partition_of_a_checked_device) {
    setenv("TWINQ_CHECKED", "1", 1);
    check_cooperative_replay();
}
#endif
