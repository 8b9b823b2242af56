/* Tests GEMM among other commands: on several queues, in graphs, and with bad input. */
#include <math.h>

#include "conformance/gemm_trial.h"

enum { QUEUES = 3 };

/* Opens products that are deep enough to be split along k, so that each needs scratch memory. */
static void open_deep_trials(fixture *f, trial tests[QUEUES]) {
    for (uint64_t index = 0; index < QUEUES; index++) {
        trial_open(f,
                   &(trial_desc){.shape = {24 + index, 20, (is_gpu(f) ? 30000 : 2000) * (index + 1)},
                                 .type = TWQ_TYPE_F16,
                                 .rows = ROWS_ALIGNED,
                                 .alpha = 0.25,
                                 .seed = index},
                   &tests[index]);
        cr_assert_gt(choice_of(f, &tests[index].problem, 0).scratch_bytes, 0);
    }
    OK(twq_queue_finish(f->queue));
}

static void check_and_close(trial tests[QUEUES]) {
    for (size_t index = 0; index < QUEUES; index++) {
        trial_check(&tests[index]);
        trial_close(&tests[index]);
    }
}

static void share_no_scratch_between_queues(fixture *f) {
    trial tests[QUEUES];
    twq_queue *queues[QUEUES];
    open_deep_trials(f, tests);
    for (size_t index = 0; index < QUEUES; index++) {
        OK(twq_queue_create(f->device, NULL, &queues[index]));
    }
    for (size_t run = 0; run < (size_t)QUEUES * (is_gpu(f) ? 20 : 2); run++) {
        trial_enqueue(&tests[run % QUEUES], queues[run % QUEUES]);
        OK(twq_queue_flush(queues[run % QUEUES]));
    }
    for (size_t index = 0; index < QUEUES; index++) {
        twq_queue_destroy(queues[index]);
    }
    check_and_close(tests);
}

static void grow_scratch_under_pending_work(fixture *f) {
    trial tests[QUEUES];
    open_deep_trials(f, tests);
    for (size_t index = 0; index < QUEUES; index++) {
        trial_enqueue(&tests[index], f->queue);
    }
    check_and_close(tests);
}

static void share_no_scratch_within_a_graph(fixture *f) {
    trial tests[QUEUES];
    open_deep_trials(f, tests);
    twq_graph *graph;
    twq_queue *recorder;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t index = 0; index < QUEUES; index++) {
        trial_enqueue(&tests[index], recorder);
    }
    OK(twq_graph_seal(graph));
    twq_graph_info info = {.struct_size = sizeof info};
    OK(twq_graph_get_info(graph, &info));
    cr_assert_eq(info.command_count, QUEUES);
    cr_assert_geq(info.scratch_bytes, choice_of(f, &tests[QUEUES - 1].problem, 0).scratch_bytes);
    OK(twq_replay(f->queue, graph));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    check_and_close(tests);
}

DEVICE_TEST(gemm, scratch_is_private) {
    share_no_scratch_between_queues(f);
    grow_scratch_under_pending_work(f);
    share_no_scratch_within_a_graph(f);
}

static void update_and_check(fixture *f, twq_graph *graph, trial *test, twq_shape shape, double alpha,
                             double beta) {
    OK(twq_graph_update_gemm(graph, 0, shape, alpha, beta));
    trial_reshape(test, shape, alpha, beta);
    OK(twq_replay(f->queue, graph));
    trial_check(test);
}

DEVICE_TEST(gemm, graph_updates) {
    const twq_shape full = {70, 50, 2100};
    trial test;
    trial_open(f,
               &(trial_desc){.shape = full,
                             .type = TWQ_TYPE_F16,
                             .rows = ROWS_ALIGNED,
                             .beta = 1,
                             .separate_c = true,
                             .bias = true,
                             .batches = {2}},
               &test);
    twq_graph *graph;
    twq_queue *recorder;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    trial_reshape(&test, twq_mnk(5, 9, 16), 1, 0);
    trial_enqueue(&test, recorder);
    OK(twq_fill(recorder, twq_whole(make_buffer(f, NULL, 4)), "x", 1));
    OK(twq_graph_seal(graph));

    /* A replay in flight keeps the old sizes. */
    OK(twq_replay(f->queue, graph));
    OK(twq_graph_update_gemm(graph, 0, full, 1, 1));
    trial_check(&test);

    update_and_check(f, graph, &test, full, 0.5, -1);
    update_and_check(f, graph, &test, twq_mnk(0, 50, 2100), 1, 0);
    update_and_check(f, graph, &test, twq_mnk(33, 17, 40), 2, 0);

    FAILS(twq_graph_update_gemm(graph, 0, twq_mnk(200, 50, 2100), 1, 0), TWQ_ERROR_INVALID, "A needs");
    FAILS(twq_graph_update_gemm(graph, 1, full, 1, 0), TWQ_ERROR_INVALID, "command 1");
    FAILS(twq_graph_update_gemm(graph, 2, full, 1, 0), TWQ_ERROR_INVALID, "command 2");
    FAILS(twq_graph_update_gemm(NULL, 0, full, 1, 0), TWQ_ERROR_INVALID, "graph is NULL");
    OK(twq_replay(f->queue, graph));
    trial_check(&test);
    twq_graph_destroy(graph);
    trial_close(&test);
}

