/* Graphs: record commands in program order, seal, replay.
 *
 * Sealing derives the dependencies from each command's ranges and access, by the memory that they lie in.
 * Independent commands overlap, and the result equals that of running them in order. */
#ifndef TWINQ_GRAPH_H
#define TWINQ_GRAPH_H

#include "base.h"

typedef struct twq_graph_desc {
    size_t struct_size;
    const char *label;
} twq_graph_desc;

typedef struct twq_graph_info {
    size_t struct_size;
    const char *label;
    /* Commands count from 0 in the order recorded: one per accepted call, even one that does nothing. */
    size_t command_count;
    size_t dependency_count; /* 0 until sealed */
    size_t depth;            /* the commands on the longest chain of dependencies; 0 until sealed */
    uint64_t scratch_bytes;  /* device memory that the graph holds for GEMM; 0 until sealed */
} twq_graph_info;

/* *recorder is a queue that records into the graph: pass it to twq_launch, twq_copy, twq_fill and the GEMM
 * calls. It refuses all else, reads and writes through host pointers too: use mapped buffers. The graph owns
 * it, and twq_queue_destroy leaves it alone. */
TWQ_API twq_status twq_graph_create(twq_device *device, const twq_graph_desc *desc, twq_graph **graph,
                                    twq_queue **recorder);

TWQ_API void twq_graph_destroy(twq_graph *graph);

/* Ends recording, and allocates the scratch memory of the GEMMs. From here on the graph may be shared between
 * threads. */
TWQ_API twq_status twq_graph_seal(twq_graph *graph);

TWQ_API twq_status twq_graph_get_info(twq_graph *graph, twq_graph_info *info);

/* Enqueues the whole graph as one command. Replays of one graph on several queues run in turn. */
TWQ_API twq_status twq_replay(twq_queue *queue, twq_graph *graph);

/* Changes a sealed launch's grid and, unless NULL, its params. Replays already enqueued keep the old ones. */
TWQ_API twq_status twq_graph_update_launch(twq_graph *graph, size_t command, twq_size3 groups,
                                           const void *params, size_t params_size);

#endif
