#include "commands/bench/harness.h"

#include "commands/bench/results.h"
#include "commands/bench/yardsticks/cublas.h"
#include "common/errors.h"
#include "common/progress.h"

#include <string.h>

enum {
    NVIDIA = 0x10de,
    MAX_CONSTANTS = 8,
    ASSUMED_GPU_SMS = 32,
    ASSUMED_CPU_SMS = 2,
    CPU_BUFFER_MIB = 16,
    INTEGRATED_BUFFER_MIB = 128,
    BUFFERS_PER_HEAP = 8,
};

typedef struct owned {
    void *object;
    void (*release)(void *);
} owned;

typedef struct known_kernel {
    const void *spirv;
    uint32_t flags;
    uint32_t constants[MAX_CONSTANTS];
    twq_kernel *kernel;
} known_kernel;

/* Opens the same GPU through CUDA, for the yardsticks. A live CUDA context also keeps the GPU's clock up,
 * which would fall between cases under Vulkan alone. */
static void open_cuda_twin(bench *b) {
    short_text selector = format_short("cuda:%s", b->info.uuid);
    const twq_device_desc *desc = TWQ_DESC(twq_device_desc, .selector = selector.text);
    if (b->info.vendor_id == NVIDIA && twq_device_create(b->context, desc, &b->cuda_device) == TWQ_OK) {
        twq_queue_create(b->cuda_device, TWQ_DESC(twq_queue_desc, .label = "yardstick"), &b->cuda_queue);
    }
}

static void load_tuning(bench *b) {
    const char *path = b->options->tuning_path;
    twq_tuning_info loaded = {.struct_size = sizeof loaded};
    if (path && bench_is_ok(b) && bench_try(b, twq_device_load_tuning(b->device, path, &loaded)) &&
        loaded.skipped_count > 0) {
        erase_progress();
        complain("warning: %s skips %zu of its entries in %s, first at %s", b->info.id, loaded.skipped_count,
                 path, loaded.skip_reason);
    }
}

/* Opens the device that b->info describes, with its queues. */
static void open_device(bench *b, twq_features required) {
    const twq_device_desc *desc = TWQ_DESC(twq_device_desc, .selector = b->info.id, .features = required);
    twq_device_info opened = {.struct_size = sizeof opened};
    if (bench_try(b, twq_device_create(b->context, desc, &b->device)) &&
        bench_try(b, twq_device_get_info(b->device, &opened))) {
        b->info.features = opened.features;
    }
    for (size_t i = 0; i < BENCH_QUEUES && bench_is_ok(b); i++) {
        short_text label = format_short("queue %zu", i);
        bench_try(b,
                  twq_queue_create(b->device, TWQ_DESC(twq_queue_desc, .label = label.text), &b->queues[i]));
    }
}

static void close_device(bench *b) {
    for (size_t i = 0; i < b->kernel_count; i++) {
        twq_kernel_destroy(b->kernels[i].kernel);
    }
    free(b->kernels);
    for (size_t i = 0; i < BENCH_QUEUES; i++) {
        twq_queue_destroy(b->queues[i]);
    }
    twq_device_destroy(b->device);
}

void bench_open(bench *b, const twq_device_info *info) {
    b->info = *info;
    b->offers_priority = info->features & TWQ_FEATURE_QUEUE_PRIORITY;
    open_device(b, 0);
    load_tuning(b);
    if (!bench_is_ok(b)) {
        return;
    }
    if (info->backend == TWQ_BACKEND_CUDA) {
        b->cuda_device = b->device;
        b->cuda_queue = b->queues[0];
    } else {
        open_cuda_twin(b);
    }
    if (b->cuda_queue) {
        b->cuda_info.struct_size = sizeof b->cuda_info;
        twq_device_get_info(b->cuda_device, &b->cuda_info);
    }
}

void bench_close(bench *b) {
    cublas_close(b->cublas);
    free(b->cuda_driver);
    if (b->cuda_device != b->device) {
        twq_queue_destroy(b->cuda_queue);
        twq_device_destroy(b->cuda_device);
    }
    close_device(b);
    free(b->owned);
    free(b->problem.text);
}

/* What bench_use_priority has put aside. */
typedef struct usual_device {
    bench *b;
    bench before;
} usual_device;

