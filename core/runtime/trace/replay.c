#include "runtime/trace/replay.h"

#include <string.h>

#include "runtime/graph/graph.h"
#include "runtime/trace/details.h"

/* It keeps copies of the texts, because an update may replace the command before the replay has run. */
static twq_status list_command(traced_replay *replay, const twq_graph *graph, size_t number) {
    const graph_command *command = &graph->commands.items[number];
    const operation *work = &command->definition->work;
    size_t step_count = command->lowered->work.steps.count;
    if (step_count == 0) {
        return TWQ_OK;
    }
    text details = {0};
    details_add_operation(&details, work);
    details_add_string(&details, "graph", graph->label);
    details_add_number(&details, "command", number);
    const uint32_t *nodes = &graph->schedule.node_of_step[command->first_step];
    replayed_command listed = {
        .slice.category = work->kind->name,
        .slice.label = arena_copy(&replay->memory, work->label, strlen(work->label)),
        .slice.details = details.failed ? NULL : arena_copy(&replay->memory, details.data, details.size),
        .first_node = nodes[0],
        .last_node = nodes[step_count - 1],
    };
    text_free(&details);
    return listed.slice.label && listed.slice.details ? ARRAY_PUSH(&replay->commands, listed)
                                                      : FAIL_HOST_MEMORY();
}

twq_status traced_replay_list(traced_replay *replay, const twq_graph *graph) {
    replay->times = ARENA_NEW(&replay->memory, backend_event *, 2 * graph->schedule.node_count);
    if (!replay->times) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    replay->node_count = graph->schedule.node_count;
    for (size_t i = 0; i < graph->commands.count; i++) {
        TRY(list_command(replay, graph, i));
    }
    return TWQ_OK;
}

static twq_status nanoseconds_since(const twq_event *origin, backend_event *event, int64_t *nanoseconds) {
    double seconds = 0;
    TRY(origin->queue->device->backend->event_elapsed(origin->backend_object, event, &seconds));
    *nanoseconds = seconds > 0 ? (int64_t)(seconds * 1e9) : 0;
    return TWQ_OK;
}

static int compare_starts(const void *first, const void *second) {
    const replayed_command *a = first;
    const replayed_command *b = second;
    if (a->slice.start != b->slice.start) {
        return a->slice.start < b->slice.start ? -1 : 1;
    }
    return a->first_node < b->first_node ? -1 : 1;
}

/* Puts each of the sorted commands into the first lane that is free when it starts. */
static twq_status assign_lanes(traced_replay *replay) {
    int64_t *lane_ends = ARENA_NEW(&replay->memory, int64_t, replay->commands.count);
    if (!lane_ends) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    unsigned lane_count = 0;
    for (size_t i = 0; i < replay->commands.count; i++) {
        trace_slice *slice = &replay->commands.items[i].slice;
        while (slice->lane < lane_count && lane_ends[slice->lane] > slice->start) {
            slice->lane++;
        }
        lane_count += slice->lane == lane_count;
        lane_ends[slice->lane] = slice->start + slice->duration;
    }
    return TWQ_OK;
}

static backend_event *end_event(const traced_replay *replay, size_t node) {
    return replay->times[2 * node + 1];
}

/* Gives each node's end, in nanoseconds since the origin. */
static twq_status measure_ends(const traced_replay *replay, const twq_event *origin, int64_t *ends) {
    for (size_t node = replay->node_count; node-- > 0;) {
        if (end_event(replay, node)) {
            TRY(nanoseconds_since(origin, end_event(replay, node), &ends[node]));
        } else {
            ends[node] = ends[node + 1];
        }
    }
    return TWQ_OK;
}

/* The command may have ended sooner than its slice does, and its details must say so. */
static twq_status mark_shared_end(traced_replay *replay, replayed_command *command) {
    size_t node = command->last_node;
    if (end_event(replay, node) && (node == 0 || end_event(replay, node - 1))) {
        return TWQ_OK;
    }
    command->slice.details = arena_format(&replay->memory, "%s,\"end\":\"shared\"", command->slice.details);
    return command->slice.details ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status traced_replay_measure(traced_replay *replay, const twq_event *origin, trace_slice *whole) {
    if (replay->commands.count == 0) {
        return TWQ_OK;
    }
    int64_t *ends = ARENA_NEW(&replay->memory, int64_t, replay->node_count);
    TRY(ends ? measure_ends(replay, origin, ends) : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    int64_t last_end = 0;
    for (size_t i = 0; i < replay->commands.count; i++) {
        replayed_command *command = &replay->commands.items[i];
        int64_t start = 0;
        TRY(nanoseconds_since(origin, replay->times[2 * (size_t)command->first_node], &start));
        TRY(mark_shared_end(replay, command));
        int64_t end = ends[command->last_node] > start ? ends[command->last_node] : start;
        last_end = end > last_end ? end : last_end;
        command->slice.enqueued = whole->enqueued;
        command->slice.start = whole->start + start;
        command->slice.duration = end - start;
    }
    qsort(replay->commands.items, replay->commands.count, sizeof(replayed_command), compare_starts);
    int64_t first_start = replay->commands.items[0].slice.start;
    whole->duration = whole->start + last_end - first_start;
    whole->start = first_start;
    return assign_lanes(replay);
}

void traced_replay_free(traced_replay *replay, const backend *table) {
    for (size_t i = 0; i < 2 * replay->node_count; i++) {
        if (replay->times[i]) {
            table->event_destroy(replay->times[i]);
        }
    }
    free(replay->commands.items);
    arena_free(&replay->memory);
    *replay = (traced_replay){0};
}
