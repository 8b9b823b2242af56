/* A second context on the fixture's device, which collects what shaders print and what checks report. */
#ifndef TWINQ_TESTS_DEBUG_LISTENER_H
#define TWINQ_TESTS_DEBUG_LISTENER_H

#include "support/fixture.h"

typedef struct message_list {
    char *text; /* one line for each message */
    size_t size;
    size_t count;
    FILE *stream;
} message_list;

typedef struct listener {
    fixture f;
    message_list prints; /* the validation layer's complaints would land here too */
    message_list reports;
} listener;

/* Skips a device that cannot compile shaders, and otherwise runs the body on it, opened with these flags. The
 * body must take every message. */
void run_listening(fixture *model, uint64_t device_flags, void (*body)(listener *l));

/* Defines a test of both backends whose body gets `listener *l`. */
#define LISTENER_TEST(suite, name, device_flags)                   \
    static void suite##_##name##_listened(listener *l);            \
    DEVICE_TEST(suite, name) {                                     \
        run_listening(f, device_flags, suite##_##name##_listened); \
    }                                                              \
    static void suite##_##name##_listened(listener *l)

#define CHECKED_TEST(name) LISTENER_TEST(checked, name, TWQ_DEVICE_CHECKED)

/* Returns the messages so far, which last until the next message comes, and empties the list. */
const char *take_messages(message_list *list);

/* Waits for the queue, and expects the reports since the last call to match a shell pattern, in which each
 * report ends with a newline. `what` names the case in a failure. */
void expect_reports(listener *l, const char *what, const char *pattern);

/* Compiles a shader from the text after its #version line, as the file "s.comp". */
twq_kernel *make_shader(listener *l, const char *body);

/* Launches one row of groups, with the label "run". */
void launch_on(twq_queue *queue, twq_kernel *kernel, uint32_t groups, const twq_range *bindings,
               size_t count);

#define LAUNCH(queue, kernel, groups, ...) \
    launch_on(queue, kernel, groups, (twq_range[]){__VA_ARGS__}, COUNT(((twq_range[]){__VA_ARGS__})))

/* A buffer of zeros that has been written. */
twq_buffer *make_zeros(listener *l, uint64_t size);

#endif
