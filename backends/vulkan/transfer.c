#include "backends/vulkan/transfer.h"

#include <limits.h>

#include "backends/vulkan/buffer.h"

/* Both shaders store vectors of this size. */
enum { VECTOR_BYTES = 16 };

/* These constants must match shaders/copy.comp. */
enum { COPY_VECTORS_PER_INVOCATION = 2 };
enum { COPY_GROUP_BYTES = BUILTIN_INVOCATIONS * VECTOR_BYTES * COPY_VECTORS_PER_INVOCATION };

/* These constants must match shaders/fill.comp. */
enum { FILL_VECTORS_PER_INVOCATION = 4 };
enum { FILL_GROUP_BYTES = BUILTIN_INVOCATIONS * VECTOR_BYTES * FILL_VECTORS_PER_INVOCATION };

/* The most bytes of a fill that one command carries in the command buffer. A longer fill that vkCmdFillBuffer
 * cannot do is done by a shader. */
enum { INLINE_FILL_BYTES = 1024 };

/* A copy of at least this size within device memory is done by a shader, because on a compute queue
 * vkCmdCopyBuffer reaches only a fraction of the memory's bandwidth. */
#define SHADER_COPY_MIN_BYTES (64 * KIB)

/* A copy of at least this size between the host and the device goes to a DMA queue, where it overlaps with
 * kernels. A smaller one would take no longer than switching to that queue and back. */
#define DMA_COPY_MIN_BYTES MIB

/* Transfers are cut into pieces of at most this size, because some drivers hold the size in 32 bits. */
#define TRANSFER_PIECE_BYTES GIB

/* The sizes of a range's three parts: an unaligned head, an aligned body and an unaligned tail. */
typedef struct range_split {
    uint64_t head;
    uint64_t body;
    uint64_t tail;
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
    /* A wrapped buffer is left out because it may be exclusive to one queue family. */
    if (to.size < DMA_COPY_MIN_BYTES || to.buffer->on_device == from.buffer->on_device ||
        to.buffer->wrapped || from.buffer->wrapped) {
        return NULL;
    }
    return to.buffer->on_device ? device->upload_dma : device->download_dma;
}

static uint64_t shader_alignment(const backend_device *device) {
    return max_u64(device->physical.described.info.binding_alignment, VECTOR_BYTES);
}

/* Divides a copy between the shader, which does the body, and vkCmdCopyBuffer, which does the head and the
 * tail. A copy that does not suit the shader is all head. */
static range_split split_copy(backend_range to, backend_range from) {
    const backend_device *device = to.buffer->device;
    if (vulkan_device_is_cpu(device) || !to.buffer->on_device || !from.buffer->on_device ||
        to.size < SHADER_COPY_MIN_BYTES) {
        return (range_split){.head = to.size};
    }
    uint64_t alignment = shader_alignment(device);
    range_split split = split_range(to, alignment, VECTOR_BYTES);
    if (to.offset % alignment != from.offset % alignment) {
        /* The source's binding must start at an aligned offset, so it reaches beyond the body at both ends.
         * The body shrinks to keep that binding inside the source, away from bytes that other steps may be
         * using. */
        split.head += alignment;
        split.body -= alignment + VECTOR_BYTES;
        split.tail += VECTOR_BYTES;
    }
    return split;
}

/* Takes a range whose body is for a shader, and whose head and tail are for transfer commands. */
static VkPipelineStageFlags stages_of(range_split split) {
    return (split.body ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : 0) |
           (split.head || split.tail ? VK_PIPELINE_STAGE_TRANSFER_BIT : 0);
}

VkPipelineStageFlags vulkan_copy_stages(backend_range to, backend_range from) {
    return stages_of(split_copy(to, from));
}

static void copy_by_transfer(vulkan_recording *recording, backend_range to, backend_range from) {
    for (uint64_t done = 0; done < to.size; done += TRANSFER_PIECE_BYTES) {
        VkBufferCopy region = {from.offset + done, to.offset + done,
                               min_u64(to.size - done, TRANSFER_PIECE_BYTES)};
        recording->device->vk.vkCmdCopyBuffer(recording->commands, from.buffer->handle, to.buffer->handle, 1,
                                              &region);
    }
}

