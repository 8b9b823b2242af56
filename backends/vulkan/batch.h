/* The command buffers that a queue has in flight in one queue family, and the finished ones that it reuses.
 */
#ifndef TWINQ_VULKAN_BATCH_H
#define TWINQ_VULKAN_BATCH_H

#include "backends/vulkan/recording.h"

/* Zero-initialise it. */
typedef struct vulkan_batches {
    VkCommandPool pool;
    struct vulkan_batch *oldest, *newest; /* in flight */
    struct vulkan_batch *idle;
} vulkan_batches;

/* Begins a recording. Unless vulkan_batches_commit follows, the next call takes it again. */
twq_status vulkan_batches_begin(vulkan_batches *batches, backend_device *device, uint32_t family,
                                vulkan_recording **recording);

/* Notes that the recording was submitted, and is in use until the timeline has `value`. */
void vulkan_batches_commit(vulkan_batches *batches, uint64_t value, size_t steps);

/* Makes the batches up to a value of the timeline idle, and returns the steps that they held. */
size_t vulkan_batches_retire(vulkan_batches *batches, uint64_t value);

void vulkan_batches_free(vulkan_batches *batches, const backend_device *device);

#endif
