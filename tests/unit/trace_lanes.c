/* Tests how a trace lays out commands that overlap, which none do on lavapipe. An event here is its time. */
#include <criterion/criterion.h>
#include <jansson.h>
#include <unistd.h>

#include "runtime/trace/replay.h"

struct backend_event {
    int seconds;
};

static twq_status subtract(backend_event *start, backend_event *end, double *seconds) {
    *seconds = end->seconds - start->seconds;
    return TWQ_OK;
}

static void keep(backend_event *event) {
    (void)event;
}

static json_t *write_and_load(trace *log) {
    char path[] = "/tmp/twinq-trace-XXXXXX";
    close(mkstemp(path));
    result_file file;
    cr_assert(result_file_locate(&file, path) == 0 && result_file_open(&file) == 0);
    cr_assert_eq(trace_write(log, &file), TWQ_OK);
    result_file_close(&file);
    json_t *loaded = json_load_file(path, 0, NULL);
    unlink(path);
    return loaded;
}

/* The name of the track that holds the slice with this label. */
static const char *track_of(const json_t *file, const char *label) {
    json_int_t wanted = -1;
    const json_t *events = json_object_get(file, "traceEvents");
    for (size_t i = json_array_size(events); i-- > 0;) {
        const json_t *event = json_array_get(events, i);
        const char *name = json_string_value(json_object_get(event, "name"));
        json_int_t thread = json_integer_value(json_object_get(event, "tid"));
        if (strcmp(name, label) == 0) {
            wanted = thread;
        } else if (thread == wanted && strcmp(name, "thread_name") == 0) {
            return json_string_value(json_object_get(json_object_get(event, "args"), "name"));
        }
    }
    return "";
}

Test(trace_lanes, commands_that_overlap_get_tracks_of_their_own) {
    enum { COMMANDS = 5 };
    static const char *const labels[COMMANDS] = {"a", "b", "c", "d", "e"};
    static const char *const tracks[COMMANDS] = {"work, lane 2", "work", "work, lane 3", "work, lane 2",
                                                 "work"};
    backend_event events[2 * COMMANDS] = {{2}, {4}, {1}, {6}, {3}, {9}, {4}, {7}, {6}, {8}};
    backend_event *times[2 * COMMANDS];
    traced_replay replay = {.times = times, .node_count = COMMANDS};
    for (uint32_t i = 0; i < COMMANDS; i++) {
        times[2 * (size_t)i] = &events[2 * (size_t)i];
        times[2 * (size_t)i + 1] = &events[2 * (size_t)i + 1];
        trace_slice slice = {.category = "launch", .label = labels[i], .details = ""};
        cr_assert_eq(ARRAY_PUSH(&replay.commands, (replayed_command){slice, i, i}), TWQ_OK);
    }
    const backend table = {.event_elapsed = subtract, .event_destroy = keep};
    twq_device device = {.backend = &table, .info = {.id = "some:0", .name = "Some GPU"}};
    twq_queue queue = {.device = &device, .label = "work"};
    twq_event origin = {.queue = &queue, .backend_object = &(backend_event){0}};
    trace *log = NULL;
    cr_assert_eq(trace_create(&log), TWQ_OK);
    int64_t now = (int64_t)clock_nanoseconds();
    trace_slice whole = {.start = now};
    cr_assert_eq(traced_replay_measure(&replay, &origin, &whole), TWQ_OK);
    cr_expect(whole.start == now + 1000000000 && whole.duration == 8000000000);

    trace_count(log, COMMANDS);
    for (size_t i = 0; i < COMMANDS; i++) {
        trace_add(log, &queue, replay.commands.items[i].slice);
    }
    json_t *file = write_and_load(log);
    for (size_t i = 0; i < COMMANDS; i++) {
        cr_expect_str_eq(track_of(file, labels[i]), tracks[i]);
    }
    json_decref(file);
    release(log);
    traced_replay_free(&replay, &table);
}
