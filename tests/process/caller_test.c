/* Tests that compiling works, or fails cleanly, whatever the calling thread's stack size, floating-point mode
 * or spare memory. */
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "support/fixture.h"

TestSuite(caller, .timeout = 300);

enum { SMALL_STACK_BYTES = 96 << 10, ARM_COUNT = 70 };

static void run_on_small_stack(void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    cr_assert_eq(pthread_create(&thread, &attributes, function, argument), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

/* A long chain of else-ifs, over which each compiler on the way recurses. It squares x. */
static const char *make_long_chain(void) {
    static char code[64 * ARM_COUNT];
    char *end = stpcpy(code, "#version 450\nlayout(binding = 0) buffer B { int x; };\nvoid main() {\n");
    for (int i = 0; i < ARM_COUNT; i++) {
        end += sprintf(end, "if (x == %d) x = %d; else\n", i, i * i);
    }
    stpcpy(end, "x = -1; }");
    return code;
}

static void launch_once(fixture *f, twq_kernel *kernel, void *data, size_t size) {
    twq_range all = twq_whole(make_buffer(f, data, size));
    OK(twq_launch(f->queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &all, .binding_count = 1)));
    OK(twq_read(f->queue, data, all.buffer, 0, size));
}

static void *run_long_chain(void *argument) {
    fixture *f = argument;
    int32_t x = 9;
    launch_once(f, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = make_long_chain())), &x, sizeof x);
    cr_assert_eq(x, 81);
    twq_kernel *wrong = NULL;
    FAILS(twq_kernel_create(f->device,
                            TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nvoid main() { lost; }"), &wrong),
          TWQ_ERROR_COMPILE, "'lost' : undeclared identifier");
    return NULL;
}

DEVICE_TEST(caller, a_kernel_is_created_on_a_small_stack) {
    run_on_small_stack(run_long_chain, f);
}

static void *multiply(void *argument) {
    enum { SIDE = 64, BYTES = SIDE * SIDE * sizeof(float) };
    fixture *f = argument;
    twq_matrix input = {twq_whole(make_buffer(f, NULL, BYTES)), .type = TWQ_TYPE_F32};
    twq_buffer *output = make_buffer(f, NULL, BYTES);
    static float results[SIDE * SIDE]; /* static, to spare the small stack */
    OK(twq_fill(f->queue, input.range, &(float){2}, sizeof(float)));
    OK(twq_gemm(
        f->queue, twq_mnk(SIDE, SIDE, SIDE), 1, 0,
        TWQ_DESC(twq_gemm_desc, .a = input, .b = input, .out = {twq_whole(output), .type = TWQ_TYPE_F32})));
    OK(twq_read(f->queue, results, output, 0, sizeof results));
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT(results); i++) {
        wrong += results[i] != 4 * SIDE;
    }
    cr_assert_eq(wrong, 0);
    return NULL;
}

DEVICE_TEST(caller, gemm_builds_its_kernels_on_a_small_stack) {
    run_on_small_stack(multiply, f);
}

static twq_status try_to_compile(const twq_kernel_desc *desc, twq_output output, void **data) {
    twq_context *context = NULL;
    size_t size = 0;
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context));
    twq_status status = twq_compile(context, desc, output, NULL, data, &size);
    twq_context_destroy(context);
    return status;
}

static char *compile_without_cache(const twq_kernel_desc *desc, twq_output output) {
    void *data = NULL;
    OK(try_to_compile(desc, output, &data));
    return data;
}

static void *compile_long_chain(void *unused) {
    char *cubin =
        compile_without_cache(TWQ_DESC(twq_kernel_desc, .glsl = make_long_chain()), TWQ_OUTPUT_CUBIN);
    cr_assert_arr_eq(cubin, "\177ELF", 4);
    twq_free(cubin);
    return unused;
}

/* An empty shader can be unsupported only because there is no NVRTC. */
static void skip_without_nvrtc(void) {
    void *cubin = NULL;
    twq_status status = try_to_compile(TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nvoid main() {}"),
                                       TWQ_OUTPUT_CUBIN, &cubin);
    if (status == TWQ_ERROR_UNSUPPORTED) {
        cr_skip_test("%s", twq_last_error());
    }
    OK(status);
    twq_free(cubin);
}

Test(caller, a_cubin_is_compiled_on_a_small_stack) {
    skip_without_nvrtc();
    run_on_small_stack(compile_long_chain, NULL);
}

/* The first three values are inexact, so the rounding mode would change them. Folding the last three raises
 * floating-point exceptions. */
