/* Creating a graph, recording commands into it, and sealing it. */
#include "runtime/graph/graph.h"

#include <string.h>

#include "base/options.h"
#include "runtime/debug/commands.h"

static void graph_free(object *self) {
    twq_graph *graph = (twq_graph *)self;
    release(graph->executable);
    for (size_t i = 0; i < graph->outdated.count; i++) {
        release(graph->outdated.items[i]);
    }
    for (size_t i = 0; i < graph->commands.count; i++) {
        release(graph->commands.items[i].definition);
        release(graph->commands.items[i].lowered);
    }
    for (size_t i = 0; i < GRAPH_SCRATCH_BUFFERS; i++) {
        release(graph->scratch_buffers[i]);
    }
    for (size_t i = 0; i < graph->epochs.count; i++) {
        release(graph->epochs.items[i]);
    }
    release(graph->last_replay);
    operation_free(&graph->recorder.work);
    arena_free(&graph->schedule.memory);
    free((void *)graph->epochs.items);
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
    made->schedule_is_stale = true;
    *graph = made;
    *recorder = &made->recorder;
    return TWQ_OK;
}

void twq_graph_destroy(twq_graph *graph) {
    release(graph);
}

twq_status graph_check_unsealed(const twq_graph *graph) {
    if (atomic_load(&graph->sealed)) {
        return FAIL(TWQ_ERROR_INVALID, "graph \"%s\" is already sealed", graph->label);
    }
    return TWQ_OK;
}

twq_status graph_check_sealed(const twq_graph *graph) {
    TRY(device_check(graph->device));
    if (!atomic_load(&graph->sealed)) {
        return FAIL(TWQ_ERROR_INVALID, "graph \"%s\" is not sealed", graph->label);
    }
    return TWQ_OK;
}

static void stored_free(object *self) {
    stored_operation *stored = (stored_operation *)self;
    operation_free(&stored->work);
    free(stored);
}

twq_status graph_keep_label(operation *work) {
    const char *label = arena_copy(&work->memory, work->label, strlen(work->label));
    if (!label) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    work->label = label;
    for (size_t i = 0; i < work->steps.count; i++) {
        work->steps.items[i].label = label;
    }
    return TWQ_OK;
}

twq_status graph_store(const twq_graph *graph, operation *work, stored_operation **stored) {
    TRY(graph_keep_label(work));
    *stored = NEW(stored_operation);
    if (!*stored) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&(*stored)->counted, stored_free);
    (*stored)->work = *work;
    (*stored)->replays_before = graph->replay_count;
    *work = (operation){0};
    return TWQ_OK;
}

void graph_set_lowered(twq_graph *graph, graph_command *command, stored_operation *lowered) {
    stored_operation *old = command->lowered;
    command->lowered = lowered;
    bool was_replayed = old && old->replays_before < graph->replay_count;
    if (was_replayed) {
        graph->outdated.items[graph->outdated.count++] = old;
    } else {
        release(old);
    }
}

static twq_status append_command(twq_graph *graph, operation *work) {
    TRY(ARRAY_RESERVE(&graph->commands, 1));
    graph_command command = {0};
    TRY(graph_store(graph, work, &command.definition));
    if (command.definition->work.deferred.scratch_bytes == 0) {
        command.lowered = retain(command.definition);
    }
    graph->runs_in_order |= debug_concerns(graph->device, &command.definition->work);
    graph->commands.items[graph->commands.count++] = command;
    return TWQ_OK;
}

/* Adds a reference to an epoch, unless it is NULL or the last one that was added. The graph may have been
 * given the address of any buffer that is addressable by now, and the epoch keeps all of those alive. */
static twq_status keep_epoch(twq_graph *graph, address_epoch *epoch) {
    if (epoch && (graph->epochs.count == 0 || graph->epochs.items[graph->epochs.count - 1] != epoch)) {
        TRY(ARRAY_PUSH(&graph->epochs, epoch));
        retain(epoch);
    }
    return TWQ_OK;
}

twq_status graph_end_operation(twq_graph *graph, operation *work, twq_status status) {
    if (status == TWQ_OK) {
        status = keep_epoch(graph, work->epoch);
    }
    if (atomic_load(&graph->sealed)) {
        return graph_end_update(graph, work, status);
    }
    if (status == TWQ_OK) {
        status = append_command(graph, work);
    }
    operation_clear(work);
    return status;
}

twq_status twq_get_last_command(twq_queue *recorder, size_t *command) {
    REQUIRE(recorder);
    REQUIRE(command);
    const twq_graph *graph = recorder->graph;
    if (!graph) {
        return FAIL(TWQ_ERROR_INVALID,
                    "queue \"%s\" is not a graph's recorder, so its commands have no numbers",
                    recorder->label);
    }
    if (graph->commands.count == 0) {
        return FAIL(TWQ_ERROR_INVALID, "graph \"%s\" has no command yet", graph->label);
    }
    *command = graph->commands.count - 1;
    return TWQ_OK;
}

static twq_status seal(twq_graph *graph) {
    if (graph->epochs.count > 0) {
        /* The program may have stored more addresses for the launches to read since it recorded them. */
        address_epoch *epoch = NULL;
        TRY(address_epoch_begin(graph->device, EPOCH_OF_GRAPH, &epoch));
        twq_status status = keep_epoch(graph, epoch);
        release(epoch);
        TRY(status);
    }
    return graph_prepare(graph);
}

twq_status twq_graph_seal(twq_graph *graph) {
    REQUIRE(graph);
    TRY(device_check(graph->device));
    TRY(graph_check_unsealed(graph));
    twq_status status = seal(graph);
    graph->schedule_is_stale = status != TWQ_OK; /* after a failure, more commands may be recorded */
    atomic_store(&graph->sealed, status == TWQ_OK);
    return error_prefix(status, "sealing graph \"%s\"", graph->label);
}

/* The caller holds the graph's lock. */
static twq_status describe(twq_graph *graph, twq_graph_info *info) {
    *info = (twq_graph_info){.label = graph->label, .command_count = graph->commands.count};
    if (!atomic_load(&graph->sealed)) {
        return TWQ_OK;
    }
    TRY(graph_refresh_schedule(graph));
    info->dependency_count = graph->schedule.dependency_count;
    info->depth = graph->schedule.depth;
    for (size_t i = 0; i < GRAPH_SCRATCH_BUFFERS; i++) {
        info->scratch_bytes += graph->scratch_buffers[i] ? graph->scratch_buffers[i]->size : 0;
    }
    return TWQ_OK;
}

twq_status twq_graph_get_info(twq_graph *graph, twq_graph_info *info) {
    REQUIRE(graph);
    TRY(check_not_forked());
    twq_graph_info own;
    mutex_lock(&graph->lock);
    twq_status status = describe(graph, &own);
    mutex_unlock(&graph->lock);
    return status == TWQ_OK ? WRITE_INFO(twq_graph_info, info, &own) : status;
}
