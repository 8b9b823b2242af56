/* Makes each of the library's host allocations fail in turn. Every call must then either return
 * TWQ_ERROR_OUT_OF_HOST_MEMORY or succeed without the memory. The device must go on working, and nothing may
 * leak. The linker redirects the functions of base/memory.h, and free, to the wrappers in this file. */
#include <search.h>

#include "base/memory.h"
#include "base/os/thread.h"
#include "support/folder.h"
#include "support/kernels.h"

static _Thread_local size_t countdown; /* each allocation decrements it, and the one that makes it 0 fails */
static _Thread_local bool fired;       /* an allocation has been made to fail */

/* The set of the library's live allocations. It needs a lock, because the CUDA
 * runtime's threads call free too. */
static mutex live_lock = MUTEX_INITIALIZER;
static void *live;
static size_t live_count;

static int compare_pointers(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool must_fail(void) {
    if (countdown == 0 || --countdown > 0) {
        return false;
    }
    fired = true;
    error_set("out of host memory, on purpose");
    return true;
}

/* Removes `old` from the live allocations and adds `fresh`. Either may be NULL. Returns `fresh`. */
static void *track(void *old, void *fresh) {
    mutex_lock(&live_lock);
    live_count -= old && tdelete(old, &live, compare_pointers);
    live_count += fresh && tsearch(fresh, &live, compare_pointers);
    mutex_unlock(&live_lock);
    return fresh;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names */
void *__real_memory_allocate(size_t count, size_t size);
void *__real_memory_resize(void *old, size_t count, size_t size);
void *__real_memory_copy(const void *data, size_t size);
char *__real_string_copy(const char *string);
void __real_free(void *data);

void *__wrap_memory_allocate(size_t count, size_t size) {
    return must_fail() ? NULL : track(NULL, __real_memory_allocate(count, size));
}

void *__wrap_memory_resize(void *old, size_t count, size_t size) {
    return must_fail() ? NULL : track(old, __real_memory_resize(old, count, size));
}

void *__wrap_memory_copy(const void *data, size_t size) {
    return must_fail() ? NULL : track(NULL, __real_memory_copy(data, size));
}

char *__wrap_string_copy(const char *string) {
    return must_fail() ? NULL : track(NULL, __real_string_copy(string));
}

void __wrap_free(void *data) {
    track(data, NULL);
    __real_free(data);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The progress of one call that is being repeated. */
typedef struct attempt {
    size_t failing;     /* which of the call's allocations fails next, counting from 1 */
    size_t live_before; /* live_count before this attempt */
} attempt;

static size_t failures_injected;

static void arm(attempt *state) {
    state->live_before = live_count;
    countdown = state->failing;
    fired = false;
}

/* Checks the outcome of one attempt, and returns whether to make another. The next attempt fails the next
 * allocation. But if this one failed and left more allocations alive, it has filled a pool. The next attempt
 * then has fewer allocations to make, so it fails the one with the same number. */
static bool check_attempt(attempt *state, twq_status status, bool until_undisturbed, const char *call) {
    countdown = 0;
    cr_assert(status == TWQ_OK || (fired && status == TWQ_ERROR_OUT_OF_HOST_MEMORY),
              "%s gave %s \"%s\" at allocation %zu", call, twq_status_name(status), twq_last_error(),
              state->failing);
    cr_assert(status == TWQ_OK || strstr(twq_last_error(), "out of host memory"), "%s said \"%s\"", call,
              twq_last_error());
    cr_assert_lt(++failures_injected, 100000, "%s leaks at allocation %zu", call, state->failing);
    state->failing += status == TWQ_OK || live_count <= state->live_before;
    return status != TWQ_OK || (fired && until_undisturbed);
}

/* Repeats a call, failing one allocation after another, until it succeeds. */
#define SURVIVE(call)                                                                               \
    for (attempt state = {.failing = 1}; arm(&state), check_attempt(&state, call, false, #call);) { \
    }

/* The same for a call that creates an object. It goes on until an attempt has had no allocation
 * fail. `destroy` runs after each attempt before that, because one may have created the object
 * in spite of the failure. */
#define SURVIVE_MAKING(call, destroy)                                                              \
    for (attempt state = {.failing = 1}; arm(&state), check_attempt(&state, call, true, #call);) { \
        destroy;                                                                                   \
    }

enum { SIDE = 24, ELEMENTS = SIDE * SIDE };

/* Leaves the device with an entry for the problem. */
static void tune(twq_device *device, twq_gemm_problem problem) {
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    SURVIVE(twq_gemm_get_choice(device, &problem, 0, &choice, NULL));
    twq_gemm_desc desc = *problem.desc;
    desc.kernel = choice.name;
    problem.desc = &desc;
    twq_tuning_info info = {.struct_size = sizeof info};
    SURVIVE(twq_gemm_save_tuning(device, &problem, "tuning", "a new file"));
    SURVIVE(twq_gemm_save_tuning(device, &problem, "tuning", "the same entry again"));
    SURVIVE(twq_device_load_tuning(device, "tuning", &info));
    cr_assert_eq(info.entry_count, 1);
}

static void multiply(twq_device *device, twq_queue *queue) {
    float values[ELEMENTS];
    twq_buffer *buffers[2] = {0};
    for (size_t i = 0; i < COUNT(buffers); i++) {
        SURVIVE(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = sizeof values), &buffers[i]));
    }
    SURVIVE(twq_fill(queue, twq_whole(buffers[0]), &(float){2}, sizeof(float)));
    twq_matrix input = {twq_whole(buffers[0]), .type = TWQ_TYPE_F32};
    const twq_gemm_desc *desc =
        TWQ_DESC(twq_gemm_desc, .a = input, .b = input, .out = {twq_whole(buffers[1]), .type = TWQ_TYPE_F32});
    twq_gemm_problem problem = {twq_mnk(SIDE, SIDE, SIDE), 1, 0, desc};
    SURVIVE(twq_gemm(queue, problem.shape, 1, 0, desc));
    SURVIVE(twq_gemm_grouped(queue, &problem, 1));
    tune(device, problem);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    SURVIVE(twq_graph_create(device, NULL, &graph, &recorder));
    SURVIVE(twq_gemm(recorder, problem.shape, 1, 0, desc));
    /* This GEMM changes no value. It is here because its table needs scratch memory, so its steps are written
     * when the graph is sealed. */
    SURVIVE(twq_gemm_grouped(recorder, &(twq_gemm_problem){problem.shape, 0, 1, desc}, 1));
    SURVIVE(twq_graph_seal(graph));
    SURVIVE(twq_graph_update_gemm(graph, 0, problem.shape, 1, 1));
    SURVIVE(twq_replay(queue, graph));
    SURVIVE(twq_read(queue, values, buffers[1], 0, sizeof values));
    cr_assert_eq(values[ELEMENTS - 1], 2 * 4 * SIDE);
    twq_graph_destroy(graph);
    twq_buffer_destroy(buffers[0]);
    twq_buffer_destroy(buffers[1]);
}

/* Each launch doubles the word, so the result would show a launch that ran although its call failed. */
static void launch(twq_device *device, twq_queue *queue, twq_kernel *mix) {
    twq_buffer *word = NULL;
    twq_queue *second = NULL;
    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    twq_event *event = NULL;
    const mix_params twice = {1, 0};
    SURVIVE(twq_queue_create(device, NULL, &second));
    SURVIVE(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 8), &word));
    twq_range first = twq_part(word, 0, 4);
    SURVIVE(twq_write(queue, word, 0, &(uint32_t){1}, 4));
    SURVIVE(launch_mix(queue, mix, first, first, twice));
    SURVIVE(twq_event_record(queue, TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED), &event));
    SURVIVE(twq_queue_wait(second, event));
    SURVIVE(twq_graph_create(device, NULL, &graph, &recorder));
    SURVIVE(launch_mix(recorder, mix, first, first, twice));
    SURVIVE(twq_copy(recorder, twq_part(word, 4, 4), first));
    SURVIVE(twq_graph_seal(graph));
    SURVIVE(twq_replay(second, graph));
    SURVIVE(
        twq_graph_update_launch(graph, 0, twq_groups(1, 1, 1), &(mix_params){1, 100}, sizeof(mix_params)));
    SURVIVE(twq_replay(queue, graph));
    uint32_t result = 0;
    SURVIVE(twq_read(queue, &result, word, 4, sizeof result));
    cr_assert_eq(result, 108);
    twq_event_destroy(event);
    twq_graph_destroy(graph);
    SURVIVE(twq_fill(second, twq_whole(word), "", 1));
    twq_buffer_destroy(word);
    countdown = 1; /* destroying returns no status, so it must get past a failure by itself */
    twq_queue_destroy(second);
    countdown = 0;
}

