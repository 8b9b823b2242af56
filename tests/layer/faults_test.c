/* Tests Vulkan calls that fail, memory that runs out and devices that are lost. */
#include <stdio.h>
#include <unistd.h>

#include "layer/fake_cuda.h"
#include "layer/pretend.h"

LAYER_SUITE(faults);

static const char gpu_uuid[] = "00000000-0000-0000-0000-000000000000";

/* Describes a GPU with every extension that the backend uses, so that it makes every Vulkan call that it
 * can. */
static void edit_everything(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    VkPhysicalDeviceVulkan11Properties *v11 = EDITED(VULKAN_1_1_PROPERTIES);
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR *executables =
        EDITED(PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR *matrix = EDITED(COOPERATIVE_MATRIX_FEATURES_KHR);
    VkPhysicalDeviceCooperativeMatrixPropertiesKHR *stages = EDITED(COOPERATIVE_MATRIX_PROPERTIES_KHR);
    if (v11) {
        memset(v11->deviceUUID, 0, VK_UUID_SIZE);
        v11->subgroupSize = 8;
    } else if (executables) {
        executables->pipelineExecutableInfo = VK_TRUE;
    } else if (matrix) {
        matrix->cooperativeMatrix = VK_TRUE;
    } else if (stages) {
        stages->cooperativeMatrixSupportedStages = VK_SHADER_STAGE_COMPUTE_BIT;
    }
}

static void pretend_everything(void) {
    static const char *const extensions[] = {"VK_KHR_pipeline_executable_properties", "VK_AMD_shader_info",
                                             "VK_KHR_cooperative_matrix", NULL};
    static const VkCooperativeMatrixPropertiesKHR no_shapes[1];
    script = (layer_script){.edit = edit_everything,
                            .extensions = extensions,
                            .families = discrete_families,
                            .shapes = no_shapes,
                            .exports = true,
                            .hides_progress = true};
    fake_cuda_add("twin", gpu_uuid);
    pretend_devices(1);
}

static bool fault_reported;

/* Whether the call was failed by the injected fault, and so has to be made again. Any other failure, or a
 * second one, fails the test. */
static bool was_failed(twq_status status, const char *call) {
    if (status == TWQ_OK) {
        return false;
    }
    cr_assert(seen.failed_call && !fault_reported && status == TWQ_ERROR_OUT_OF_HOST_MEMORY &&
                  strstr(twq_last_error(), "VK_ERROR_OUT_OF_HOST_MEMORY"),
              "with call %zu (%s) failing, %s gave %s: %s", script.failing_call, seen.failed_call, call,
              twq_status_name(status), twq_last_error());
    fault_reported = true;
    return true;
}

/* Makes the call, and makes it again if the injected fault failed it. */
#define RETRY(call)                   \
    while (was_failed(call, #call)) { \
    }

typedef struct workload {
    twq_context *context;
    twq_device *device;
    twq_queue *queue;
    twq_kernel *add;
    twq_buffer *total;
} workload;

enum { LARGE_BYTES = 1 << 20, PAGE_BYTES = 4096 };

static void open_workload(workload *work) {
    /* The binding is in set 1, which cannot use push descriptors, so launches need a descriptor pool. */
    static const char *const shader = "#version 450\n"
                                      "layout(set = 1, binding = 0) buffer Total { uint total; };"
                                      "layout(push_constant) uniform Params { uint amount; };"
                                      "void main() { total += amount; }";
    RETRY(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &work->context))
    RETRY(twq_device_create(work->context, TWQ_DESC(twq_device_desc, .selector = "vulkan"), &work->device))
    RETRY(twq_queue_create(work->device, NULL, &work->queue))
    RETRY(twq_kernel_create(work->device, TWQ_DESC(twq_kernel_desc, .glsl = shader), &work->add))
    RETRY(twq_buffer_create(work->device,
                            TWQ_DESC(twq_buffer_desc, .size = 2 * LARGE_BYTES, .flags = TWQ_BUFFER_SHAREABLE),
                            &work->total))
    RETRY(twq_fill(work->queue, twq_whole(work->total), &(uint8_t){0}, 1))
}

static twq_status add(const workload *work, twq_queue *queue, uint32_t amount) {
    return launch_add(queue, work->add, twq_part(work->total, 0, sizeof amount), amount);
}

/* Adds 20 to the total, on two queues with timed events between them. */
static void use_queues(const workload *work) {
    twq_queue *second = NULL;
    twq_event *start = NULL;
    twq_event *end = NULL;
    const twq_event_desc *timed = TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED);
    RETRY(twq_queue_create(work->device, NULL, &second))
    for (int i = 0; i < 10; i++) { /* more than a first batch holds */
        RETRY(add(work, work->queue, 1))
    }
    RETRY(twq_event_record(work->queue, timed, &start))
    RETRY(twq_queue_wait(second, start))
    RETRY(add(work, second, 10))
    RETRY(twq_event_record(second, timed, &end))
    RETRY(twq_event_wait(start, TWQ_FOREVER))
    RETRY(twq_event_wait(end, TWQ_FOREVER))
    double seconds = 0;
    RETRY(twq_event_elapsed(start, end, &seconds))
    twq_event_destroy(start);
    twq_event_destroy(end);
    twq_queue_destroy(second);
}