/* Computes X = A * A, and then Y = X * A and Z = A * X as one group. All four are blocks of one wide matrix
 * [A X Y Z]. */
DEVICE_TEST(gemm, graph_orders_products) {
    float cells[2][8] = {{1, 2}, {3, 4}};
    const float expected[2][8] = {{1, 2, 7, 10, 37, 54, 37, 54}, {3, 4, 15, 22, 81, 118, 81, 118}};
    twq_buffer *buffer = make_buffer(f, cells, sizeof cells);
    twq_matrix parts[4];
    for (size_t index = 0; index < COUNT(parts); index++) {
        parts[index] =
            (twq_matrix){twq_part(buffer, 2 * index * sizeof(float), 10 * sizeof(float)), TWQ_TYPE_F32, 0, 8};
    }
    const twq_shape shape = {2, 2, 2};
    twq_graph *graph;
    twq_queue *recorder;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_gemm(recorder, shape, 1, 0,
                TWQ_DESC(twq_gemm_desc, .a = parts[0], .b = parts[0], .out = parts[1])));
    const twq_gemm_problem group[] = {
        {shape, 1, 0, TWQ_DESC(twq_gemm_desc, .a = parts[1], .b = parts[0], .out = parts[2])},
        {shape, 1, 0, TWQ_DESC(twq_gemm_desc, .a = parts[0], .b = parts[1], .out = parts[3])},
    };
    OK(twq_gemm_grouped(recorder, group, COUNT(group)));
    OK(twq_graph_seal(graph));
    FAILS(twq_graph_update_gemm(graph, 1, shape, 1, 0), TWQ_ERROR_INVALID, "command 1");
    OK(twq_replay(f->queue, graph));
    OK(twq_read(f->queue, cells, buffer, 0, sizeof cells));
    for (size_t index = 0; index < 16; index++) {
        cr_assert(cells[index / 8][index % 8] == expected[index / 8][index % 8], "cell %zu is wrong", index);
    }
    twq_graph_destroy(graph);
}

/* Applies `change` to a copy of the trial's valid desc, and expects the call to be refused. */
#define REFUSED(change, status, words)                                              \
    do {                                                                            \
        twq_gemm_desc desc = test->desc;                                            \
        change;                                                                     \
        FAILS(twq_gemm(f->queue, test->problem.shape, 1, 1, &desc), status, words); \
    } while (0)

static void refuse_bad_options(fixture *f, const trial *test) {
    twq_shape shape = test->problem.shape;
    FAILS(twq_gemm(NULL, shape, 1, 0, &test->desc), TWQ_ERROR_INVALID, "queue is NULL");
    FAILS(twq_gemm(f->queue, shape, 1, 0, NULL), TWQ_ERROR_INVALID, "desc is NULL");
    FAILS(twq_gemm(f->queue, shape, NAN, 0, &test->desc), TWQ_ERROR_INVALID, "alpha is nan");
    FAILS(twq_gemm(f->queue, shape, 1, 1e39, &test->desc), TWQ_ERROR_INVALID, "beta is 1e+39");
    FAILS(twq_gemm(f->queue, twq_mnk(8, UINT64_MAX, 8), 1, 0, &test->desc), TWQ_ERROR_LIMIT,
          "at most 2147483647");
    FAILS(twq_gemm_get_choice(f->device, NULL, 0, NULL, NULL), TWQ_ERROR_INVALID, "problem is NULL");
    FAILS(twq_gemm_get_choice(f->device, &test->problem, 0, NULL, NULL), TWQ_ERROR_INVALID, "choice is NULL");
    REFUSED(desc.struct_size = 0, TWQ_ERROR_INVALID, "struct_size");
    REFUSED(desc.flags = 1U << 20, TWQ_ERROR_INVALID, "flag");
    REFUSED((desc.label = "layer 3", desc.activation = 4), TWQ_ERROR_INVALID,
            "gemm \"layer 3\": activation 4");
    REFUSED(desc.units = 3, TWQ_ERROR_INVALID, "units 3");
    REFUSED(desc.kernel = "fastest", TWQ_ERROR_UNSUPPORTED, "no kernel named \"fastest\"");
    REFUSED(desc.units = TWQ_UNITS_MATRIX, TWQ_ERROR_UNSUPPORTED, "no matrix units for f32");
    REFUSED(desc.a.type = TWQ_TYPE_U8, TWQ_ERROR_INVALID, "A is u8");
    REFUSED(desc.b.type = TWQ_TYPE_F16, TWQ_ERROR_INVALID, "B is f16, but must be f32");
    REFUSED(desc.out.type = TWQ_TYPE_NONE, TWQ_ERROR_INVALID, "the output is not set");
    REFUSED(desc.c.type = TWQ_TYPE_I32, TWQ_ERROR_INVALID, "C is i32");
    REFUSED(desc.bias_type = 99, TWQ_ERROR_INVALID, "the bias is not a twq_type");
    REFUSED(desc.a.transposed = 2, TWQ_ERROR_INVALID, "0 or 1");
    REFUSED(desc.out.transposed = 1, TWQ_ERROR_INVALID, "the output cannot be transposed");
}