/* The memory holds a word that each launch adds 1 to, a zero, and a grid of one group. */
static void steer(twq_device *device, twq_queue *queue, twq_kernel *mix) {
    enum { ZERO_AT = 256, GRID_AT = 512 };
    twq_buffer *memory = NULL;
    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    SURVIVE(
        twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = GRID_AT + sizeof(twq_size3)), &memory));
    SURVIVE(twq_fill(queue, twq_whole(memory), "", 1));
    SURVIVE(twq_write(queue, memory, GRID_AT, &(twq_size3){1, 1, 1}, sizeof(twq_size3)));
    twq_range grid = twq_part(memory, GRID_AT, sizeof(twq_size3));
    twq_range bindings[] = {twq_part(memory, 0, 8), twq_part(memory, ZERO_AT, 8)};
    const twq_launch_desc *desc = TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = 2,
                                           .params = &(mix_params){1, 1}, .params_size = sizeof(mix_params));
    SURVIVE(TWQ_LAUNCH(queue, mix, twq_groups(0, 0, 0), desc->params, desc->params_size, memory, memory));
    SURVIVE(twq_launch_indirect(queue, mix, grid, desc));
    SURVIVE(twq_graph_create(device, NULL, &graph, &recorder));
    SURVIVE(twq_launch_indirect(recorder, mix, grid, desc));
    SURVIVE(twq_graph_seal(graph));
    SURVIVE(twq_replay(queue, graph));
    SURVIVE(twq_graph_update_binding(graph, 0, 0, twq_part(memory, 0, 4)));
    SURVIVE(twq_graph_update_params(graph, 0, &(mix_params){0, 9}, sizeof(mix_params)));
    /* These passes only set the word, since a repeat that fails may have enqueued its first ones. */
    SURVIVE(twq_replay_until(queue, graph, twq_part(memory, ZERO_AT, 4), TWQ_STOP_IF_NONZERO, 3));
    uint32_t words[2] = {0};
    SURVIVE(twq_read(queue, words, memory, 0, sizeof words));
    cr_assert(words[0] == 9 && words[1] == 2, "the words are %u and %u", words[0], words[1]);
    twq_graph_destroy(graph);
    twq_buffer_destroy(memory);
}

