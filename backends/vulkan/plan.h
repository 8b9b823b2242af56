/* The plan of a pass over a graph: what goes into its command buffers, in order.
 *
 * The nodes are taken level by level, with a barrier between levels. There is none within a level, so its
 * steps can overlap on one queue.
 *
 * A barrier that lets a dispatch read its grid is slow. So the guards (indirect.h) of all indirect launches
 * up to the next node that may write a grid run together, and share one such barrier. Where they
 * can, they run beside the level before the first of those launches. */
#ifndef TWINQ_VULKAN_PLAN_H
#define TWINQ_VULKAN_PLAN_H

#include "backends/vulkan/gate.h"

/* A graph is recorded before anything is known about how long its kernels run. So each batch holds only a
 * limited number of levels, to stay clear of the driver's watchdog. */
enum { VULKAN_MAX_BATCH_LEVELS = 64 };

typedef enum action_kind {
    ACTION_BARRIER,
    ACTION_GATE,  /* the start of a gated pass (gate.h) */
    ACTION_GUARD, /* the guard of a node */
    ACTION_STEP,  /* the step of a node */
    ACTION_CUT,   /* the end of a batch */
} action_kind;

typedef struct vulkan_action {
    action_kind kind;
    bool varies;       /* what it records may differ from one pass to the next */
    bool begins_level; /* it is the first step of a level */
    union {
        struct {
            uint32_t node;
            uint32_t slot; /* for an indirect launch, which of the grid slots it uses */
        };
        struct {
            VkPipelineStageFlags before;
            VkPipelineStageFlags after;
        };
    };
} vulkan_action;

typedef ARRAY(vulkan_action) vulkan_plan;

/* What a plan is made from, and what its actions refer to. */
typedef struct vulkan_pass {
    const graph_node *nodes;
    size_t count;
    const bool *varies;         /* for each node, whether updates are expected; NULL if none are */
    backend_buffer *grid_slots; /* at least one for each indirect launch */
    const vulkan_gate *gate;    /* NULL if the pass always runs */
    vulkan_condition condition; /* the gate's */
} vulkan_pass;

/* How much a batch holds, in each of the measures that keep it clear of the driver's watchdog. */
typedef struct batch_load {
    uint64_t steps;
    uint64_t levels;
    uint64_t weight; /* see vulkan_step_weight */
} batch_load;

batch_load vulkan_action_load(const vulkan_pass *pass, const vulkan_action *action);

/* Adds to a batch's load, and returns whether the batch can hold the sum. An empty batch holds anything. */
bool vulkan_load_add(batch_load *load, batch_load more);

/* Fills in an empty plan, which the caller frees, after a failure too.
 *
 * A plain pass follows all earlier work, and the host can see its results. A gated one has no barrier at its
 * start, and ends with one for the next pass. */
twq_status vulkan_plan_pass(const vulkan_pass *pass, vulkan_plan *plan);

/* A cut records nothing. */
twq_status vulkan_record_action(vulkan_recording *recording, const vulkan_pass *pass,
                                const vulkan_action *action);

#endif
