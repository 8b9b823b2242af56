/* A batch is a command buffer that a queue records for one use. This file keeps track of a queue's
 * batches in one queue family: those in flight, and the finished ones, which are used again. */
#ifndef TWINQ_VULKAN_BATCH_H
#define TWINQ_VULKAN_BATCH_H

#include "backends/vulkan/recording.h"

/* A zeroed struct is an empty set of batches. */
typedef struct vulkan_batches {
    VkCommandPool pool;
    /* The batches in flight, in the order of their submission. */
    struct vulkan_batch *oldest;
    struct vulkan_batch *newest;
    /* The finished batches. The first of them is the one that gets recorded. */
    struct vulkan_batch *idle;
} vulkan_batches;

/* Begins to record a batch. If vulkan_batches_commit does not follow, the next call reuses the same batch. */
twq_status vulkan_batches_begin(vulkan_batches *batches, backend_device *device, uint32_t family,
                                VkCommandBufferUsageFlags usage, vulkan_recording **recording);

/* Notes that the batch has been submitted, and is in flight until the queue's timeline reaches `value`. */
void vulkan_batches_commit(vulkan_batches *batches, uint64_t value, size_t steps);

/* Makes idle the batches that have finished once the timeline has reached `value`. Returns how many steps
 * they held. */
size_t vulkan_batches_retire(vulkan_batches *batches, uint64_t value);

/* The GPU must have finished all of the batches. */
void vulkan_batches_free(vulkan_batches *batches, const backend_device *device);

#endif