/* Adds 301 to the total, with a graph that is updated between two replays. */
static void use_graph(const workload *work) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    RETRY(twq_graph_create(work->device, NULL, &graph, &recorder))
    RETRY(add(work, recorder, 100))
    RETRY(twq_graph_seal(graph))
    RETRY(add(work, work->queue, 1))
    RETRY(twq_replay(work->queue, graph))
    RETRY(twq_graph_update_launch(graph, 0, twq_groups(1, 1, 1), &(uint32_t){200}, sizeof(uint32_t)))
    RETRY(twq_replay(work->queue, graph))
    twq_graph_destroy(graph);
}

/* Takes the total to a new image, and back over a wrong one. */
static void use_image(const workload *work) {
    twq_image *image = NULL;
    twq_range total = twq_part(work->total, 0, sizeof(uint32_t));
    RETRY(twq_image_create(work->device, TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = 1),
                           &image))
    RETRY(twq_copy_to_image(work->queue, twq_level(image, 0), total, 0))
    RETRY(add(work, work->queue, 1000))
    RETRY(twq_copy_from_image(work->queue, total, twq_level(image, 0), 0))
    twq_image_destroy(image);
}

/* Adds 4,000 to the total, with an indirect launch on the queue and three passes of another in a graph. */
static void use_steering(const workload *work) {
    twq_range total = twq_part(work->total, 0, sizeof(uint32_t));
    twq_range grid = twq_part(work->total, PAGE_BYTES, sizeof(twq_size3));
    const twq_launch_desc *desc = TWQ_DESC(twq_launch_desc, .bindings = &total, .binding_count = 1,
                                           .params = &(uint32_t){1000}, .params_size = sizeof(uint32_t));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    RETRY(twq_graph_create(work->device, NULL, &graph, &recorder))
    RETRY(twq_fill(work->queue, grid, &(uint32_t){1}, sizeof(uint32_t)))
    RETRY(twq_launch_indirect(work->queue, work->add, grid, desc))
    RETRY(twq_launch_indirect(recorder, work->add, grid, desc))
    RETRY(twq_graph_seal(graph))
    RETRY(twq_replay_until(work->queue, graph, total, TWQ_STOP_IF_ZERO, 3))
    twq_graph_destroy(graph);
}

