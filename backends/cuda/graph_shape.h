/* Reshaping a large graph so that the driver builds it in linear time.
 *
 * The driver's build time grows with the square of the number of parallel branches, counted over all graphs
 * that exist. It is also slow on a single large graph in which many branches join. Two measures avoid that:
 * - The graph is cut into pieces, which become separate CUDA graphs and are launched one after another. A cut
 *   is made only at a fence, which is a node that follows all earlier nodes and precedes all later ones, so
 *   it loses no overlap. The runtime makes a fence every few thousand commands.
 * - The nodes of a piece are arranged in at most GRAPH_STRANDS strands. A strand is a chain in which each
 *   node depends on the one before it, through an extra dependency if necessary. No GPU runs more kernels
 *   than that at once. */
#ifndef TWINQ_CUDA_GRAPH_SHAPE_H
#define TWINQ_CUDA_GRAPH_SHAPE_H

#include "backend.h"

enum {
    GRAPH_SMALL_NODES = 2048,       /* a graph with up to this many nodes is not reshaped */
    GRAPH_LEAST_PIECE_NODES = 1024, /* every piece but the last has at least this many nodes */
    GRAPH_STRANDS = 128,
};

#define NO_NODE UINT32_MAX

typedef struct shaped_node {
    uint32_t piece;
    uint32_t extra_dependency; /* an earlier node of its piece that it must also wait for, or NO_NODE */
    uint32_t strand;
    bool followed; /* another node depends on it */
} shaped_node;

/* Fills in one entry of `shaped` for each node. The entries must be zeroed, and there must be at least
 * one. */
void cuda_graph_shape(const graph_node *nodes, size_t count, shaped_node *shaped);

#endif
