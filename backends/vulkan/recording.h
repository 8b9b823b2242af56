/* Turning steps into a command buffer, for queues and graphs alike. */
#ifndef TWINQ_VULKAN_RECORDING_H
#define TWINQ_VULKAN_RECORDING_H

#include "backends/vulkan/device.h"
#include "base/array.h"

/* A driver's watchdog times each submission, so one never holds more than this. */
enum { VULKAN_BATCH_STEPS = 256 };
#define VULKAN_BATCH_WEIGHT (UINT64_C(1) << 26)

/* A command buffer with the descriptor sets that it uses. Zero-initialise it. */
typedef struct vulkan_recording {
    backend_device *device;
    VkCommandBuffer commands;
    ARRAY(VkDescriptorPool) pools;
    size_t pools_used;
    uint32_t descriptors_left;     /* in the last pool used */
    const backend_kernel *kernel;  /* the one that is bound */
    const backend_range *bindings; /* the same, if they are a step's */
} vulkan_recording;

twq_status vulkan_command_pool_create(backend_device *device, uint32_t family, VkCommandPool *pool);

/* Starts the recording afresh. Its command buffer comes from `pool`, and is freed with it. */
twq_status vulkan_recording_begin(vulkan_recording *recording, backend_device *device, VkCommandPool pool,
                                  VkCommandBufferUsageFlags usage);
twq_status vulkan_recording_end(vulkan_recording *recording);
void vulkan_recording_free(vulkan_recording *recording);

/* Orders what follows in the `after` stages behind all that came before in the `before` stages. */
void vulkan_record_barrier(vulkan_recording *recording, VkPipelineStageFlags before,
                           VkPipelineStageFlags after);

typedef enum handover { HANDOVER_ACQUIRE, HANDOVER_RELEASE } handover;

/* Takes ranges of shareable buffers from the other API, or gives them back, on a queue of `family`. */
void vulkan_record_handover(vulkan_recording *recording, const backend_range *ranges, size_t count,
                            handover direction, uint32_t family);

/* The step must stay as it is until the recording ends. */
twq_status vulkan_record_step(vulkan_recording *recording, const step *work);

/* Stamps the end of all earlier work. The GPU must have finished with the query. */
void vulkan_record_timestamp(vulkan_recording *recording, VkQueryPool queries, uint32_t query);

/* The stages in which a step runs. */
VkPipelineStageFlags vulkan_step_stages(const step *work);

/* A rough measure of a step's length: its invocations, or the 16-byte pieces that it moves. A launch whose
 * arithmetic is known weighs at least its share of max_submission_flops. */
uint64_t vulkan_step_weight(const step *work);

#endif
