/* A graph's scratch memory: a buffer for each lane, and the steps of the commands that use one. */
#include "runtime/graph/graph.h"

/* Growing a lane makes the graph start afresh. So a lane grows by at least this share of its size, in case
 * updates keep raising the need by a little. */
enum { GROWTH_DIVISOR = 4 };

static twq_status grow_lane(twq_device *device, uint64_t needed, twq_buffer **lane) {
    uint64_t held = *lane ? (*lane)->size : 0;
    uint64_t ample = min_u64(held + held / GROWTH_DIVISOR, device->info.max_buffer_bytes);
    return needed > held ? scratch_grow(device, max_u64(needed, ample), lane) : TWQ_OK;
}

twq_status graph_write_steps(twq_graph *graph, const operation *stated, twq_buffer *scratch,
                             stored_operation **written) {
    operation work = {
        .kind = stated->kind, .label = stated->label, .queue = &graph->recorder, .recorded = true};
    twq_status status = operation_write_steps(&work, &stated->deferred, scratch);
    if (status == TWQ_OK) {
        status = graph_store(graph, &work, written);
    }
    operation_free(&work);
    return status;
}

static twq_status move_to_lane(twq_graph *graph, graph_command *command, twq_buffer *lane) {
    if (command->running && command->scratch == lane) {
        return TWQ_OK;
    }
    TRY(ARRAY_RESERVE(&graph->outdated, 1));
    stored_operation *written = NULL;
    TRY(graph_write_steps(graph, &command->stated->work, lane, &written));
    graph_set_running(graph, command, written);
    command->scratch = lane;
    return TWQ_OK;
}

twq_status graph_assign_scratch(twq_graph *graph, const graph_order *order) {
    for (size_t lane = 0; lane < GRAPH_SCRATCH_LANES; lane++) {
        TRY(grow_lane(graph->device, order->lane_bytes[lane], &graph->scratch_lanes[lane]));
    }
    for (size_t i = 0; i < graph->commands.count; i++) {
        graph_command *command = &graph->commands.items[i];
        if (command->stated->work.deferred.scratch_bytes == 0) {
            command->scratch = NULL;
        }
    }
    for (const ordered_command *next = order->commands; next < order->commands + order->count; next++) {
        if (next->command->stated->work.deferred.scratch_bytes > 0) {
            TRY(error_prefix(move_to_lane(graph, next->command, graph->scratch_lanes[next->lane]),
                             "command %td", next->command - graph->commands.items));
        }
    }
    return TWQ_OK;
}
