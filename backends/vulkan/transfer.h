/* Recording copies and fills, at any offset and of any size. */
#ifndef TWINQ_VULKAN_TRANSFER_H
#define TWINQ_VULKAN_TRANSFER_H

#include "backends/vulkan/recording.h"

twq_status vulkan_record_copy(vulkan_recording *recording, backend_range to, backend_range from);
/* The pipeline stages in which vulkan_record_copy does a copy: transfer, compute, or both. */
VkPipelineStageFlags vulkan_copy_stages(backend_range to, backend_range from);

/* Returns the DMA queue that should run a copy, or NULL if it should stay on the queue's own VkQueue. */
hardware_queue *vulkan_dma_queue(backend_range to, backend_range from);

/* Returns a fill's pattern as it repeats from a byte of the buffer on. */
uint64_t vulkan_pattern_from(uint64_t pattern, uint64_t offset);

/* The pattern is as in `step`. */
twq_status vulkan_record_fill(vulkan_recording *recording, backend_range range, uint64_t pattern);
/* The pipeline stages in which vulkan_record_fill does a fill: transfer, compute, or both. */
VkPipelineStageFlags vulkan_fill_stages(backend_range range, uint64_t pattern);

#endif
