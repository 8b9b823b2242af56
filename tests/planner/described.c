#include "planner/described.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"
#include "builds.h"
#include "cuda/attention/launch.h"
#include "cuda/common/self_check.h"
#include "cuda/convolution/launch.h"
#include "idle_backend/idle_backend.h"

const cuda_image *described_build = build_13_0_x86_64;

cubin_import described_import;
bool described_passes_check;

recorded_launch recorded_launches[MAX_RECORDED_LAUNCHES];
size_t recorded_launch_count;

struct backend_buffer {
    backend_buffer *next;
    uint64_t address, size;
    unsigned char *mapped;
};

static backend_buffer *live_buffers;

twq_device_info describe_gpu(const described_gpu *gpu) {
    uint64_t memory = gpu->memory_gib * GIB;
    return (twq_device_info){
        .backend = TWQ_BACKEND_CUDA,
        .name = "described",
        .driver = "",
        .uuid = "",
        .type = TWQ_DEVICE_DISCRETE,
        .vendor_id = 0x10de,
        .compute_capability = gpu->architecture,
        .features = TWQ_FEATURE_CUDA_KERNELS | TWQ_FEATURE_ADDRESSES,
        .device_local_bytes = memory,
        .max_buffer_bytes = memory,
        .max_binding_bytes = memory,
        .binding_alignment = 16,
        .max_bindings = 128,
        .max_params_bytes = 2048,
        .max_shared_bytes = gpu->max_shared_kib * KIB,
        .max_groups = {INT32_MAX, UINT16_MAX, UINT16_MAX},
        .max_workgroup_size = {1024, 1024, 64},
        .max_invocations = 1024,
        .subgroup_size = 32,
        .min_subgroup_size = 32,
        .max_subgroup_size = 32,
        .sm_count = figure(gpu->sm_count, TWQ_ORIGIN_DRIVER),
    };
}

void describe_shaders(twq_device_info *info) {
    static twq_matrix_shape shapes[32];
    info->features |= TWQ_FEATURE_SHADERS | translate_features(info->compute_capability);
    info->matrix_shapes = shapes;
    info->matrix_shape_count = translate_matrix_shapes(info->compute_capability, shapes, COUNT_OF(shapes));
}

twq_device *described_open(const twq_device_info *info) {
    idle_adapter = (adapter){.info = *info, .compiler = "", .cubins = described_import};
    const char *selector = info->backend == TWQ_BACKEND_CUDA ? "cuda:0" : "vulkan:0";
    twq_context *context = NULL;
    twq_device *device = NULL;
    if (twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context) == TWQ_OK) {
        twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &device);
        twq_context_destroy(context);
    }
    return device;
}

static const backend_buffer *buffer_at(uint64_t address) {
    const backend_buffer *buffer = live_buffers;
    while (buffer && address - buffer->address >= buffer->size) {
        buffer = buffer->next;
    }
    return buffer;
}

bool described_is_allocated(uint64_t address, uint64_t size) {
    const backend_buffer *buffer = buffer_at(address);
    return buffer && span_fits(address - buffer->address, size, buffer->size);
}

const void *described_mapped(uint64_t address) {
    const backend_buffer *buffer = buffer_at(address);
    return buffer && buffer->mapped ? buffer->mapped + (address - buffer->address) : NULL;
}

static twq_status create_buffer(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report) {
    (void)device;
    static uint64_t next_address = GIB;
    *buffer = malloc(sizeof **buffer);
    **buffer = (backend_buffer){live_buffers, next_address, request->size, NULL};
    if (request->memory != TWQ_MEMORY_DEVICE) {
        (*buffer)->mapped = calloc(1, request->size);
    }
    live_buffers = *buffer;
    next_address += round_up(request->size, MIB) + MIB; /* the gap makes an overrun miss the next buffer */
    *report = (buffer_report){.pointer = (*buffer)->mapped, .address = (*buffer)->address};
    return TWQ_OK;
}

static void destroy_buffer(backend_buffer *buffer) {
    backend_buffer **link = &live_buffers;
    while (*link != buffer) {
        link = &(*link)->next;
    }
    *link = buffer->next;
    free(buffer->mapped);
    free(buffer);
}

/* The size of a kernel's one argument, which the real driver reads from the cubin. */
static uint32_t argument_size(const backend_kernel *kernel) {
    const char *entry = kernel->entry;
    if (strncmp(kernel->label, "attention", strlen("attention")) == 0) {
        return strstr(entry, "wgmma")   ? sizeof(cuda_attention_wgmma_launch)
               : strstr(entry, "merge") ? sizeof(cuda_merge_launch)
                                        : sizeof(cuda_attention_launch);
    }
    if (strncmp(kernel->label, "convolution", strlen("convolution")) == 0) {
        return strcmp(entry, "pad") == 0 ? sizeof(cuda_pad_launch) : sizeof(cuda_convolution_launch);
    }
    if (strcmp(entry, "repack") == 0) {
        return sizeof(cuda_repack_launch);
    }
    if (strncmp(entry, "sum_", strlen("sum_")) == 0) {
        return sizeof(cuda_sum_launch);
    }
    if (strcmp(entry, "widen") == 0) {
        return sizeof(cuda_widen_launch);
    }
    return strstr(entry, "wgmma") ? sizeof(cuda_wgmma_launch) : sizeof(cuda_gemm_launch);
}

