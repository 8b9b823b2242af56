/* Indirect launches on Vulkan.
 *
 * Vulkan leaves a dispatch undefined if a count is past the device's limit, or if it changes during the
 * dispatch, and it reads counts only from a buffer with the indirect usage. So a launch never takes its grid
 * from the program's words. A guard, which is a small launch of shaders/guard.comp, checks them first and
 * writes the grid to a slot in a buffer of the backend's. */
#ifndef TWINQ_VULKAN_INDIRECT_H
#define TWINQ_VULKAN_INDIRECT_H

#include "backends/vulkan/recording.h"

/* The stages that must wait for a guard: the one that reads the slot, and the kernel, which may overwrite the
 * words. */
#define VULKAN_GUARDED_STAGES (VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)

static inline bool vulkan_step_is_indirect(const step *work) {
    return work->kind == STEP_LAUNCH && work->launch.indirect.buffer;
}

/* Creates a buffer with `count` slots, and the guard's kernel, so that recording needs no compiler. */
twq_status vulkan_grid_slots_create(backend_device *device, size_t count, backend_buffer **slots);
backend_range vulkan_grid_slot(backend_buffer *slots, size_t index);

/* Records a guard, which runs in the compute stage. */
twq_status vulkan_record_guard(vulkan_recording *recording, backend_range words, backend_range slot);

/* Records an indirect launch with the grid in a slot. A barrier must lie between the guard and this. */
twq_status vulkan_record_guarded(vulkan_recording *recording, const step *work, backend_range slot);

#endif
