/* The check calls the backend directly, so it shows in no trace and takes none of the program's queues. */
#include "cuda/common/self_check.h"

#include <string.h>

#include "base/embedded.h"
#include "base/os/isolate.h"
#include "cuda/common/shared_layout.h"
#include "runtime/device/device.h"
#include "runtime/kernel/cache.h"

EMBEDDED(cuda_self_check);

enum { UNCHECKED, PASSED, FAILED }; /* the values of twq_device.cubin_check */
enum { LAUNCHES = 2 };

/* The images, and the im2col walk over each. Its fields differ, so that a swap would show. */
enum { WIDTH = 10, HEIGHT = SELF_CHECK_ROWS / WIDTH, STRIDE_X = 2, STRIDE_Y = 3, ACROSS = 4, DOWN = 4 };
static const tensor_im2col walk = {
    .pixels = SELF_CHECK_BOX,
    .strides = {STRIDE_X, STRIDE_Y},
    .first = {SELF_CHECK_FIRST_X, SELF_CHECK_FIRST_Y},
    .last = {SELF_CHECK_FIRST_X + (ACROSS - 1) * STRIDE_X - (WIDTH - 1),
             SELF_CHECK_FIRST_Y + (DOWN - 1) * STRIDE_Y - (HEIGHT - 1)},
};

#define PATIENCE_NS UINT64_C(10000000000)

/* The mapped buffer that the kernel works on. */
typedef struct check_memory {
    uint16_t tensor[SELF_CHECK_MATRICES][SELF_CHECK_ROWS][SELF_CHECK_COLUMNS];
    uint32_t totals[SELF_CHECK_GROUPS][SELF_CHECK_BOX][SELF_CHECK_BOX];
} check_memory;

typedef struct check_run {
    const twq_device *checked;
    const backend *api;
    backend_device *twin;
    backend_buffer *buffer;
    buffer_report mapped;
    backend_kernel *kernel;
    backend_queue *queue;
    backend_event *event;
} check_run;

static uint16_t element_at(uint32_t matrix, uint32_t row, uint32_t column) {
    bool exists = matrix < SELF_CHECK_MATRICES && row < SELF_CHECK_ROWS && column < SELF_CHECK_COLUMNS;
    return exists ? 1 + (matrix * SELF_CHECK_ROWS + row) * SELF_CHECK_COLUMNS + column : 0;
}

/* What a workgroup should find in its box. No tap of the walk lies outside an image, except below it. */
static uint16_t loaded_element(uint32_t group, uint32_t row, uint32_t column) {
    if (group < SELF_CHECK_MATRICES) {
        return element_at(group, row, column);
    }
    uint32_t x = row % ACROSS * STRIDE_X + (SELF_CHECK_FIRST_X + SELF_CHECK_RIGHT);
    uint32_t y = row / ACROSS % DOWN * STRIDE_Y + (SELF_CHECK_FIRST_Y + SELF_CHECK_DOWN);
    return element_at(row / (ACROSS * DOWN), y * WIDTH + x, column);
}

static twq_status create_objects(check_run *run) {
    const twq_device *checked = run->checked;
    device_report opened;
    TRY(context_open_device(checked->context, checked->info.backend,
                            &(device_request){.twin = checked->backend_object}, &run->twin, &opened));
    buffer_request memory = {.size = sizeof(check_memory), .memory = TWQ_MEMORY_READBACK};
    TRY(run->api->buffer_create(run->twin, &memory, &run->buffer, &run->mapped));
    twq_cuda_desc cubin = {
        .binary = cuda_self_check,
        .binary_size = cuda_self_check_size,
        .entry = "self_check",
        .workgroup_size = {SELF_CHECK_THREADS, 1, 1},
        .shared_bytes = checked->cubins.max_shared_bytes,
    };
    kernel_report kernel;
    TRY(run->api->kernel_create(run->twin, &(kernel_request){.cuda = &cubin}, &run->kernel, &kernel));
    queue_report queue;
    return run->api->queue_create(run->twin, &(queue_request){0}, &run->queue, &queue);
}

