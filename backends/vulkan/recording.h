/* Recording steps, barriers and timestamps into a command buffer, for queues and graphs alike. */
#ifndef TWINQ_VULKAN_RECORDING_H
#define TWINQ_VULKAN_RECORDING_H

#include "backends/vulkan/builtin.h"
#include "backends/vulkan/descriptors.h"

/* A driver's watchdog times each submission. So a batch holds at most this many steps and, unless it is a
 * single step, at most this much weight (see vulkan_step_weight). */
enum { VULKAN_MAX_BATCH_STEPS = 256 };
#define VULKAN_MAX_BATCH_WEIGHT (UINT64_C(1) << 26)

/* A command buffer, with the pools of the descriptor sets that it uses. It must start out zeroed, but
 * for the level of a secondary one. */
typedef struct vulkan_recording {
    backend_device *device;
    VkCommandBufferLevel level;
    VkCommandBuffer commands;
    bool is_open; /* it has been begun, and not ended */
    vulkan_descriptors descriptors;
    const backend_kernel *kernel; /* the one that is bound, or NULL */
} vulkan_recording;

typedef ARRAY(VkCommandBuffer) vulkan_command_list;

twq_status vulkan_command_pool_create(backend_device *device, uint32_t family, VkCommandPool *pool);

/* Begins to record, and discards what was recorded before. The command buffer comes from `pool`, and is freed
 * when that is destroyed. */
twq_status vulkan_recording_begin(vulkan_recording *recording, backend_device *device, VkCommandPool pool,
                                  VkCommandBufferUsageFlags usage);
twq_status vulkan_recording_end(vulkan_recording *recording);
void vulkan_recording_free(vulkan_recording *recording);

/* Records a memory barrier. Later commands in the `after` stages wait for earlier commands in the `before`
 * stages, and see what they wrote. */
void vulkan_record_barrier(vulkan_recording *recording, VkPipelineStageFlags before,
                           VkPipelineStageFlags after);

typedef enum ownership_transfer { OWNERSHIP_ACQUIRE, OWNERSHIP_RELEASE } ownership_transfer;

/* Records that a queue of `family` acquires ranges of shareable buffers from the other API, or releases them
 * to it. */
void vulkan_record_ownership_transfer(vulkan_recording *recording, const backend_range *ranges, size_t count,
                                      ownership_transfer direction, uint32_t family);

/* The step's bindings must stay valid and unchanged until the recording ends. An indirect launch
 * must have been guarded (indirect.h). */
twq_status vulkan_record_step(vulkan_recording *recording, const step *work);

/* Records a launch of a built-in shader. The bindings and the params are needed only during the call. */
twq_status vulkan_record_builtin(vulkan_recording *recording, vulkan_builtin which, step launch);

/* Records the execution of a secondary command buffer. */
void vulkan_record_secondary(vulkan_recording *recording, VkCommandBuffer secondary);

/* Resets a query, and writes to it the time at which all earlier work has passed a stage. The GPU must have
 * finished with the query's previous use. */
void vulkan_record_timestamp(vulkan_recording *recording, VkPipelineStageFlagBits stage, VkQueryPool queries,
                             uint32_t query);

/* The pipeline stages in which a step runs. */
VkPipelineStageFlags vulkan_step_stages(const step *work);

/* A rough measure of how long a step runs: its number of invocations, or of the 16-byte pieces that it moves.
 * A launch whose arithmetic is known weighs more if necessary, so that max_submission_flops fills a batch. */
uint64_t vulkan_step_weight(const step *work);

#endif
