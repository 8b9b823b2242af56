/* Runs a test on every device found, under the validation layer, and fails it on any message of that layer.
 */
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
    const char *skipped;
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

/* The same for one backend. */
#define BACKEND_TEST(backend, suite, name)           \
    static void suite##_##name##_body(fixture *f);   \
    Test(suite, name) {                              \
        fixture_run(backend, suite##_##name##_body); \
    }                                                \
    static void suite##_##name##_body(fixture *f)

/* Leaves the body for this device. A test that every device leaves counts as skipped. */
#define SKIP_UNLESS(f, condition, reason) \
    do {                                  \
        if (!(condition)) {               \
            (f)->skipped = (reason);      \
            return;                       \
        }                                 \
    } while (0)

#define NEED(f, wanted) \
    SKIP_UNLESS(f, ((f)->info.features & (wanted)) == (wanted), "the device lacks " #wanted)

#define OK(call) check_status(call, TWQ_OK, NULL, #call, __FILE__, __LINE__)

/* The call gives this status, with a message that contains `words`. */
#define FAILS(call, status, words) check_status(call, status, words, #call, __FILE__, __LINE__)

void check_status(twq_status got, twq_status wanted, const char *words, const char *call, const char *file,
                  int line);

/* A backend with no device skips the test, unless $TWINQ_TEST_BACKENDS (default "vulkan") names it. */
void fixture_run(twq_backend backend, void (*body)(fixture *f));

/* For a test that makes a fixture of its own. Closing destroys all in it but the context. */
fixture fixture_open(twq_context *context, const char *selector);
void fixture_close(fixture *f);

/* A context like the fixture's, for tests that open devices themselves. Closing it checks for messages. */
twq_context *test_context_open(void);
void test_context_close(twq_context *context);

/* The validation messages so far, which are then forgotten: for a test that provokes one. */
size_t take_validation_messages(void);

/* These live until the body returns. `data` may be NULL. */
twq_buffer *make_buffer(fixture *f, const void *data, uint64_t size);
twq_buffer *make_mapped_buffer(fixture *f, twq_memory memory, uint64_t size, void **pointer);
twq_kernel *make_kernel(fixture *f, const twq_kernel_desc *desc);

/* SplitMix64: the same sequence from the same seed everywhere. */
uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t bound);
void random_bytes(uint64_t *state, void *data, size_t size);

#endif
