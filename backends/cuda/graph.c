/* The driver takes time to build a wide graph that grows with the square of its size. So a large graph
 * becomes several, which are launched in turn. It is cut only at a fence: a node that follows all before it
 * and precedes all after it. That costs no overlap, and the runtime puts a fence every few thousand commands.
 */
#include "cuda/objects.h"

enum { LEAST_PIECE_NODES = 1024 };

typedef struct piece {
    size_t first_node;
    CUgraph source; /* updates name its nodes */
    CUgraphExec instance;
} piece;

typedef struct added_node {
    CUgraphNode handle;
    size_t piece;
    bool followed;
} added_node;

struct native_graph {
    native_device *device;
    const graph_node *nodes;
    size_t count;
    added_node *added;
    ARRAY(piece) pieces;
};

static CUDA_KERNEL_NODE_PARAMS kernel_params(cuda_launch *launch) {
    const native_kernel *kernel = launch->kernel;
    return (CUDA_KERNEL_NODE_PARAMS){.func = kernel->function,
                                     .gridDimX = launch->groups.x,
                                     .gridDimY = launch->groups.y,
                                     .gridDimZ = launch->groups.z,
                                     .blockDimX = kernel->workgroup_size.x,
                                     .blockDimY = kernel->workgroup_size.y,
                                     .blockDimZ = kernel->workgroup_size.z,
                                     .sharedMemBytes = kernel->dynamic_shared_bytes,
                                     .kernelParams = launch->arguments};
}

/* Adds a node to the last piece. `dependencies` is room for the handles of the node's. */
static twq_status add_node(native_graph *graph, size_t index, CUgraphNode *dependencies) {
    native_device *device = graph->device;
    const graph_node *node = &graph->nodes[index];
    const piece *last = &graph->pieces.items[graph->pieces.count - 1];
    graph->added[index].piece = graph->pieces.count - 1;
    CUgraphNode *handle = &graph->added[index].handle;
    size_t count = 0;
    for (size_t i = 0; i < node->dependency_count; i++) {
        if (node->dependencies[i] >= last->first_node) {
            dependencies[count++] = graph->added[node->dependencies[i]].handle;
        }
    }
    cuda_launch launch;
    if (cuda_launch_prepare(device, node->work, &launch)) {
        CUDA_KERNEL_NODE_PARAMS params = kernel_params(&launch);
        return CUDA(device, cuGraphAddKernelNode, handle, last->source, dependencies, count, &params);
    }
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = cuda_address(node->work->copy.from),
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = cuda_address(node->work->copy.to),
                          .WidthInBytes = node->work->copy.to.size,
                          .Height = 1,
                          .Depth = 1};
    return CUDA(device, cuGraphAddMemcpyNode, handle, last->source, dependencies, count, &copy,
                device->context);
}

/* Called for each node in turn. *unfollowed counts the earlier nodes that none depends on so far. */
static bool is_fence(native_graph *graph, size_t index, size_t *unfollowed) {
    const graph_node *node = &graph->nodes[index];
    for (size_t i = 0; i < node->dependency_count; i++) {
        added_node *earlier = &graph->added[node->dependencies[i]];
        *unfollowed -= !earlier->followed;
        earlier->followed = true;
    }
    bool follows_all = (*unfollowed)++ == 0;
    return follows_all && index + 1 < graph->count && node[1].level > node->level;
}

static twq_status begin_piece(native_graph *graph, size_t first_node) {
    TRY(ARRAY_PUSH(&graph->pieces, (piece){.first_node = first_node}));
    return CUDA(graph->device, cuGraphCreate, &graph->pieces.items[graph->pieces.count - 1].source, 0);
}

static twq_status build(native_graph *graph, CUgraphNode *dependencies) {
    size_t unfollowed = 0;
    size_t first_node = 0;
    TRY(begin_piece(graph, first_node));
    for (size_t i = 0; i < graph->count; i++) {
        if (is_fence(graph, i, &unfollowed) && i - first_node >= LEAST_PIECE_NODES) {
            first_node = i;
            TRY(begin_piece(graph, first_node));
        }
        TRY(add_node(graph, i, dependencies));
    }
    for (size_t i = 0; i < graph->pieces.count; i++) {
        piece *next = &graph->pieces.items[i];
        TRY(CUDA(graph->device, cuGraphInstantiateWithFlags, &next->instance, next->source, 0));
    }
    return TWQ_OK;
}

twq_status cuda_graph_create(native_device *device, const graph_node *nodes, size_t count,
                             native_graph **graph) {
    native_graph *made = NEW(native_graph);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *made = (native_graph){
        .device = device, .nodes = nodes, .count = count, .added = NEW_ARRAY(added_node, count)};
    CUgraphNode *dependencies = NEW_ARRAY(CUgraphNode, count);
    twq_status status =
        made->added && dependencies ? build(made, dependencies) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    free((void *)dependencies);
    if (status != TWQ_OK) {
        cuda_graph_destroy(made);
        return status;
    }
    *graph = made;
    return TWQ_OK;
}

void cuda_graph_destroy(native_graph *graph) {
    for (size_t i = 0; i < graph->pieces.count; i++) {
        const piece *next = &graph->pieces.items[i];
        if (next->instance) {
            CUDA_QUIET(graph->device, cuGraphExecDestroy, next->instance);
        }
        if (next->source) {
            CUDA_QUIET(graph->device, cuGraphDestroy, next->source);
        }
    }
    free(graph->pieces.items);
    free(graph->added);
    free(graph);
}

twq_status cuda_graph_update(native_graph *graph, size_t node) {
    cuda_launch launch;
    cuda_launch_prepare(graph->device, graph->nodes[node].work, &launch);
    CUDA_KERNEL_NODE_PARAMS params = kernel_params(&launch);
    const added_node *added = &graph->added[node];
    return CUDA(graph->device, cuGraphExecKernelNodeSetParams, graph->pieces.items[added->piece].instance,
                added->handle, &params);
}

static twq_status launch_pieces(native_queue *queue, const native_graph *graph) {
    twq_status status = TWQ_OK;
    shared_lock_share(&cuda_pins_in_use);
    for (size_t i = 0; i < graph->pieces.count && status == TWQ_OK; i++) {
        status = CUDA(graph->device, cuGraphLaunch, graph->pieces.items[i].instance, queue->stream);
    }
    shared_lock_leave(&cuda_pins_in_use);
    return status;
}

twq_status cuda_graph_replay(native_queue *queue, native_graph *graph) {
    if (!queue->partition) {
        return launch_pieces(queue, graph);
    }
    /* A graph's nodes run in the context that they were made in, and so would leave the partition. */
    for (size_t i = 0; i < graph->count; i++) {
        TRY(cuda_queue_enqueue(queue, graph->nodes[i].work));
    }
    return TWQ_OK;
}
