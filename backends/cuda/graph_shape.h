/* Shaping a large graph so that the driver builds it in linear time.
 *
 * The driver's time grows with the square of the number of parallel branches, counted over all graphs that
 * exist, and it is slow on one large graph with wide joins. Two things keep a large graph clear of that:
 *
 * - It is cut into pieces, which become graphs of their own and are launched in turn. A cut lies only at a
 * fence: a node that follows all before it and precedes all after it. So it costs no overlap. The runtime
 * makes a fence every few thousand commands.
 * - The nodes of a piece are put on at most GRAPH_STRANDS chains, by extra dependencies where that takes
 * them. No GPU runs more kernels than that at once. */
#ifndef TWINQ_CUDA_GRAPH_SHAPE_H
#define TWINQ_CUDA_GRAPH_SHAPE_H

#include "backend.h"

enum {
    GRAPH_SMALL_NODES = 2048, /* a graph of up to this many stays as it is */
    GRAPH_LEAST_PIECE_NODES = 1024,
    GRAPH_STRANDS = 128,
};

#define NO_NODE UINT32_MAX

typedef struct shaped_node {
    uint32_t piece;
    uint32_t extra_dependency; /* an earlier node of its piece, or NO_NODE */
    uint32_t strand;
    bool followed; /* another node depends on it */
} shaped_node;

/* Fills in a zeroed entry for each of the nodes, of which there is at least one. */
void cuda_graph_shape(const graph_node *nodes, size_t count, shaped_node *shaped);

#endif
