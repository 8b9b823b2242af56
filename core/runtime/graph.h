#ifndef TWINQ_RUNTIME_GRAPH_H
#define TWINQ_RUNTIME_GRAPH_H

#include "runtime/queue.h"

/* GEMMs take the graph's scratch buffers in turn, which bounds its memory; those that share one run in order.
 */
enum { GRAPH_SCRATCH_LANES = 16 };

typedef struct stored_operation {
    object counted;
    operation work;
    size_t replays_before; /* of the graph, when this was stored */
} stored_operation;

typedef struct graph_command {
    stored_operation *sealed; /* as recorded: its ranges give the dependencies, and bound every update */
    stored_operation *current;
    size_t first_step; /* an index into graph_plan.node_of_step */
} graph_command;

/* The steps of all commands, as a backend takes them. */
typedef struct graph_plan {
    arena memory;
    graph_node *nodes;
    size_t node_count;
    uint32_t *node_of_step;  /* for the steps in program order */
    size_t dependency_count; /* between commands */
    size_t depth;
    bool uses_addresses;
    size_t addressable_count; /* the device's, when this was made */
} graph_plan;

typedef struct executable {
    object counted;
    const backend *backend;
    native_graph *native;
} executable;

struct twq_graph {
    object counted;
    twq_device *device;
    char *label;
    twq_queue recorder;
    ARRAY(graph_command) commands;
    twq_buffer *scratch_lanes[GRAPH_SCRATCH_LANES];
    size_t scratch_requests;
    atomic_bool sealed;

    mutex lock; /* once sealed, guards all but the above constants; an update holds it from begin to end */
    graph_plan plan;
    bool plan_is_stale;
    executable *executable; /* NULL if there is nothing to run, or if an update has outdated it */
    size_t updating;        /* the command */
    twq_buffer *update_scratch;
    size_t replay_count;
    twq_event *last_replay;
    ARRAY(void *) outdated; /* what earlier replays may still use; the next replay keeps it until it ends */
};

twq_status graph_check_unsealed(const twq_graph *graph);

/* Where the scratch buffer of the operation being recorded or updated is held. */
twq_buffer **graph_scratch_slot(twq_graph *graph);

/* operation_end for a recorder. */
twq_status graph_end_operation(twq_graph *graph, operation *work, twq_status status);

/* Moves an operation to the heap. On failure it is left as it was. */
twq_status graph_store(const twq_graph *graph, operation *work, stored_operation **stored);

/* Ends an update: checks the operation, and puts it in the place of the command being updated. */
twq_status graph_end_update(twq_graph *graph, operation *work, twq_status status);

/* Brings the plan and the executable up to date. */
twq_status graph_prepare(twq_graph *graph);

/* Derives the dependencies of the commands, and sets their first_step. The caller frees plan->memory. */
twq_status graph_plan_build(graph_command *commands, size_t count, graph_plan *plan);

#endif
