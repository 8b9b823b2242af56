#ifndef TWINQ_RUNTIME_GRAPH_GRAPH_H
#define TWINQ_RUNTIME_GRAPH_GRAPH_H

#include "runtime/queue/queue.h"

/* A lane is a scratch buffer whose users run in turn. So at most this many of them can overlap. */
enum { GRAPH_SCRATCH_LANES = 16 };

typedef struct stored_operation {
    object counted;
    operation work;
    size_t replays_before; /* of the graph, when this was stored */
} stored_operation;

typedef struct graph_command {
    stored_operation *stated; /* as recorded or last updated: its ranges give the dependencies */
    /* Holds the steps. This is `stated` again, unless that defers them. Then it is NULL until they are
     * written. */
    stored_operation *running;
    twq_buffer *scratch; /* the lane that the plan gave it, or NULL; not a reference */
    size_t first_step;   /* an index into graph_plan.node_of_step */
} graph_command;

typedef struct ordered_command {
    graph_command *command;
    const uint32_t *dependencies; /* indices into graph_order.commands */
    uint32_t dependency_count;
    size_t lane; /* if it needs scratch memory */
} ordered_command;

/* The commands that have work to do, in program order. */
typedef struct graph_order {
    ordered_command *commands;
    size_t count;
    uint64_t lane_bytes[GRAPH_SCRATCH_LANES];
} graph_order;

/* The steps of all commands, as a backend takes them. */
typedef struct graph_plan {
    arena memory;
    graph_node *nodes;
    size_t node_count;
    uint32_t *node_of_step;  /* for the steps in program order */
    size_t dependency_count; /* between commands */
    size_t depth;
} graph_plan;

typedef struct executable {
    object counted;
    const backend *backend;
    backend_graph *backend_object;
} executable;

struct twq_graph {
    object counted;
    twq_device *device;
    char *label;
    twq_queue recorder;
    ARRAY(graph_command) commands;
    atomic_bool sealed;

    mutex lock; /* once sealed, guards all but the above constants; an update holds it from begin to end */
    graph_plan plan;
    bool plan_is_stale;
    executable *executable; /* NULL if there is nothing to run, or if an update has outdated it */
    size_t updating;        /* the command */
    twq_buffer *scratch_lanes[GRAPH_SCRATCH_LANES];
    /* References to the epochs in which a launch that lists no reaches was recorded, sealed or updated. */
    ARRAY(address_epoch *) epochs;
    uint64_t address_time;  /* address_clock when reachable_count was last checked */
    size_t reachable_count; /* the commands that such a launch is ordered with */
    size_t replay_count;
    twq_event *last_replay;
    ARRAY(void *) outdated; /* what earlier replays may still use; the next replay keeps it until it ends */
};

twq_status graph_check_unsealed(const twq_graph *graph);

/* operation_end for a recorder. */
twq_status graph_end_operation(twq_graph *graph, operation *work, twq_status status);

/* Moves an operation to the heap. On failure it is left as it was. */
twq_status graph_store(const twq_graph *graph, operation *work, stored_operation **stored);

/* Takes over a reference, which may be NULL. The old steps stay for the replays that may use them, so the
 * caller has made room in graph->outdated. */
void graph_set_running(twq_graph *graph, graph_command *command, stored_operation *running);

/* Ends an update: puts the operation in the place of the command being updated. */
twq_status graph_end_update(twq_graph *graph, operation *work, twq_status status);

/* Brings the plan up to date. */
twq_status graph_refresh_plan(twq_graph *graph);

/* Brings the plan and the executable up to date. */
twq_status graph_prepare(twq_graph *graph);

/* Orders the commands, gives them their scratch memory and sets their first_step. The caller frees
 * plan->memory. */
twq_status graph_plan_build(twq_graph *graph, graph_plan *plan);

/* Derives the dependencies and chooses the lanes. The order lies in `memory`. */
twq_status graph_order_commands(twq_graph *graph, arena *memory, graph_order *order);

/* Grows the lanes, and writes the steps of each command whose scratch buffer is new to it. */
twq_status graph_assign_scratch(twq_graph *graph, const graph_order *order);

/* Writes the steps that an operation deferred, for a scratch buffer that is large enough. */
twq_status graph_write_steps(twq_graph *graph, const operation *stated, twq_buffer *scratch,
                             stored_operation **written);

#endif
