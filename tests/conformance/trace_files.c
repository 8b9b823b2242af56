/* Tests that a trace accounts for every command, whatever kind of file it goes to and whichever process ran
 * the command. */
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/folder.h"
#include "support/kernels.h"

TestSuite(trace_files, .init = folder_enter, .fini = folder_leave);

typedef struct tally {
    size_t slices;
    size_t dropped;
} tally;

/* Counts a trace's slices and dropped commands. The file must hold exactly one JSON document, with no
 * negative time. */
static tally read_trace(const char *path) {
    json_error_t error;
    json_t *file = json_load_file(path, 0, &error);
    cr_assert_not_null(file, "%s: %s", path, error.text);
    tally found = {.dropped =
                       json_integer_value(json_object_get(json_object_get(file, "otherData"), "dropped"))};
    size_t index;
    json_t *event;
    json_array_foreach(json_object_get(file, "traceEvents"), index, event) {
        if (json_object_get(event, "ts")) {
            cr_expect_geq(json_number_value(json_object_get(event, "ts")), 0);
            found.slices++;
        }
    }
    json_decref(file);
    return found;
}

static void expect_slices(const char *path, size_t count) {
    tally found = read_trace(path);
    cr_expect(found.slices == count && found.dropped == 0, "%s has %zu slices and %zu dropped, not %zu and 0",
              path, found.slices, found.dropped, count);
}

static void expect_in_file(const char *path, const char *words) {
    char contents[4096] = "";
    int file = open(path, O_RDONLY);
    cr_assert_geq(read(file, contents, sizeof contents - 1), 0, "cannot read %s", path);
    close(file);
    cr_expect(strstr(contents, words), "no \"%s\" in %s: %s", words, path, contents);
}

static void fill_word(twq_queue *queue, twq_buffer *word, size_t times) {
    for (size_t i = 0; i < times; i++) {
        OK(twq_fill(queue, twq_whole(word), "", 1));
    }
}

DEVICE_TEST(trace_files, times_begin_at_zero_whichever_queue_finishes_first) {
    NEED(f, TWQ_FEATURE_TIMING);
    twq_buffer *word = make_buffer(f, NULL, 4);
    twq_queue *second = NULL;
    twq_event *filled = NULL;
    OK(twq_queue_create(f->device, NULL, &second));
    OK(twq_trace_begin(f->context));
    OK(twq_fill(f->queue, twq_whole(make_buffer(f, NULL, 64 << 20)), "a", 1));
    OK(twq_event_record(f->queue, NULL, &filled));
    OK(twq_queue_wait(second, filled));
    fill_word(second, word, 1);
    OK(twq_queue_finish(second));
    OK(twq_trace_end(f->context, "trace.json"));
    expect_slices("trace.json", 2); /* the first was awaited only through the second queue */
    twq_event_destroy(filled);
    twq_queue_destroy(second);
}

DEVICE_TEST(trace_files, unfinished_commands_are_counted) {
    NEED(f, TWQ_FEATURE_TIMING);
    twq_buffer *word = make_buffer(f, NULL, 4);
    OK(twq_trace_begin(f->context));
    fill_word(f->queue, word, 3);
    OK(twq_queue_finish(f->queue));
    fill_word(f->queue, word, 5);
    OK(twq_trace_end(f->context, "trace.json"));
    tally found = read_trace("trace.json");
    cr_expect(found.slices == 3 && found.dropped == 5, "%zu and %zu", found.slices, found.dropped);
}

static twq_status write_empty_trace(const char *path) {
    twq_context *context = NULL;
    OK(twq_context_create(NULL, &context));
    OK(twq_trace_begin(context));
    twq_status status = twq_trace_end(context, path);
    twq_context_destroy(context);
    return status;
}

Test(trace_files, links_and_modes_survive) {
    folder_write("folder/real", "old");
    cr_assert(chmod("folder/real", 0604) == 0 && symlink("real", "folder/link") == 0);
    OK(write_empty_trace("folder/link"));
    expect_slices("folder/real", 0);
    struct stat status;
    cr_expect(stat("folder/real", &status) == 0 && (status.st_mode & ACCESSPERMS) == 0604);

    cr_assert(symlink("folder/new", "dangling") == 0 && symlink("loop", "loop") == 0);
    OK(write_empty_trace("dangling"));
    expect_slices("folder/new", 0);
    FAILS(write_empty_trace("loop"), TWQ_ERROR_FILE, "symbolic links");

    char longer_than_the_trace[1000] = "old";
    folder_write_bytes("first", longer_than_the_trace, sizeof longer_than_the_trace);
    cr_assert_eq(link("first", "second"), 0);
    OK(write_empty_trace("first"));
    expect_slices("second", 0);
}

