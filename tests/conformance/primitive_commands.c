/* Tests reduce, scan and select among other commands, with special values, and with bad input. */
#include <jansson.h>
#include <math.h>

#include "conformance/primitive_trial.h"
#include "support/folder.h"

#define U32 TWQ_TYPE_U32
#define F32 TWQ_TYPE_F32
#define INVALID TWQ_ERROR_INVALID

/* ---- A pipeline with no trip to the host ---- */

enum { PIPELINE_COUNT = 20000 };

typedef struct pipeline {
    twq_buffer *values, *flags, *kept, *kept_count, *sum;
} pipeline;

/* Keeps the flagged values, sums them, and replaces them by their running sums. */
static void enqueue_pipeline(twq_queue *queue, const pipeline *p) {
    twq_range kept = twq_whole(p->kept);
    twq_range kept_count = twq_whole(p->kept_count);
    OK(twq_select(queue, PIPELINE_COUNT,
                  TWQ_DESC(twq_select_desc, .in = twq_whole(p->values), .flags = twq_whole(p->flags),
                           .out = kept, .selected_count = kept_count, .type = U32)));
    OK(twq_reduce(queue, TWQ_REDUCE_SUM, PIPELINE_COUNT,
                  TWQ_DESC(twq_reduce_desc, .in = kept, .out = twq_whole(p->sum), .type = U32,
                           .device_count = kept_count)));
    OK(twq_scan(queue, TWQ_REDUCE_SUM, TWQ_SCAN_INCLUSIVE, PIPELINE_COUNT,
                TWQ_DESC(twq_scan_desc, .in = kept, .out = kept, .type = U32, .device_count = kept_count,
                         .label = "running sums")));
}

static void check_pipeline(fixture *f, const pipeline *p, const uint32_t *values, const uint8_t *flags) {
    static uint32_t kept[PIPELINE_COUNT];
    uint32_t sum = 0;
    OK(twq_read(f->queue, kept, p->kept, 0, sizeof kept));
    OK(twq_read(f->queue, &sum, p->sum, 0, sizeof sum));
    uint32_t expected = 0;
    size_t wrong = 0;
    for (size_t index = 0, next = 0; index < PIPELINE_COUNT; index++) {
        if (flags[index]) {
            expected += values[index];
            wrong += kept[next++] != expected;
        }
    }
    cr_assert_eq(wrong, 0);
    cr_assert_eq(sum, expected);
}

static void assert_traced(const char *path) {
    json_t *file = json_load_file(path, 0, NULL);
    const json_t *events = json_object_get(file, "traceEvents");
    size_t found = 0;
    for (size_t index = 0; index < json_array_size(events); index++) {
        const char *name = NULL;
        const char *kind = NULL;
        json_int_t count = 0;
        if (json_unpack(json_array_get(events, index), "{s:s, s:{s:s, s:I}}", "name", &name, "args", "scan",
                        &kind, "count", &count) == 0) {
            found += !strcmp(name, "running sums") && !strcmp(kind, "inclusive") && count == PIPELINE_COUNT;
        }
    }
    json_decref(file);
    cr_assert_eq(found, 1);
}

static void run_pipeline(fixture *f) {
    static uint32_t values[PIPELINE_COUNT];
    static uint8_t flags[PIPELINE_COUNT];
    uint64_t seed = 1;
    random_bytes(&seed, values, sizeof values);
    pipeline p = {make_buffer(f, values, sizeof values), make_buffer(f, NULL, sizeof flags),
                  make_buffer(f, NULL, sizeof values), make_buffer(f, NULL, 8), make_buffer(f, NULL, 4)};
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    enqueue_pipeline(recorder, &p);
    OK(twq_graph_seal(graph));
    const uint64_t percents[] = {70, 0, 100, 3};
    for (size_t run = 0; run < COUNT(percents); run++) {
        for (size_t index = 0; index < PIPELINE_COUNT; index++) {
            flags[index] = random_below(&seed, 100) < percents[run];
        }
        OK(twq_write(f->queue, p.flags, 0, flags, sizeof flags));
        OK(twq_replay(f->queue, graph));
        check_pipeline(f, &p, values, flags);
    }
    twq_graph_destroy(graph);

    if (f->info.features & TWQ_FEATURE_TIMING) {
        folder_enter();
        OK(twq_trace_begin(f->context));
        enqueue_pipeline(f->queue, &p);
        check_pipeline(f, &p, values, flags);
        OK(twq_trace_end(f->context, "trace.json"));
        assert_traced("trace.json");
        folder_leave();
    }
}

/* ---- Floats that are not finite ---- */

