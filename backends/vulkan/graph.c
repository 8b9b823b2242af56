#include "backends/vulkan/graph.h"

#include "backends/vulkan/aliasing.h"
#include "backends/vulkan/buffer.h"
#include "backends/vulkan/event.h"
#include "backends/vulkan/indirect.h"

/* A graph is recorded before anything is known about how long its kernels run. So each batch holds only a
 * limited number of levels, to stay clear of the driver's watchdog. */
enum { MAX_BATCH_LEVELS = 64 };

typedef ARRAY(VkCommandBuffer) command_list;

/* The graph's command buffers for one queue family. */
typedef struct recorded_graph {
    VkCommandPool pool;
    ARRAY(vulkan_recording) recordings;
    command_list commands; /* the command buffer of each recording */
} recorded_graph;

struct backend_graph {
    backend_device *device;
    const graph_node *nodes;
    size_t count;
    backend_buffer *grid_slots; /* one for each node, or NULL if there is no indirect launch */
    const char *label;          /* for tools, or NULL */
    recorded_graph families[VULKAN_MAX_FAMILIES]; /* indexed by queue family; recorded on first use */
};

/* How far recording has got. */
typedef struct graph_cursor {
    size_t node;                 /* the next node to record */
    VkPipelineStageFlags stages; /* the pipeline stages of the level that was begun last */
    /* For a timed replay, its queue and where its timers go. Otherwise NULL. */
    backend_queue *queue;
    backend_event **times;
} graph_cursor;

/* The pipeline stages of all steps in the level that begins at the node `first`. */
static VkPipelineStageFlags level_stages(const backend_graph *graph, size_t first) {
    VkPipelineStageFlags stages = 0;
    for (size_t i = first; i < graph->count && graph->nodes[i].level == graph->nodes[first].level; i++) {
        stages |= vulkan_step_stages(graph->nodes[i].work);
    }
    return stages;
}

/* Whether a node must not join the batch that begins at `first` (aliasing.h). */
static bool aliases_batch(const graph_node *first, const graph_node *node) {
    if (!vulkan_transfer_may_alias(node->work)) {
        return false;
    }
    for (const graph_node *earlier = first; earlier < node; earlier++) {
        if (vulkan_transfers_alias(node->work, earlier->work)) {
            return true;
        }
    }
    return false;
}

/* NVIDIA's driver starts nothing until a timestamp at the end of earlier work has been written. So there the
 * nodes of a level share one, after the last of them. */
static bool shares_end_with_next(const backend_graph *graph, size_t node) {
    return graph->device->physical.v10.vendorID == VENDOR_NVIDIA && node + 1 < graph->count &&
           graph->nodes[node + 1].level == graph->nodes[node].level;
}

/* Records the guards of all indirect launches in the level that begins at the node `first`. */
static twq_status record_guards(const backend_graph *graph, vulkan_recording *recording, size_t first,
                                VkPipelineStageFlags stages) {
    bool has_guards = false;
    for (size_t i = first; i < graph->count && graph->nodes[i].level == graph->nodes[first].level; i++) {
        const step *work = graph->nodes[i].work;
        if (vulkan_step_is_indirect(work)) {
            TRY(vulkan_record_guard(recording, work->launch.indirect,
                                    vulkan_grid_slot(graph->grid_slots, i)));
            has_guards = true;
        }
    }
    if (has_guards) {
        vulkan_record_barrier(recording, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                              stages | VULKAN_GUARDED_STAGES);
    }
    return TWQ_OK;
}

static twq_status record_work(const backend_graph *graph, vulkan_recording *recording, size_t node) {
    const step *work = graph->nodes[node].work;
    return vulkan_step_is_indirect(work)
               ? vulkan_record_guarded(recording, work, vulkan_grid_slot(graph->grid_slots, node))
               : vulkan_record_step(recording, work);
}

/* Records the cursor's node. Its first timestamp waits for nothing but the level's barrier. */
static twq_status record_node(const backend_graph *graph, vulkan_recording *recording,
                              const graph_cursor *at) {
    if (!at->times) {
        return record_work(graph, recording, at->node);
    }
    backend_event **times = &at->times[2 * at->node];
    TRY(vulkan_timer_record(at->queue, recording, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, &times[0]));
    TRY(record_work(graph, recording, at->node));
    if (shares_end_with_next(graph, at->node)) {
        return TWQ_OK;
    }
    return vulkan_timer_record(at->queue, recording, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, &times[1]);
}

