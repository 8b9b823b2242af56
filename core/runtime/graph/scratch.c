/* Allocating a graph's scratch buffers, and writing the deferred steps of the commands that use them. */
#include "runtime/graph/graph.h"

/* Growing a scratch buffer means building the whole graph again. So it grows by at least a quarter, in case
 * one update after another needs a little more. */
enum { GROWTH_DIVISOR = 4 };

static twq_status grow_buffer(twq_device *device, uint64_t needed, twq_buffer **buffer) {
    uint64_t held = *buffer ? (*buffer)->size : 0;
    uint64_t ample = min_u64(held + held / GROWTH_DIVISOR, device->info.max_buffer_bytes);
    return needed > held ? scratch_grow(device, max_u64(needed, ample), buffer) : TWQ_OK;
}

twq_status graph_write_steps(twq_graph *graph, const operation *definition, twq_buffer *scratch,
                             stored_operation **written) {
    operation work = {
        .kind = definition->kind,
        .label = definition->label,
        .queue = &graph->recorder,
        .recorded = true,
    };
    twq_status status = operation_write_steps(&work, &definition->deferred, scratch);
    if (status == TWQ_OK) {
        status = graph_store(graph, &work, written);
    }
    operation_free(&work);
    return status;
}

/* Writes a command's steps for a scratch buffer, unless it already has steps for that one. */
static twq_status use_buffer(twq_graph *graph, graph_command *command, twq_buffer *scratch) {
    if (command->lowered && command->scratch == scratch) {
        return TWQ_OK;
    }
    TRY(ARRAY_RESERVE(&graph->outdated, 1));
    stored_operation *written = NULL;
    TRY(graph_write_steps(graph, &command->definition->work, scratch, &written));
    graph_set_lowered(graph, command, written);
    command->scratch = scratch;
    return TWQ_OK;
}

twq_status graph_assign_scratch(twq_graph *graph, const graph_order *order) {
    for (size_t i = 0; i < GRAPH_SCRATCH_BUFFERS; i++) {
        TRY(grow_buffer(graph->device, order->scratch_bytes[i], &graph->scratch_buffers[i]));
    }
    /* An update may have removed a command's need for scratch memory. Its pointer holds no reference, and
     * must not outlive the buffer. */
    for (size_t i = 0; i < graph->commands.count; i++) {
        graph_command *command = &graph->commands.items[i];
        if (command->definition->work.deferred.scratch_bytes == 0) {
            command->scratch = NULL;
        }
    }
    for (const ordered_command *next = order->commands; next < order->commands + order->count; next++) {
        if (next->command->definition->work.deferred.scratch_bytes > 0) {
            twq_status status = use_buffer(graph, next->command, graph->scratch_buffers[next->scratch_index]);
            TRY(error_prefix(status, "command %td", next->command - graph->commands.items));
        }
    }
    return TWQ_OK;
}
