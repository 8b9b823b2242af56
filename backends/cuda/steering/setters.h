/* Deciding where the setters of a graph go (steering.h).
 *
 * A setter takes about twice as long as a small launch. So it does not wait for all that its launch waits
 * for, but only for the nodes that may write a grid, which are called writers here. It then runs beside
 * whatever lies between those and the launch. Launches that follow the same writers share one setter.
 *
 *     writer --+--> other work --+--> indirect launch --> indirect launch
 *              '--> setter ------'
 *
 * All of this is decided within a piece (graph_shape.h), since the pieces run one after another. */
#ifndef TWINQ_CUDA_SETTERS_H
#define TWINQ_CUDA_SETTERS_H

#include "backends/cuda/graph_shape.h"

/* A setter is known by its leader, which is the first launch that it serves. Fields that name a node are
 * NO_NODE if there is none. */
typedef struct setter_plan {
    /* The node itself or one that it follows, which follows all the writers that this one does. A setter for
     * this node follows those dependencies of the origin that `precede_setters`. */
    uint32_t origin;
    bool precedes_setters; /* the node is a writer, or has an origin */

    /* For an indirect launch. */
    uint32_t leader;
    uint32_t next_served;   /* links the launches of one setter, from its leader on */
    bool needs_setter_edge; /* it does not follow its setter through its dependencies */

    /* These are only for cuda_plan_setters. */
    uint32_t served_count;    /* for a leader */
    uint32_t hosted_leader;   /* for an origin, the leader of the setter that is there */
    uint32_t followed_leader; /* the latest leader whose setter this node follows */
} setter_plan;

/* Fills in one entry of `plans` for each node. */
void cuda_plan_setters(const graph_node *nodes, const shaped_node *shaped, size_t count, setter_plan *plans);

#endif
