/* Tests the disk cache and packages, which are the two ways to get a kernel without compiling it. */
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/folder.h"

TestSuite(cache, .init = folder_enter, .fini = folder_leave);

#define SHADER_START "#version 450\nlayout(constant_id = 0) const int constant = 0;\n"
#define SHADER_END "layout(binding = 0) buffer B { int y; }; void main() { y = constant + VALUE; }"

static const char *const plain = SHADER_START "#define VALUE 100\n" SHADER_END;
static const char *const including = SHADER_START "#include <value.glsl>\n" SHADER_END;

static twq_context *open_context(const char *directory, uint64_t bound, uint64_t flags) {
    twq_context *context = NULL;
    OK(twq_context_create(
        TWQ_DESC(twq_context_desc, .flags = flags, .cache_directory = directory, .cache_bytes = bound),
        &context));
    return context;
}

/* The fixture's device, opened again with a cache of its own. */
typedef struct runner {
    twq_device *device;
    twq_queue *queue;
    twq_buffer *result;
} runner;

static runner open_runner(const fixture *f, uint64_t device_flags) {
    runner opened;
    twq_context *context = open_context("deep/cache", 0, 0);
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = f->info.id, .flags = device_flags),
                         &opened.device));
    OK(twq_queue_create(opened.device, NULL, &opened.queue));
    OK(twq_buffer_create(opened.device, TWQ_DESC(twq_buffer_desc, .size = sizeof(int)), &opened.result));
    twq_context_destroy(context);
    return opened;
}

static void close_runner(runner opened) {
    twq_buffer_destroy(opened.result);
    twq_queue_destroy(opened.queue);
    twq_device_destroy(opened.device);
}

/* Checks the kernel's result, and returns whether nothing had to be compiled. */
static bool run_is_cached(runner on, const twq_kernel_desc *desc, int expected) {
    twq_kernel *kernel = NULL;
    twq_kernel_info info = {.struct_size = sizeof info};
    twq_range all = twq_whole(on.result);
    int result = 0;
    OK(twq_kernel_create(on.device, desc, &kernel));
    OK(twq_kernel_get_info(kernel, &info));
    OK(twq_launch(on.queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &all, .binding_count = 1)));
    OK(twq_read(on.queue, &result, on.result, 0, sizeof result));
    cr_assert_eq(result, expected, "%d is not %d", result, expected);
    twq_kernel_destroy(kernel);
    return info.cached;
}

static void check_changes_miss(runner on, const twq_kernel_desc *desc) {
    folder_write("second/value.glsl", "#define VALUE (20 + EXTRA)\n");
    cr_expect(!run_is_cached(on, desc, 21), "an included file has changed");
    folder_write("first/value.glsl", "#define VALUE (30 + EXTRA)\n");
    cr_expect(!run_is_cached(on, desc, 31), "a new file hides the one that was included");
    twq_kernel_desc other = *desc;
    other.defines = (const char *[]){"EXTRA=2"};
    cr_expect(!run_is_cached(on, &other, 32));
    twq_constant constant = twq_integer_constant(0, 400);
    other.constants = &constant;
    other.constant_count = 1;
    cr_expect(!run_is_cached(on, &other, 432));
    cr_expect(run_is_cached(on, desc, 31));
}

/* Cuts the end off every entry, or overwrites some bytes near it. */
static void damage_entries(bool cut) {
    glob_t entries;
    cr_assert_eq(glob("deep/cache/*", 0, NULL, &entries), 0);
    for (size_t i = 0; i < entries.gl_pathc; i++) {
        FILE *file = fopen(entries.gl_pathv[i], "r+b");
        fseek(file, -40, SEEK_END);
        cr_assert(cut ? ftruncate(fileno(file), ftell(file)) == 0 : fputs("damage", file) >= 0);
        fclose(file);
    }
    globfree(&entries);
}

