/* Recording a replay of a graph into command buffers of the queue's, which uses them again once the replay
 * has run. A replay needs this if it is timed, if it repeats, or if the graph's form is split (form.h). */
#ifndef TWINQ_VULKAN_REPLAY_H
#define TWINQ_VULKAN_REPLAY_H

#include "backends/vulkan/form.h"
#include "backends/vulkan/queue.h"

typedef struct vulkan_replay {
    backend_queue *queue;
    /* The caller sets this if the graph is known to run briefly, and has no transfers that may alias. A batch
     * then ignores the plan's cuts, and may have any number of levels. */
    bool is_brief;
    vulkan_recording *recording;     /* the batch that is being recorded */
    batch_load load;                 /* what that holds */
    bool has_secondary;              /* it executes a secondary command buffer */
    vulkan_command_list finished;    /* the batches before it */
    VkCommandBufferUsageFlags usage; /* of the batches from now on */
    /* The batches from `loop_start` on run `loop_times`, unless that is 0. */
    size_t loop_start;
    uint32_t loop_times;
} vulkan_replay;

/* vulkan_replay_end must follow, after a failure too. */
twq_status vulkan_replay_begin(vulkan_replay *replay, backend_queue *queue);

/* Adds a pass in a split form. */
twq_status vulkan_replay_add(vulkan_replay *replay, const vulkan_form *form, const vulkan_pass *pass);

/* Makes all that is added from now on run this many times, although it is recorded only once. */
twq_status vulkan_replay_loop(vulkan_replay *replay, uint32_t times);

/* Adds a pass with timestamps, as backend.graph_replay_timed gives them. It needs no form. */
twq_status vulkan_replay_add_timed(vulkan_replay *replay, const vulkan_pass *pass, backend_event **times);

/* Enqueues the replay under the graph's label, if `status` is TWQ_OK. Otherwise it returns that. */
twq_status vulkan_replay_end(vulkan_replay *replay, const char *label, twq_status status);

#endif
