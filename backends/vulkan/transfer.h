/* Copies and fills, at any offset and size. */
#ifndef TWINQ_VULKAN_TRANSFER_H
#define TWINQ_VULKAN_TRANSFER_H

#include "vulkan/recording.h"

twq_status vulkan_record_copy(vulkan_recording *recording, native_range to, native_range from);
VkPipelineStageFlags vulkan_copy_stages(native_range to, native_range from);

/* The copy engine that should run a copy, or NULL to leave it on the queue's own VkQueue. */
hardware_queue *vulkan_copy_engine(native_range to, native_range from);

void vulkan_record_fill(vulkan_recording *recording, native_range range, uint32_t pattern);

#endif
