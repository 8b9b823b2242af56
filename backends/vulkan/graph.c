#include "backends/vulkan/graph.h"

#include <string.h>

#include "backends/vulkan/aliasing.h"
#include "backends/vulkan/buffer.h"
#include "backends/vulkan/replay.h"

/* After every so many replays, the nodes that had no update during them stop varying. */
enum { REPLAYS_TO_SETTLE = 256 };

/* A replay that has finished within this time is far from any watchdog's limit. */
#define BRIEF_NS UINT64_C(100000000)

/* A skipped pass still costs the GPU about a microsecond for each step, and its gate costs as much as
 * GATE_STEPS. So a repeat enqueues at most MAX_REPEAT_PASSES, with MAX_REPEAT_STEPS in all. If more are
 * allowed than that, the host must wait in any case. The repeat then begins with about FIRST_REPEAT_STEPS,
 * and goes on with half as many passes as have run. */
enum { GATE_STEPS = 4, MAX_REPEAT_PASSES = 128, MAX_REPEAT_STEPS = 4096, FIRST_REPEAT_STEPS = 128 };
_Static_assert((int)MAX_REPEAT_STEPS <= (int)VULKAN_MAX_GATED_NODES,
               "the gate must take any graph that repeats");

struct backend_graph {
    backend_device *device;
    const graph_node *nodes;
    size_t count;
    const char *label;          /* for tools, or NULL */
    backend_buffer *grid_slots; /* NULL if there is no indirect launch */

    /* These are indexed by queue family, and recorded on first use. */
    vulkan_form plain_forms[VULKAN_MAX_FAMILIES];
    vulkan_form gated_forms[VULKAN_MAX_FAMILIES];
    vulkan_command_set *outdated; /* from discarded forms, which earlier replays may be using */

    /* These have an item for each node, and are NULL until the first update. */
    bool *varies;
    bool *was_updated; /* since the nodes last settled */
    uint32_t replays_since_settling;

    /* The latest replay of a split form. Its queue may no longer exist. */
    struct {
        const backend_queue *queue;
        uint64_t value; /* of that queue's timeline, at the replay's end */
        uint64_t start_ns;
    } latest;
    bool may_alias; /* one of its transfers may, as in aliasing.h */

    vulkan_gate gate;
    /* The passes of the latest repeat that have been enqueued, and those that have not. */
    uint32_t passes_done;
    uint32_t passes_left;
};

static vulkan_pass plain_pass(const backend_graph *graph) {
    return (vulkan_pass){.nodes = graph->nodes,
                         .count = graph->count,
                         .varies = graph->varies,
                         .grid_slots = graph->grid_slots};
}

static void discard_forms(backend_graph *graph) {
    for (size_t i = 0; i < VULKAN_MAX_FAMILIES; i++) {
        vulkan_form_discard(&graph->plain_forms[i], &graph->outdated);
        vulkan_form_discard(&graph->gated_forms[i], &graph->outdated);
    }
}

static twq_status prepare(backend_graph *graph) {
    size_t indirect_count = 0;
    for (size_t i = 0; i < graph->count; i++) {
        indirect_count += step_is_indirect(graph->nodes[i].work);
        graph->may_alias |= vulkan_transfer_may_alias(graph->nodes[i].work);
    }
    if (indirect_count > 0) {
        TRY(vulkan_slots_create(graph->device, indirect_count, VULKAN_GRID_BYTES, &graph->grid_slots));
    }
    uint32_t family = graph->device->families[0];
    vulkan_pass pass = plain_pass(graph);
    return vulkan_form_record(&graph->plain_forms[family], graph->device, family, &pass);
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
    twq_status status = prepare(made);
    if (status != TWQ_OK) {
        vulkan_graph_destroy(made);
        return status;
    }
    *graph = made;
    return TWQ_OK;
}

void vulkan_graph_destroy(backend_graph *graph) {
    discard_forms(graph);
    vulkan_command_sets_destroy(&graph->outdated, UINT64_MAX);
    vulkan_gate_free(&graph->gate);
    if (graph->grid_slots) {
        vulkan_buffer_destroy(graph->grid_slots);
    }
    free(graph->varies);
    free(graph);
}

twq_status vulkan_graph_update(backend_graph *graph, size_t node) {
    if (!graph->varies) {
        graph->varies = NEW_ARRAY(bool, 2 * graph->count);
        if (!graph->varies) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
        graph->was_updated = graph->varies + graph->count;
    }
    if (!graph->varies[node]) {
        graph->varies[node] = true;
        discard_forms(graph);
    }
    graph->was_updated[node] = true;
    return TWQ_OK;
}

/* Counts a replay, and now and then moves the nodes that are no longer updated back into the forms. */
static void settle_nodes(backend_graph *graph) {
    if (!graph->varies || ++graph->replays_since_settling < REPLAYS_TO_SETTLE) {
        return;
    }
    if (memcmp(graph->varies, graph->was_updated, graph->count * sizeof(bool)) != 0) {
        memcpy(graph->varies, graph->was_updated, graph->count * sizeof(bool));
        discard_forms(graph);
    }
    memset(graph->was_updated, 0, graph->count * sizeof(bool));
    graph->replays_since_settling = 0;
}

static twq_status begin_replay(backend_graph *graph) {
    settle_nodes(graph);
    return vulkan_device_check_launch(graph->device);
}

/* A replay follows all earlier ones, so once it has finished, nothing uses the outdated command buffers. */
static twq_status end_replay(backend_queue *queue, backend_graph *graph, twq_status status) {
    if (status == TWQ_OK) {
        vulkan_command_sets_move(&queue->outdated, &graph->outdated, queue->submitted + 1);
    }
    return status;
}

