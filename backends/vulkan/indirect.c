#include "backends/vulkan/indirect.h"

#include "backends/vulkan/buffer.h"

static uint64_t binding_alignment(const backend_device *device) {
    return max_u64(device->physical.described.info.binding_alignment, sizeof(uint32_t));
}

bound_words vulkan_bind_words(backend_range words) {
    uint64_t skew = words.offset % binding_alignment(words.buffer->device);
    return (bound_words){{words.buffer, words.offset - skew, skew + words.size},
                         (uint32_t)(skew / sizeof(uint32_t))};
}

twq_status vulkan_slots_create(backend_device *device, size_t count, uint64_t size, backend_buffer **slots) {
    backend_kernel *guard = NULL;
    TRY(vulkan_builtin_get(device, BUILTIN_GUARD, &guard));
    buffer_request request = {.size = count * round_up(size, binding_alignment(device)),
                              .memory = TWQ_MEMORY_DEVICE};
    buffer_report report;
    return vulkan_buffer_create(device, &request, slots, &report);
}

backend_range vulkan_slot(backend_buffer *slots, size_t index, uint64_t size) {
    return (backend_range){slots, index * round_up(size, binding_alignment(slots->device)), size};
}

twq_status vulkan_record_guard(vulkan_recording *recording, backend_range grids, backend_range slot,
                               vulkan_condition condition) {
    bound_words source = vulkan_bind_words(grids);
    bound_words word = condition.stop ? vulkan_bind_words(condition.word) : source;
    guard_params params = {
        .max_groups = recording->device->physical.described.info.max_groups,
        .count = (uint32_t)(grids.size / VULKAN_GRID_BYTES),
        .first = source.first,
        .word = word.first,
        .stop = condition.stop,
    };
    backend_range bindings[] = {slot, source.binding, word.binding};
    step launch = vulkan_builtin_launch(divide_up(params.count, BUILTIN_INVOCATIONS), bindings, &params);
    return vulkan_record_builtin(recording, BUILTIN_GUARD, launch);
}

twq_status vulkan_record_guarded(vulkan_recording *recording, const step *work, backend_range grid) {
    step guarded = *work;
    guarded.launch.indirect = grid;
    return vulkan_record_step(recording, &guarded);
}