/* The kernel adds one image to another, so the result would show a launch that ran although its call failed.
 */
static void use_images(twq_device *device, twq_queue *queue) {
    static const char glsl[] = "#version 450\n"
                               "layout(binding = 0, r32ui) uniform uimage2D sum;"
                               "layout(binding = 1) uniform usampler2D addend;"
                               "void main() { ivec2 at = ivec2(0);"
                               "imageStore(sum, at, imageLoad(sum, at) + textureLod(addend, vec2(0), 0)); }";
    twq_kernel *add = NULL;
    twq_image *images[2] = {0};
    twq_buffer *buffer = NULL;
    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    OK(twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .glsl = glsl), &add));
    for (size_t i = 0; i < COUNT(images); i++) {
        SURVIVE(twq_image_create(
            device, TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = 1, .height = 1),
            &images[i]));
    }
    SURVIVE(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 8), &buffer));
    twq_region sum = twq_level(images[0], 0);
    twq_region addend = twq_level(images[1], 0);
    const twq_image_binding bindings[] = {{.slot = 0, .image = images[0]}, {.slot = 1, .image = images[1]}};
    const twq_launch_desc *desc =
        TWQ_DESC(twq_launch_desc, .images = bindings, .image_count = COUNT(bindings));
    SURVIVE(twq_image_clear(queue, sum, &(uint32_t){5}, 4));
    SURVIVE(twq_graph_create(device, NULL, &graph, &recorder));
    SURVIVE(twq_image_write(recorder, addend, &(uint32_t){30}, 4));
    SURVIVE(twq_launch(recorder, add, twq_groups(1, 1, 1), desc));
    SURVIVE(twq_copy_from_image(recorder, twq_part(buffer, 1, 4), sum, 0));
    SURVIVE(twq_graph_seal(graph));
    SURVIVE(twq_replay(queue, graph));
    SURVIVE(twq_copy_to_image(queue, addend, twq_part(buffer, 1, 4), 0));
    SURVIVE(twq_launch(queue, add, twq_groups(1, 1, 1), desc));
    SURVIVE(twq_image_copy(queue, addend, sum));
    uint32_t result = 0;
    SURVIVE(twq_image_read(queue, &result, addend, sizeof result));
    cr_assert_eq(result, 70);
    twq_graph_destroy(graph);
    twq_buffer_destroy(buffer);
    twq_image_destroy(images[0]);
    twq_image_destroy(images[1]);
    twq_kernel_destroy(add);
}

