/* Checks that packages of each released version still open and run, with NVRTC and without it. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/embedded.h"
#include "shader/package.h"
#include "support/fixture.h"

EMBEDDED(stamp_text);
EMBEDDED(stamp_of_0_1);

enum { INVOCATIONS = 64, STAMP = 7 };

static bool hides_nvrtc;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
void *__real_library_open(const char *name);

void *__wrap_library_open(const char *name) {
    return hides_nvrtc && strstr(name, "libnvrtc") ? NULL : __real_library_open(name);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Runs the package on a range of `bound` words, and returns how many words of the buffer it changed. */
static size_t count_stamps(fixture *f, const twq_kernel_desc *desc, size_t bound) {
    uint32_t words[INVOCATIONS] = {0};
    const uint32_t stamp = STAMP;
    twq_range range = twq_part(make_buffer(f, words, sizeof words), 0, bound * sizeof *words);
    OK(twq_launch(f->queue, make_kernel(f, desc), twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1, .params = &stamp,
                           .params_size = sizeof stamp)));
    OK(twq_read(f->queue, words, range.buffer, 0, sizeof words));
    size_t count = 0;
    for (size_t i = 0; i < INVOCATIONS; i++) {
        count += words[i] == STAMP;
    }
    return count;
}

#define VERSION_1 TWQ_DESC(twq_kernel_desc, .package = stamp_of_0_1, .package_size = stamp_of_0_1_size)

DEVICE_TEST(packages, version_1_gains_bounds_checks) {
    NEED(f, TWQ_FEATURE_SHADERS);
    cr_assert_eq(count_stamps(f, VERSION_1, 12), 12);
}

static void run_version_1(fixture *f) {
    cr_assert_not(f->info.features & TWQ_FEATURE_SHADERS);
    cr_assert_eq(count_stamps(f, VERSION_1, INVOCATIONS), INVOCATIONS);
}

Test(packages, version_1_runs_without_nvrtc_cuda) {
    hides_nvrtc = true;
    fixture_run(TWQ_BACKEND_CUDA, run_version_1);
}

/* Compiles a new package and returns a desc for it. The caller frees the package. */
static twq_kernel_desc package_stamp(twq_context *context, uint32_t kernel_flags, uint64_t device_flags) {
    void *package = NULL;
    size_t size = 0;
    OK(twq_compile(context,
                   TWQ_DESC(twq_kernel_desc, .glsl = (const char *)stamp_text, .flags = kernel_flags),
                   TWQ_OUTPUT_PACKAGE,
                   TWQ_DESC(twq_compile_desc, .architectures = (uint32_t[]){75}, .architecture_count = 1,
                            .device_flags = device_flags),
                   &package, &size));
    return *TWQ_DESC(twq_kernel_desc, .package = package, .package_size = size);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, packages, code_with_no_checks_runs_only_on_request_cuda) {
    NEED(f, TWQ_FEATURE_SHADERS);
    twq_kernel_desc usual = package_stamp(f->context, 0, 0);
    twq_kernel_desc unchecked = package_stamp(f->context, TWQ_KERNEL_NO_BOUNDS_CHECKS, 0);
    cr_expect_eq(count_stamps(f, &usual, 12), 12);
    cr_expect_eq(count_stamps(f, &unchecked, 12), 12);
    unchecked.flags = TWQ_KERNEL_NO_BOUNDS_CHECKS;
    cr_expect_eq(count_stamps(f, &unchecked, 12), INVOCATIONS);
    twq_free((void *)usual.package);
    twq_free((void *)unchecked.package);
}

static void count_message(void *user, const char *message) {
    *(int *)user += strcmp(message, "at 1") == 0                            ? 1
                    : strstr(message, "write of b[1], which has 1 element") ? 10
                                                                            : 100;
}

/* NVRTC is hidden from a process for good, so a child of this one compiles the package. */
Test(packages, prints_and_reports_need_no_nvrtc_cuda) {
    static const char glsl[] = "#version 450\n#extension GL_EXT_debug_printf : require\n"
                               "layout(binding = 0) buffer B { uint b[]; };"
                               "void main() { debugPrintfEXT(\"at %d\", b.length()); b[b.length()] = 0; }";
    static char package[1 << 20];
    FILE *file = tmpfile();
    if (fork() == 0) {
        twq_context *context = NULL;
        void *data = NULL;
        size_t size = 0;
        twq_context_create(NULL, &context);
        twq_compile(context, TWQ_DESC(twq_kernel_desc, .glsl = glsl), TWQ_OUTPUT_PACKAGE,
                    TWQ_DESC(twq_compile_desc, .architectures = (uint32_t[]){75}, .architecture_count = 1,
                             .device_flags = TWQ_DEVICE_CHECKED),
                    &data, &size);
        _exit(write(fileno(file), data, size) < 0);
    }
    wait(NULL);
    rewind(file);
    size_t size = fread(package, 1, sizeof package, file);
    fclose(file);
    hides_nvrtc = true;
    skip_without_device(TWQ_BACKEND_CUDA);
    for (uint64_t flags = 0; flags <= TWQ_DEVICE_CHECKED; flags++) {
        int heard = 0;
        fixture f = {0};
        OK(twq_context_create(TWQ_DESC(twq_context_desc, .on_message = count_message, .user = &heard),
                              &f.context));
        OK(twq_device_create(f.context, TWQ_DESC(twq_device_desc, .selector = "cuda", .flags = flags),
                             &f.device));
        OK(twq_queue_create(f.device, NULL, &f.queue));
        twq_range range = twq_whole(make_buffer(&f, NULL, sizeof(uint32_t)));
        OK(twq_launch(
            f.queue, make_kernel(&f, TWQ_DESC(twq_kernel_desc, .package = package, .package_size = size)),
            twq_groups(1, 1, 1), TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1)));
        fixture_close(&f);
        twq_context_destroy(f.context);
        cr_expect_eq(heard, flags ? 11 : 1);
    }
}

static void expect_checks(const twq_kernel_desc *desc, uint64_t version, bounds_checks held) {
    shader_source source;
    package_variant variant;
    OK(source_open(desc, &source));
    OK(package_find_variant(&source, &variant));
    cr_expect_eq(variant.version, version);
    for (bounds_checks least = CHECK_NOTHING; least <= CHECK_ALL; least++) {
        cr_expect_eq(package_find_code(&variant, 90, least, 0).size > 0, least <= held);
    }
    source_free(&source);
}

Test(packages, each_says_which_checks_its_code_has) {
    expect_checks(VERSION_1, 1, CHECK_NOTHING);
    if (!TWINQ_WITH_CUDA) {
        return;
    }
    twq_context *context = NULL;
    OK(twq_context_create(NULL, &context));
    const twq_kernel_desc made[] = {
        [CHECK_NOTHING] = package_stamp(context, TWQ_KERNEL_NO_BOUNDS_CHECKS, 0),
        [CHECK_BUFFERS] = package_stamp(context, 0, 0),
    };
    for (bounds_checks held = CHECK_NOTHING; held <= CHECK_BUFFERS; held++) {
        expect_checks(&made[held], 2, held);
        twq_free((void *)made[held].package);
    }
    twq_context_destroy(context);
}
