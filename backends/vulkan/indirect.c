#include "backends/vulkan/indirect.h"

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/builtin.h"

enum { GRID_BYTES = sizeof(VkDispatchIndirectCommand) };

static uint64_t binding_alignment(const backend_device *device) {
    return max_u64(device->physical.described.info.binding_alignment, sizeof(uint32_t));
}

/* Each slot can be bound by itself. */
static uint64_t slot_stride(const backend_device *device) {
    return round_up(GRID_BYTES, binding_alignment(device));
}

twq_status vulkan_grid_slots_create(backend_device *device, size_t count, backend_buffer **slots) {
    backend_kernel *guard = NULL;
    TRY(vulkan_builtin_get(device, BUILTIN_GUARD, &guard));
    buffer_request request = {.size = count * slot_stride(device), .memory = TWQ_MEMORY_DEVICE};
    buffer_report report;
    return vulkan_buffer_create(device, &request, slots, &report);
}

backend_range vulkan_grid_slot(backend_buffer *slots, size_t index) {
    return (backend_range){slots, index * slot_stride(slots->device), GRID_BYTES};
}

twq_status vulkan_record_guard(vulkan_recording *recording, backend_range words, backend_range slot) {
    backend_device *device = recording->device;
    uint64_t skew = words.offset % binding_alignment(device);
    backend_range bindings[] = {slot, {words.buffer, words.offset - skew, skew + GRID_BYTES}};
    guard_params params = {device->physical.described.info.max_groups, (uint32_t)(skew / sizeof(uint32_t))};
    return vulkan_record_builtin(recording, BUILTIN_GUARD, 1, bindings, &params);
}

twq_status vulkan_record_guarded(vulkan_recording *recording, const step *work, backend_range slot) {
    step guarded = *work;
    guarded.launch.indirect = slot;
    return vulkan_record_step(recording, &guarded);
}
