/* Tests the names and times of a trace's slices. trace_files.c tests where the trace is written. */
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/kernels.h"

/* A label that JSON must escape, and how it reads back: its invalid byte becomes U+FFFD. */
#define AWKWARD_LABEL "a \"quote\", a \\, a\nline, \xc3\xa9 and \xff"
#define AWKWARD_LABEL_READ "a \"quote\", a \\, a\nline, \xc3\xa9 and \xef\xbf\xbd"

typedef struct slice {
    double start, duration;
    json_int_t queue;
} slice;

static json_t *load_and_remove(const char *path) {
    json_error_t error;
    json_t *file = json_load_file(path, 0, &error);
    cr_assert_not_null(file, "%s", error.text);
    unlink(path);
    return file;
}

static slice find_slice(const json_t *file, const char *name) {
    const json_t *events = json_object_get(file, "traceEvents");
    for (size_t i = 0; i < json_array_size(events); i++) {
        slice found;
        const char *label = NULL;
        if (json_unpack(json_array_get(events, i), "{s:s, s:F, s:F, s:I}", "name", &label, "ts", &found.start,
                        "dur", &found.duration, "tid", &found.queue) == 0 &&
            strcmp(label, name) == 0) {
            return found;
        }
    }
    cr_assert_fail("the trace has no slice \"%s\"", name);
    return (slice){0};
}

DEVICE_TEST(trace, queues_share_one_clock) {
    NEED(f, TWQ_FEATURE_TIMING);
    char path[] = "/tmp/twinq-trace-XXXXXX";
    close(mkstemp(path));
    twq_buffer *word = make_buffer(f, NULL, 4);
    twq_queue *second = NULL;
    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    twq_event *stored = NULL;
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .label = AWKWARD_LABEL), &second));
    OK(twq_graph_create(f->device, TWQ_DESC(twq_graph_desc, .label = AWKWARD_LABEL), &graph, &recorder));
    OK(twq_fill(recorder, twq_whole(word), "", 1));
    OK(twq_graph_seal(graph));

    OK(twq_trace_begin(f->context));
    FAILS(twq_trace_begin(f->context), TWQ_ERROR_INVALID, "already");
    launch_slow_store(f, f->queue, word, 1);
    OK(twq_event_record(f->queue, NULL, &stored));
    OK(twq_queue_wait(second, stored));
    OK(twq_replay(second, graph));
    OK(twq_queue_finish(f->queue));
    twq_queue_destroy(second);
    FAILS(twq_trace_end(f->context, "/no/such/folder/trace.json"), TWQ_ERROR_FILE, "/no/such/folder");
    OK(twq_trace_end(f->context, path));

    json_t *file = load_and_remove(path);
    slice first = find_slice(file, "slow");
    slice then = find_slice(file, AWKWARD_LABEL_READ);
    const double rounding = 1; /* microseconds */
    cr_assert(first.duration > 0 && first.queue != then.queue);
    cr_assert_geq(then.start, first.start + first.duration - rounding);
    json_decref(file);
    twq_event_destroy(stored);
    twq_graph_destroy(graph);
}

Test(trace, the_environment_traces_an_unchanged_program) {
    char path[] = "/tmp/twinq-trace-XXXXXX";
    close(mkstemp(path));
    twq_context *context = NULL;
    setenv("TWINQ_TRACE", "/no/such/folder/trace.json", 1);
    FAILS(twq_context_create(NULL, &context), TWQ_ERROR_FILE, "TWINQ_TRACE");
    setenv("TWINQ_TRACE", path, 1);
    context = test_context_open();
    twq_device *device = NULL;
    twq_queue *queue = NULL;
    twq_buffer *word = NULL;
    OK(twq_device_create(context, NULL, &device));
    OK(twq_queue_create(device, NULL, &queue));
    OK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 4), &word));
    OK(twq_write(queue, word, 0, &(uint32_t){6}, 4));
    cr_assert_eq(read_word(queue, word, 0), 6);
    twq_buffer_destroy(word);
    twq_queue_destroy(queue);
    twq_device_destroy(device);
    test_context_close(context);

    json_t *file = load_and_remove(path);
    cr_assert_geq(find_slice(file, "read").start, find_slice(file, "write").start);
    json_decref(file);
}
