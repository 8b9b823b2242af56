/* Graphs: commands that are recorded once, sealed, and replayed any number of times.
 *
 * A program records commands in the order in which a queue would run them, and states no dependencies.
 * Sealing derives them: two commands are ordered if their ranges overlap in memory and at least one of them
 * writes there. All other commands may overlap, and the result equals that of running them in order. So bind
 * only the part of a buffer that a kernel uses. */
#ifndef TWINQ_GRAPH_H
#define TWINQ_GRAPH_H

#include "buffer.h"

/* The options of twq_graph_create. */
typedef struct twq_graph_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    const char *label;  /* The graph's name in messages and traces. The default is "graph". */
} twq_graph_desc;

/* The size and the structure of a graph. */
typedef struct twq_graph_info {
    size_t struct_size; /* The caller sets this. */
    /* The graph's name, which lives as long as the graph. */
    const char *label;
    /* The number of commands recorded so far. Each call that the recorder accepts is one command, even if it
     * has nothing to do. See twq_get_last_command. */
    size_t command_count;
    /* The number of dependencies between the commands. It is 0 until the graph is sealed. */
    size_t dependency_count;
    /* The number of commands on the longest chain of dependencies. It is 0 until the graph is sealed. */
    size_t depth;
    /* The device memory that the graph holds as scratch memory. It is 0 until the graph is sealed. */
    uint64_t scratch_bytes;
} twq_graph_info;

/* Creates an empty graph, and the recorder through which it is filled.
 *
 * `*recorder` is a queue that stores commands instead of running them. Pass it to the calls that launch,
 * copy, fill or clear, and to operations such as twq_gemm, which check their arguments as usual. The graph
 * keeps the buffers, images and kernels of these commands alive. Calls that wait, flush or record an event
 * refuse a recorder with TWQ_ERROR_INVALID. So do twq_write and twq_read: copy to or from a mapped buffer
 * instead.
 *
 * The recorder belongs to the graph and is destroyed with it. Passing it to twq_queue_destroy does nothing.
 *
 * Threads: safe. */
TWQ_API twq_status twq_graph_create(twq_device *device, const twq_graph_desc *desc, twq_graph **graph,
                                    twq_queue **recorder);

/* Destroys a graph and its recorder, without waiting. Replays that are already enqueued still run.
 *
 * Threads: safe. */
TWQ_API void twq_graph_destroy(twq_graph *graph);

/* Ends the recording. It derives the dependencies, allocates the commands' scratch memory and builds the
 * backend's form of the graph, in time that is about linear in the number of commands. A graph is sealed only
 * once. If sealing fails, for example for lack of memory, the graph stays open for recording.
 *
 * Threads: exclusive use of `graph` and its recorder. Afterwards the graph may be shared. */
TWQ_API twq_status twq_graph_seal(twq_graph *graph);

/* Describes a graph, whether it is sealed or not.
 *
 * Threads: safe once the graph is sealed. Until then, exclusive use of `graph` and its recorder. */
TWQ_API twq_status twq_graph_get_info(twq_graph *graph, twq_graph_info *info);

/* Enqueues all of a sealed graph as one command on a queue of the same device, and flushes the queue. A graph
 * with nothing to run does neither. Replays of one graph run one after another, even on different queues.
 *
 * The first replay after an update may have to build the graph again and to allocate more scratch memory, so
 * it can be as slow as sealing, and can run out of memory.
 *
 * Threads: exclusive use of `queue`. Other threads may replay or update the graph meanwhile. */
TWQ_API twq_status twq_replay(twq_queue *queue, twq_graph *graph);

/* Which value of a word ends twq_replay_until. Since 0.2. */
typedef uint32_t twq_stop;
enum {
    TWQ_STOP_IF_ZERO = 1,    /* The word is 0, as when it counts what is left to do. */
    TWQ_STOP_IF_NONZERO = 2, /* The word is not 0, as when it says that the work is done. */
};

/* Replays a graph again and again, until a 32-bit word of device memory says stop, or `max_passes` passes
 * have run. `word` is 4 bytes at a multiple of 4. It is read after each pass, so the first pass always runs,
 * unless `max_passes` is 0. In all else this is like twq_replay. Since 0.2.
 *
 * Where the device cannot run all the passes by itself, the call waits between some of them and reads the
 * word. docs/steering.md lists those cases. Other calls on the graph then wait too.
 *
 * Threads: exclusive use of `queue`. Other threads may replay or update the graph meanwhile. */
TWQ_API twq_status twq_replay_until(twq_queue *queue, twq_graph *graph, twq_range word, twq_stop stop,
                                    uint32_t max_passes);

/* Gives the number of the command that a recorder has accepted last, by which an update finds it. Commands
 * are numbered from 0. Gives TWQ_ERROR_INVALID if there is none yet, or if the queue is not a recorder. Since
 * 0.2.
 *
 * Threads: exclusive use of `recorder`. */
TWQ_API twq_status twq_get_last_command(twq_queue *recorder, size_t *command);

/* Changes the grid and the params of a launch in a sealed graph. `command` is the launch's number: see
 * twq_get_last_command. If `params` is NULL and `params_size` is 0, the params stay as they are.
 *
 * The new values are checked as twq_launch checks them, and hold for later replays. Replays that are already
 * enqueued keep the old ones. The graph is patched in place, unless the grid changes to or from an empty one.
 * In that case the next replay builds the graph again.
 *
 * Gives TWQ_ERROR_INVALID if the graph is not sealed, or if the command is not a launch or is an indirect
 * one.
 *
 * Threads: safe. */
TWQ_API twq_status twq_graph_update_launch(twq_graph *graph, size_t command, twq_size3 groups,
                                           const void *params, size_t params_size);

/* Like twq_graph_update_launch, but changes only the params. The launch may be indirect. Since 0.2.
 *
 * Threads: safe. */
TWQ_API twq_status twq_graph_update_params(twq_graph *graph, size_t command, const void *params,
                                           size_t params_size);

/* Like twq_graph_update_launch, but moves the range that is bound to one slot. The new range must lie within
 * the one that the launch was recorded with, in the same buffer, since the graph's dependencies come from
 * that. So record the launch with all that the slot will ever use. The launch may be indirect. Since 0.2.
 *
 * Threads: safe. */
TWQ_API twq_status twq_graph_update_binding(twq_graph *graph, size_t command, size_t slot, twq_range range);

#endif
