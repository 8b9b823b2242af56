/* Indirect launches on Vulkan.
 *
 * Vulkan leaves a dispatch undefined if a count is past the device's limit, or if it changes during the
 * dispatch, and it reads counts only from a buffer with the indirect usage. So a launch never takes its grid
 * from the program's words. A guard, which is a small launch of shaders/guard.comp, checks them first and
 * writes the grid to a slot in a buffer of the backend's. */
#ifndef TWINQ_VULKAN_INDIRECT_H
#define TWINQ_VULKAN_INDIRECT_H

#include "backends/vulkan/recording.h"

enum { VULKAN_GRID_BYTES = sizeof(VkDispatchIndirectCommand) };

/* The stages that must wait for a guard: the one that reads the slot, and the kernel, which may overwrite the
 * words. */
#define VULKAN_GUARDED_STAGES (VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)

/* A word of device memory that can make a guard write empty grids. A zeroed condition never does. */
typedef struct vulkan_condition {
    backend_range word;
    twq_stop stop;
} vulkan_condition;

/* A range of whole words as a shader reaches it, through a binding that may have to begin before it. */
typedef struct bound_words {
    backend_range binding;
    uint32_t first; /* the index of the range's first word in the binding */
} bound_words;

bound_words vulkan_bind_words(backend_range words);

/* Creates a buffer with `count` slots of `size` bytes, each of which can be bound by itself. It also creates
 * the guard's kernel, so that recording needs no compiler. */
twq_status vulkan_slots_create(backend_device *device, size_t count, uint64_t size, backend_buffer **slots);
backend_range vulkan_slot(backend_buffer *slots, size_t index, uint64_t size);

/* Records a guard of one or more adjacent grids, which runs in the compute stage. */
twq_status vulkan_record_guard(vulkan_recording *recording, backend_range grids, backend_range slot,
                               vulkan_condition condition);

/* Records a launch with a grid that a guard has written. A barrier must lie between the guard and this. */
twq_status vulkan_record_guarded(vulkan_recording *recording, const step *work, backend_range grid);

#endif
