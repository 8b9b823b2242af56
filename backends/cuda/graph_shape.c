#include "backends/cuda/graph_shape.h"

typedef struct shaper {
    const graph_node *nodes;
    size_t count;
    shaped_node *shaped;
    size_t unfollowed_count;       /* how many of the nodes so far have no node that depends on them */
    uint32_t piece;                /* the piece that is being filled */
    uint32_t first_node;           /* the first node of that piece */
    uint32_t tails[GRAPH_STRANDS]; /* the last node of each of that piece's strands */
    uint32_t strand_count;
} shaper;

/* Marks the node's dependencies as followed. Returns whether the node is a fence. */
static bool note_dependencies(shaper *state, uint32_t index) {
    const graph_node *node = &state->nodes[index];
    for (size_t i = 0; i < node->dependency_count; i++) {
        shaped_node *earlier = &state->shaped[node->dependencies[i]];
        if (!earlier->followed) {
            earlier->followed = true;
            state->unfollowed_count--;
        }
    }
    bool follows_all = state->unfollowed_count == 0;
    state->unfollowed_count++;
    return follows_all && index + 1 < state->count && node[1].level > node->level;
}

/* Ranks a node by how late it is likely to finish. Earlier nodes rank lower, and a node that others depend on
 * ranks lower than any node that none depends on. */
static size_t lateness(const shaper *state, uint32_t index) {
    return index + (state->shaped[index].followed ? 0 : state->count);
}

/* Prefers a strand that ends in one of the node's dependencies, and then a new strand. Failing both, it takes
 * the strand that is likeliest to be idle, and gives the node an extra dependency on its last node. */
static uint32_t choose_strand(shaper *state, uint32_t index) {
    const graph_node *node = &state->nodes[index];
    for (size_t i = 0; i < node->dependency_count; i++) {
        uint32_t earlier = node->dependencies[i];
        if (earlier >= state->first_node && state->tails[state->shaped[earlier].strand] == earlier) {
            return state->shaped[earlier].strand;
        }
    }
    if (state->strand_count < GRAPH_STRANDS) {
        return state->strand_count++;
    }
    uint32_t best = 0;
    for (uint32_t strand = 1; strand < GRAPH_STRANDS; strand++) {
        if (lateness(state, state->tails[strand]) < lateness(state, state->tails[best])) {
            best = strand;
        }
    }
    state->shaped[index].extra_dependency = state->tails[best];
    return best;
}

void cuda_graph_shape(const graph_node *nodes, size_t count, shaped_node *shaped) {
    shaper state = {.nodes = nodes, .count = count, .shaped = shaped};
    for (uint32_t index = 0; index < count; index++) {
        shaped[index].extra_dependency = NO_NODE;
        if (count <= GRAPH_SMALL_NODES) {
            continue;
        }
        bool is_fence = note_dependencies(&state, index);
        if (is_fence && index - state.first_node >= GRAPH_LEAST_PIECE_NODES) {
            state.piece++;
            state.first_node = index;
            state.strand_count = 0;
        }
        shaped[index].piece = state.piece;
        shaped[index].strand = choose_strand(&state, index);
        state.tails[shaped[index].strand] = index;
    }
}
