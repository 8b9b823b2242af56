/* Replaying sealed graphs, and updating their commands between replays. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/graph.h"
#include "runtime/trace.h"

static twq_status check_sealed(twq_graph *graph) {
    TRY(device_check(graph->device));
    return atomic_load(&graph->sealed) ? TWQ_OK
                                       : FAIL(TWQ_ERROR_INVALID, "graph \"%s\" is not sealed", graph->label);
}

static void executable_free(object *self) {
    executable *old = (executable *)self;
    old->backend->graph_destroy(old->native);
    free(old);
}

/* The caller has made room in graph->outdated. */
static void outdate_executable(twq_graph *graph) {
    if (graph->executable) {
        graph->outdated.items[graph->outdated.count++] = graph->executable;
        graph->executable = NULL;
    }
}

static twq_status replan(twq_graph *graph) {
    TRY(ARRAY_RESERVE(&graph->outdated, 1));
    graph_plan plan = {.addressable_count = atomic_load(&graph->device->addressable_count)};
    twq_status status = graph_plan_build(graph->commands.items, graph->commands.count, &plan);
    if (status != TWQ_OK) {
        arena_free(&plan.memory);
        return status;
    }
    outdate_executable(graph);
    arena_free(&graph->plan.memory);
    graph->plan = plan;
    graph->plan_is_stale = false;
    return TWQ_OK;
}

twq_status graph_prepare(twq_graph *graph) {
    twq_device *device = graph->device;
    graph->plan_is_stale |= graph->plan.uses_addresses &&
                            graph->plan.addressable_count != atomic_load(&device->addressable_count);
    TRY(graph->plan_is_stale ? replan(graph) : TWQ_OK);
    if (graph->executable || graph->plan.node_count == 0) {
        return TWQ_OK;
    }
    executable *made = NEW(executable);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = device->backend->graph_create(device->native, graph->plan.nodes,
                                                      graph->plan.node_count, &made->native);
    if (status != TWQ_OK) {
        free(made);
        return device_note(device, status);
    }
    object_init(&made->counted, executable_free);
    made->backend = device->backend;
    graph->executable = made;
    return TWQ_OK;
}

static twq_status enqueue_replay(twq_queue *queue, twq_graph *graph) {
    twq_device *device = queue->device;
    TRY(queue_reserve(queue, graph->outdated.count + 2)); /* the graph and the span */
    trace_span *span = NULL;
    TRY(trace_span_begin(queue, "replay", graph->label, &span));
    device_note_kernel(device, graph->label);
    twq_status status = device->backend->graph_replay(queue->native, graph->executable->native);
    trace_span_end(span);
    for (size_t i = 0; i < graph->outdated.count; i++) {
        queue_keep(queue, graph->outdated.items[i]);
    }
    graph->outdated.count = 0;
    graph->replay_count++;
    queue_keep(queue, retain(graph));
    queue->open.command_count++;
    return device_note(device, status);
}

static twq_status replay(twq_queue *queue, twq_graph *graph) {
    TRY(graph_prepare(graph));
    if (!graph->executable) {
        return TWQ_OK;
    }
    TRY(graph->last_replay ? queue_wait_for(queue, graph->last_replay) : TWQ_OK);
    TRY(enqueue_replay(queue, graph));
    twq_event *end = NULL;
    TRY(queue_insist_on_closing(queue, &end));
    release(graph->last_replay);
    graph->last_replay = end;
    return TWQ_OK;
}

twq_status twq_replay(twq_queue *queue, twq_graph *graph) {
    REQUIRE(queue);
    REQUIRE(graph);
    TRY(queue_check(queue, "replay a graph"));
    if (graph->device != queue->device) {
        return FAIL(TWQ_ERROR_INVALID, "graph \"%s\" belongs to another device (%s) than the one in use (%s)",
                    graph->label, graph->device->info.id, queue->device->info.id);
    }
    TRY(check_sealed(graph));
    mutex_lock(&graph->lock);
    twq_status status = replay(queue, graph);
    mutex_unlock(&graph->lock);
    return error_prefix(status, "replay of \"%s\"", graph->label);
}