Test(trace_files, a_pipe_without_a_reader_is_an_error) {
    cr_assert_eq(mkfifo("pipe", 0600), 0);
    FAILS(write_empty_trace("pipe"), TWQ_ERROR_FILE, "no program is reading");
    int ends[2];
    char path[32];
    cr_assert(pipe(ends) == 0 && close(ends[0]) == 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    FAILS(write_empty_trace(path), TWQ_ERROR_FILE, "Broken pipe");
}

/* The remaining tests run small programs in processes of their own, where a failure is an exit status. */
static void require(bool condition) {
    if (!condition) {
        fprintf(stderr, "the traced program failed: %s\n", twq_last_error());
        _exit(1);
    }
}

typedef enum ending { DESTROY_ALL, FINISH_ONLY, LEAVE_PENDING } ending;

static void run_fills_in(twq_context *context, size_t count, ending end) {
    /* Static, so that a leak checker sees that they are still in use at the exit. */
    static twq_device *device;
    static twq_queue *queue;
    static twq_buffer *word;
    require(!twq_device_create(context, NULL, &device) && !twq_queue_create(device, NULL, &queue) &&
            !twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 4), &word));
    for (size_t i = 0; i < count; i++) {
        require(!twq_fill(queue, twq_whole(word), "", 1));
    }
    require(end == LEAVE_PENDING || !twq_queue_finish(queue));
    if (end == DESTROY_ALL) {
        twq_buffer_destroy(word);
        twq_queue_destroy(queue);
        twq_device_destroy(device);
        twq_context_destroy(context);
    }
}

static twq_context *new_context(void) {
    twq_context *context = NULL;
    require(!twq_context_create(NULL, &context));
    return context;
}

static void run_fills(size_t count, ending end) {
    run_fills_in(new_context(), count, end);
}

static bool ended_well(pid_t process) {
    int status = 0;
    return waitpid(process, &status, 0) == process && status == 0;
}

/* Runs the program in a child with TWINQ_TRACE set. Its standard output and standard error go to the files
 * "out" and "err". */
static void run_traced(const char *trace, void (*program)(void)) {
    pid_t process = fork();
    if (process == 0) {
        require(freopen("out", "w", stdout) && freopen("err", "w", stderr));
        setenv("TWINQ_TRACE", trace, true);
        program();
        exit(0);
    }
    cr_assert(ended_well(process));
}

static void two_contexts(void) {
    run_fills(2, DESTROY_ALL);
    require(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    run_fills(3, FINISH_ONLY);
}

Test(trace_files, two_contexts_and_a_change_of_directory) {
    run_traced("trace.json", two_contexts);
    expect_slices("trace.json", 5);
    cr_expect_eq(rmdir("elsewhere"), 0);
}

Test(trace_files, standard_output_gets_one_document) {
    run_traced("/dev/stdout", two_contexts);
    expect_slices("out", 5);
}

Test(trace_files, a_named_pipe_gets_one_document) {
    cr_assert_eq(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    run_traced("pipe", two_contexts);
    char contents[4096];
    ssize_t size = read(reader, contents, sizeof contents);
    cr_assert_gt(size, 0);
    folder_write_bytes("piped.json", contents, (size_t)size);
    expect_slices("piped.json", 5);
}

static void never_wait(void) {
    run_fills(7, LEAVE_PENDING);
}

Test(trace_files, work_that_was_never_awaited_is_accounted_for) {
    run_traced("trace.json", never_wait);
    tally found = read_trace("trace.json");
    cr_expect_eq(found.slices + found.dropped, 7);
}

/* A limit on the size of files fails a write half way, as a full disk does. */
static void fill_the_disk(void) {
    static twq_context *context;
    context = new_context();
    run_fills_in(context, 100, FINISH_ONLY);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2048, 2048}) == 0);
}

Test(trace_files, a_full_disk_is_reported_and_leaves_the_old_file) {
    folder_write("trace.json", "old");
    run_traced("trace.json", fill_the_disk);
    expect_in_file("trace.json", "old");
    expect_in_file("err", "trace.json: File too large");
    cr_assert_eq(link("trace.json", "other name"), 0);
    run_traced("trace.json", fill_the_disk);
    expect_in_file("other name", "old");
}

/* One child makes a context, one uses its parent's, and one does nothing. */
static void fork_workers(void) {
    static twq_context *context; /* so that no child counts it as leaked */
    context = new_context();
    for (size_t worker = 0; worker < 3; worker++) {
        pid_t child = fork();
        if (child == 0) {
            if (worker < 2) {
                run_fills_in(worker == 0 ? new_context() : context, 3, DESTROY_ALL);
            }
            exit(0);
        }
        require(ended_well(child));
    }
    run_fills_in(context, 2, DESTROY_ALL);
}

Test(trace_files, forked_children_get_files_of_their_own) {
    run_traced("trace.json", fork_workers);
    expect_slices("trace.json", 2);
    glob_t children;
    cr_assert_eq(glob("trace.[0-9]*.json", 0, NULL, &children), 0);
    cr_expect_eq(children.gl_pathc, 2);
    for (size_t i = 0; i < children.gl_pathc; i++) {
        expect_slices(children.gl_pathv[i], 3);
        expect_in_file("err", children.gl_pathv[i]);
    }
    globfree(&children);
}
