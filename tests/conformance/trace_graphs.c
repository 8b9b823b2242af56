/* Tests what a trace shows of the commands in a replay, and of GEMMs. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/kernels.h"

typedef struct slice {
    long long start, end; /* in nanoseconds */
    json_int_t track;
    const char *name;
    const char *category;
    json_t *details;
} slice;

/* The slices are in the order of the file, in which a replay comes before its commands. */
typedef struct loaded_trace {
    json_t *file;
    slice *slices;
    size_t count;
} loaded_trace;

/* A viewer can draw the slices of a track only if any two are apart, or one lies within the other. */
static void check_nesting(const loaded_trace *trace) {
    for (const slice *a = trace->slices; a < trace->slices + trace->count; a++) {
        for (const slice *b = trace->slices; b < trace->slices + trace->count; b++) {
            if (a->track == b->track && a->start < b->start && b->start < a->end && a->end < b->end) {
                cr_assert_fail("\"%s\" and \"%s\" overlap in one track", a->name, b->name);
            }
        }
    }
}

static loaded_trace end_trace(fixture *f) {
    char path[] = "/tmp/twinq-trace-XXXXXX";
    close(mkstemp(path));
    OK(twq_queue_finish(f->queue));
    OK(twq_trace_end(f->context, path));
    json_error_t error;
    loaded_trace trace = {.file = json_load_file(path, JSON_REJECT_DUPLICATES, &error)};
    unlink(path);
    cr_assert_not_null(trace.file, "%s", error.text);
    cr_assert_eq(json_integer_value(json_object_get(json_object_get(trace.file, "otherData"), "dropped")), 0);
    const json_t *events = json_object_get(trace.file, "traceEvents");
    trace.slices = calloc(json_array_size(events), sizeof(slice));
    for (size_t i = 0; i < json_array_size(events); i++) {
        slice *next = &trace.slices[trace.count];
        double start = 0;
        double duration = 0;
        if (json_unpack(json_array_get(events, i), "{s:s, s:s, s:F, s:F, s:I, s:o}", "name", &next->name,
                        "cat", &next->category, "ts", &start, "dur", &duration, "tid", &next->track, "args",
                        &next->details) == 0) {
            next->start = llround(start * 1000);
            next->end = next->start + llround(duration * 1000);
            trace.count++;
        }
    }
    check_nesting(&trace);
    return trace;
}

static void free_trace(loaded_trace *trace) {
    json_decref(trace->file);
    free(trace->slices);
}

static slice nth_slice(const loaded_trace *trace, const char *name, size_t skipped) {
    for (size_t i = 0; i < trace->count; i++) {
        if (strcmp(trace->slices[i].name, name) == 0 && skipped-- == 0) {
            return trace->slices[i];
        }
    }
    cr_assert_fail("the trace has too few slices \"%s\"", name);
    return (slice){0};
}

static void expect_detail(slice command, const char *key, const char *value) {
    const char *found = json_string_value(json_object_get(command.details, key));
    cr_expect(found && strcmp(found, value) == 0, "%s of \"%s\" is %s, not %s", key, command.name, found,
              value);
}

static json_int_t number_of(slice command, const char *key) {
    return json_integer_value(json_object_get(command.details, key));
}

static twq_graph *create_graph(fixture *f, twq_queue **recorder) {
    twq_graph *graph = NULL;
    OK(twq_graph_create(f->device, TWQ_DESC(twq_graph_desc, .label = "a \"graph\""), &graph, recorder));
    return graph;
}

/* The second replay is enqueued while the first still runs, after an update. The last is not traced. */
static void check_replays(fixture *f, twq_queue *queue) {
    twq_buffer *word = make_buffer(f, NULL, 4);
    twq_buffer *totals = make_buffer(f, (uint32_t[128]){0}, 512);
    twq_buffer *other = make_buffer(f, NULL, 24);
    twq_kernel *mix = make_mix(f);
    twq_queue *recorder = NULL;
    twq_graph *graph = create_graph(f, &recorder);
    launch_slow_store(f, recorder, word, 5);
    OK(twq_fill(recorder, twq_part(other, 0, 0), "x", 1));
    OK(launch_mix(recorder, mix, twq_part(totals, 0, 4), twq_whole(word), (mix_params){1, 0}));
    OK(twq_fill(recorder, twq_whole(other), "x", 1));
    OK(twq_graph_seal(graph));

    OK(twq_trace_begin(f->context));
    OK(twq_replay(queue, graph));
    OK(twq_graph_update_launch(graph, 2, twq_groups(2, 1, 1), &(mix_params){10, 0}, sizeof(mix_params)));
    OK(twq_replay(queue, graph));
    OK(twq_queue_finish(queue));
    loaded_trace trace = end_trace(f);
    OK(twq_replay(queue, graph));
    cr_expect_eq(read_word(queue, totals, 0), 555);

    cr_assert_eq(trace.count, 8);
    long long previous_end = 0;
    for (size_t i = 0; i < 2; i++) {
        slice whole = nth_slice(&trace, "a \"graph\"", i);
        slice slow = nth_slice(&trace, "slow", i);
        slice then = nth_slice(&trace, "mix", i);
        slice fill = nth_slice(&trace, "fill", i);
        cr_expect(previous_end <= whole.start && whole.start <= slow.start && slow.end <= then.start &&
                  then.end <= whole.end && whole.start <= fill.start && fill.end <= whole.end);
        cr_expect_gt(slow.end, slow.start);
        cr_expect_str_eq(then.category, "launch");
        expect_detail(then, "graph", "a \"graph\"");
        expect_detail(then, "kernel", "mix");
        expect_detail(then, "groups", i == 0 ? "1x1x1" : "2x1x1");
        cr_expect(number_of(then, "command") == 2 && number_of(fill, "command") == 3);
        cr_expect_eq(number_of(fill, "bytes"), 24);
        previous_end = whole.end;
    }
    free_trace(&trace);
    twq_graph_destroy(graph);
}

