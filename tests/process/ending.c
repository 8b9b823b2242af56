/* A program that ends in the way that its arguments name, and prints what it sees. ending_test.c runs it.
 * Usage: ending SELECTOR WORD...
 *
 *   early, late    an exit handler, registered before or after the device is opened, destroys everything
 *   use            the handler first tries to launch, to read, to compile and to open a device
 *   flush, finish  what becomes of a launch before the exit; without either, it is only enqueued
 *   worker         the launch comes from a thread that has ended
 *   thread_exits   exit is called by a thread that has never used twinq
 *   busy           another thread keeps launching on a queue of its own
 *   fork           a child calls exit before the launch
 *   reopen         many contexts are first opened and closed, one after another */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress/common.h"

enum { PAGE_BYTES = 65536, AMOUNT = 7, CHILD_STATUS = 5, CONTEXT_COUNT = 200, REOPENED_DEVICES = 3 };

static char **arguments;
static twq_context *context;
static twq_device *device;
static twq_queue *queue;
static twq_kernel *adder;
/* Not launched before the exit, so lavapipe, which compiles at the first launch, has not compiled it. */
static twq_kernel *unused_adder;
static twq_buffer *buffer;
/* The buffer's memory. It is the program's own, so it can be read after the driver has gone. */
static uint32_t *total;
static bool is_child;

/* In a forked child, LeakSanitizer would report all that the parent's other threads hold. */
int __lsan_is_turned_off(void) {
    return is_child;
}

static bool has(const char *word) {
    char **argument = arguments;
    while (*argument && strcmp(*argument, word) != 0) {
        argument++;
    }
    return *argument != NULL;
}

static twq_status open_device(twq_context *owner, twq_device **opened) {
    return twq_device_create(owner, TWQ_DESC(twq_device_desc, .selector = arguments[1]), opened);
}

static void use_everything(void) {
    uint32_t word = 0;
    twq_kernel *kernel = NULL;
    twq_device *second = NULL;
    twq_range all = twq_whole(buffer);
    twq_status status = twq_launch(queue, unused_adder, twq_groups(1, 1, 1),
                                   TWQ_DESC(twq_launch_desc, .bindings = &all, .binding_count = 1,
                                            .params = &word, .params_size = sizeof word));
    printf("launch %s\n", twq_status_name(status));
    status = twq_read(queue, &word, buffer, 0, sizeof word);
    printf("read %s %u\n", twq_status_name(status), word);
    status =
        twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nvoid main() {}"), &kernel);
    EXPECT(status != TWQ_OK && strstr(twq_last_error(), "the process is exiting"));
    printf("open %s\n", twq_status_name(open_device(context, &second)));
    twq_device_destroy(second);
}

static void destroy_everything(void) {
    if (has("use")) {
        use_everything();
    }
    twq_buffer_destroy(buffer);
    twq_kernel_destroy(adder);
    twq_kernel_destroy(unused_adder);
    twq_queue_destroy(queue);
    twq_device_destroy(device);
    twq_context_destroy(context);
    buffer = NULL;
    adder = NULL;
    queue = NULL;
    device = NULL;
    context = NULL;
    if (is_child) {
        printf("inherited handler\n");
    } else {
        printf("total %u\n", *total);
    }
}

static void *launch(void *unused) {
    launch_adder(queue, adder, buffer, 0, AMOUNT);
    if (has("finish")) {
        MUST(twq_queue_finish(queue));
    } else if (has("flush")) {
        MUST(twq_queue_flush(queue));
    }
    return unused;
}

static void *launch_until_refused(void *argument) {
    static twq_queue *own; /* these two are never destroyed */
    static twq_range word;
    word = twq_whole(create_buffer(device, sizeof(uint32_t), TWQ_MEMORY_DEVICE));
    MUST(twq_queue_create(device, NULL, &own));
    pthread_barrier_wait(argument);
    while (twq_fill(own, word, "", 1) == TWQ_OK && twq_queue_finish(own) == TWQ_OK) {
    }
    EXPECT(strstr(twq_last_error(), "the process is exiting"));
    pause();
    return NULL;
}

static void *call_exit(void *unused) {
    (void)unused;
    exit(0);
}

static void run_on_thread(void *(*function)(void *)) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void start_busy_thread(void) {
    static pthread_barrier_t started;
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    EXPECT(pthread_create(&thread, NULL, launch_until_refused, &started) == 0);
    pthread_detach(thread);
    pthread_barrier_wait(&started);
}

static void say_own_handler(void) {
    printf("child's handler\n");
}

static void fork_and_wait(void) {
    if (fork() == 0) {
        is_child = true;
        atexit(say_own_handler);
        exit(CHILD_STATUS);
    }
    int outcome = 0;
    EXPECT(wait(&outcome) > 0 && WIFEXITED(outcome) && WEXITSTATUS(outcome) == CHILD_STATUS);
}

/* What could run out here is used up by loading the driver, which counting the devices does. Opening a device
 * is slow, so only the first few contexts do that. */
static void reopen_contexts(void) {
    for (int index = 0; index < CONTEXT_COUNT; index++) {
        twq_context *temporary = NULL;
        twq_device *opened = NULL;
        size_t count = 0;
        MUST(twq_context_create(NULL, &temporary));
        MUST(twq_context_count_devices(temporary, TWQ_DESC(twq_device_desc, .selector = arguments[1]),
                                       &count));
        EXPECT(count == 1);
        if (index < REOPENED_DEVICES) {
            MUST(open_device(temporary, &opened));
        }
        twq_device_destroy(opened);
        twq_context_destroy(temporary);
    }
}

int main(int argc, char **argv) {
    EXPECT(argc > 1);
    arguments = argv;
    total = memset(aligned_alloc(PAGE_BYTES, PAGE_BYTES), 0, PAGE_BYTES);
    if (has("early")) {
        atexit(destroy_everything);
    }
    if (has("reopen")) {
        reopen_contexts();
    }
    MUST(twq_context_create(NULL, &context));
    MUST(open_device(context, &device));
    if (has("late")) {
        atexit(destroy_everything);
    }
    MUST(twq_queue_create(device, NULL, &queue));
    MUST(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = PAGE_BYTES, .host_memory = total),
                           &buffer));
    adder = create_adder(device, 0);
    unused_adder = create_adder(device, 1);
    if (has("fork")) {
        fork_and_wait();
    }
    if (has("busy")) {
        start_busy_thread();
    }
    if (has("worker")) {
        run_on_thread(launch);
    } else {
        launch(NULL);
    }
    if (has("thread_exits")) {
        run_on_thread(call_exit);
    }
    return 0;
}
