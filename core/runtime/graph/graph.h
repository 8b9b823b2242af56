/* A graph stores the operations that are given to its recorder, and replays them as one command.
 *
 * The recorded commands become something that a backend can run in three stages:
 *
 * 1. The order (hazards.c, order.c): which commands must follow which, and which can share scratch memory.
 * 2. The schedule (scratch.c, schedule.c): the steps of all commands, as nodes with dependencies and levels.
 * 3. The executable (prepare.c): the backend's own graph.
 *
 * Sealing runs all three. An update (update.c) patches the schedule and the executable if it can. If it
 * cannot, it marks them as out of date, and the next replay (replay.c) builds them again. */
#ifndef TWINQ_RUNTIME_GRAPH_GRAPH_H
#define TWINQ_RUNTIME_GRAPH_GRAPH_H

#include "runtime/queue/queue.h"

/* The commands that share a scratch buffer run one after another. So at most this many commands that need
 * scratch memory can overlap. */
enum { GRAPH_SCRATCH_BUFFERS = 16 };

/* An operation on the heap. It is counted, because a replay may still be using it after an
 * update has replaced it. */
typedef struct stored_operation {
    object counted;
    operation work;
    size_t replays_before; /* the graph's replay_count when it was stored; only later replays can use it */
} stored_operation;

typedef struct graph_command {
    /* The operation as it was recorded or last updated. Its ranges determine the command's dependencies. */
    stored_operation *definition;
    /* The operation that holds the steps. This is a second reference to `definition`, unless
     * that has deferred its steps. In that case it is a separate operation, or NULL until the
     * command has scratch memory. */
    stored_operation *lowered;
    twq_buffer *scratch; /* the graph's scratch buffer that its steps use, or NULL; not a reference */
    size_t first_step;   /* where its steps begin in graph_schedule.node_of_step */
} graph_command;

typedef struct ordered_command {
    graph_command *command;
    /* The commands that it directly follows, as indices into graph_order.commands. */
    const uint32_t *dependencies;
    uint32_t dependency_count;
    size_t scratch_index; /* which scratch buffer it gets, if it needs one */
    bool writes_grids;    /* as in graph_node */
} ordered_command;

typedef struct graph_order {
    ordered_command *commands; /* those that have any work to do, in the order of recording */
    size_t count;
    uint64_t scratch_bytes[GRAPH_SCRATCH_BUFFERS]; /* the size that each scratch buffer needs */
} graph_order;

typedef struct graph_schedule {
    arena memory;      /* holds the arrays */
    graph_node *nodes; /* one for each step, sorted by level as backend.graph_create takes them */
    size_t node_count;
    uint32_t *node_of_step; /* the index of each step's node, for the steps in the order of recording */
    /* These are for twq_graph_info, and count commands, not steps. */
    size_t dependency_count;
    size_t depth;
} graph_schedule;

/* The backend's graph. It is counted, because a replay may still be running it after
 * the graph has a newer one. */
typedef struct executable {
    object counted;
    const backend *backend;
    backend_graph *backend_object;
} executable;

struct twq_graph {
    object counted;
    twq_device *device;
    char *label;
    atomic_bool sealed;

    /* Until the graph is sealed, only one thread uses it. After that, this lock guards the fields below. An
     * update holds it from graph_begin_update until operation_end. */
    mutex lock;
    twq_queue recorder;
    ARRAY(graph_command) commands;
    bool runs_in_order; /* it has no executable, because a command needs checks or prints (in_order.c) */
    size_t updating;    /* the index of the command that is being updated */

    graph_schedule schedule;
    bool schedule_is_stale;
    executable *executable; /* NULL if there is nothing to run, or if it must be built again */
    twq_buffer *scratch_buffers[GRAPH_SCRATCH_BUFFERS];

    /* If a launch uses addresses and lists no reaches, these are references to the epochs in which such a
     * launch was recorded or updated, and in which the graph was sealed. Otherwise there are none. */
    ARRAY(address_epoch *) epochs;
    /* Such a launch is ordered with each command whose memory it might reach. This is the number of those
     * commands, and the value of address_clock when they were counted. */
    size_t reachable_count;
    uint64_t reachable_counted_at;

    size_t replay_count;
    /* The next replay waits for this event, since replays share the scratch buffers. */
    twq_event *last_replay;
    /* References to replaced operations and executables that earlier replays may still be using. The next
     * replay follows all of those, so its batch takes the references over. */
    ARRAY(void *) outdated;
};

/* ---- graph.c ---- */

twq_status graph_check_unsealed(const twq_graph *graph);

/* Also fails if the graph's device is unusable. */
twq_status graph_check_sealed(const twq_graph *graph);

/* Does the work of operation_end for a recorder: it appends a command, or completes an update. */
twq_status graph_end_operation(twq_graph *graph, operation *work, twq_status status);

/* Gives an operation and its steps a copy of its label, which lies in the operation's own memory. */
twq_status graph_keep_label(operation *work);

/* Moves an operation to the heap, and leaves `work` zeroed. On failure, `work` still owns its contents. */
twq_status graph_store(const twq_graph *graph, operation *work, stored_operation **stored);

/* Replaces command->lowered, and takes over the reference to the new operation, which may be NULL. The caller
 * must have reserved room for one item in graph->outdated. */
void graph_set_lowered(twq_graph *graph, graph_command *command, stored_operation *lowered);

/* ---- order.c ---- */

/* Derives the dependencies between the commands, and chooses their scratch buffers. The order's arrays
 * are allocated in `memory`. */
twq_status graph_order_commands(twq_graph *graph, arena *memory, graph_order *order);

/* ---- grid_writers.c ---- */

/* Sets each command's `writes_grids`. `memory` is for temporary data. */
twq_status graph_find_grid_writers(const graph_order *order, arena *memory);

/* ---- scratch.c ---- */

/* Grows the scratch buffers to the sizes that the order needs, and writes the steps of each command that has
 * none yet for the buffer that it was given. */
twq_status graph_assign_scratch(twq_graph *graph, const graph_order *order);

/* Writes the steps that `definition` deferred into a new operation, using a scratch
 * buffer that is large enough. */
twq_status graph_write_steps(twq_graph *graph, const operation *definition, twq_buffer *scratch,
                             stored_operation **written);

/* ---- schedule.c ---- */

/* Orders the commands, gives them scratch memory, fills in a zeroed schedule and sets each command's
 * first_step. The caller frees schedule->memory, after a failure too. */
twq_status graph_build_schedule(twq_graph *graph, graph_schedule *schedule);

/* ---- prepare.c ---- */

/* Builds the schedule again if it is out of date. */
twq_status graph_refresh_schedule(twq_graph *graph);

/* Brings both the schedule and the executable up to date. */
twq_status graph_prepare(twq_graph *graph);

/* Sets the executable aside, so that graph_prepare builds a new one. The caller must have reserved room for
 * one item in graph->outdated. */
void graph_outdate_executable(twq_graph *graph);

/* ---- in_order.c ---- */

/* Gives each command of a graph with a current schedule to a queue. Each holds its own references. */
twq_status graph_run_in_order(twq_queue *queue, const twq_graph *graph);

/* ---- update.c ---- */

/* Ends what graph_begin_update began, and unlocks the graph. If `status` is TWQ_OK, the
 * operation replaces the command. */
twq_status graph_end_update(twq_graph *graph, operation *work, twq_status status);

#endif