static void restore_device(void *object) {
    usual_device *usual = object;
    bench *b = usual->b;
    close_device(b);
    b->device = usual->before.device;
    b->info = usual->before.info;
    b->kernels = usual->before.kernels;
    b->kernel_count = usual->before.kernel_count;
    memcpy(b->queues, usual->before.queues, sizeof b->queues);
    free(usual);
}

void bench_use_priority(bench *b) {
    if (!b->offers_priority || (b->info.features & TWQ_FEATURE_QUEUE_PRIORITY) || !bench_is_ok(b)) {
        return;
    }
    usual_device *usual = allocate(1, sizeof *usual);
    *usual = (usual_device){b, *b};
    bench_own(b, usual, restore_device);
    b->device = NULL;
    b->kernels = NULL;
    b->kernel_count = 0;
    memset(b->queues, 0, sizeof b->queues);
    open_device(b, TWQ_FEATURE_QUEUE_PRIORITY);
}

/* Reports a problem that no variant has taken, and releases all but the first `kept` objects. */
static void end_case(bench *b, size_t kept) {
    if (!bench_is_ok(b)) {
        bench_report_problem(b, "all", bench_take_problem(b));
    }
    while (b->owned_count > kept) {
        owned *last = &b->owned[--b->owned_count];
        last->release(last->object);
    }
    free(b->case_name);
    b->case_name = NULL;
}

void bench_run_scenario(bench *b, const char *name, void (*run)(bench *)) {
    b->scenario = name;
    if (!bench_is_ok(b)) {
        bench_report_problem(b, "all", b->problem);
        return;
    }
    print_progress("%s on %s", name, b->info.id);
    b->case_names = json_object();
    run(b);
    end_case(b, 0);
    json_decref(b->case_names);
}

bool bench_case(bench *b, const char *format, ...) {
    if (b->case_name) {
        end_case(b, b->scenario_owned_count);
    } else if (bench_is_ok(b)) {
        b->scenario_owned_count = b->owned_count;
    } else {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    b->case_name = format_text_list(format, arguments);
    va_end(arguments);
    if (json_object_get(b->case_names, b->case_name) ||
        !passes_filters(b->case_name, b->options->case_filters, b->options->case_filter_count)) {
        return false;
    }
    json_object_set_new(b->case_names, b->case_name, json_null());
    print_progress("%s on %s: %s", b->scenario, b->info.id, b->case_name);
    return true;
}

bool bench_try(bench *b, twq_status status) {
    if (status != TWQ_OK) {
        bench_fail(b, "%s", twq_last_error());
    }
    return bench_is_ok(b);
}

bool bench_try_allocation(bench *b, twq_status status) {
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        bench_skip(b, "too little memory: %s", twq_last_error());
        return false;
    }
    return bench_try(b, status);
}

void bench_skip(bench *b, const char *format, ...) {
    if (bench_is_ok(b)) {
        va_list arguments;
        va_start(arguments, format);
        b->problem = (problem){format_text_list(format, arguments), false};
        va_end(arguments);
    }
}

void bench_fail(bench *b, const char *format, ...) {
    if (bench_is_ok(b)) {
        va_list arguments;
        va_start(arguments, format);
        b->problem = (problem){format_text_list(format, arguments), true};
        va_end(arguments);
    }
}

problem bench_take_problem(bench *b) {
    problem taken = b->problem;
    b->problem = (problem){0};
    bench_own(b, taken.text, free);
    return taken;
}

void *bench_own(bench *b, void *object, void (*release)(void *)) {
    if (object) {
        APPEND(b->owned, b->owned_count, (owned){object, release});
    }
    return object;
}

void *bench_allocate(bench *b, size_t count, size_t size) {
    return bench_own(b, allocate(count, size), free);
}

const char *bench_text(bench *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    return bench_own(b, text, free);
}

static void release_kernel(void *kernel) {
    twq_kernel_destroy(kernel);
}

twq_kernel *bench_own_kernel(bench *b, twq_kernel *kernel) {
    return bench_own(b, kernel, release_kernel);
}

static void release_buffer(void *buffer) {
    twq_buffer_destroy(buffer);
}