static void use_other_api(const workload *work) {
    twq_device *cuda = NULL;
    twq_queue *stream = NULL;
    twq_buffer *shared = NULL;
    twq_event *event = NULL;
    RETRY(twq_device_create(work->context, TWQ_DESC(twq_device_desc, .selector = "cuda"), &cuda))
    RETRY(twq_queue_create(cuda, NULL, &stream))
    RETRY(twq_buffer_share(work->total, cuda, &shared))
    RETRY(twq_event_record(work->queue, NULL, &event))
    RETRY(twq_queue_wait(stream, event))
    twq_event_destroy(event);
    twq_buffer_destroy(shared);
    twq_queue_destroy(stream);
    twq_device_destroy(cuda);
}

/* Reads the total by way of the copy shader and a DMA transfer into the program's own memory. */
static uint32_t fetch_total(const workload *work) {
    static _Alignas(PAGE_BYTES) uint32_t own[LARGE_BYTES / sizeof(uint32_t)];
    own[0] = 0;
    twq_buffer *host = NULL;
    twq_range spare = twq_part(work->total, LARGE_BYTES, LARGE_BYTES);
    RETRY(twq_buffer_create(work->device, TWQ_DESC(twq_buffer_desc, .size = sizeof own, .host_memory = own),
                            &host))
    RETRY(twq_copy(work->queue, spare, twq_part(work->total, 0, LARGE_BYTES)))
    RETRY(twq_copy(work->queue, twq_whole(host), spare))
    RETRY(twq_queue_finish(work->queue))
    twq_buffer_destroy(host);
    return own[0];
}

static void close_workload(const workload *work) {
    twq_buffer_destroy(work->total);
    twq_kernel_destroy(work->add);
    twq_queue_destroy(work->queue);
    twq_device_destroy(work->device);
    twq_context_destroy(work->context);
    cr_assert_eq(seen.objects, 0, "with call %zu (%s) failing, %ld objects were left", script.failing_call,
                 seen.failed_call, seen.objects);
}

static void arm_fault(size_t call, VkResult failure) {
    seen.fallible_calls = 0;
    seen.failed_call = NULL;
    fault_reported = false;
    script.failing_call = call;
    script.failure = failure;
}

static int lowest_free_descriptor(void) {
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

Test(faults, any_one_call_may_fail_and_nothing_is_lost) {
    pretend_everything();
    bool was_tried[64] = {0};
    int descriptor = 0;
    for (size_t call = 1; call == 1 || seen.failed_call; call++) {
        arm_fault(call, VK_ERROR_OUT_OF_HOST_MEMORY);
        workload work = {0};
        open_workload(&work);
        use_queues(&work);
        use_graph(&work);
        use_image(&work);
        use_steering(&work);
        use_other_api(&work);
        cr_assert_eq(fetch_total(&work), 4321, "with call %zu (%s) failing", call, seen.failed_call);
        close_workload(&work);
        if (call == 1) {
            descriptor = lowest_free_descriptor();
        }
        for (size_t i = 0; layer_fallible_calls[i] && seen.failed_call; i++) {
            was_tried[i] |= strcmp(layer_fallible_calls[i], seen.failed_call) == 0;
        }
    }
    cr_assert_eq(lowest_free_descriptor(), descriptor, "a file descriptor was left open");
    for (size_t i = 0; layer_fallible_calls[i]; i++) {
        cr_expect(was_tried[i], "%s never failed", layer_fallible_calls[i]);
    }
}

/* Runs some work, and returns whether the injected loss of the device was reached. If so, every later call
 * must report it. */
static bool run_into_loss(const workload *work, twq_kernel *suspect) {
    twq_event *event = NULL;
    twq_status status = add(work, work->queue, 1);
    if (status == TWQ_OK) {
        status = launch_add(work->queue, suspect, twq_part(work->total, 0, sizeof(uint32_t)), 1);
    }
    if (status == TWQ_OK) {
        status = twq_event_record(work->queue, TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED), &event);
    }
    if (status == TWQ_OK) {
        status = twq_copy(work->queue, twq_part(work->total, LARGE_BYTES, LARGE_BYTES),
                          twq_part(work->total, 0, LARGE_BYTES));
    }
    if (status == TWQ_OK) {
        status = twq_queue_finish(work->queue);
    }
    if (status == TWQ_OK) {
        status = twq_event_elapsed(event, event, &(double){0});
    }
    if (seen.failed_call) {
        FAILS(status, TWQ_ERROR_DEVICE_LOST, "newest first: \"suspect\", \"main\"");
        FAILS(twq_queue_finish(work->queue), TWQ_ERROR_DEVICE_LOST, "suspect");
        FAILS(add(work, work->queue, 1), TWQ_ERROR_DEVICE_LOST, "vulkan:0 is lost");
    }
    if (seen.failed_call && event) {
        FAILS(twq_event_wait(event, TWQ_FOREVER), TWQ_ERROR_DEVICE_LOST, "suspect");
    }
    twq_event_destroy(event);
    return seen.failed_call != NULL;
}

