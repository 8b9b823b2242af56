/* Tests of how the CUDA backend cuts a large graph into pieces and limits its width
 * (backends/cuda/graph_shape.h). They need no driver. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "backends/cuda/graph_shape.h"

enum { WIDTH = 2047, STAGES = 20, NODES = STAGES * (WIDTH + 1) };

static graph_node nodes[NODES];
static shaped_node shaped[NODES];
static uint32_t numbers[NODES]; /* numbers[i] is i, so any slice of it can serve as a list of dependencies */

/* Sets a node that depends on a run of consecutive nodes. */
static void set_node(uint32_t index, uint32_t level, uint32_t first_dependency, uint32_t dependency_count) {
    numbers[index] = index;
    nodes[index] = (graph_node){
        .level = level, .dependencies = &numbers[first_dependency], .dependency_count = dependency_count};
}

/* Shapes the first `count` nodes, and checks that each follows the one before it on its strand, through a
 * dependency of its own or an extra one. Returns the number of extra dependencies. */
static size_t shape_and_check(size_t count) {
    size_t extra_count = 0;
    uint32_t tails[GRAPH_STRANDS];
    memset(shaped, 0, sizeof shaped);
    cuda_graph_shape(nodes, count, shaped);
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || shaped[i].piece != shaped[i - 1].piece) {
            memset(tails, 0xff, sizeof tails);
        }
        cr_assert_lt(shaped[i].strand, GRAPH_STRANDS);
        uint32_t tail = tails[shaped[i].strand];
        bool depends = tail - nodes[i].dependencies[0] < nodes[i].dependency_count;
        cr_assert_eq(shaped[i].extra_dependency, depends ? NO_NODE : tail, "node %u", i);
        extra_count += shaped[i].extra_dependency != NO_NODE;
        tails[shaped[i].strand] = i;
    }
    return extra_count;
}

/* Each stage is one fence followed by many independent nodes, which is what the runtime makes of a long list
 * of independent commands. */
Test(graph_shape, a_wide_graph_is_cut_at_its_fences) {
    for (uint32_t stage = 0; stage < STAGES; stage++) {
        uint32_t fence = stage * (WIDTH + 1);
        set_node(fence, 2 * stage, stage ? fence - WIDTH : 0, stage ? WIDTH : 0);
        for (uint32_t i = 1; i <= WIDTH; i++) {
            set_node(fence + i, 2 * stage + 1, fence, 1);
        }
    }
    cr_assert_eq(shape_and_check(NODES), STAGES * (WIDTH - GRAPH_STRANDS));
    for (uint32_t i = 0; i < NODES; i++) {
        cr_assert_eq(shaped[i].piece, i / (WIDTH + 1));
    }

    /* A small graph is left as it is. */
    memset(shaped, 0, sizeof shaped);
    cuda_graph_shape(nodes, GRAPH_SMALL_NODES, shaped);
    for (uint32_t i = 0; i < GRAPH_SMALL_NODES; i++) {
        cr_assert(shaped[i].piece == 0 && shaped[i].extra_dependency == NO_NODE);
    }
}

/* Node 0 is independent of a chain of all the others, so there is no fence to cut at. */
Test(graph_shape, a_node_beside_a_long_chain_stays_beside_it) {
    set_node(0, 0, 0, 0);
    for (uint32_t i = 1; i < NODES; i++) {
        set_node(i, i - 1, i - 1, i > 1);
    }
    cr_assert_eq(shape_and_check(NODES), 0);
    cr_assert_eq(shaped[NODES - 1].piece, 0);
}
#endif