DEVICE_TEST(trace, each_replay_shows_its_own_commands) {
    NEED(f, TWQ_FEATURE_TIMING);
    check_replays(f, f->queue);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, trace, a_replay_in_a_partition_shows_its_commands_cuda) {
    NEED(f, TWQ_FEATURE_TIMING | TWQ_FEATURE_PARTITIONS);
    twq_queue *partition = NULL;
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
    check_replays(f, partition);
    twq_queue_destroy(partition);
}

/* Both backends cut a graph of this size into parts. Its commands form CHAINS independent chains. */
DEVICE_TEST(trace, a_large_graph_shows_every_command_in_order) {
    NEED(f, TWQ_FEATURE_TIMING);
    enum { COMMANDS = 2100, CHAINS = 12 };
    twq_buffer *words = make_buffer(f, NULL, 4 * CHAINS);
    twq_queue *recorder = NULL;
    twq_graph *graph = create_graph(f, &recorder);
    for (uint32_t i = 0; i < COMMANDS; i++) {
        OK(twq_fill(recorder, twq_part(words, 4 * (i % CHAINS), 4), &i, sizeof i));
    }
    OK(twq_graph_seal(graph));
    OK(twq_trace_begin(f->context));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    loaded_trace trace = end_trace(f);
    cr_expect_eq(read_word(f->queue, words, 0), COMMANDS - CHAINS);

    cr_assert_eq(trace.count, 1 + COMMANDS);
    const slice **by_number = calloc(COMMANDS, sizeof(slice *));
    for (size_t i = 1; i < trace.count; i++) {
        by_number[number_of(trace.slices[i], "command")] = &trace.slices[i];
    }
    for (size_t i = CHAINS; i < COMMANDS; i++) {
        cr_assert(by_number[i] && by_number[i - CHAINS] && by_number[i - CHAINS]->end <= by_number[i]->start,
                  "command %zu", i);
    }
    free((void *)by_number);
    free_trace(&trace);
}

static twq_matrix zero_matrix(fixture *f, uint32_t transposed) {
    static const float zeros[32 * 32];
    return (twq_matrix){twq_whole(make_buffer(f, zeros, sizeof zeros)), TWQ_TYPE_F32, transposed, 0};
}

static void expect_gemm(fixture *f, slice command, twq_shape shape, const twq_gemm_desc *desc,
                        const char *text) {
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    OK(twq_gemm_get_choice(f->device, &(twq_gemm_problem){shape, 1, 0, desc}, 0, &choice, NULL));
    expect_detail(command, "shape", text);
    expect_detail(command, "kernel", choice.name);
    expect_detail(command, "layout", "nt");
    expect_detail(command, "type", "f32");
}

DEVICE_TEST(trace, a_gemm_shows_its_shape_and_its_kernel) {
    NEED(f, TWQ_FEATURE_TIMING);
    const twq_gemm_desc *desc = TWQ_DESC(twq_gemm_desc, .a = zero_matrix(f, 0), .b = zero_matrix(f, 1),
                                         .out = zero_matrix(f, 0), .label = "layer");
    twq_gemm_desc second = *desc;
    second.out = zero_matrix(f, 0);
    const twq_gemm_problem group[] = {{twq_mnk(8, 16, 4), 1, 0, desc}, {twq_mnk(20, 12, 8), 1, 0, &second}};
    twq_queue *recorder = NULL;
    twq_graph *graph = create_graph(f, &recorder);
    OK(twq_gemm(recorder, twq_mnk(32, 24, 16), 1, 0, desc));
    OK(twq_gemm_grouped(recorder, group, COUNT(group)));
    OK(twq_graph_seal(graph));

    OK(twq_trace_begin(f->context));
    OK(twq_gemm(f->queue, twq_mnk(24, 32, 16), 1, 0, desc));
    OK(twq_replay(f->queue, graph));
    OK(twq_graph_update_gemm(graph, 0, twq_mnk(28, 24, 12), 1, 0));
    OK(twq_replay(f->queue, graph));
    loaded_trace trace = end_trace(f);

    expect_gemm(f, nth_slice(&trace, "layer", 0), twq_mnk(24, 32, 16), desc, "24x32x16");
    expect_gemm(f, nth_slice(&trace, "layer", 1), twq_mnk(32, 24, 16), desc, "32x24x16");
    expect_gemm(f, nth_slice(&trace, "layer", 3), twq_mnk(28, 24, 12), desc, "28x24x12");
    slice grouped = nth_slice(&trace, "layer", 2);
    cr_expect_str_eq(grouped.category, "grouped gemm");
    expect_detail(grouped, "shape", "8x16x4, 20x12x8");
    cr_expect_gt(json_string_length(json_object_get(grouped.details, "kernel")), 0);
    free_trace(&trace);
    twq_graph_destroy(graph);
}