Test(faults, a_lost_device_names_its_last_kernels_and_can_be_destroyed) {
    pretend_everything();
    size_t call = 0;
    for (bool lost = true; lost;) {
        arm_fault(0, VK_SUCCESS);
        workload work = {0};
        open_workload(&work);
        twq_kernel *suspect = NULL;
        OK(twq_kernel_create(work.device,
                             TWQ_DESC(twq_kernel_desc, .glsl = adding_shader, .label = "suspect"), &suspect));
        call++;
        arm_fault(call, VK_ERROR_DEVICE_LOST);
        lost = run_into_loss(&work, suspect);
        twq_kernel_destroy(suspect);
        close_workload(&work);
    }
    cr_assert_gt(call, 4);
}

static void edit_small_heap(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceMemoryProperties2 *memory = EDITED(MEMORY_PROPERTIES_2);
    if (memory) {
        memory->memoryProperties.memoryHeaps[0].size = 64 * MIB;
    }
}

static twq_status create_buffer(fixture *f, uint64_t size, twq_buffer **buffer) {
    return twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size), buffer);
}

static void exhaust_memory(fixture *f) {
    twq_buffer *large = NULL;
    twq_buffer *other = NULL;
    twq_figure before;
    twq_figure after;
    OK(twq_device_get_free_memory(f->device, &before));
    OK(create_buffer(f, 40 * MIB, &large));
    OK(twq_device_get_free_memory(f->device, &after));
    cr_assert_eq(before.value - after.value, 40 * MIB);
    char message[128];
    snprintf(message, sizeof message, "%llu bytes were asked for, and %llu are free",
             (unsigned long long)(30 * MIB), (unsigned long long)after.value);
    FAILS(create_buffer(f, 30 * MIB, &other), TWQ_ERROR_OUT_OF_DEVICE_MEMORY, message);
    OK(create_buffer(f, 20 * MIB, &other));
    twq_buffer_destroy(other);
    twq_buffer_destroy(large);

    /* The empty slab that a destroyed buffer leaves behind is freed to make room for a large buffer. */
    OK(create_buffer(f, 8 * MIB, &other));
    twq_buffer_destroy(other);
    OK(create_buffer(f, 60 * MIB, &large));
    twq_buffer_destroy(large);

    /* The driver refuses large allocations although the heap has room. A small buffer must still be made,
     * though no whole slab can be. */
    script.largest_allocation = 100 * KIB;
    FAILS(create_buffer(f, MIB, &other), TWQ_ERROR_OUT_OF_DEVICE_MEMORY, "1048576 bytes were asked for");
    OK(create_buffer(f, 64 * KIB, &other));
    script.largest_allocation = 0;
    OK(twq_fill(f->queue, twq_whole(other), &(uint8_t){1}, 1));
    cr_assert_eq(read_word(f->queue, other, 0), 0x01010101);
    twq_buffer_destroy(other);
}

Test(faults, out_of_device_memory_gives_both_sizes_and_is_survivable) {
    script.bare = true; /* with no budget from the driver, the free bytes are exact */
    script.edit = edit_small_heap;
    pretend_run(exhaust_memory);
}