static void compile(twq_context *context, twq_device *device, twq_kernel **mix) {
    const twq_kernel_desc *desc = TWQ_DESC(twq_kernel_desc, .glsl = mix_source);
    void *data = NULL;
    size_t size = 0;
    SURVIVE_MAKING(twq_compile(context, desc, TWQ_OUTPUT_CUDA, NULL, &data, &size),
                   (twq_free(data), data = NULL));
    twq_free(data);
    data = NULL;
    SURVIVE_MAKING(twq_compile(context, desc, TWQ_OUTPUT_PACKAGE, NULL, &data, &size),
                   (twq_free(data), data = NULL));
    SURVIVE_MAKING(
        twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .package = data, .package_size = size), mix),
        twq_kernel_destroy(*mix));
    twq_kernel_destroy(*mix);
    twq_free(data);
    SURVIVE_MAKING(twq_kernel_create(device, desc, mix), twq_kernel_destroy(*mix));
}

static void fail_everything(twq_backend backend) {
    twq_context *context = NULL;
    twq_backend_info info = {.struct_size = sizeof info};
    SURVIVE(twq_context_create(NULL, &context));
    SURVIVE(twq_context_get_backend_info(context, backend, &info));
    if (info.device_count == 0) {
        twq_context_destroy(context);
        cr_skip_test("the backend has no device");
    }
    twq_device *device = NULL;
    twq_queue *queue = NULL;
    twq_kernel *mix = NULL;
    SURVIVE(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = info.name), &device));
    SURVIVE(twq_queue_create(device, NULL, &queue));
    compile(context, device, &mix);
    launch(device, queue, mix);
    steer(device, queue, mix);
    multiply(device, queue);
    use_images(device, queue);
    SURVIVE(twq_trace_begin(context));
    launch(device, queue, mix);
    steer(device, queue, mix);
    SURVIVE(twq_trace_end(context, "/dev/null"));
    twq_kernel_destroy(mix);
    twq_queue_destroy(queue);
    twq_device_destroy(device);
    twq_context_destroy(context);
    cr_assert_gt(failures_injected, 200);
    cr_assert_eq(live_count, 0, "%zu allocations leaked", live_count);
}

TestSuite(allocations, .init = folder_enter, .fini = folder_leave);

Test(allocations, each_may_fail_cuda) {
    fail_everything(TWQ_BACKEND_CUDA);
}

Test(allocations, each_may_fail_vulkan) {
    fail_everything(TWQ_BACKEND_VULKAN);
}
