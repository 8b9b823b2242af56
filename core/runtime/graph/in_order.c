/* Replaying a graph command by command, in the order of recording. A monitored launch needs steps that depend
 * on the queue and on what has run before, so it cannot be part of a backend's graph. */
#include "runtime/graph/graph.h"

static twq_status copy_uses(operation *work, const operation *from) {
    for (size_t i = 0; i < from->uses.count; i++) {
        TRY(operation_use(work, from->uses.items[i].range, from->uses.items[i].access));
    }
    return TWQ_OK;
}

/* The copy borrows what the steps point to, since it is enqueued at once. */
static twq_status copy_command(operation *work, const graph_command *command) {
    const operation *definition = &command->definition->work;
    const operation *lowered = &command->lowered->work;
    work->is_replayed = true;
    work->bindings = definition->bindings;
    work->indirect = definition->indirect;
    work->summary = definition->summary;
    work->kernel = definition->kernel ? retain(definition->kernel) : NULL;
    TRY(definition->epoch ? address_epoch_begin(work->queue->device, EPOCH_OF_QUEUE, &work->epoch) : TWQ_OK);
    TRY(copy_uses(work, definition));
    TRY(lowered != definition ? copy_uses(work, lowered) : TWQ_OK);
    for (size_t i = 0; i < lowered->steps.count; i++) {
        TRY(ARRAY_PUSH(&work->steps, lowered->steps.items[i]));
    }
    return TWQ_OK;
}

twq_status graph_run_in_order(twq_queue *queue, const twq_graph *graph) {
    for (size_t i = 0; i < graph->commands.count; i++) {
        const graph_command *command = &graph->commands.items[i];
        operation *work = NULL;
        TRY(operation_begin(queue, command->definition->work.kind, command->definition->work.label, &work));
        TRY(operation_end(work, copy_command(work, command)));
    }
    return TWQ_OK;
}
