#include "backends/vulkan/transfer.h"

#include <limits.h>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/kernel.h"
#include "base/embedded.h"
#include "base/os/isolate.h"

EMBEDDED(vulkan_copy_spirv);

/* As in shaders/copy.comp. */
enum { COPY_INVOCATIONS = 128, COPY_VECTOR_BYTES = 16, COPY_VECTORS_PER_INVOCATION = 2 };
enum { COPY_GROUP_BYTES = COPY_INVOCATIONS * COPY_VECTOR_BYTES * COPY_VECTORS_PER_INVOCATION };

typedef struct copy_params {
    uint32_t count;
    uint32_t skew;
} copy_params;

/* On a compute queue, vkCmdCopyBuffer reaches a fraction of the memory's bandwidth. */
#define SHADER_COPY_MIN_BYTES (64 * KIB)

/* DMA runs beside kernels, but handing over to it and back takes as long as a smaller copy. */
#define DMA_COPY_MIN_BYTES MIB

/* Some drivers hold a transfer's size in 32 bits. */
#define TRANSFER_PIECE_BYTES GIB

/* A range as a ragged head, an aligned body and a ragged tail. */
typedef struct range_split {
    uint64_t head, body, tail;
} range_split;

static range_split split_range(backend_range range, uint64_t start_alignment, uint64_t size_alignment) {
    uint64_t head = min_u64(round_up(range.offset, start_alignment) - range.offset, range.size);
    uint64_t tail = (range.size - head) % size_alignment;
    return (range_split){head, range.size - head - tail, tail};
}

static backend_range part_of(backend_range range, uint64_t offset, uint64_t size) {
    return (backend_range){range.buffer, range.offset + offset, size};
}

hardware_queue *vulkan_dma_queue(backend_range to, backend_range from) {
    const backend_device *device = to.buffer->device;
    /* A program's own buffer may be exclusive to one queue family. */
    if (to.size < DMA_COPY_MIN_BYTES || to.buffer->on_device == from.buffer->on_device ||
        to.buffer->wrapped || from.buffer->wrapped) {
        return NULL;
    }
    return to.buffer->on_device ? device->upload_dma : device->download_dma;
}

static uint64_t shader_alignment(const backend_device *device) {
    return max_u64(device->physical.described.info.binding_alignment, COPY_VECTOR_BYTES);
}

/* The body is the shader's part. */
static range_split split_copy(backend_range to, backend_range from) {
    const backend_device *device = to.buffer->device;
    if (device->physical.described.info.type == TWQ_DEVICE_CPU || !to.buffer->on_device ||
        !from.buffer->on_device || to.size < SHADER_COPY_MIN_BYTES) {
        return (range_split){.head = to.size};
    }
    uint64_t alignment = shader_alignment(device);
    range_split split = split_range(to, alignment, COPY_VECTOR_BYTES);
    if (to.offset % alignment != from.offset % alignment) {
        /* The source's binding is wider than the body, but must not take in bytes that other steps use. */
        split.head += alignment;
        split.body -= alignment + COPY_VECTOR_BYTES;
        split.tail += COPY_VECTOR_BYTES;
    }
    return split;
}

VkPipelineStageFlags vulkan_copy_stages(backend_range to, backend_range from) {
    range_split split = split_copy(to, from);
    return (split.body ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : 0) |
           (split.head || split.tail ? VK_PIPELINE_STAGE_TRANSFER_BIT : 0);
}

static void copy_by_transfer(vulkan_recording *recording, backend_range to, backend_range from) {
    for (uint64_t done = 0; done < to.size; done += TRANSFER_PIECE_BYTES) {
        VkBufferCopy region = {from.offset + done, to.offset + done,
                               min_u64(to.size - done, TRANSFER_PIECE_BYTES)};
        recording->device->vk.vkCmdCopyBuffer(recording->commands, from.buffer->handle, to.buffer->handle, 1,
                                              &region);
    }
}

static twq_status create_copy_kernel(void *argument) {
    backend_device *device = argument;
    shader_slot slots[] = {
        {.info = {.binding = 0, .access = TWQ_ACCESS_WRITE}},
        {.info = {.binding = 1, .access = TWQ_ACCESS_READ}},
    };
    shader module = {
        .words = (const uint32_t *)vulkan_copy_spirv,
        .word_count = vulkan_copy_spirv_size / sizeof(uint32_t),
        .entry = "main",
        .interface = {.workgroup_size = {COPY_INVOCATIONS, 1, 1},
                      .slots = slots,
                      .slot_count = COUNT_OF(slots),
                      .params_size = sizeof(copy_params)},
    };
    kernel_report report;
    TRY(vulkan_kernel_create(device, &(kernel_request){.module = &module}, &device->copy_kernel, &report));
    free(report.binary.data);
    return TWQ_OK;
}

static twq_status get_copy_kernel(backend_device *device, backend_kernel **kernel) {
    mutex_lock(&device->lock);
    twq_status status = device->copy_kernel ? TWQ_OK : isolate_compiler(create_copy_kernel, device);
    *kernel = device->copy_kernel;
    mutex_unlock(&device->lock);
    return status;
}

