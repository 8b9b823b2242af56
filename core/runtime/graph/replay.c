/* Replaying sealed graphs, and updating their commands between replays. */
#include "base/options.h"
#include "runtime/graph/graph.h"
#include "runtime/graph/hazards.h"
#include "runtime/interop/ownership.h"
#include "runtime/trace/trace.h"

static twq_status check_sealed(twq_graph *graph) {
    TRY(device_check(graph->device));
    return atomic_load(&graph->sealed) ? TWQ_OK
                                       : FAIL(TWQ_ERROR_INVALID, "graph \"%s\" is not sealed", graph->label);
}

static void executable_free(object *self) {
    executable *old = (executable *)self;
    old->backend->graph_destroy(old->backend_object);
    free(old);
}

/* The caller has made room in graph->outdated. */
static void outdate_executable(twq_graph *graph) {
    if (graph->executable) {
        graph->outdated.items[graph->outdated.count++] = graph->executable;
        graph->executable = NULL;
    }
}

/* Memory that has become addressable since the plan was made must be ordered with the launches that list no
 * reaches. Most of it is none of this graph's, and then the plan stands. */
static void note_addressable(twq_graph *graph) {
    uint64_t now = address_clock();
    if (graph->epochs.count == 0 || (graph->address_time == now && !graph->plan_is_stale)) {
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < graph->commands.count; i++) {
        count += operation_is_reachable(&graph->commands.items[i].stated->work);
    }
    graph->plan_is_stale |= count != graph->reachable_count;
    graph->reachable_count = count;
    graph->address_time = now;
}

twq_status graph_refresh_plan(twq_graph *graph) {
    note_addressable(graph);
    if (!graph->plan_is_stale) {
        return TWQ_OK;
    }
    TRY(device_check(graph->device));
    TRY(ARRAY_RESERVE(&graph->outdated, 1));
    outdate_executable(graph);
    arena_free(&graph->plan.memory);
    graph->plan = (graph_plan){0};
    TRY(graph_plan_build(graph, &graph->plan));
    graph->plan_is_stale = false;
    return TWQ_OK;
}

twq_status graph_prepare(twq_graph *graph) {
    twq_device *device = graph->device;
    TRY(graph_refresh_plan(graph));
    if (graph->executable || graph->plan.node_count == 0) {
        return TWQ_OK;
    }
    executable *made = NEW(executable);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = device->backend->graph_create(device->backend_object, graph->plan.nodes,
                                                      graph->plan.node_count, &made->backend_object);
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
    TRY(ownership_take_for_graph(queue, graph));
    TRY(queue_reserve(queue, graph->outdated.count + 3)); /* the graph, the epoch and the span */
    address_epoch *epoch = NULL; /* a table may hold addresses that are newer than the graph's own epochs */
    TRY(graph->epochs.count > 0 ? address_epoch_begin(device, EPOCH_OF_QUEUE, &epoch) : TWQ_OK);
    queue_keep(queue, epoch);
    trace_span *span = NULL;
    TRY(trace_span_begin(queue, "replay", graph->label, &span));
    device_note_kernel(device, graph->label);
    twq_status status =
        device->backend->graph_replay(queue->backend_object, graph->executable->backend_object);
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

twq_status graph_begin_update(twq_graph *graph, size_t command, const operation_kind *kind, operation **begun,
                              const void **recipe) {
    TRY(check_sealed(graph));
    if (command >= graph->commands.count) {
        return FAIL(TWQ_ERROR_INVALID, "there is no command %zu: graph \"%s\" has %zu", command, graph->label,
                    graph->commands.count);
    }
    mutex_lock(&graph->lock);
    const operation *old = &graph->commands.items[command].stated->work;
    if (old->kind != kind) {
        error_set("command %zu of graph \"%s\" is a %s, not a %s", command, graph->label, old->kind->name,
                  kind->name);
        mutex_unlock(&graph->lock);
        return TWQ_ERROR_INVALID;
    }
    graph->updating = command;
    *begun = &graph->recorder.work;
    (*begun)->queue = &graph->recorder;
    (*begun)->kind = kind;
    (*begun)->label = old->label;
    (*begun)->recorded = true;
    *recipe = old->recipe;
    return TWQ_OK;
}

/* Whether backend.graph_update can handle a step of this kind. */
static bool is_updatable(const step *work) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return true;
    case STEP_COPY:
    case STEP_FILL:
        return false;
    }
    UNREACHABLE();
}

/* Points the command's nodes at its new steps, in the executable too where the backend can. */
static void patch_nodes(twq_graph *graph, size_t first_step, const operation *work) {
    const backend *table = graph->device->backend;
    for (size_t i = 0; i < work->steps.count; i++) {
        uint32_t index = graph->plan.node_of_step[first_step + i];
        graph_node *node = &graph->plan.nodes[index];
        bool launches = is_updatable(node->work) && is_updatable(&work->steps.items[i]);
        node->work = &work->steps.items[i];
        if (graph->executable && !(launches && table->graph_update &&
                                   table->graph_update(graph->executable->backend_object, index) == TWQ_OK)) {
            outdate_executable(graph);
        }
    }
}

void graph_set_running(twq_graph *graph, graph_command *command, stored_operation *running) {
    stored_operation *old = command->running;
    command->running = running;
    if (old && old->replays_before < graph->replay_count) {
        graph->outdated.items[graph->outdated.count++] = old;
    } else {
        release(old);
    }
}

/* Gives the steps of an updated command, or NULL if they must wait for a new plan to find them scratch
 * memory. */
static twq_status steps_of_update(twq_graph *graph, const graph_command *command, stored_operation *stated,
                                  stored_operation **running) {
    uint64_t needed = stated->work.deferred.scratch_bytes;
    if (needed == 0) {
        *running = retain(stated);
    } else if (!graph->plan_is_stale && command->scratch && needed <= command->scratch->size) {
        TRY(graph_write_steps(graph, &stated->work, command->scratch, running));
    }
    return TWQ_OK;
}

static twq_status replace(twq_graph *graph, operation *work) {
    graph_command *command = &graph->commands.items[graph->updating];
    TRY(ARRAY_RESERVE(&graph->outdated, 2));
    stored_operation *stated = NULL;
    stored_operation *running = NULL;
    TRY(graph_store(graph, work, &stated));
    twq_status status = steps_of_update(graph, command, stated, &running);
    if (status != TWQ_OK) {
        release(stated);
        return status;
    }
    graph->plan_is_stale =
        graph->plan_is_stale || !running || running->work.steps.count != command->running->work.steps.count;
    if (!graph->plan_is_stale) {
        patch_nodes(graph, command->first_step, &running->work);
    }
    graph_set_running(graph, command, running);
    release(command->stated);
    command->stated = stated;
    return TWQ_OK;
}

twq_status graph_end_update(twq_graph *graph, operation *work, twq_status status) {
    if (status == TWQ_OK) {
        status = replace(graph, work);
    }
    operation_clear(work);
    mutex_unlock(&graph->lock);
    return status;
}
