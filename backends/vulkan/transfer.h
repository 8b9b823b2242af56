/* Copies and fills, at any offset and size. */
#ifndef TWINQ_VULKAN_TRANSFER_H
#define TWINQ_VULKAN_TRANSFER_H

#include "backends/vulkan/recording.h"

twq_status vulkan_record_copy(vulkan_recording *recording, backend_range to, backend_range from);
VkPipelineStageFlags vulkan_copy_stages(backend_range to, backend_range from);

/* The DMA queue that should run a copy, or NULL to leave it on the queue's own VkQueue. */
hardware_queue *vulkan_dma_queue(backend_range to, backend_range from);

void vulkan_record_fill(vulkan_recording *recording, backend_range range, uint32_t pattern);

/* NVIDIA's driver lets a transfer pass an earlier one, in spite of a barrier, if the two reach one memory
 * through different imports. Such transfers therefore go into separate submissions. The first call says
 * whether a step is a transfer over the program's own memory, and the second whether that one must be kept
 * apart from another step. */
bool vulkan_transfer_may_alias(const step *work);
bool vulkan_transfers_alias(const step *transfer, const step *other);

#endif
