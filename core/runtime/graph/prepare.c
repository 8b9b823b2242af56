/* Keeping a graph's schedule and its executable up to date. */
#include "runtime/graph/graph.h"
#include "runtime/graph/hazards.h"

static void executable_free(object *self) {
    executable *old = (executable *)self;
    old->backend->graph_destroy(old->backend_object);
    free(old);
}

void graph_outdate_executable(twq_graph *graph) {
    if (graph->executable) {
        graph->outdated.items[graph->outdated.count++] = graph->executable;
        graph->executable = NULL;
    }
}

/* A buffer may have become addressable since the schedule was built. The commands that use it must then be
 * ordered with the launches that list no reaches, so the schedule is stale. Usually the buffer is not one of
 * this graph's, and the number of reachable commands stays the same. */
static void check_for_new_addresses(twq_graph *graph) {
    uint64_t now = address_clock();
    if (graph->epochs.count == 0 || (graph->reachable_counted_at == now && !graph->schedule_is_stale)) {
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < graph->commands.count; i++) {
        count += operation_is_reachable(&graph->commands.items[i].definition->work);
    }
    graph->schedule_is_stale |= count != graph->reachable_count;
    graph->reachable_count = count;
    graph->reachable_counted_at = now;
}

twq_status graph_refresh_schedule(twq_graph *graph) {
    check_for_new_addresses(graph);
    if (!graph->schedule_is_stale) {
        return TWQ_OK;
    }
    TRY(device_check(graph->device));
    TRY(ARRAY_RESERVE(&graph->outdated, 1));
    graph_outdate_executable(graph);
    arena_free(&graph->schedule.memory);
    graph->schedule = (graph_schedule){0};
    TRY(graph_build_schedule(graph, &graph->schedule));
    graph->schedule_is_stale = false;
    return TWQ_OK;
}

twq_status graph_prepare(twq_graph *graph) {
    twq_device *device = graph->device;
    TRY(graph_refresh_schedule(graph));
    if (graph->executable || graph->runs_in_order || graph->schedule.node_count == 0) {
        return TWQ_OK;
    }
    executable *made = NEW(executable);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = device->backend->graph_create(device->backend_object, graph->schedule.nodes,
                                                      graph->schedule.node_count, &made->backend_object);
    if (status != TWQ_OK) {
        free(made);
        return device_track_loss(device, status);
    }
    if (device->backend->graph_name) {
        device->backend->graph_name(made->backend_object, graph->label);
    }
    object_init(&made->counted, executable_free);
    made->backend = device->backend;
    graph->executable = made;
    return TWQ_OK;
}
