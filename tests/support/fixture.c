#include "support/fixture.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_size_t validation_messages;
static atomic_bool allows_reports;
static const char *current_device = "no device";

void check_status(twq_status got, twq_status wanted, const char *words, const char *call, const char *file,
                  int line) {
    if (got != wanted || (words && !strstr(twq_last_error(), words))) {
        cr_assert_fail("%s:%d on %s: %s gave %s \"%s\", expected %s \"%s\"", file, line, current_device, call,
                       twq_status_name(got), got == TWQ_OK ? "" : twq_last_error(), twq_status_name(wanted),
                       words ? words : "");
    }
}

const char *reason_for_lack(const fixture *f, twq_features wanted) {
    static char reason[64];
    twq_features missing = wanted & ~f->info.features;
    twq_features first = missing & -missing;
    bool in_build = TWINQ_WITH_BFLOAT16 || first != TWQ_FEATURE_BFLOAT16;
    snprintf(reason, sizeof reason, "%s lacks %s", in_build ? "the device" : "this build's SDK",
             twq_feature_name(first));
    return reason;
}

static void on_message(void *user, const char *message) {
    (void)user;
    atomic_fetch_add(&validation_messages, 1);
    fprintf(stderr, "validation: %s\n", message);
}

static void on_report(void *user, const char *message) {
    if (!allows_reports) {
        on_message(user, message);
    }
}

void allow_reports(void) {
    allows_reports = true;
}

size_t take_validation_messages(void) {
    return atomic_exchange(&validation_messages, 0);
}

twq_context *test_context_open(void) {
    twq_context *context = NULL;
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_VALIDATE, .on_message = on_message,
                                   .on_report = on_report),
                          &context));
    return context;
}

void test_context_close(twq_context *context) {
    twq_context_destroy(context);
    cr_assert_eq(take_validation_messages(), 0, "the validation layer complained");
}

fixture fixture_open(twq_context *context, const char *selector) {
    fixture f = {.context = context, .info.struct_size = sizeof f.info};
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &f.device));
    OK(twq_device_get_info(f.device, &f.info));
    OK(twq_queue_create(f.device, NULL, &f.queue));
    return f;
}

void fixture_close(fixture *f) {
    OK(twq_queue_finish(f->queue));
    for (size_t i = 0; i < f->buffer_count; i++) {
        twq_buffer_destroy(f->buffers[i]);
    }
    for (size_t i = 0; i < f->kernel_count; i++) {
        twq_kernel_destroy(f->kernels[i]);
    }
    free(f->buffers);
    free(f->kernels);
    twq_queue_destroy(f->queue);
    twq_device_destroy(f->device);
}

/* Fails the test if the backend is required and has no device. */
static twq_backend_info find_backend(twq_context *context, twq_backend backend) {
    twq_backend_info found = {.struct_size = sizeof found};
    OK(twq_context_get_backend_info(context, backend, &found));
    const char *required = getenv("TWINQ_TEST_BACKENDS");
    cr_assert(found.device_count > 0 || !strstr(required ? required : "vulkan", found.name), "%s",
              found.diagnosis);
    return found;
}

void skip_without_device(twq_backend backend) {
    twq_context *context = test_context_open();
    twq_backend_info found = find_backend(context, backend);
    char diagnosis[256];
    snprintf(diagnosis, sizeof diagnosis, "%s", found.diagnosis);
    test_context_close(context);
    if (found.device_count == 0) {
        cr_skip_test("%s", diagnosis);
    }
}

void fixture_run(twq_backend backend, void (*body)(fixture *f)) {
    twq_context *context = test_context_open();
    twq_backend_info found = find_backend(context, backend);
    char skipped[256];
    snprintf(skipped, sizeof skipped, "%s", found.diagnosis);
    bool ran = false;
    for (size_t i = 0; i < found.device_count; i++) {
        char id[32];
        snprintf(id, sizeof id, "%s:%zu", found.name, i);
        fixture f = fixture_open(context, id);
        current_device = f.info.name;
        body(&f);
        fixture_close(&f);
        current_device = "no device";
        if (f.skipped) {
            snprintf(skipped, sizeof skipped, "%s", f.skipped);
        }
        ran |= !f.skipped;
    }
    test_context_close(context);
    if (!ran) {
        cr_skip_test("%s", skipped);
    }
}

static twq_buffer *keep_buffer(fixture *f, twq_memory memory, uint64_t size) {
    f->buffers = realloc(f->buffers, (f->buffer_count + 1) * sizeof(twq_buffer *));
    cr_assert_not_null(f->buffers);
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size, .memory = memory),
                         &f->buffers[f->buffer_count]));
    return f->buffers[f->buffer_count++];
}

twq_buffer *make_buffer(fixture *f, const void *data, uint64_t size) {
    twq_buffer *buffer = keep_buffer(f, TWQ_MEMORY_DEVICE, size);
    if (data) {
        OK(twq_write(f->queue, buffer, 0, data, size));
    }
    return buffer;
}

twq_buffer *make_mapped_buffer(fixture *f, twq_memory memory, uint64_t size, void **pointer) {
    twq_buffer *buffer = keep_buffer(f, memory, size);
    OK(twq_buffer_get_pointer(buffer, pointer));
    return buffer;
}

twq_kernel *make_kernel(fixture *f, const twq_kernel_desc *desc) {
    f->kernels = realloc(f->kernels, (f->kernel_count + 1) * sizeof(twq_kernel *));
    cr_assert_not_null(f->kernels);
    OK(twq_kernel_create(f->device, desc, &f->kernels[f->kernel_count]));
    return f->kernels[f->kernel_count++];
}

uint64_t random_next(uint64_t *state) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (*state ^ (*state >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

uint64_t random_below(uint64_t *state, uint64_t bound) {
    return random_next(state) % bound;
}

void random_bytes(uint64_t *state, void *data, size_t size) {
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t word = random_next(state);
        memcpy((char *)data + i, &word, size - i < sizeof word ? size - i : sizeof word);
    }
}