/* Notes that a replay begins, and returns whether the one before it is known to have been brief. */
static bool note_replay(backend_graph *graph, const backend_queue *queue) {
    uint64_t now = clock_nanoseconds();
    bool was_brief = graph->latest.queue == queue && now - graph->latest.start_ns < BRIEF_NS &&
                     atomic_load(&queue->timeline->reached) >= graph->latest.value;
    graph->latest.queue = queue;
    graph->latest.value = queue->submitted + 1;
    graph->latest.start_ns = now;
    return was_brief;
}

twq_status vulkan_graph_replay(backend_queue *queue, backend_graph *graph) {
    TRY(begin_replay(graph));
    vulkan_form *form = &graph->plain_forms[queue->hardware->family];
    vulkan_pass pass = plain_pass(graph);
    TRY(vulkan_form_record(form, graph->device, queue->hardware->family, &pass));
    if (form->primaries.count > 0) {
        return end_replay(queue, graph, vulkan_queue_replay(queue, graph->label, &form->primaries));
    }
    vulkan_replay replay;
    twq_status status = vulkan_replay_begin(&replay, queue);
    if (status == TWQ_OK) {
        replay.is_brief = note_replay(graph, queue) && !graph->may_alias;
        status = vulkan_replay_add(&replay, form, &pass);
    }
    return end_replay(queue, graph, vulkan_replay_end(&replay, graph->label, status));
}

twq_status vulkan_graph_replay_timed(backend_queue *queue, backend_graph *graph, backend_event **times) {
    TRY(begin_replay(graph));
    vulkan_pass pass = plain_pass(graph);
    vulkan_replay replay;
    twq_status status = vulkan_replay_begin(&replay, queue);
    if (status == TWQ_OK) {
        status = vulkan_replay_add_timed(&replay, &pass, times);
    }
    return end_replay(queue, graph, vulkan_replay_end(&replay, graph->label, status));
}

/* Chooses how many of the allowed passes to enqueue at once, when `done` have already run. */
static uint32_t choose_passes(const backend_graph *graph, uint32_t allowed, uint32_t done) {
    for (size_t i = 0; i < graph->count; i++) {
        if (!vulkan_gate_takes(graph->nodes[i].work)) {
            return 1;
        }
    }
    uint64_t steps = graph->count + GATE_STEPS;
    uint64_t most = min_u64(MAX_REPEAT_STEPS / steps, MAX_REPEAT_PASSES);
    if (done == 0 && allowed <= most) {
        return allowed;
    }
    uint64_t wanted = max_u64(FIRST_REPEAT_STEPS / steps, done / 2);
    return (uint32_t)max_u64(min_u64(min_u64(wanted, most), allowed), 1);
}

/* All passes but the first are the same. So as many as a batch can hold are recorded once and submitted again
 * and again, after the first pass and those that are left over. */
static twq_status add_passes(vulkan_replay *replay, backend_graph *graph, const repeat_request *request,
                             uint32_t count) {
    uint32_t family = replay->queue->hardware->family;
    vulkan_form *form = &graph->gated_forms[family];
    vulkan_pass pass = plain_pass(graph);
    pass.gate = &graph->gate;
    TRY(vulkan_gate_prepare(&graph->gate, graph->device, graph->count));
    TRY(vulkan_form_record(form, graph->device, family, &pass));
    vulkan_record_gate_grids(replay->recording, &graph->gate, graph->nodes);
    TRY(vulkan_replay_add(replay, form, &pass));
    pass.condition =
        (vulkan_condition){request->word, request->stops_if_zero ? TWQ_STOP_IF_ZERO : TWQ_STOP_IF_NONZERO};
    uint32_t levels = graph->nodes[graph->count - 1].level + 2; /* the gate is a level too */
    uint32_t loop_passes = (uint32_t)max_u64(VULKAN_MAX_BATCH_LEVELS / levels, 1);
    for (uint32_t i = 0; i < (count - 1) % loop_passes; i++) {
        TRY(vulkan_replay_add(replay, form, &pass));
    }
    if (count > loop_passes) {
        TRY(vulkan_replay_loop(replay, (count - 1) / loop_passes));
        for (uint32_t i = 0; i < loop_passes; i++) {
            TRY(vulkan_replay_add(replay, form, &pass));
        }
    }
    vulkan_record_barrier(replay->recording, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                          VK_PIPELINE_STAGE_HOST_BIT);
    return TWQ_OK;
}

twq_status vulkan_graph_repeat(backend_queue *queue, backend_graph *graph, const repeat_request *request,
                               uint32_t *enqueued) {
    /* A request for just the passes that the last one left is taken to continue it. */
    uint32_t done = request->passes == graph->passes_left ? graph->passes_done : 0;
    *enqueued = choose_passes(graph, request->passes, done);
    graph->passes_done = done + *enqueued;
    graph->passes_left = request->passes - *enqueued;
    if (*enqueued == 1) {
        return vulkan_graph_replay(queue, graph);
    }
    TRY(begin_replay(graph));
    vulkan_replay replay;
    twq_status status = vulkan_replay_begin(&replay, queue);
    if (status == TWQ_OK) {
        status = add_passes(&replay, graph, request, *enqueued);
    }
    return end_replay(queue, graph, vulkan_replay_end(&replay, graph->label, status));
}

void vulkan_graph_name(backend_graph *graph, const char *label) {
    graph->label = label;
}