/* The running sum is finite, then infinite, and then NaN. Both plans must give the same bits even so. */
static void scan_through_infinities(fixture *f) {
    enum { LENGTH = 30000, INFINITE_FROM = 9000, NAN_FROM = 21000 };
    static float values[LENGTH];
    static float sums[2][LENGTH];
    for (size_t index = 0; index < LENGTH; index++) {
        values[index] = 1;
    }
    values[INFINITE_FROM] = INFINITY;
    values[NAN_FROM] = -INFINITY;
    values[NAN_FROM + 1] = nanf("5");
    twq_buffer *in = make_buffer(f, values, sizeof values);
    twq_buffer *out = make_buffer(f, NULL, sizeof values);
    twq_scan_desc desc = {
        .struct_size = sizeof desc, .in = twq_whole(in), .out = twq_whole(out), .type = F32};
    twq_choice best = {.struct_size = sizeof best};
    OK(twq_scan_get_choice(f->device, TWQ_REDUCE_SUM, TWQ_SCAN_INCLUSIVE, LENGTH, &desc, 0, &best));
    const char *plans[] = {best.name,
                           strstr(best.name, "bound") ? "bound_stalled_look_back" : "stalled_look_back"};
    for (size_t plan = 0; plan < COUNT(plans); plan++) {
        desc.kernel = plans[plan];
        OK(twq_scan(f->queue, TWQ_REDUCE_SUM, TWQ_SCAN_INCLUSIVE, LENGTH, &desc));
        OK(twq_read(f->queue, sums[plan], out, 0, sizeof values));
    }
    size_t wrong = 0;
    for (size_t index = 0; index < LENGTH; index++) {
        float sum = sums[0][index];
        wrong +=
            index >= NAN_FROM ? !isnan(sum) : sum != (index >= INFINITE_FROM ? INFINITY : (float)index + 1);
    }
    cr_assert_eq(wrong, 0);
    cr_assert_arr_eq(sums[0], sums[1], sizeof values);
}

DEVICE_TEST(primitives, chain_in_a_graph_and_keep_special_values) {
    NEED(f, TWQ_FEATURE_SHADERS);
    run_pipeline(f);
    scan_through_infinities(f);
}

/* ---- Bad input ---- */

#define REDUCE(reduction, count, ...) \
    twq_reduce(f->queue, TWQ_REDUCE_##reduction, count, TWQ_DESC(twq_reduce_desc, __VA_ARGS__))
#define SCAN(count, ...) \
    twq_scan(f->queue, TWQ_REDUCE_SUM, TWQ_SCAN_EXCLUSIVE, count, TWQ_DESC(twq_scan_desc, __VA_ARGS__))
#define SELECT(count, ...) twq_select(f->queue, count, TWQ_DESC(twq_select_desc, __VA_ARGS__))

/* Three ranges of 64 bytes and a word, which do not overlap. */
typedef struct spare_ranges {
    twq_buffer *buffer;
    twq_range a, b, c, word;
} spare_ranges;

static void refuse_reductions(fixture *f, spare_ranges r) {
    FAILS(twq_reduce(f->queue, TWQ_REDUCE_SUM, 1, NULL), INVALID, "desc is NULL");
    FAILS(twq_reduce(f->queue, 0, 1, TWQ_DESC(twq_reduce_desc, .in = r.a, .out = r.b, .type = U32)), INVALID,
          "not a twq_reduction");
    FAILS(REDUCE(SUM, 1, .in = r.a, .out = r.b, .label = "mine"), INVALID,
          "\"mine\": the type of the elements");
    FAILS(REDUCE(SUM, 1, .in = r.a, .out = r.b, .type = TWQ_TYPE_F16, .out_type = TWQ_TYPE_F16), INVALID,
          "is f16, but must be f32");
    FAILS(REDUCE(ARGMIN, 1, .in = r.a, .out = r.b, .type = F32, .out_type = F32), INVALID, "u32 or u64");
    FAILS(REDUCE(SUM, 1, .in = r.a, .out = r.b, .type = U32, .reserved = 1), INVALID, "reserved");
    FAILS(REDUCE(SUM, 17, .in = r.a, .out = r.b, .type = U32), INVALID, "in has 64 bytes");
    FAILS(REDUCE(SUM, (UINT64_C(1) << 62) + 1, .in = r.a, .out = r.b, .type = U32), INVALID, "too few");
    FAILS(REDUCE(SUM, 1, .in = twq_part(r.buffer, 2, 8), .out = r.b, .type = U32), INVALID, "offset 2");
    FAILS(REDUCE(SUM, 0, .type = U32), INVALID, "out has no buffer");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.a, .type = U32), INVALID, "out overlaps in");
    FAILS(REDUCE(DOT, 4, .in = r.a, .out = r.b, .type = U32), INVALID, "factors has no buffer");
    FAILS(REDUCE(MAX, 4, .in = r.a, .factors = r.c, .out = r.b, .type = U32), INVALID, "is max and not dot");
    FAILS(REDUCE(SUM, 5, .in = r.a, .out = r.word, .type = U32, .segment_length = 4), INVALID, "2 elements");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.b, .type = U32, .segment_count = 2), INVALID, "no offsets");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.b, .type = U32, .offsets = r.c, .segment_length = 2), INVALID,
          "must be 0 with offsets");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.b, .type = U32, .offsets = r.c, .segment_count = 16), INVALID,
          "17 elements");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.b, .type = U32, .offsets = r.c, .segment_count = UINT64_MAX),
          INVALID, "segment_count");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.b, .type = U32, .offsets = r.c, .offset_type = F32), INVALID,
          "the type of the offsets");
    FAILS(REDUCE(ARGMAX, UINT64_C(1) << 32, .in = r.a, .out = r.b, .type = U32), INVALID, "must be u64");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.b, .type = U32, .device_count = r.c), INVALID, "4 for a u32");
    FAILS(REDUCE(SUM, 4, .in = r.a, .out = r.b, .type = U32, .kernel = "none"), TWQ_ERROR_UNSUPPORTED,
          "teams");
}

