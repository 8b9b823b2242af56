/* A sort as a command: what it refuses, its choices, its place in a graph, and what a trace shows of it. */
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/sort_trial.h"

enum { ELEMENTS = 100, ARRAY_BYTES = 1024 };

/* Each case changes one thing in a valid sort of pairs to other ranges. */
#define REFUSED(change, status, words)                                                     \
    do {                                                                                   \
        twq_sort_desc desc = valid;                                                        \
        change;                                                                            \
        FAILS(twq_sort(f->queue, ELEMENTS, &desc), status, words);                         \
        FAILS(twq_sort_get_choice(f->device, ELEMENTS, &desc, 0, &choice), status, words); \
    } while (0)

DEVICE_TEST(sort, refuses_bad_arguments_and_changes_nothing) {
    NEED(f, TWQ_FEATURE_SHADERS);
    uint8_t before[5 * ARRAY_BYTES];
    random_bytes(&(uint64_t){1}, before, sizeof before);
    twq_buffer *buffer = make_buffer(f, before, sizeof before);
    const twq_sort_desc valid = {.struct_size = sizeof valid,
                                 .keys = twq_part(buffer, 0, ARRAY_BYTES),
                                 .values = twq_part(buffer, ARRAY_BYTES, ARRAY_BYTES),
                                 .out_keys = twq_part(buffer, 2 * ARRAY_BYTES, ARRAY_BYTES),
                                 .out_values = twq_part(buffer, 3 * ARRAY_BYTES, ARRAY_BYTES),
                                 .key_type = TWQ_TYPE_F32,
                                 .value_type = TWQ_TYPE_U64,
                                 .device_count = twq_part(buffer, 4 * ARRAY_BYTES, 4)};
    twq_choice choice = {.struct_size = sizeof choice};
    const twq_status invalid = TWQ_ERROR_INVALID;
    REFUSED(desc.key_type = TWQ_TYPE_NONE, invalid, "the type of the keys");
    REFUSED(desc.key_type = TWQ_TYPE_U8, invalid, "the type of the keys is u8");
    REFUSED(desc.value_type = TWQ_TYPE_NONE, invalid, "the type of the values");
    REFUSED(desc.value_type = TWQ_TYPE_F16, invalid, "the type of the values is f16");
    REFUSED(desc.values = (twq_range){0}, invalid, "values");
    REFUSED(desc.order = 2, invalid, "order is 2");
    REFUSED(desc.reserved = 1, invalid, "reserved is 1");
    REFUSED(desc.first_bit = 32, invalid, "only 32 bits");
    REFUSED((desc.first_bit = 8, desc.bit_count = 25), invalid, "only 32 bits");
    REFUSED((desc.first_bit = 8, desc.bit_count = UINT32_MAX), invalid, "only 32 bits");
    REFUSED(desc.keys.size = 399, invalid, "keys has 399 bytes");
    REFUSED(desc.out_values.size = 799, invalid, "out_values has 799 bytes");
    REFUSED(desc.out_keys.offset = UINT64_MAX - 3, invalid, "out_keys");
    REFUSED(desc.values.offset += 4, invalid, "not a multiple");
    REFUSED(desc.out_keys.offset = 4, invalid, "out_keys overlaps keys");
    REFUSED(desc.out_keys = desc.values, invalid, "out_keys overlaps values");
    REFUSED(desc.out_values = desc.out_keys, invalid, "out_keys overlaps out_values");
    REFUSED((desc.out_keys = (twq_range){0}, desc.values = desc.keys), invalid, "keys overlaps values");
    REFUSED(desc.device_count.offset = desc.out_values.offset, invalid, "out_values overlaps device_count");
    REFUSED(desc.device_count.size = 2, invalid, "device_count has 2 bytes");
    REFUSED(desc.kernel_set = 3, invalid, "kernel_set is 3");
    REFUSED(desc.kernel = "bubble", TWQ_ERROR_UNSUPPORTED, "no kernel named \"bubble\"");
    REFUSED((desc.label = "depths", desc.order = 2), invalid, "sort \"depths\"");
    FAILS(twq_sort(f->queue, UINT64_MAX, &valid), invalid, "too few");
    FAILS(twq_sort(f->queue, ELEMENTS, NULL), invalid, "desc");
    FAILS(twq_sort_get_choice(f->device, ELEMENTS, &valid, 1000, &choice), invalid, "index is 1000");

    OK(twq_sort(f->queue, 0, &valid));
    OK(twq_sort(f->queue, 0, TWQ_DESC(twq_sort_desc, .key_type = TWQ_TYPE_U32)));
    OK(twq_sort_get_choice(f->device, 0, &valid, 0, &choice));
    cr_assert_str_eq(choice.name, "empty");
    uint8_t after[sizeof before];
    OK(twq_read(f->queue, after, buffer, 0, sizeof after));
    cr_assert_arr_eq(after, before, sizeof before);
}