DEVICE_TEST(cache, all_that_matters_is_in_the_key) {
    const char *directories[] = {"first", "second"};
    const twq_kernel_desc *desc =
        TWQ_DESC(twq_kernel_desc, .glsl = including, .defines = (const char *[]){"EXTRA=1"},
                 .define_count = 1, .include_directories = directories, .include_directory_count = 2);
    remove("first/value.glsl");
    folder_write("second/value.glsl", "#define VALUE (10 + EXTRA)\n");
    runner on = open_runner(f, 0);
    cr_expect(!run_is_cached(on, desc, 11));
    cr_expect(run_is_cached(on, desc, 11));
    check_changes_miss(on, desc);
    for (int cut = 0; cut <= 1; cut++) {
        damage_entries(cut);
        cr_expect(!run_is_cached(on, desc, 31));
        cr_expect(run_is_cached(on, desc, 31));
    }
    close_runner(on);

    runner checked = open_runner(f, TWQ_DEVICE_CHECKED);
    cr_expect(!run_is_cached(checked, desc, 31));
    close_runner(checked);
}

/* Compiles the plain shader with a constant, and checks that the constant is in the result. */
static bool compiles(twq_context *context, int32_t value) {
    value += 0x12345600;
    twq_constant constant = twq_integer_constant(0, value);
    void *words = NULL;
    size_t size = 0;
    twq_status status = twq_compile(
        context, TWQ_DESC(twq_kernel_desc, .glsl = plain, .constants = &constant, .constant_count = 1),
        TWQ_OUTPUT_SPIRV, NULL, &words, &size);
    bool found = status == TWQ_OK && memmem(words, size, &value, sizeof value);
    twq_free(words);
    return found;
}

static uint64_t bytes_in(const char *pattern) {
    glob_t entries;
    uint64_t total = 0;
    if (glob(pattern, 0, NULL, &entries) == 0) {
        for (size_t i = 0; i < entries.gl_pathc; i++) {
            struct stat file;
            total += stat(entries.gl_pathv[i], &file) == 0 ? (uint64_t)file.st_size : 0;
        }
        globfree(&entries);
    }
    return total;
}

Test(cache, stays_within_its_bound_and_leaves_other_files) {
    enum { BOUND = 20000 };
    folder_write("cache/notes.txt", "kept");
    twq_context *context = open_context("cache", BOUND, 0);
    for (int i = 0; i < 60; i++) {
        cr_assert(compiles(context, i));
        cr_assert_leq(bytes_in("cache/*.twq*"), BOUND);
    }
    cr_assert_geq(bytes_in("cache/*.twq"), BOUND / 2);
    cr_assert_eq(bytes_in("cache/notes.txt"), 4);
    twq_context_destroy(context);
}

Test(cache, a_folder_that_cannot_be_written_costs_only_time) {
    folder_write("file", "in the way");
    mkdir("read-only", 0500);
    const char *directories[] = {"file", "file/cache", "read-only", "read-only/cache"};
    for (size_t i = 0; i < COUNT(directories); i++) {
        twq_context *context = open_context(directories[i], 0, 0);
        cr_assert(compiles(context, 1) && compiles(context, 1), "%s", directories[i]);
        twq_context_destroy(context);
    }
    twq_context *context = open_context("unused", 0, TWQ_CONTEXT_NO_CACHE);
    cr_assert(compiles(context, 1));
    cr_assert_neq(access("unused", F_OK), 0);
    twq_context_destroy(context);
}

/* The contexts share only the cache's folder, as processes do, and its bound makes them evict each other's
 * entries. Returns NULL if a result is wrong. */
static void *compile_many(void *context) {
    bool right = true;
    for (int i = 0; i < 60; i++) {
        right &= compiles(context, i * i % 23);
    }
    return right ? context : NULL;
}

Test(cache, writers_that_race_get_right_results) {
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, compile_many, open_context("cache", 12000, 0)), 0);
    }
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *context = NULL;
        pthread_join(threads[i], &context);
        cr_assert_not_null(context);
        twq_context_destroy(context);
    }
    cr_assert_eq(bytes_in("cache/*.tmp"), 0);
}

