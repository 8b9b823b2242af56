/* Recording and sealing graphs. */
#include "runtime/graph.h"

#include <string.h>

#include "base/options.h"

static void graph_free(object *self) {
    twq_graph *graph = (twq_graph *)self;
    release(graph->executable);
    for (size_t i = 0; i < graph->outdated.count; i++) {
        release(graph->outdated.items[i]);
    }
    for (size_t i = 0; i < graph->commands.count; i++) {
        release(graph->commands.items[i].sealed);
        release(graph->commands.items[i].current);
    }
    for (size_t i = 0; i < GRAPH_SCRATCH_LANES; i++) {
        release(graph->scratch_lanes[i]);
    }
    release(graph->last_replay);
    operation_free(&graph->recorder.work);
    arena_free(&graph->plan.memory);
    free(graph->outdated.items);
    free(graph->commands.items);
    free(graph->label);
    mutex_destroy(&graph->lock);
    release(graph->device);
    free(graph);
}

twq_status twq_graph_create(twq_device *device, const twq_graph_desc *desc, twq_graph **graph,
                            twq_queue **recorder) {
    REQUIRE(graph);
    *graph = NULL;
    REQUIRE(recorder);
    *recorder = NULL;
    REQUIRE(device);
    twq_graph_desc options;
    TRY(READ_DESC(twq_graph_desc, desc, &options));
    TRY(device_check(device));
    twq_graph *made = NEW(twq_graph);
    char *label = string_copy(options.label ? options.label : "graph");
    if (!made || !label) {
        free(made);
        free(label);
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, graph_free);
    mutex_create(&made->lock);
    made->device = retain(device);
    made->label = label;
    made->recorder.device = device;
    made->recorder.graph = made;
    made->plan_is_stale = true;
    *graph = made;
    *recorder = &made->recorder;
    return TWQ_OK;
}

void twq_graph_destroy(twq_graph *graph) {
    release(graph);
}

twq_status graph_check_unsealed(const twq_graph *graph) {
    return atomic_load(&graph->sealed)
               ? FAIL(TWQ_ERROR_INVALID, "graph \"%s\" is already sealed", graph->label)
               : TWQ_OK;
}

twq_buffer **graph_scratch_slot(twq_graph *graph) {
    size_t lane = graph->scratch_requests++ % GRAPH_SCRATCH_LANES;
    return atomic_load(&graph->sealed) ? &graph->update_scratch : &graph->scratch_lanes[lane];
}

static void stored_free(object *self) {
    stored_operation *stored = (stored_operation *)self;
    operation_free(&stored->work);
    free(stored);
}

twq_status graph_store(const twq_graph *graph, operation *work, stored_operation **stored) {
    const char *label = arena_copy(&work->memory, work->label, strlen(work->label));
    *stored = label ? NEW(stored_operation) : NULL;
    if (!*stored) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&(*stored)->counted, stored_free);
    (*stored)->work = *work;
    (*stored)->work.label = label;
    (*stored)->replays_before = graph->replay_count;
    *work = (operation){0};
    return TWQ_OK;
}

static twq_status record(twq_graph *graph, operation *work) {
    TRY(ARRAY_RESERVE(&graph->commands, 1));
    stored_operation *stored = NULL;
    TRY(graph_store(graph, work, &stored));
    graph->commands.items[graph->commands.count++] =
        (graph_command){.sealed = stored, .current = retain(stored)};
    return TWQ_OK;
}

twq_status graph_end_operation(twq_graph *graph, operation *work, twq_status status) {
    if (atomic_load(&graph->sealed)) {
        return graph_end_update(graph, work, status);
    }
    if (status == TWQ_OK) {
        status = record(graph, work);
    }
    operation_clear(work);
    return status;
}

twq_status twq_graph_seal(twq_graph *graph) {
    REQUIRE(graph);
    TRY(device_check(graph->device));
    TRY(graph_check_unsealed(graph));
    twq_status status = graph_prepare(graph);
    graph->plan_is_stale = status != TWQ_OK; /* recording may go on after a failure */
    atomic_store(&graph->sealed, status == TWQ_OK);
    return error_prefix(status, "sealing graph \"%s\"", graph->label);
}

static int compare_buffers(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const twq_range *)left)->buffer;
    uintptr_t b = (uintptr_t)((const twq_range *)right)->buffer;
    return (a > b) - (a < b);
}

/* Commands share scratch buffers, so each counts once. */
static twq_status count_scratch(const twq_graph *graph, uint64_t *total) {
    size_t count = 2 * graph->commands.count;
    twq_range *ranges = NEW_ARRAY(twq_range, count);
    if (!ranges) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < graph->commands.count; i++) {
        ranges[2 * i] = graph->commands.items[i].sealed->work.scratch;
        ranges[2 * i + 1] = graph->commands.items[i].current->work.scratch;
    }
    qsort(ranges, count, sizeof *ranges, compare_buffers);
    for (size_t i = 0; i < count; i++) {
        *total += i == 0 || ranges[i].buffer != ranges[i - 1].buffer ? ranges[i].size : 0;
    }
    free(ranges);
    return TWQ_OK;
}

twq_status twq_graph_get_info(twq_graph *graph, twq_graph_info *info) {
    REQUIRE(graph);
    TRY(check_not_forked());
    mutex_lock(&graph->lock);
    bool sealed = atomic_load(&graph->sealed);
    twq_graph_info own = {.label = graph->label,
                          .command_count = graph->commands.count,
                          .dependency_count = sealed ? graph->plan.dependency_count : 0,
                          .depth = sealed ? graph->plan.depth : 0};
    twq_status status = graph->scratch_requests > 0 ? count_scratch(graph, &own.scratch_bytes) : TWQ_OK;
    mutex_unlock(&graph->lock);
    return status == TWQ_OK ? WRITE_INFO(twq_graph_info, info, &own) : status;
}