/* The graph sorts by the low half of each key and then by the high half. Being stable, that sorts by both. */
DEVICE_TEST(sort, replays_in_order_with_the_count_of_each_replay) {
    NEED(f, TWQ_FEATURE_SHADERS);
    enum { KEYS = 20011, STRIDE = 4001, SPREAD = 200003 };
    static uint32_t keys[KEYS];
    twq_buffer *source = make_buffer(f, NULL, sizeof keys);
    twq_buffer *sorted = make_buffer(f, NULL, sizeof keys);
    twq_buffer *counter = make_buffer(f, NULL, sizeof(uint32_t));
    twq_sort_desc desc = {.struct_size = sizeof desc,
                          .keys = twq_whole(source),
                          .out_keys = twq_whole(sorted),
                          .key_type = TWQ_TYPE_U32,
                          .bit_count = 16,
                          .device_count = twq_whole(counter)};
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_sort(recorder, KEYS, &desc));
    desc.keys = desc.out_keys;
    desc.first_bit = 16;
    OK(twq_sort(recorder, KEYS, &desc));
    OK(twq_graph_seal(graph));

    static const uint32_t counts[] = {KEYS, 1009, 0, 2};
    for (size_t replay = 0; replay < COUNT(counts); replay++) {
        uint32_t count = counts[replay];
        for (uint32_t i = 0; i < KEYS; i++) {
            keys[i] = i < count ? i * STRIDE % count * SPREAD : 0;
        }
        OK(twq_write(f->queue, source, 0, keys, sizeof keys));
        OK(twq_write(f->queue, counter, 0, &count, sizeof count));
        OK(twq_fill(f->queue, twq_whole(sorted), &(uint8_t){UINT8_MAX}, 1));
        OK(twq_replay(f->queue, graph));
        OK(twq_read(f->queue, keys, sorted, 0, sizeof keys));
        for (uint32_t i = 0; i < KEYS; i++) {
            cr_assert_eq(keys[i], i < count ? i * SPREAD : UINT32_MAX, "key %u of %u", i, count);
        }
    }
    twq_graph_destroy(graph);

    /* A small sort is one launch, and a large one needs room for a copy. */
    cr_assert_eq(sort_trial_choice(f, &(sort_trial){.count = 200, .key_type = TWQ_TYPE_U32}, 0).scratch_bytes,
                 0);
    twq_choice large = sort_trial_choice(f, &(sort_trial){.count = KEYS, .key_type = TWQ_TYPE_U32}, 0);
    cr_assert(large.scratch_bytes > sizeof keys && large.scratch_bytes < 4 * sizeof keys);
}

static const char *detail(const json_t *event, const char *key) {
    const char *value = json_string_value(json_object_get(json_object_get(event, "args"), key));
    return value ? value : "";
}

DEVICE_TEST(sort, shows_its_problem_in_a_trace) {
    NEED(f, TWQ_FEATURE_SHADERS | TWQ_FEATURE_TIMING);
    const sort_trial trial = {.count = 99, .key_type = TWQ_TYPE_U32, .order = TWQ_SORT_DESCENDING};
    char path[] = "/tmp/twinq_sort_XXXXXX";
    close(mkstemp(path));
    OK(twq_trace_begin(f->context));
    sort_trial_run(f, &trial);
    OK(twq_queue_finish(f->queue));
    OK(twq_trace_end(f->context, path));
    json_t *file = json_load_file(path, 0, NULL);
    unlink(path);

    size_t sorts = 0;
    size_t index;
    const json_t *event;
    json_array_foreach(json_object_get(file, "traceEvents"), index, event) {
        if (*detail(event, "keys")) {
            sorts++;
            cr_assert_str_eq(detail(event, "keys"), "u32");
            cr_assert_str_eq(detail(event, "order"), "descending");
            cr_assert_str_eq(detail(event, "kernel"), sort_trial_choice(f, &trial, 0).name);
            cr_assert_eq(json_integer_value(json_object_get(json_object_get(event, "args"), "count")), 99);
        }
    }
    cr_assert_eq(sorts, 1);
    json_decref(file);
}
