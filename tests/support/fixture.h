/* The fixture of the device tests. It runs a test on every device of a backend, under the validation layer,
 * and fails the test on any message of that layer. */
#ifndef TWINQ_TESTS_FIXTURE_H
#define TWINQ_TESTS_FIXTURE_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <twinq.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct fixture {
    twq_context *context;
    twq_device *device;
    twq_queue *queue;
    twq_device_info info;
    const char *skipped; /* why the test left this device, or NULL */
    /* The objects from make_buffer and make_kernel, which fixture_close destroys. */
    twq_buffer **buffers;
    size_t buffer_count;
    twq_kernel **kernels;
    size_t kernel_count;
} fixture;

/* Defines the tests suite/name_cuda and suite/name_vulkan. The body gets `fixture *f`, once per device. */
#define DEVICE_TEST(suite, name)                                \
    static void suite##_##name##_body(fixture *f);              \
    Test(suite, name##_cuda) {                                  \
        fixture_run(TWQ_BACKEND_CUDA, suite##_##name##_body);   \
    }                                                           \
    Test(suite, name##_vulkan) {                                \
        fixture_run(TWQ_BACKEND_VULKAN, suite##_##name##_body); \
    }                                                           \
    static void suite##_##name##_body(fixture *f)

/* Defines the test suite/name, which runs its body on each device of one backend. */
#define BACKEND_TEST(backend, suite, name)           \
    static void suite##_##name##_body(fixture *f);   \
    Test(suite, name) {                              \
        fixture_run(backend, suite##_##name##_body); \
    }                                                \
    static void suite##_##name##_body(fixture *f)

/* Returns from the body unless the condition holds. A test that is left on every device counts as skipped. */
#define SKIP_UNLESS(f, condition, reason) \
    do {                                  \
        if (!(condition)) {               \
            (f)->skipped = (reason);      \
            return;                       \
        }                                 \
    } while (0)

/* Skips the device unless it has all these TWQ_FEATURE_* bits. */
#define NEED(f, wanted) \
    SKIP_UNLESS(f, ((f)->info.features & (wanted)) == (wanted), reason_for_lack(f, wanted))

/* Says which of these features the device lacks first. The text lasts until the next call. */
const char *reason_for_lack(const fixture *f, twq_features wanted);

/* Fails the test unless the call gives TWQ_OK. */
#define OK(call) check_status(call, TWQ_OK, NULL, #call, __FILE__, __LINE__)

/* Fails the test unless the call gives this status, with a message that contains `words`. NULL accepts any
 * message. */
#define FAILS(call, status, words) check_status(call, status, words, #call, __FILE__, __LINE__)

void check_status(twq_status got, twq_status wanted, const char *words, const char *call, const char *file,
                  int line);

/* Runs the body on each device of the backend, as DEVICE_TEST does. */
void fixture_run(twq_backend backend, void (*body)(fixture *f));

/* For a test that opens devices itself: skips it if the backend has no device. If $TWINQ_TEST_BACKENDS, which
 * is "vulkan" by default, names the backend, a missing device fails the test instead. fixture_run does the
 * same. */
void skip_without_device(twq_backend backend);

/* For a test that needs a second fixture. Closing destroys everything in the fixture but its context. */
fixture fixture_open(twq_context *context, const char *selector);
void fixture_close(fixture *f);

/* A context like the fixture's, for tests that open devices themselves. Closing it checks for messages. */
twq_context *test_context_open(void);
void test_context_close(twq_context *context);

/* Returns the number of validation messages since the last call. It is for a test that provokes one. */
size_t take_validation_messages(void);

/* A checked device's report fails a test as a validation message does. A test that makes faults on purpose
 * calls this, so that it also passes under TWINQ_CHECKED. */
void allow_reports(void);

/* These objects live until the fixture is closed. If `data` is NULL, the contents of the buffer are
 * undefined. */
twq_buffer *make_buffer(fixture *f, const void *data, uint64_t size);
twq_buffer *make_mapped_buffer(fixture *f, twq_memory memory, uint64_t size, void **pointer);
twq_kernel *make_kernel(fixture *f, const twq_kernel_desc *desc);

/* Random numbers by SplitMix64, which gives the same sequence from the same seed on every machine. */
uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t bound);
void random_bytes(uint64_t *state, void *data, size_t size);

#endif
