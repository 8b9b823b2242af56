/* Replacing a command of a sealed graph between replays.
 *
 * An update keeps the command's ranges, so the dependencies stay valid. If the new command also has as
 * many steps as the old one, and fits in its scratch buffer, the schedule is patched in place.
 * Otherwise it becomes stale. */
#include "runtime/graph/graph.h"

twq_status graph_begin_update(twq_graph *graph, size_t command, const operation_kind *kind, operation **begun,
                              const void **recipe) {
    TRY(graph_check_sealed(graph));
    if (command >= graph->commands.count) {
        return FAIL(TWQ_ERROR_INVALID, "there is no command %zu: graph \"%s\" has %zu", command, graph->label,
                    graph->commands.count);
    }
    mutex_lock(&graph->lock);
    const operation *old = &graph->commands.items[command].definition->work;
    if (old->kind != kind) {
        error_set("command %zu of graph \"%s\" is a %s, not a %s", command, graph->label, old->kind->name,
                  kind->name);
        mutex_unlock(&graph->lock);
        return TWQ_ERROR_INVALID;
    }
    graph->updating = command;
    operation *work = &graph->recorder.work;
    work->queue = &graph->recorder;
    work->kind = kind;
    work->label = old->label;
    work->recorded = true;
    *begun = work;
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
    case STEP_IMAGE:
        return false;
    }
    UNREACHABLE();
}

/* Points a node at a new step. The executable is patched too if the backend can do that,
 * and is outdated if not. */
static void patch_node(twq_graph *graph, uint32_t index, const step *work) {
    const backend *table = graph->device->backend;
    graph_node *node = &graph->schedule.nodes[index];
    bool can_patch =
        graph->executable && table->graph_update && is_updatable(node->work) && is_updatable(work);
    node->work = work;
    if (!can_patch || table->graph_update(graph->executable->backend_object, index) != TWQ_OK) {
        graph_outdate_executable(graph);
    }
}

/* Sets *lowered to the operation that holds the new steps. It stays NULL if the command needs more scratch
 * memory than it has, since only a new schedule can provide that. */
static twq_status lower_update(twq_graph *graph, const graph_command *command, stored_operation *definition,
                               stored_operation **lowered) {
    uint64_t needed = definition->work.deferred.scratch_bytes;
    if (needed == 0) {
        *lowered = retain(definition);
    } else if (!graph->schedule_is_stale && command->scratch && needed <= command->scratch->size) {
        TRY(graph_write_steps(graph, &definition->work, command->scratch, lowered));
    }
    return TWQ_OK;
}

static void patch_nodes(twq_graph *graph, const graph_command *command, const operation *work) {
    for (size_t i = 0; i < work->steps.count; i++) {
        patch_node(graph, graph->schedule.node_of_step[command->first_step + i], &work->steps.items[i]);
    }
}

/* Whether the new operation fits the schedule, and keeps alive all that the old one does. Earlier replays
 * then have no need of the old one. */
static bool can_swap(const twq_graph *graph, const graph_command *command, const operation *work) {
    const operation *old = &command->definition->work;
    bool can = !graph->schedule_is_stale && command->lowered == command->definition &&
               work->deferred.scratch_bytes == 0 && work->steps.count == old->steps.count &&
               work->kernel == old->kernel && work->epoch == old->epoch &&
               work->uses.count == old->uses.count;
    for (size_t i = 0; can && i < work->uses.count; i++) {
        can = work->uses.items[i].range.buffer == old->uses.items[i].range.buffer;
    }
    return can;
}

/* Leaves the old operation in `work`. The next update gets its memory, and so need not allocate any. */
static twq_status swap_command(twq_graph *graph, graph_command *command, operation *work) {
    TRY(graph_keep_label(work));
    operation *stored = &command->definition->work;
    operation old = *stored;
    *stored = *work;
    *work = old;
    patch_nodes(graph, command, stored);
    return TWQ_OK;
}

static twq_status replace_command(twq_graph *graph, operation *work) {
    graph_command *command = &graph->commands.items[graph->updating];
    TRY(ARRAY_RESERVE(&graph->outdated, 2)); /* for the old steps and the old executable */
    if (can_swap(graph, command, work)) {
        return swap_command(graph, command, work);
    }
    stored_operation *definition = NULL;
    stored_operation *lowered = NULL;
    TRY(graph_store(graph, work, &definition));
    twq_status status = lower_update(graph, command, definition, &lowered);
    if (status != TWQ_OK) {
        release(definition);
        return status;
    }
    if (graph->schedule_is_stale || !lowered ||
        lowered->work.steps.count != command->lowered->work.steps.count) {
        graph->schedule_is_stale = true;
    } else {
        patch_nodes(graph, command, &lowered->work);
    }
    graph_set_lowered(graph, command, lowered);
    release(command->definition);
    command->definition = definition;
    return TWQ_OK;
}

twq_status graph_end_update(twq_graph *graph, operation *work, twq_status status) {
    if (status == TWQ_OK) {
        status = replace_command(graph, work);
    }
    operation_clear(work);
    mutex_unlock(&graph->lock);
    return status;
}