static void refuse_bad_ranges(fixture *f, const trial *test) {
    REFUSED(desc.a.range = (twq_range){0}, TWQ_ERROR_INVALID, "A has no buffer");
    REFUSED(desc.a.range.size--, TWQ_ERROR_INVALID, "A needs 256 bytes");
    REFUSED(desc.b.range.offset = UINT64_MAX - 3, TWQ_ERROR_INVALID, "B");
    REFUSED((desc.b.range.offset = 2, desc.b.range.size -= 2), TWQ_ERROR_INVALID, "B has offset 2");
    REFUSED(desc.b.leading_dimension = 7, TWQ_ERROR_INVALID, "leading dimension 7");
    REFUSED(desc.out.leading_dimension = UINT64_MAX / 4, TWQ_ERROR_INVALID, "overflow");
    REFUSED(desc.bias = twq_part(desc.a.range.buffer, 0, 28), TWQ_ERROR_INVALID, "the bias needs 32 bytes");
    REFUSED(desc.a = desc.out, TWQ_ERROR_INVALID, "the output overlaps A");
    REFUSED(desc.bias = desc.out.range, TWQ_ERROR_INVALID, "the output overlaps the bias");
    twq_buffer *spare = make_buffer(f, NULL, 1024);
    REFUSED((desc.c.range = twq_part(spare, 0, 256), desc.out.range = twq_part(spare, 32, 256)),
            TWQ_ERROR_INVALID, "exactly C");

    REFUSED(desc.batch_levels = 3, TWQ_ERROR_INVALID, "at most 2 levels");
    REFUSED((desc.batch_levels = 1, desc.batches = NULL), TWQ_ERROR_INVALID, "batches is NULL");
    twq_batch batch = {.count = 2, .out_stride = 63};
    REFUSED((desc.batch_levels = 1, desc.batches = &batch), TWQ_ERROR_INVALID, "the output needs 508 bytes");
    REFUSED((desc.batch_levels = 1, desc.batches = &batch, desc.out.range = twq_whole(spare)),
            TWQ_ERROR_INVALID, "overlap each other");
    batch.count = UINT64_MAX;
    REFUSED((desc.batch_levels = 1, desc.batches = &batch), TWQ_ERROR_INVALID, "overflow");

    twq_device *other;
    twq_buffer *foreign;
    OK(twq_device_create(f->context, TWQ_DESC(twq_device_desc, .selector = f->info.id), &other));
    OK(twq_buffer_create(other, TWQ_DESC(twq_buffer_desc, .size = 256), &foreign));
    REFUSED(desc.a.range = twq_whole(foreign), TWQ_ERROR_INVALID, "device");
    twq_buffer_destroy(foreign);
    twq_device_destroy(other);
}

static void refuse_bad_groups(fixture *f, const trial *test) {
    twq_gemm_desc second = test->desc;
    twq_gemm_problem group[] = {test->problem, {test->problem.shape, 1, 0, NULL}};
    FAILS(twq_gemm_grouped(f->queue, NULL, 2), TWQ_ERROR_INVALID, "problems is NULL");
    FAILS(twq_gemm_grouped(f->queue, group, 2), TWQ_ERROR_INVALID, "product 1: desc is NULL");
    group[1].desc = &second;
    FAILS(twq_gemm_grouped(f->queue, group, 2), TWQ_ERROR_INVALID, "the output of product 1 overlaps");
    second.out.range = twq_whole(make_buffer(f, NULL, 256));
    second.b = test->desc.out;
    FAILS(twq_gemm_grouped(f->queue, group, 2), TWQ_ERROR_INVALID,
          "the output of product 0 overlaps B of product 1");
    second.b = test->desc.b;
    second.b.transposed = 1;
    FAILS(twq_gemm_grouped(f->queue, group, 2), TWQ_ERROR_INVALID,
          "product 1 differs from product 0 in its transposes");
    second.kernel = "other";
    FAILS(twq_gemm_grouped(f->queue, group, 2), TWQ_ERROR_INVALID, "kernel differs");
    second.batch_levels = 1;
    FAILS(twq_gemm_grouped(f->queue, group, 2), TWQ_ERROR_INVALID, "no batches");
}

DEVICE_TEST(gemm, bad_input) {
    trial test;
    trial_open(f, &(trial_desc){.shape = {8, 8, 8}, .type = TWQ_TYPE_F32, .alpha = 1, .beta = 1}, &test);
    refuse_bad_options(f, &test);
    refuse_bad_ranges(f, &test);
    refuse_bad_groups(f, &test);

    /* The output is also C, so any refused call that had run would show. */
    trial_enqueue(&test, f->queue);
    trial_check(&test);
    trial_close(&test);
}