static twq_status copy_by_shader(vulkan_recording *recording, backend_range to, backend_range from) {
    const twq_device_info *info = &recording->device->physical.described.info;
    /* Each launch copies one piece, which must fit the device's limits. A piece is one workgroup's bytes
     * shorter than the largest binding, to leave room for the skew. */
    uint64_t max_bytes = min_u64(info->max_binding_bytes, TRANSFER_PIECE_BYTES + COPY_GROUP_BYTES);
    uint64_t piece = min_u64(max_bytes / COPY_GROUP_BYTES - 1, info->max_groups.x) * COPY_GROUP_BYTES;
    uint32_t skew = (uint32_t)(from.offset % shader_alignment(recording->device));
    for (uint64_t done = 0; done < to.size; done += piece) {
        uint64_t size = min_u64(to.size - done, piece);
        backend_range bindings[] = {
            part_of(to, done, size),
            {from.buffer, from.offset + done - skew, round_up(size + skew, sizeof(uint32_t))},
        };
        copy_params params = {(uint32_t)(size / VECTOR_BYTES), skew};
        step launch = vulkan_builtin_launch(divide_up(size, COPY_GROUP_BYTES), bindings, &params);
        TRY(vulkan_record_builtin(recording, BUILTIN_COPY, launch));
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

uint64_t vulkan_pattern_from(uint64_t pattern, uint64_t offset) {
    unsigned shift = offset % sizeof pattern * CHAR_BIT;
    return shift ? pattern >> shift | pattern << (64 - shift) : pattern;
}

static bool repeats_one_word(uint64_t pattern) {
    return pattern == vulkan_pattern_from(pattern, sizeof(uint32_t));
}

/* Vulkan's commands write only whole words, so this copies single bytes from the device's table of all byte
 * values. */
static void fill_bytes(vulkan_recording *recording, backend_range range, uint64_t pattern) {
    for (uint64_t i = 0; i < range.size; i++) {
        uint8_t value = (uint8_t)vulkan_pattern_from(pattern, range.offset + i);
        copy_by_transfer(recording, part_of(range, i, 1),
                         (backend_range){recording->device->byte_values, value, 1});
    }
}

static void fill_with_word(vulkan_recording *recording, backend_range words, uint32_t word) {
    for (uint64_t done = 0; done < words.size; done += TRANSFER_PIECE_BYTES) {
        recording->device->vk.vkCmdFillBuffer(recording->commands, words.buffer->handle, words.offset + done,
                                              min_u64(words.size - done, TRANSFER_PIECE_BYTES), word);
    }
}

static void fill_inline(vulkan_recording *recording, backend_range words, uint64_t pattern) {
    uint64_t repeats[INLINE_FILL_BYTES / sizeof pattern];
    for (size_t i = 0; i < COUNT_OF(repeats); i++) {
        repeats[i] = vulkan_pattern_from(pattern, words.offset);
    }
    for (uint64_t done = 0; done < words.size; done += sizeof repeats) {
        recording->device->vk.vkCmdUpdateBuffer(recording->commands, words.buffer->handle,
                                                words.offset + done,
                                                min_u64(words.size - done, sizeof repeats), repeats);
    }
}

static void fill_by_transfer(vulkan_recording *recording, backend_range range, uint64_t pattern) {
    range_split split = split_range(range, sizeof(uint32_t), sizeof(uint32_t));
    fill_bytes(recording, part_of(range, 0, split.head), pattern);
    fill_bytes(recording, part_of(range, split.head + split.body, split.tail), pattern);
    backend_range words = part_of(range, split.head, split.body);
    if (repeats_one_word(pattern)) {
        fill_with_word(recording, words, (uint32_t)pattern);
    } else {
        fill_inline(recording, words, pattern);
    }
}

static twq_status fill_by_shader(vulkan_recording *recording, backend_range range, uint64_t pattern) {
    const twq_device_info *info = &recording->device->physical.described.info;
    /* Each launch fills one piece, which must fit the device's limits. */
    uint64_t max_bytes = min_u64(info->max_binding_bytes, TRANSFER_PIECE_BYTES);
    uint64_t piece = min_u64(max_bytes / FILL_GROUP_BYTES, info->max_groups.x) * FILL_GROUP_BYTES;
    for (uint64_t done = 0; done < range.size; done += piece) {
        backend_range binding = part_of(range, done, min_u64(range.size - done, piece));
        fill_params params = {{(uint32_t)pattern, (uint32_t)(pattern >> 32)},
                              (uint32_t)(binding.size / VECTOR_BYTES)};
        step launch = vulkan_builtin_launch(divide_up(binding.size, FILL_GROUP_BYTES), &binding, &params);
        TRY(vulkan_record_builtin(recording, BUILTIN_FILL, launch));
    }
    return TWQ_OK;
}

/* Divides a fill between the shader, which does the body, and transfer commands, which do the head and the
 * tail. A fill that does not need the shader is all head. */
static range_split split_fill(backend_range range, uint64_t pattern) {
    if (repeats_one_word(pattern) || range.size <= INLINE_FILL_BYTES) {
        return (range_split){.head = range.size};
    }
    return split_range(range, shader_alignment(range.buffer->device), VECTOR_BYTES);
}

VkPipelineStageFlags vulkan_fill_stages(backend_range range, uint64_t pattern) {
    return stages_of(split_fill(range, pattern));
}

twq_status vulkan_record_fill(vulkan_recording *recording, backend_range range, uint64_t pattern) {
    range_split split = split_fill(range, pattern);
    fill_by_transfer(recording, part_of(range, 0, split.head), pattern);
    fill_by_transfer(recording, part_of(range, split.head + split.body, split.tail), pattern);
    if (split.body == 0) {
        return TWQ_OK;
    }
    return fill_by_shader(recording, part_of(range, split.head, split.body), pattern);
}
