/* The commands of a traced replay, and the events that the backend records around their nodes. */
#ifndef TWINQ_RUNTIME_TRACE_REPLAY_H
#define TWINQ_RUNTIME_TRACE_REPLAY_H

#include "runtime/trace/log.h"

typedef struct replayed_command {
    trace_slice slice;
    /* Its steps are a chain, which runs from the first of these nodes to the last. */
    uint32_t first_node;
    uint32_t last_node;
} replayed_command;

/* A zeroed struct has no commands. */
typedef struct traced_replay {
    ARRAY(replayed_command) commands;
    backend_event **times; /* for backend.graph_replay_timed */
    size_t node_count;
    arena memory;
} traced_replay;

/* Lists the commands of a graph that have work to do. The caller holds the graph's lock, and has prepared it.
 * Call traced_replay_free after a failure too. */
twq_status traced_replay_list(traced_replay *replay, const twq_graph *graph);

/* Once the replay has finished, completes the slices of its commands and sorts them by their start. `whole`
 * is the replay's own slice, which starts at the event `origin`. It is narrowed to the commands, and so
 * leaves out the time that the host took to prepare their timing. */
twq_status traced_replay_measure(traced_replay *replay, const twq_event *origin, trace_slice *whole);

/* Leaves the struct zeroed. The queue that ran the replay must still exist. */
void traced_replay_free(traced_replay *replay, const backend *table);

#endif