twq_status graph_begin_update(twq_graph *graph, size_t command, operation_kind kind, operation **begun,
                              const void **recipe) {
    TRY(check_sealed(graph));
    if (command >= graph->commands.count) {
        return FAIL(TWQ_ERROR_INVALID, "there is no command %zu: graph \"%s\" has %zu", command, graph->label,
                    graph->commands.count);
    }
    operation_kind recorded = graph->commands.items[command].sealed->work.kind;
    if (recorded != kind) {
        return FAIL(TWQ_ERROR_INVALID, "command %zu of graph \"%s\" is a %s, not a %s", command, graph->label,
                    operation_kind_name(recorded), operation_kind_name(kind));
    }
    mutex_lock(&graph->lock);
    const operation *old = &graph->commands.items[command].current->work;
    graph->updating = command;
    /* This is the command's sealed scratch, which its dependencies cover, or one that is its alone. */
    graph->update_scratch = old->scratch.buffer ? retain(old->scratch.buffer) : NULL;
    *begun = &graph->recorder.work;
    (*begun)->queue = &graph->recorder;
    (*begun)->kind = kind;
    (*begun)->label = old->label;
    (*begun)->recorded = true;
    *recipe = old->recipe;
    return TWQ_OK;
}

static bool covers(const operation *sealed, const range_use *use) {
    for (size_t i = 0; i < sealed->uses.count; i++) {
        twq_range range = sealed->uses.items[i].range;
        if (range.buffer == use->range.buffer && !(use->access & ~sealed->uses.items[i].access) &&
            use->range.offset >= range.offset &&
            span_fits(use->range.offset - range.offset, use->range.size, range.size)) {
            return true;
        }
    }
    return false;
}

static twq_status check_within(const operation *sealed, const operation *work) {
    for (size_t i = 0; i < work->uses.count; i++) {
        const range_use *use = &work->uses.items[i];
        if (!use->own && use->range.size > 0 && !covers(sealed, use)) {
            return FAIL(TWQ_ERROR_INVALID,
                        "it would use %" PRIu64 " bytes at offset %" PRIu64 " of buffer \"%s\", outside "
                        "the ranges that it was sealed with",
                        use->range.size, use->range.offset, use->range.buffer->label);
        }
    }
    return TWQ_OK;
}

/* Points the command's nodes at its new steps, in the executable too where the backend can. */
static void patch_nodes(twq_graph *graph, const graph_command *command) {
    const backend *table = graph->device->backend;
    const operation *work = &command->current->work;
    for (size_t i = 0; i < work->steps.count; i++) {
        uint32_t index = graph->plan.node_of_step[command->first_step + i];
        graph_node *node = &graph->plan.nodes[index];
        bool launches = node->work->kind == STEP_LAUNCH && work->steps.items[i].kind == STEP_LAUNCH;
        node->work = &work->steps.items[i];
        if (graph->executable && !(launches && table->graph_update &&
                                   table->graph_update(graph->executable->native, index) == TWQ_OK)) {
            outdate_executable(graph);
        }
    }
}

static twq_status replace(twq_graph *graph, operation *work) {
    graph_command *command = &graph->commands.items[graph->updating];
    stored_operation *old = command->current;
    TRY(check_within(&command->sealed->work, work));
    TRY(ARRAY_RESERVE(&graph->outdated, 2));
    stored_operation *stored = NULL;
    TRY(graph_store(graph, work, &stored));
    command->current = stored;
    graph->plan_is_stale |= stored->work.steps.count != old->work.steps.count;
    if (!graph->plan_is_stale) {
        patch_nodes(graph, command);
    }
    if (old->replays_before < graph->replay_count) {
        graph->outdated.items[graph->outdated.count++] = old;
    } else {
        release(old);
    }
    return TWQ_OK;
}

twq_status graph_end_update(twq_graph *graph, operation *work, twq_status status) {
    if (status == TWQ_OK) {
        status = replace(graph, work);
    }
    operation_clear(work);
    release(graph->update_scratch);
    graph->update_scratch = NULL;
    mutex_unlock(&graph->lock);
    return status;
}