/* Records as many nodes as one submission may hold. */
static twq_status record_batch(const backend_graph *graph, vulkan_recording *recording, graph_cursor *at) {
    size_t end = min_u64(at->node + VULKAN_MAX_BATCH_STEPS, graph->count);
    uint32_t end_level = graph->nodes[at->node].level + MAX_BATCH_LEVELS;
    uint64_t weight = 0;
    VkPipelineStageFlags timer_stage = at->times ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT : 0;
    for (size_t first = at->node; at->node < end && graph->nodes[at->node].level < end_level; at->node++) {
        const graph_node *node = &graph->nodes[at->node];
        weight += vulkan_step_weight(node->work);
        if (at->node > first &&
            (weight > VULKAN_MAX_BATCH_WEIGHT || aliases_batch(&graph->nodes[first], node))) {
            break;
        }
        if (at->node == 0 || node->level != node[-1].level) {
            VkPipelineStageFlags stages = level_stages(graph, at->node);
            vulkan_record_barrier(recording, at->stages, stages | timer_stage);
            TRY(record_guards(graph, recording, at->node, stages | timer_stage));
            at->stages = stages;
        }
        TRY(record_node(graph, recording, at));
    }
    if (at->node == graph->count) {
        vulkan_record_barrier(recording, at->stages, VK_PIPELINE_STAGE_HOST_BIT);
    }
    return vulkan_recording_end(recording);
}

static twq_status record_batches(const backend_graph *graph, uint32_t family, recorded_graph *recorded) {
    TRY(vulkan_command_pool_create(graph->device, family, &recorded->pool));
    graph_cursor at = {.stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT};
    while (at.node < graph->count) {
        TRY(ARRAY_PUSH(&recorded->recordings, (vulkan_recording){0}));
        vulkan_recording *recording = &recorded->recordings.items[recorded->recordings.count - 1];
        TRY(vulkan_recording_begin(recording, graph->device, recorded->pool,
                                   VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
        TRY(record_batch(graph, recording, &at));
        TRY(ARRAY_PUSH(&recorded->commands, recording->commands));
    }
    return TWQ_OK;
}

static void free_recorded(const backend_device *device, recorded_graph *recorded) {
    if (recorded->pool) {
        device->vk.vkDestroyCommandPool(device->handle, recorded->pool, NULL);
    }
    for (size_t i = 0; i < recorded->recordings.count; i++) {
        vulkan_recording_free(&recorded->recordings.items[i]);
    }
    free(recorded->recordings.items);
    free((void *)recorded->commands.items);
    *recorded = (recorded_graph){0};
}

/* Records the graph for a queue family, unless that has been done. */
static twq_status record_for_family(backend_graph *graph, uint32_t family) {
    recorded_graph *recorded = &graph->families[family];
    twq_status status = recorded->pool ? TWQ_OK : record_batches(graph, family, recorded);
    if (status != TWQ_OK) {
        free_recorded(graph->device, recorded);
    }
    return status;
}

static twq_status create_grid_slots(backend_graph *graph) {
    for (size_t i = 0; i < graph->count; i++) {
        if (vulkan_step_is_indirect(graph->nodes[i].work)) {
            return vulkan_grid_slots_create(graph->device, graph->count, &graph->grid_slots);
        }
    }
    return TWQ_OK;
}

twq_status vulkan_graph_create(backend_device *device, const graph_node *nodes, size_t count,
                               backend_graph **graph) {
    backend_graph *made = NEW(backend_graph);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    made->nodes = nodes;
    made->count = count;
    twq_status status = create_grid_slots(made);
    if (status == TWQ_OK) {
        status = record_for_family(made, device->families[0]);
    }
    if (status != TWQ_OK) {
        vulkan_graph_destroy(made);
        return status;
    }
    *graph = made;
    return TWQ_OK;
}

void vulkan_graph_destroy(backend_graph *graph) {
    for (size_t i = 0; i < VULKAN_MAX_FAMILIES; i++) {
        free_recorded(graph->device, &graph->families[i]);
    }
    if (graph->grid_slots) {
        vulkan_buffer_destroy(graph->grid_slots);
    }
    free(graph);
}

twq_status vulkan_graph_replay(backend_queue *queue, backend_graph *graph) {
    TRY(vulkan_device_check_launch(queue->device));
    TRY(record_for_family(graph, queue->hardware->family));
    const recorded_graph *recorded = &graph->families[queue->hardware->family];
    return vulkan_queue_replay(queue, graph->label, recorded->commands.items, recorded->commands.count);
}

/* The command buffer is one of the queue's, which uses it again once the replay has run. */
static twq_status record_timed_batch(const backend_graph *graph, graph_cursor *at, command_list *commands) {
    backend_queue *queue = at->queue;
    vulkan_recording *recording = NULL;
    TRY(vulkan_batches_begin(&queue->batches, queue->device, queue->hardware->family, &recording));
    TRY(record_batch(graph, recording, at));
    vulkan_batches_commit(&queue->batches, queue->submitted + 1, 0);
    return ARRAY_PUSH(commands, recording->commands);
}

twq_status vulkan_graph_replay_timed(backend_queue *queue, backend_graph *graph, backend_event **times) {
    TRY(vulkan_device_check_launch(queue->device));
    TRY(vulkan_queue_prepare_replay(queue));
    graph_cursor at = {.stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, .queue = queue, .times = times};
    command_list commands = {0};
    twq_status status = TWQ_OK;
    while (status == TWQ_OK && at.node < graph->count) {
        status = record_timed_batch(graph, &at, &commands);
    }
    if (status == TWQ_OK) {
        status = vulkan_queue_replay(queue, graph->label, commands.items, commands.count);
    }
    free((void *)commands.items);
    return status;
}

void vulkan_graph_name(backend_graph *graph, const char *label) {
    graph->label = label;
}