twq_buffer *bench_buffer_on(bench *b, twq_device *device, uint64_t size, twq_memory memory) {
    twq_buffer *buffer = NULL;
    if (bench_is_ok(b)) {
        const twq_buffer_desc *desc = TWQ_DESC(twq_buffer_desc, .size = size, .memory = memory);
        bench_try_allocation(b, twq_buffer_create(device, desc, &buffer));
    }
    return bench_own(b, buffer, release_buffer);
}

twq_buffer *bench_buffer(bench *b, uint64_t size) {
    return bench_buffer_on(b, b->device, size, TWQ_MEMORY_DEVICE);
}

static void release_queue(void *queue) {
    twq_queue_destroy(queue);
}

twq_queue *bench_queue(bench *b, const twq_queue_desc *desc) {
    twq_queue *queue = NULL;
    if (bench_is_ok(b)) {
        bench_try(b, twq_queue_create(b->device, desc, &queue));
    }
    return bench_own(b, queue, release_queue);
}

static void release_event(void *event) {
    twq_event_destroy(event);
}

twq_event *bench_timed_event(bench *b, twq_queue *queue) {
    twq_event *event = NULL;
    if (bench_is_ok(b)) {
        bench_try(b, twq_event_record(queue, TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED), &event));
    }
    return bench_own(b, event, release_event);
}

static void release_graph(void *graph) {
    twq_graph_destroy(graph);
}

twq_graph *bench_graph(bench *b, twq_queue **recorder) {
    twq_graph *graph = NULL;
    *recorder = NULL;
    if (bench_is_ok(b)) {
        bench_try(b, twq_graph_create(b->device, NULL, &graph, recorder));
    }
    return bench_own(b, graph, release_graph);
}

twq_kernel *bench_kernel(bench *b, shader code, const uint32_t *constants, size_t constant_count) {
    if (!(b->info.features & TWQ_FEATURE_SHADERS)) {
        bench_skip(b, "the device cannot compile shaders; twinq devices says why");
    }
    if (constant_count > MAX_CONSTANTS) {
        bench_fail(b, "%s has over %d constants", code.name, MAX_CONSTANTS);
    }
    if (!bench_is_ok(b)) {
        return NULL;
    }
    known_kernel wanted = {.spirv = code.spirv, .flags = code.flags};
    twq_constant values[MAX_CONSTANTS];
    for (uint32_t i = 0; i < constant_count; i++) {
        wanted.constants[i] = constants[i];
        values[i] = twq_integer_constant(i, constants[i]);
    }
    for (const known_kernel *known = b->kernels; known < b->kernels + b->kernel_count; known++) {
        if (known->spirv == code.spirv && known->flags == code.flags &&
            memcmp(known->constants, wanted.constants, sizeof wanted.constants) == 0) {
            return known->kernel;
        }
    }
    const twq_kernel_desc *desc = TWQ_DESC(
        twq_kernel_desc, .spirv = code.spirv, .spirv_size = code.size, .label = code.name,
        .flags = code.flags, .constants = constant_count ? values : NULL, .constant_count = constant_count);
    if (bench_try(b, twq_kernel_create(b->device, desc, &wanted.kernel))) {
        APPEND(b->kernels, b->kernel_count, wanted);
    }
    return wanted.kernel;
}

uint32_t bench_queue_family(bench *b, twq_queue *queue) {
    twq_queue_info info = {.struct_size = sizeof info};
    bench_try(b, twq_queue_get_info(queue, &info));
    return info.family;
}

bool bench_on_cpu(const bench *b) {
    return b->info.type == TWQ_DEVICE_CPU;
}

uint32_t bench_sm_count(const bench *b) {
    if (b->info.sm_count.origin) {
        return (uint32_t)b->info.sm_count.value;
    }
    return bench_on_cpu(b) ? ASSUMED_CPU_SMS : ASSUMED_GPU_SMS;
}

uint64_t bench_fitted_bytes(const bench *b, uint64_t wanted) {
    uint64_t most = b->info.device_local_bytes / BUFFERS_PER_HEAP;
    uint64_t for_kind = (bench_on_cpu(b) ? CPU_BUFFER_MIB : INTEGRATED_BUFFER_MIB) * MIB;
    if (b->info.type != TWQ_DEVICE_DISCRETE && for_kind < most) {
        most = for_kind;
    }
    while (wanted > most || wanted > b->info.max_binding_bytes || wanted > b->info.max_buffer_bytes) {
        wanted /= 2;
    }
    return wanted;
}