static const char rounded_shader[] = "#version 450\n"
                                     "layout(constant_id = 0) const float given = 0;\n"
                                     "layout(binding = 0) buffer B { float x[6]; };\n"
                                     "void main() {\n"
                                     "    x[0] = 0.7; x[1] = 1.0 / 3.0; x[2] = given;\n"
                                     "    x[3] = 1e-20 * 1e-20; x[4] = 1e30 * 1e30; x[5] = sqrt(-1.0);\n"
                                     "}\n";

enum { TRAPPED = FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO };

static void enter_unusual_mode(int rounding) {
    fesetround(rounding);
    feenableexcept(TRAPPED);
#ifdef __SSE__
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
#endif
}

static void leave_unusual_mode(int rounding) {
    bool kept = fegetround() == rounding && fetestexcept(TRAPPED) == 0;
    fesetenv(FE_DFL_ENV);
    cr_assert(kept, "compiling changed the caller's floating-point mode or flags");
}

Test(caller, the_floating_point_mode_does_not_change_the_code) {
    twq_constant given = twq_real_constant(0, 0.1);
    const twq_kernel_desc *desc =
        TWQ_DESC(twq_kernel_desc, .glsl = rounded_shader, .constants = &given, .constant_count = 1);
    char *expected = compile_without_cache(desc, TWQ_OUTPUT_CUDA);
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (size_t i = 0; i < COUNT(roundings); i++) {
        enter_unusual_mode(roundings[i]);
        char *code = compile_without_cache(desc, TWQ_OUTPUT_CUDA);
        leave_unusual_mode(roundings[i]);
        cr_assert_str_eq(code, expected);
        twq_free(code);
    }
    twq_free(expected);
}

DEVICE_TEST(caller, the_floating_point_mode_does_not_change_a_kernel) {
    static const float expected[] = {0.7F, 1.0F / 3.0F, 0.1F};
    twq_constant given = twq_real_constant(0, 0.1);
    enter_unusual_mode(FE_DOWNWARD);
    twq_kernel *kernel = make_kernel(
        f, TWQ_DESC(twq_kernel_desc, .glsl = rounded_shader, .constants = &given, .constant_count = 1));
    leave_unusual_mode(FE_DOWNWARD);
    float results[6] = {0};
    launch_once(f, kernel, results, sizeof results);
    cr_assert_arr_eq(results, expected, sizeof expected);
}

/* Lets the process map only so many more bytes, and gives the limit that held before. */
static struct rlimit limit_memory(rlim_t spare_bytes) {
    char pages[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    cr_assert_not_null(fgets(pages, sizeof pages, file));
    fclose(file);
    rlim_t mapped_bytes = strtoul(pages, NULL, 10) * (rlim_t)getpagesize();
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    cr_assert_eq(setrlimit(RLIMIT_AS, &(struct rlimit){mapped_bytes + spare_bytes, before.rlim_max}), 0);
    return before;
}

DEVICE_TEST(caller, a_process_short_of_memory_gets_a_status_and_recovers) {
    const twq_kernel_desc *desc = TWQ_DESC(twq_kernel_desc, .glsl = make_long_chain());
    twq_kernel *kernel = NULL;
    struct rlimit before = limit_memory(2 << 20);
    twq_status status = twq_kernel_create(f->device, desc, &kernel);
    setrlimit(RLIMIT_AS, &before);
    FAILS(status, TWQ_ERROR_OUT_OF_HOST_MEMORY, "out of host memory");
    int32_t x = 9;
    launch_once(f, make_kernel(f, desc), &x, sizeof x);
    cr_assert_eq(x, 81);
}

Test(caller, nvrtc_is_not_given_a_source_too_large_for_the_memory) {
    enum { STATEMENT_COUNT = 4000 };
    static char code[64 * STATEMENT_COUNT];
    char *end = stpcpy(code, "#version 450\nlayout(binding = 0) buffer B { float x[]; };\nvoid main() {\n");
    for (int i = 0; i < STATEMENT_COUNT; i++) {
        end += sprintf(end, "x[%d] = sin(x[%d]) + x[%d];\n", i, i + 3, i / 7);
    }
    stpcpy(end, "}");
    skip_without_nvrtc();
    twq_context *context = NULL;
    void *data = NULL;
    size_t size = 0;
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context));
    struct rlimit before = limit_memory(400 << 20);
    twq_status status =
        twq_compile(context, TWQ_DESC(twq_kernel_desc, .glsl = code), TWQ_OUTPUT_CUBIN, NULL, &data, &size);
    setrlimit(RLIMIT_AS, &before);
    FAILS(status, TWQ_ERROR_OUT_OF_HOST_MEMORY, "ulimit");
    twq_context_destroy(context);
}
