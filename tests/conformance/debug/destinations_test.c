/* Where prints and reports go, by what the context has and by how the device came to be checked. */
#include <stdlib.h>

#include "support/fixture.h"

/* This must follow criterion.h. */
#include <criterion/redirect.h>

#define REPORT                                                                                        \
    "<glsl>:4: write of b[1], which has 1 element, by invocation (0,0,0) of group (0,0,0) in launch " \
    "\"main\"; once"

static void redirect(void) {
    skip_without_device(TWQ_BACKEND_VULKAN);
    unsetenv("TWINQ_CHECKED");
    cr_redirect_stdout();
    cr_redirect_stderr();
}

/* Launches a shader that prints and overruns its buffer three times. */
static void run(const twq_context_desc *desc, uint64_t device_flags) {
    static const char glsl[] = "#version 450\n#extension GL_EXT_debug_printf : require\n"
                               "layout(binding = 0) buffer B { uint b[]; };\n"
                               "void main() { debugPrintfEXT(\"hello\\n\"); b[1] = 0; }";
    fixture f = {0};
    OK(twq_context_create(desc, &f.context));
    OK(twq_device_create(f.context, TWQ_DESC(twq_device_desc, .selector = "vulkan", .flags = device_flags),
                         &f.device));
    OK(twq_queue_create(f.device, NULL, &f.queue));
    twq_kernel *kernel = make_kernel(&f, TWQ_DESC(twq_kernel_desc, .glsl = glsl));
    twq_range binding = twq_whole(make_buffer(&f, NULL, sizeof(uint32_t)));
    for (int i = 0; i < 3; i++) {
        OK(twq_launch(f.queue, kernel, (twq_size3){1, 1, 1},
                      TWQ_DESC(twq_launch_desc, .bindings = &binding, .binding_count = 1)));
    }
    fixture_close(&f);
    twq_context_destroy(f.context);
    fflush(NULL);
}

static void count(void *user, const char *message) {
    int *counts = user;
    counts[0] += strcmp(message, "hello") == 0;
    counts[1] += strcmp(message, REPORT) == 0;
}

Test(destinations, with_no_function_are_the_standard_streams) {
    redirect();
    setenv("TWINQ_CHECKED", "1", 1);
    run(NULL, 0);
    cr_expect_stdout_eq_str("hello\nhello\nhello\n");
    cr_expect_stderr_eq_str("twinq: " REPORT "\ntwinq: " REPORT " (further repeats are not shown)\n");
}

Test(destinations, are_the_message_function_alone) {
    redirect();
    int counts[2] = {0};
    run(TWQ_DESC(twq_context_desc, .on_message = count, .user = counts), TWQ_DEVICE_CHECKED);
    cr_expect(counts[0] == 3 && counts[1] == 3);
    cr_expect_stdout_eq_str("");
    cr_expect_stderr_eq_str("");
}

Test(destinations, include_standard_error_under_the_variable) {
    redirect();
    int counts[2] = {0};
    setenv("TWINQ_CHECKED", "1", 1);
    run(TWQ_DESC(twq_context_desc, .on_message = count, .user = counts), 0);
    cr_expect(counts[0] == 3 && counts[1] == 3);
    cr_expect_stderr_eq_str("twinq: " REPORT "\ntwinq: " REPORT " (further repeats are not shown)\n");
}