static twq_status encode_maps(const check_run *run, cuda_self_check_launch *params) {
    check_memory *memory = run->mapped.pointer;
    tensor_view view = {
        .address = run->mapped.address,
        .type = TWQ_TYPE_U16,
        .rank = 4,
        .sizes = {SELF_CHECK_COLUMNS, SELF_CHECK_ROWS, SELF_CHECK_MATRICES, 1},
        .strides = {0, sizeof memory->tensor[0][0], sizeof memory->tensor[0], sizeof memory->tensor},
        .box = {SELF_CHECK_BOX, SELF_CHECK_BOX, 1, 1},
        .swizzle_bytes = CUDA_PANEL_ROW_BYTES,
    };
    TRY(run->api->tensor_map_encode(run->twin, &view, params->map));
    view.sizes[1] = WIDTH;
    view.sizes[2] = HEIGHT;
    view.sizes[3] = SELF_CHECK_MATRICES;
    view.strides[2] = WIDTH * sizeof memory->tensor[0][0];
    view.strides[3] = sizeof memory->tensor[0];
    view.box[1] = 1;
    view.im2col = walk;
    return run->api->tensor_map_encode(run->twin, &view, params->im2col_map);
}

static twq_status launch_and_wait(check_run *run) {
    cuda_self_check_launch params = {
        .totals = run->mapped.address + offsetof(check_memory, totals),
        .shared_bytes = run->checked->cubins.max_shared_bytes,
    };
    TRY(encode_maps(run, &params));
    step launch = {.kind = STEP_LAUNCH,
                   .launch = {run->kernel, {SELF_CHECK_GROUPS, 1, 1}, sizeof params, .params = &params}};
    for (int i = 0; i < LAUNCHES; i++) {
        TRY(run->api->queue_enqueue(run->queue, &launch));
    }
    TRY(run->api->event_record(run->queue, false, &run->event));
    TRY(run->api->queue_flush(run->queue));
    return run->api->event_wait(run->event, PATIENCE_NS);
}

/* The task that run_check isolates. */
static twq_status try_kernel(void *argument) {
    check_run *run = argument;
    TRY(create_objects(run));
    check_memory *memory = memset(run->mapped.pointer, 0, sizeof(check_memory));
    uint16_t *elements = run->mapped.pointer;
    for (size_t i = 0; i < sizeof memory->tensor / sizeof *elements; i++) {
        elements[i] = (uint16_t)(1 + i);
    }
    TRY(launch_and_wait(run));
    for (uint32_t i = 0; i < SELF_CHECK_GROUPS * SELF_CHECK_BOX * SELF_CHECK_BOX; i++) {
        uint32_t group = i / SELF_CHECK_BOX / SELF_CHECK_BOX;
        uint32_t row = i / SELF_CHECK_BOX % SELF_CHECK_BOX;
        uint32_t column = i % SELF_CHECK_BOX;
        if (memory->totals[group][row][column] != (uint32_t)LAUNCHES * loaded_element(group, row, column)) {
            return FAIL(TWQ_ERROR_DRIVER, "the kernel gave a wrong result");
        }
    }
    return TWQ_OK;
}

static twq_status run_check(const twq_device *device) {
    check_run run = {.checked = device, .api = device->backend};
    twq_status status = isolate_compiler(try_kernel, &run);
    if (run.event) {
        run.api->event_destroy(run.event);
    }
    if (run.queue) {
        run.api->queue_destroy(run.queue);
    }
    if (run.kernel) {
        run.api->kernel_destroy(run.kernel);
    }
    if (run.buffer) {
        run.api->buffer_destroy(run.buffer);
    }
    if (run.twin) {
        run.api->device_destroy(run.twin);
    }
    return status;
}

static bool passes_through_cache(twq_device *device) {
    text key = {0};
    bytes file = {0};
    cache_begin_key(&key, "cubin self-check");
    record_put_string(&key, device->compiler);
    bool passed = cache_get(device->context, &key, &file).size > 0;
    if (!passed && run_check(device) == TWQ_OK) {
        char verdict[] = "passed";
        cache_put(device->context, &key, (bytes){verdict, sizeof verdict});
        passed = true;
    }
    free(file.data);
    text_free(&key);
    return passed;
}

bool cubin_self_check(twq_device *device) {
    if (atomic_load(&device->cubin_check) == UNCHECKED) {
        mutex_lock(&device->cubin_check_lock);
        if (atomic_load(&device->cubin_check) == UNCHECKED) {
            atomic_store(&device->cubin_check, passes_through_cache(device) ? PASSED : FAILED);
        }
        mutex_unlock(&device->cubin_check_lock);
    }
    return atomic_load(&device->cubin_check) == PASSED;
}