static void refuse_scans(fixture *f, spare_ranges r) {
    const twq_scan_desc *good = TWQ_DESC(twq_scan_desc, .in = r.a, .out = r.b, .type = U32);
    FAILS(twq_scan(f->queue, TWQ_REDUCE_DOT, TWQ_SCAN_INCLUSIVE, 1, good), INVALID, "TWQ_REDUCE_MAX");
    FAILS(twq_scan(f->queue, TWQ_REDUCE_SUM, 0, 1, good), INVALID, "not a twq_scan_kind");
    FAILS(SCAN(16, .in = r.a, .out = r.b, .type = U32, .out_type = TWQ_TYPE_U64), INVALID,
          "out has 64 bytes");
    FAILS(SCAN(8, .in = r.a, .out = twq_part(r.buffer, 4, 32), .type = U32), INVALID, "out overlaps in");
    FAILS(SCAN(8, .in = r.a, .out = r.a, .type = TWQ_TYPE_F16), INVALID, "out overlaps in");
    FAILS(SCAN(8, .in = r.a, .out = r.b, .total = r.b, .type = U32), INVALID, "total overlaps out");
    FAILS(SCAN(1, .in = r.word, .out = r.word, .device_count = r.word, .type = U32), INVALID,
          "out overlaps device_count");
    FAILS(SCAN(8, .in = r.a, .out = r.b, .type = U32, .kernel_set = TWQ_KERNEL_SET_CUDA),
          TWQ_ERROR_UNSUPPORTED, "a CUDA kernel");

    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_scan_get_choice(f->device, TWQ_REDUCE_SUM, TWQ_SCAN_INCLUSIVE, 0, good, 0, &choice));
    cr_assert_str_eq(choice.name, "empty");
    FAILS(twq_scan_get_choice(f->device, TWQ_REDUCE_SUM, TWQ_SCAN_INCLUSIVE, 0, good, 1, &choice), INVALID,
          "index");
}

static void refuse_selections(fixture *f, spare_ranges r) {
    FAILS(SELECT(4, .in = r.a, .flags = r.b, .out = r.c, .type = U32), INVALID,
          "selected_count has no buffer");
    FAILS(SELECT(4, .in = r.a, .out = r.c, .selected_count = r.word, .type = U32), INVALID,
          "flags has no buffer");
    FAILS(SELECT(4, .in = r.a, .flags = r.b, .out = r.a, .selected_count = r.word, .type = U32), INVALID,
          "out overlaps in");
    FAILS(SELECT(4, .flags = r.b, .out = r.c, .selected_count = r.word, .type = F32), INVALID, "indices");
    FAILS(SELECT(4, .in = r.a, .flags = r.b, .out = r.c, .selected_count = r.word, .type = U32,
                 .flag_type = F32),
          INVALID, "the type of the flags");
    FAILS(SELECT(4, .in = r.a, .flags = r.b, .out = r.c, .selected_count = r.word, .device_count = r.word,
                 .type = U32),
          INVALID, "selected_count overlaps device_count");
    FAILS(
        SELECT(UINT64_C(1) << 32, .in = r.a, .flags = r.b, .out = r.c, .selected_count = r.word, .type = U32),
        INVALID, "must have 8 bytes");
}

DEVICE_TEST(primitives, refuse_bad_input) {
    NEED(f, TWQ_FEATURE_SHADERS);
    uint8_t before[256];
    uint8_t after[sizeof before];
    random_bytes(&(uint64_t){2}, before, sizeof before);
    twq_buffer *buffer = make_buffer(f, before, sizeof before);
    spare_ranges ranges = {buffer, twq_part(buffer, 0, 64), twq_part(buffer, 64, 64),
                           twq_part(buffer, 128, 64), twq_part(buffer, 192, 4)};
    refuse_reductions(f, ranges);
    refuse_scans(f, ranges);
    refuse_selections(f, ranges);
    OK(twq_read(f->queue, after, buffer, 0, sizeof after));
    cr_assert_arr_eq(before, after, sizeof before);
}
