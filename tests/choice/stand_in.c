#include "choice/stand_in.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "choice/fixed_set.h"
#include "idle_backend/idle_backend.h"

struct backend_kernel {
    char label[STAND_IN_TEXT_BYTES];
};

struct backend_graph {
    const graph_node *nodes;
    size_t count;
};

extern const kernel_set shader_kernel_set;
const kernel_set *__wrap_kernel_sets[3];

static stand_in_desc wanted;
static stand_in opened;
static char compiled[STAND_IN_TEXT_BYTES];
static _Thread_local const char *launched;

static void append_word(char *text, const char *word) {
    size_t length = strlen(text);
    cr_assert_lt(snprintf(text + length, STAND_IN_TEXT_BYTES - length, "%s ", word),
                 (int)(STAND_IN_TEXT_BYTES - length));
}

/* A buffer's handle is its mapped memory. A device buffer has only an address. */
static twq_status create_buffer(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report) {
    (void)device;
    static uint64_t next_address = GIB;
    bool is_mapped = request->memory != TWQ_MEMORY_DEVICE;
    *buffer = calloc(1, is_mapped ? request->size : 1);
    *report = (buffer_report){.pointer = is_mapped ? *buffer : NULL, .address = next_address};
    next_address += round_up(request->size, MIB);
    return TWQ_OK;
}

static void destroy_buffer(backend_buffer *buffer) {
    free(buffer);
}

static twq_status create_kernel(backend_device *device, const kernel_request *request,
                                backend_kernel **kernel, kernel_report *report) {
    (void)device;
    if (wanted.refused && strstr(request->label, wanted.refused)) {
        return FAIL(TWQ_ERROR_COMPILE, "the driver refuses it");
    }
    *kernel = calloc(1, sizeof **kernel);
    (void)snprintf((*kernel)->label, sizeof(*kernel)->label, "%s", request->label);
    append_word(compiled, request->label);
    *report = (kernel_report){.subgroup_size = idle_adapter.info.subgroup_size};
    report->spills = figure(0, wanted.reports_spills ? TWQ_ORIGIN_DRIVER : TWQ_ORIGIN_UNAVAILABLE);
    for (const spill_rule *rule = wanted.rules; rule->name; rule++) {
        if (strstr(request->label, rule->name)) {
            report->spills = figure(rule->spills, TWQ_ORIGIN_DRIVER);
        }
    }
    return TWQ_OK;
}

static void destroy_kernel(backend_kernel *kernel) {
    free(kernel);
}

static twq_status enqueue(backend_queue *queue, const step *work) {
    (void)queue;
    if (work->kind == STEP_LAUNCH) {
        launched = work->launch.kernel->label;
    }
    return TWQ_OK;
}

static twq_status create_graph(backend_device *device, const graph_node *nodes, size_t count,
                               backend_graph **graph) {
    (void)device;
    *graph = malloc(sizeof **graph);
    **graph = (backend_graph){nodes, count};
    return TWQ_OK;
}

static void destroy_graph(backend_graph *graph) {
    free(graph);
}

static twq_status replay_graph(backend_queue *queue, backend_graph *graph) {
    for (size_t index = 0; index < graph->count; index++) {
        TRY(enqueue(queue, graph->nodes[index].work));
    }
    return TWQ_OK;
}

const backend *__wrap_backend_get(twq_backend which) {
    static backend tables[BACKEND_COUNT];
    backend *table = &tables[which == TWQ_BACKEND_CUDA];
    *table = idle_backend();
    table->name = which == TWQ_BACKEND_CUDA ? "cuda" : "vulkan";
    table->api_name = "stand-in";
    table->buffer_create = create_buffer;
    table->buffer_destroy = destroy_buffer;
    table->kernel_create = create_kernel;
    table->kernel_destroy = destroy_kernel;
    table->queue_enqueue = enqueue;
    table->graph_create = create_graph;
    table->graph_destroy = destroy_graph;
    table->graph_replay = replay_graph;
    return table;
}

static twq_device_info describe_device(void) {
    return (twq_device_info){
        .name = wanted.name ? wanted.name : "Stand-in",
        .driver = wanted.driver ? wanted.driver : "Driver 1.0",
        .uuid = "",
        .type = TWQ_DEVICE_DISCRETE,
        .features = TWQ_FEATURE_SHADERS | TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 |
                    TWQ_FEATURE_STORAGE16,
        .device_local_bytes = 8 * GIB,
        .max_buffer_bytes = 4 * GIB,
        .max_binding_bytes = 2 * GIB,
        .binding_alignment = 16,
        .max_bindings = 32,
        .max_params_bytes = 128,
        .max_shared_bytes = 64 * KIB,
        .max_groups = {INT32_MAX, UINT16_MAX, UINT16_MAX},
        .max_workgroup_size = {1024, 1024, 64},
        .max_invocations = 1024,
        .subgroup_size = 32,
        .min_subgroup_size = 32,
        .max_subgroup_size = 32,
        .sm_count = figure(4, TWQ_ORIGIN_DRIVER),
    };
}

static twq_matrix make_matrix(void) {
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(opened.device, TWQ_DESC(twq_buffer_desc, .size = GIB), &buffer));
    return (twq_matrix){.range = twq_whole(buffer), .type = TWQ_TYPE_F16};
}

stand_in *stand_in_open(const stand_in_desc *desc) {
    stand_in_close();
    wanted = *desc;
    idle_adapter =
        (adapter){.info = describe_device(), .reports_spills = desc->reports_spills, .compiler = ""};
    __wrap_kernel_sets[0] = desc->real_shaders ? &shader_kernel_set : &fixed_set;
    __wrap_kernel_sets[1] = desc->real_shaders ? NULL : &fixed_second_set;
    compiled[0] = '\0';

    twq_context *context = NULL;
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context));
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = "vulkan:0"), &opened.device));
    twq_context_destroy(context);
    OK(twq_queue_create(opened.device, NULL, &opened.queue));
    opened.desc = *TWQ_DESC(twq_gemm_desc, .a = make_matrix(), .b = make_matrix(), .out = make_matrix());
    opened.problem = (twq_gemm_problem){twq_mnk(512, 512, 512), 1, 0, &opened.desc};
    return &opened;
}

void stand_in_close(void) {
    twq_buffer_destroy(opened.desc.a.range.buffer);
    twq_buffer_destroy(opened.desc.b.range.buffer);
    twq_buffer_destroy(opened.desc.out.range.buffer);
    twq_queue_destroy(opened.queue);
    twq_device_destroy(opened.device);
    opened = (stand_in){0};
}

const char *stand_in_compiled(void) {
    return compiled;
}

const char *stand_in_launched(void) {
    return launched;
}

const char *stand_in_run(const stand_in *on) {
    launched = "";
    OK(twq_gemm(on->queue, on->problem.shape, on->problem.alpha, on->problem.beta, on->problem.desc));
    return launched;
}

twq_gemm_choice stand_in_choice(const stand_in *on, size_t index) {
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    OK(twq_gemm_get_choice(on->device, &on->problem, index, &choice, NULL));
    return choice;
}

const char *stand_in_choices(const stand_in *on) {
    static char names[STAND_IN_TEXT_BYTES];
    names[0] = '\0';
    for (size_t index = 0; index < stand_in_choice(on, 0).choice_count; index++) {
        twq_gemm_choice choice = stand_in_choice(on, index);
        append_word(names, choice.name);
    }
    return names;
}
