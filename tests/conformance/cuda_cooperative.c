/* Tests of kernels that synchronise their grid. */
#include "support/kernels.h"

/* Each group counts itself. After the barrier every group must see them all, and then counts itself again. */
static const char source[] =
    "#include <cooperative_groups.h>\n"
    "__global__ void count(unsigned *counts) {\n"
    "    if (threadIdx.x == 0) atomicAdd(counts, 1);\n"
    "    cooperative_groups::this_grid().sync();\n"
    "    if (threadIdx.x == 0 && atomicAdd(counts, 0) == gridDim.x) atomicAdd(counts + 1, 1);\n"
    "}\n"
    "__global__ void rank(unsigned *counts) {\n"
    "    cooperative_groups::this_thread_block().sync();\n"
    "    if (cooperative_groups::this_grid().thread_rank() % 256 == 0) atomicAdd(counts + 1, 1);\n"
    "}\n";

typedef struct trial {
    twq_kernel *kernel;
    twq_range counts;
    uint32_t groups_per_sm;
} trial;

static trial make_trial(fixture *f, const char *entry) {
    const twq_argument argument = twq_binding_argument(0, TWQ_ACCESS_READ_WRITE);
    const twq_cuda_desc *cuda =
        TWQ_DESC(twq_cuda_desc, .source = source, .entry = entry, .workgroup_size = {256, 1, 1},
                 .arguments = &argument, .argument_count = 1);
    twq_kernel *kernel =
        make_kernel(f, TWQ_DESC(twq_kernel_desc, .cuda = cuda, .flags = TWQ_KERNEL_NO_ADDRESSES));
    twq_occupancy occupancy = {.struct_size = sizeof occupancy};
    OK(twq_kernel_get_occupancy(kernel, twq_groups(1, 1, 1), &occupancy));
    return (trial){kernel, twq_whole(make_buffer(f, NULL, 8)), (uint32_t)occupancy.resident_groups.value};
}

static twq_status launch(twq_queue *queue, const trial *t, uint32_t groups) {
    OK(twq_fill(queue, t->counts, "", 1));
    return twq_launch(queue, t->kernel, twq_groups(groups, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = &t->counts, .binding_count = 1));
}

static void expect_count(twq_queue *queue, const trial *t, uint32_t groups) {
    cr_expect_eq(read_word(queue, t->counts.buffer, 4), groups);
}

static void check_queue(twq_queue *queue, const trial *t) {
    twq_queue_info info = {.struct_size = sizeof info};
    OK(twq_queue_get_info(queue, &info));
    uint32_t most = t->groups_per_sm * (uint32_t)info.sm_count.value;
    FAILS(launch(queue, t, most + 1), TWQ_ERROR_LIMIT, "cooperative launch");
    OK(launch(queue, t, most));
    expect_count(queue, t, most);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_cooperative, a_grid_that_fits_runs_on_a_queue_and_in_a_graph) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    trial t = make_trial(f, "count");
    check_queue(f->queue, &t);

    uint32_t most = t.groups_per_sm * (uint32_t)f->info.sm_count.value;
    trial beside = t;
    beside.counts = twq_whole(make_buffer(f, NULL, 8));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(launch(recorder, &t, most));
    OK(launch(recorder, &beside, most));
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    expect_count(f->queue, &t, most);
    expect_count(f->queue, &beside, most);
    FAILS(twq_graph_update_launch(graph, 1, twq_groups(most, 2, 1), NULL, 0), TWQ_ERROR_LIMIT,
          "cooperative launch");
    OK(twq_graph_update_launch(graph, 1, twq_groups(3, 1, 1), NULL, 0));
    OK(twq_replay(f->queue, graph));
    expect_count(f->queue, &t, 3);
    twq_graph_destroy(graph);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_cooperative, a_partition_takes_what_fits_its_sms) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE | TWQ_FEATURE_PARTITIONS);
    trial t = make_trial(f, "count");
    twq_queue *partition = NULL;
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
    check_queue(partition, &t);

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(launch(recorder, &t, t.groups_per_sm * (uint32_t)f->info.sm_count.value));
    OK(twq_graph_seal(graph));
    FAILS(twq_replay(partition, graph), TWQ_ERROR_LIMIT, "cooperative launch");
    OK(twq_graph_update_launch(graph, 1, twq_groups(5, 1, 1), NULL, 0));
    OK(twq_replay(partition, graph));
    expect_count(partition, &t, 5);
    twq_graph_destroy(graph);
    twq_queue_destroy(partition);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_cooperative, other_uses_of_groups_have_no_limit) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    trial t = make_trial(f, "rank");
    OK(launch(f->queue, &t, 100000));
    expect_count(f->queue, &t, 100000);
}
