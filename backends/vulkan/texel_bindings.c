#include "backends/vulkan/texel_bindings.h"

#include <string.h>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/kernel.h"
#include "shader/limits.h"
#include "shader/spirv/bounds_checks/bounds_checks.h"

/* A launch looks this far back for a view that it can use again. */
enum { RECENT_VIEWS = 16 };

/* A page holds the bits of the largest kernel several times over. */
enum { PAGE_BYTES = 4 * SHADER_MAX_SLOTS * sizeof(uint32_t) };

void texel_bindings_reset(texel_bindings *bindings, const backend_device *device) {
    for (size_t i = 0; i < bindings->views.count; i++) {
        device->vk.vkDestroyBufferView(device->handle, bindings->views.items[i].handle, NULL);
    }
    bindings->views.count = 0;
    bindings->bytes_used = 0;
}

void texel_bindings_free(texel_bindings *bindings, const backend_device *device) {
    texel_bindings_reset(bindings, device);
    for (size_t i = 0; i < bindings->pages.count; i++) {
        vulkan_buffer_destroy(bindings->pages.items[i]);
    }
    free((void *)bindings->pages.items);
    free(bindings->views.items);
}

twq_status texel_bindings_view(texel_bindings *bindings, const backend_device *device, backend_range range,
                               twq_format format, VkBufferView *view) {
    *view = VK_NULL_HANDLE;
    /* A view cannot be empty. Without null descriptors one texel stands in, which the checks keep shut. */
    range = range.buffer ? range : (backend_range){device->placeholder, 0, twq_format_size(format)};
    if (!range.buffer) {
        return TWQ_OK;
    }
    for (size_t age = 1; age <= min_u64(bindings->views.count, RECENT_VIEWS); age++) {
        const texel_view *known = &bindings->views.items[bindings->views.count - age];
        if (known->format == format && memcmp(&known->range, &range, sizeof range) == 0) {
            *view = known->handle;
            return TWQ_OK;
        }
    }
    VkBufferViewCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
        .buffer = range.buffer->handle,
        .format = vulkan_format(format),
        .offset = range.offset,
        .range = range.size,
    };
    TRY(ARRAY_RESERVE(&bindings->views, 1));
    TRY(VULKAN_CREATE(device->vk, vkCreateBufferView, view, device->handle, &info));
    bindings->views.items[bindings->views.count++] = (texel_view){range, format, *view};
    return TWQ_OK;
}

static twq_status take_bytes(texel_bindings *bindings, backend_device *device, uint64_t size,
                             backend_range *range) {
    uint64_t start = round_up(bindings->bytes_used, device->physical.described.info.uniform_alignment);
    start = start % PAGE_BYTES + size <= PAGE_BYTES ? start : round_up(start, PAGE_BYTES);
    if (start / PAGE_BYTES == bindings->pages.count) {
        buffer_request request = {.size = PAGE_BYTES, .memory = TWQ_MEMORY_UPLOAD};
        buffer_report report;
        TRY(ARRAY_RESERVE(&bindings->pages, 1));
        TRY(vulkan_buffer_create(device, &request, &bindings->pages.items[bindings->pages.count], &report));
        bindings->pages.count++;
    }
    *range = (backend_range){bindings->pages.items[start / PAGE_BYTES], start % PAGE_BYTES, size};
    bindings->bytes_used = start + size;
    return TWQ_OK;
}

twq_status texel_bindings_write_bits(texel_bindings *bindings, const step *work, backend_range *range) {
    const backend_kernel *kernel = work->launch.kernel;
    TRY(take_bytes(bindings, kernel->device,
                   round_up(kernel->slot_count, SLOTS_PER_VECTOR) * sizeof(uint32_t), range));
    uint32_t *words = (uint32_t *)((char *)range->buffer->block.pointer + range->offset);
    for (size_t slot = 0; slot < kernel->slot_count; slot++) {
        words[slot] = slot_bits_of(work->launch.images[slot].format) |
                      (work->launch.bindings[slot].buffer ? 0 : SLOT_IS_EMPTY);
    }
    return TWQ_OK;
}