static void check_package_refusals(twq_device *device, twq_kernel_desc desc) {
    twq_kernel *kernel = NULL;
    twq_constant missing = twq_integer_constant(0, 3);
    desc.constants = &missing;
    FAILS(twq_kernel_create(device, &desc, &kernel), TWQ_ERROR_INVALID, "{0=3}; it holds {} {0=7}");
    desc.package_size--;
    FAILS(twq_kernel_create(device, &desc, &kernel), TWQ_ERROR_COMPILE, "damaged or cut short");
    desc.package = plain;
    desc.package_size = strlen(plain);
    FAILS(twq_kernel_create(device, &desc, &kernel), TWQ_ERROR_COMPILE, "not one");
}

DEVICE_TEST(cache, a_package_runs_for_each_set_of_constants) {
    twq_constant seven = twq_integer_constant(0, 7);
    const twq_constant_set sets[] = {{NULL, 0}, {&seven, 1}};
    /* The three packages hold a cubin for the device, only PTX that the driver compiles, and no CUDA code. */
    const uint32_t architectures[] = {f->info.compute_capability, 75, 0};
    runner on = open_runner(f, 0);
    for (size_t i = f->info.backend == TWQ_BACKEND_CUDA ? 0 : 2; i < COUNT(architectures); i++) {
        void *package = NULL;
        size_t size = 0;
        OK(twq_compile(f->context, TWQ_DESC(twq_kernel_desc, .glsl = plain), TWQ_OUTPUT_PACKAGE,
                       TWQ_DESC(twq_compile_desc, .architectures = &architectures[i],
                                .architecture_count = architectures[i] != 0, .constant_sets = sets,
                                .constant_set_count = COUNT(sets)),
                       &package, &size));
        folder_write_bytes("shipped", package, size);
        bool was_ready = run_is_cached(on, TWQ_DESC(twq_kernel_desc, .path = "shipped"), 100);
        cr_expect(was_ready || i > 0);
        const twq_kernel_desc *desc = TWQ_DESC(twq_kernel_desc, .package = package, .package_size = size,
                                               .constants = &seven, .constant_count = 1);
        run_is_cached(on, desc, 107); /* for its check of the result */
        check_package_refusals(on.device, *desc);
        twq_free(package);
    }
    close_runner(on);
}

Test(cache, compiling_checks_its_arguments) {
    twq_context *context = open_context(NULL, 0, TWQ_CONTEXT_NO_CACHE);
    const twq_kernel_desc *desc = TWQ_DESC(twq_kernel_desc, .glsl = plain);
    const twq_constant_set sets[2] = {{0}};
    void *data = NULL;
    size_t size = 0;
    FAILS(twq_compile(context, NULL, TWQ_OUTPUT_SPIRV, NULL, &data, &size), TWQ_ERROR_INVALID, "no shader");
    FAILS(twq_compile(context, desc, 0, NULL, &data, &size), TWQ_ERROR_INVALID, "TWQ_OUTPUT");
    FAILS(twq_compile(context, desc, TWQ_OUTPUT_SPIRV, NULL, NULL, &size), TWQ_ERROR_INVALID, "data is NULL");
    FAILS(twq_compile(context, desc, TWQ_OUTPUT_CUDA,
                      TWQ_DESC(twq_compile_desc, .architectures = (uint32_t[]){70}, .architecture_count = 1),
                      &data, &size),
          TWQ_ERROR_UNSUPPORTED, "architecture 70");
    FAILS(twq_compile(context, desc, TWQ_OUTPUT_CUDA,
                      TWQ_DESC(twq_compile_desc, .constant_sets = sets, .constant_set_count = 2), &data,
                      &size),
          TWQ_ERROR_INVALID, "only a package");
    twq_context_destroy(context);
}