static twq_status copy_by_shader(vulkan_recording *recording, backend_range to, backend_range from) {
    const twq_device_info *info = &recording->device->physical.described.info;
    /* A piece leaves a workgroup's worth of its binding for the skew. */
    uint64_t most_bytes = min_u64(info->max_binding_bytes, TRANSFER_PIECE_BYTES + COPY_GROUP_BYTES);
    uint64_t piece = min_u64(most_bytes / COPY_GROUP_BYTES - 1, info->max_groups.x) * COPY_GROUP_BYTES;
    uint32_t skew = (uint32_t)(from.offset % shader_alignment(recording->device));
    step launch = {.kind = STEP_LAUNCH};
    TRY(get_copy_kernel(recording->device, &launch.launch.kernel));
    for (uint64_t done = 0; done < to.size; done += piece) {
        uint64_t size = min_u64(to.size - done, piece);
        backend_range bindings[] = {
            part_of(to, done, size),
            {from.buffer, from.offset + done - skew, round_up(size + skew, sizeof(uint32_t))}};
        launch.launch.groups = twq_groups((uint32_t)divide_up(size, COPY_GROUP_BYTES), 1, 1);
        launch.launch.bindings = bindings;
        launch.launch.params = &(copy_params){(uint32_t)(size / COPY_VECTOR_BYTES), skew};
        twq_status status = vulkan_record_step(recording, &launch);
        recording->bindings = NULL; /* they are about to go out of scope */
        TRY(status);
    }
    return TWQ_OK;
}

twq_status vulkan_record_copy(vulkan_recording *recording, backend_range to, backend_range from) {
    range_split split = split_copy(to, from);
    uint64_t tail_offset = split.head + split.body;
    copy_by_transfer(recording, part_of(to, 0, split.head), part_of(from, 0, split.head));
    copy_by_transfer(recording, part_of(to, tail_offset, split.tail), part_of(from, tail_offset, split.tail));
    if (split.body == 0) {
        return TWQ_OK;
    }
    return copy_by_shader(recording, part_of(to, split.head, split.body),
                          part_of(from, split.head, split.body));
}

/* vkCmdFillBuffer writes only whole words, so single bytes are copied from a table of all values. */
static void fill_bytes(vulkan_recording *recording, backend_range range, uint32_t pattern) {
    for (uint64_t i = 0; i < range.size; i++) {
        uint8_t value = (uint8_t)(pattern >> (range.offset + i) % sizeof pattern * CHAR_BIT);
        copy_by_transfer(recording, part_of(range, i, 1),
                         (backend_range){recording->device->byte_values, value, 1});
    }
}

void vulkan_record_fill(vulkan_recording *recording, backend_range range, uint32_t pattern) {
    range_split split = split_range(range, sizeof pattern, sizeof pattern);
    fill_bytes(recording, part_of(range, 0, split.head), pattern);
    fill_bytes(recording, part_of(range, split.head + split.body, split.tail), pattern);
    for (uint64_t done = 0; done < split.body; done += TRANSFER_PIECE_BYTES) {
        recording->device->vk.vkCmdFillBuffer(recording->commands, range.buffer->handle,
                                              range.offset + split.head + done,
                                              min_u64(split.body - done, TRANSFER_PIECE_BYTES), pattern);
    }
}

/* The ranges that a copy or a fill accesses. A fill reads nothing, so its written range stands in. */
typedef struct transfer_ranges {
    backend_range written;
    backend_range read;
} transfer_ranges;

/* Returns false for a step that is not a transfer. */
static bool get_transfer_ranges(const step *work, transfer_ranges *ranges) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return false;
    case STEP_COPY:
        *ranges = (transfer_ranges){work->copy.to, work->copy.from};
        return true;
    case STEP_FILL:
        *ranges = (transfer_ranges){work->fill.range, work->fill.range};
        return true;
    }
    UNREACHABLE();
}

static bool is_the_programs(backend_range range) {
    return range.buffer->host_memory || range.buffer->may_alias;
}

bool vulkan_transfer_may_alias(const step *work) {
    transfer_ranges ranges;
    return get_transfer_ranges(work, &ranges) &&
           (is_the_programs(ranges.written) || is_the_programs(ranges.read));
}

static bool ranges_alias(backend_range a, backend_range b) {
    uint64_t a_start = a.buffer->host_memory + a.offset;
    uint64_t b_start = b.buffer->host_memory + b.offset;
    bool same_pages = a.buffer->host_memory && b.buffer->host_memory && a_start < b_start + b.size &&
                      b_start < a_start + a.size;
    return a.buffer->handle != b.buffer->handle &&
           (same_pages || (a.buffer->may_alias && b.buffer->may_alias));
}

bool vulkan_transfers_alias(const step *transfer, const step *other) {
    transfer_ranges a;
    transfer_ranges b;
    if (!get_transfer_ranges(other, &b) || !get_transfer_ranges(transfer, &a)) {
        return false;
    }
    return ranges_alias(a.written, b.written) || ranges_alias(a.written, b.read) ||
           ranges_alias(a.read, b.written);
}