static twq_status create_kernel(backend_device *device, const kernel_request *request,
                                backend_kernel **kernel, kernel_report *report) {
    (void)device;
    backend_kernel *made = calloc(1, sizeof *made);
    (void)snprintf(made->label, sizeof made->label, "%s", request->label ? request->label : "");
    *report = (kernel_report){.subgroup_size = idle_adapter.info.subgroup_size};
    if (request->cuda) {
        (void)snprintf(made->entry, sizeof made->entry, "%s", request->cuda->entry);
        made->threads = request->cuda->workgroup_size.x;
        made->shared_bytes = request->cuda->shared_bytes;
        made->overlaps_launch = request->overlaps_launch;
        made->argument = (twq_param_info){sizeof made->argument, "", .size = argument_size(made)};
        report->arguments = &made->argument;
        report->argument_count = 1;
    } else if (idle_adapter.info.backend == TWQ_BACKEND_CUDA) {
        /* This much of the real backend needs no GPU, and fails for a shader that it could not run. */
        bytes source = {0};
        translate_options options = {idle_adapter.info.compute_capability, .checks = request->checks};
        twq_status status = translate_shader(request->module, &options, &source);
        free(source.data);
        if (status != TWQ_OK) {
            free(made);
            return status;
        }
    }
    *kernel = made;
    return TWQ_OK;
}

static void destroy_kernel(backend_kernel *kernel) {
    free(kernel);
}

/* Adds the pixels that TMA loads in im2col mode for self_check.cu. */
static void add_im2col_box(const cuda_self_check_launch *launch, uint32_t (*totals)[SELF_CHECK_BOX]) {
    tensor_view view;
    memcpy(&view, launch->im2col_map, sizeof view);
    const tensor_im2col *walk = &view.im2col;
    int64_t x = SELF_CHECK_FIRST_X;
    int64_t y = SELF_CHECK_FIRST_Y;
    uint64_t image = 0;
    for (size_t row = 0; row < walk->pixels && image < view.sizes[3]; row++) {
        uint64_t tap_x = (uint64_t)(x + SELF_CHECK_RIGHT);
        uint64_t tap_y = (uint64_t)(y + SELF_CHECK_DOWN);
        if (tap_x < view.sizes[1] && tap_y < view.sizes[2]) {
            const uint16_t *pixel = described_mapped(view.address + image * view.strides[3] +
                                                     tap_y * view.strides[2] + tap_x * view.strides[1]);
            for (size_t channel = 0; channel < view.sizes[0]; channel++) {
                totals[row][channel] += pixel[channel];
            }
        }
        x += walk->strides[0];
        if (x >= (int64_t)view.sizes[1] + walk->last[0]) {
            x = (int64_t)walk->first[0];
            y += walk->strides[1];
        }
        if (y >= (int64_t)view.sizes[2] + walk->last[1]) {
            y = (int64_t)walk->first[1];
            image++;
        }
    }
}

/* Does what self_check.cu does. */
static void run_self_check(const cuda_self_check_launch *launch) {
    tensor_view view;
    memcpy(&view, launch->map, sizeof view);
    const uint16_t(*tensor)[SELF_CHECK_ROWS][SELF_CHECK_COLUMNS] = (void *)described_mapped(view.address);
    uint32_t(*totals)[SELF_CHECK_BOX][SELF_CHECK_BOX] = (void *)described_mapped(launch->totals);
    for (size_t group = 0; group < SELF_CHECK_MATRICES; group++) {
        for (size_t row = 0; row < min_u64(SELF_CHECK_ROWS, SELF_CHECK_BOX); row++) {
            for (size_t column = 0; column < min_u64(SELF_CHECK_COLUMNS, SELF_CHECK_BOX); column++) {
                totals[group][row][column] += tensor[group][row][column];
            }
        }
    }
    add_im2col_box(launch, totals[SELF_CHECK_MATRICES]);
}

static twq_status enqueue(backend_queue *queue, const step *work) {
    (void)queue;
    if (work->kind != STEP_LAUNCH) {
        return TWQ_OK;
    }
    if (strcmp(work->launch.kernel->entry, "self_check") == 0) {
        if (described_passes_check) {
            run_self_check(work->launch.params);
        }
        return TWQ_OK;
    }
    if (recorded_launch_count < MAX_RECORDED_LAUNCHES) {
        recorded_launch *launch = &recorded_launches[recorded_launch_count];
        launch->kernel = work->launch.kernel;
        launch->groups = work->launch.groups;
        launch->flops = work->launch.flops;
        launch->params_size = work->launch.params_size;
        memcpy(launch->params, work->launch.params, work->launch.params_size);
    }
    recorded_launch_count++;
    return TWQ_OK;
}

static twq_status encode_tensor_map(backend_device *device, const tensor_view *view, void *map) {
    (void)device;
    _Static_assert(sizeof *view <= TENSOR_MAP_BYTES, "the view stands in for the map");
    memcpy(map, view, sizeof *view);
    return TWQ_OK;
}

const backend *__wrap_backend_get(twq_backend which) {
    static backend tables[BACKEND_COUNT];
    backend *table = &tables[which == TWQ_BACKEND_CUDA];
    *table = idle_backend();
    table->name = which == TWQ_BACKEND_CUDA ? "cuda" : "vulkan";
    table->api_name = "described";
    table->capabilities.allocates_exact_sizes = which == TWQ_BACKEND_CUDA;
    table->buffer_create = create_buffer;
    table->buffer_destroy = destroy_buffer;
    table->kernel_create = create_kernel;
    table->kernel_destroy = destroy_kernel;
    table->queue_enqueue = enqueue;
    table->tensor_map_encode = encode_tensor_map;
    return table;
}

const cuda_image *__wrap_cuda_built_images(void) {
    return described_build;
}
