/* Graphs on CUDA. A twinq graph becomes one CUDA graph, or several if it is large (graph_shape.h). */
#include "backends/cuda/graph_shape.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/pin.h"

/* One CUDA graph, which holds a consecutive part of the nodes. */
typedef struct piece {
    CUgraph definition; /* kept because an update refers to a node of it */
    CUgraphExec instance;
} piece;

struct backend_graph {
    backend_device *device;
    const graph_node *nodes;
    size_t count;
    arena memory;
    shaped_node *shaped; /* one for each node */
    /* The driver's handle for each node. They are followed by as many entries again, in which add_node lists
     * one node's dependencies at a time. */
    CUgraphNode *node_handles;
    piece *pieces;
    size_t piece_count;
    bool built; /* every piece has been instantiated */
    /* A memcpy node refers to the registration of pinned host memory, and faults once that has been renewed
     * (pin.h). So a graph with such a node is built again after any renewal. */
    bool copies_host_memory;
    uint64_t pin_renewals; /* the value of cuda_pin_renewals when the graph was built */
};

static CUDA_KERNEL_NODE_PARAMS kernel_params(cuda_launch *launch) {
    const backend_kernel *kernel = launch->kernel;
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = kernel->function,
        .gridDimX = launch->groups.x,
        .gridDimY = launch->groups.y,
        .gridDimZ = launch->groups.z,
        .blockDimX = kernel->workgroup_size.x,
        .blockDimY = kernel->workgroup_size.y,
        .blockDimZ = kernel->workgroup_size.z,
        .sharedMemBytes = kernel->dynamic_shared_bytes,
        .kernelParams = launch->arguments,
    };
}

/* Lists the nodes that a node needs an edge from, and returns their count. A dependency in an earlier piece
 * needs no edge, because the pieces run one after another. */
static size_t list_dependencies(const backend_graph *graph, size_t index, CUgraphNode *dependencies) {
    const graph_node *node = &graph->nodes[index];
    const shaped_node *shaped = &graph->shaped[index];
    size_t count = 0;
    for (size_t i = 0; i < node->dependency_count; i++) {
        if (graph->shaped[node->dependencies[i]].piece == shaped->piece) {
            dependencies[count++] = graph->node_handles[node->dependencies[i]];
        }
    }
    if (shaped->extra_dependency != NO_NODE) {
        dependencies[count++] = graph->node_handles[shaped->extra_dependency];
    }
    return count;
}

/* Where a node goes in one of the driver's graphs. */
typedef struct node_site {
    CUgraph definition;
    CUgraphNode *handle; /* receives the new node */
    const CUgraphNode *dependencies;
    size_t dependency_count;
} node_site;

static twq_status add_kernel_node(backend_graph *graph, const node_site *site, cuda_launch *launch) {
    CUDA_KERNEL_NODE_PARAMS params = kernel_params(launch);
    return CUDA(graph->device, cuGraphAddKernelNode, site->handle, site->definition, site->dependencies,
                site->dependency_count, &params);
}

static twq_status add_copy_node(backend_graph *graph, const node_site *site, backend_range to,
                                backend_range from) {
    graph->copies_host_memory |= to.buffer->pins.count > 0 || from.buffer->pins.count > 0;
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = cuda_address(from),
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = cuda_address(to),
        .WidthInBytes = to.size,
        .Height = 1,
        .Depth = 1,
    };
    return CUDA(graph->device, cuGraphAddMemcpyNode, site->handle, site->definition, site->dependencies,
                site->dependency_count, &copy, graph->device->context);
}

static twq_status add_node(backend_graph *graph, size_t index) {
    CUgraphNode *dependencies = graph->node_handles + graph->count;
    const node_site site = {
        .definition = graph->pieces[graph->shaped[index].piece].definition,
        .handle = &graph->node_handles[index],
        .dependencies = dependencies,
        .dependency_count = list_dependencies(graph, index, dependencies),
    };
    const step *work = graph->nodes[index].work;
    cuda_launch launch;
    if (cuda_prepare_step(graph->device, work, &launch)) {
        return add_kernel_node(graph, &site, &launch);
    }
    return add_copy_node(graph, &site, work->copy.to, work->copy.from);
}

static void destroy_pieces(backend_graph *graph) {
    for (size_t i = 0; i < graph->piece_count; i++) {
        piece *next = &graph->pieces[i];
        if (next->instance) {
            CUDA_QUIET(graph->device, cuGraphExecDestroy, next->instance);
        }
        if (next->definition) {
            CUDA_QUIET(graph->device, cuGraphDestroy, next->definition);
        }
        *next = (piece){0};
    }
    graph->built = false;
}

/* Builds the CUDA graphs unless they are up to date. The caller must share cuda_pins_in_use. */
static twq_status build(backend_graph *graph) {
    if (graph->built && (!graph->copies_host_memory || graph->pin_renewals == cuda_pin_renewals)) {
        return TWQ_OK;
    }
    destroy_pieces(graph);
    for (size_t i = 0; i < graph->piece_count; i++) {
        TRY(CUDA(graph->device, cuGraphCreate, &graph->pieces[i].definition, 0));
    }
    for (size_t i = 0; i < graph->count; i++) {
        TRY(add_node(graph, i));
    }
    for (size_t i = 0; i < graph->piece_count; i++) {
        TRY(CUDA(graph->device, cuGraphInstantiateWithFlags, &graph->pieces[i].instance,
                 graph->pieces[i].definition, 0));
    }
    graph->pin_renewals = cuda_pin_renewals;
    graph->built = true;
    return TWQ_OK;
}

static twq_status open_graph(backend_graph *graph) {
    graph->shaped = ARENA_NEW(&graph->memory, shaped_node, graph->count);
    graph->node_handles = ARENA_NEW(&graph->memory, CUgraphNode, 2 * graph->count);
    if (!graph->shaped || !graph->node_handles) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    cuda_graph_shape(graph->nodes, graph->count, graph->shaped);
    size_t piece_count = graph->shaped[graph->count - 1].piece + 1;
    graph->pieces = ARENA_NEW(&graph->memory, piece, piece_count);
    if (!graph->pieces) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    graph->piece_count = piece_count;
    shared_lock_share(&cuda_pins_in_use);
    twq_status status = build(graph);
    shared_lock_leave(&cuda_pins_in_use);
    return status;
}

twq_status cuda_graph_create(backend_device *device, const graph_node *nodes, size_t count,
                             backend_graph **graph) {
    backend_graph *made = NEW(backend_graph);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *made = (backend_graph){.device = device, .nodes = nodes, .count = count};
    twq_status status = open_graph(made);
    if (status != TWQ_OK) {
        cuda_graph_destroy(made);
        return status;
    }
    *graph = made;
    return TWQ_OK;
}

void cuda_graph_destroy(backend_graph *graph) {
    destroy_pieces(graph);
    arena_free(&graph->memory);
    free(graph);
}

twq_status cuda_graph_update(backend_graph *graph, size_t node) {
    if (!graph->built) {
        return TWQ_OK; /* the next replay builds it from the new nodes */
    }
    cuda_launch launch;
    cuda_prepare_launch(graph->nodes[node].work, &launch);
    CUDA_KERNEL_NODE_PARAMS params = kernel_params(&launch);
    return CUDA(graph->device, cuGraphExecKernelNodeSetParams,
                graph->pieces[graph->shaped[node].piece].instance, graph->node_handles[node], &params);
}

static twq_status launch_pieces(backend_queue *queue, backend_graph *graph) {
    shared_lock_share(&cuda_pins_in_use);
    twq_status status = build(graph);
    for (size_t i = 0; i < graph->piece_count && status == TWQ_OK; i++) {
        status = CUDA(graph->device, cuGraphLaunch, graph->pieces[i].instance, queue->stream);
    }
    shared_lock_leave(&cuda_pins_in_use);
    return status;
}

twq_status cuda_graph_replay(backend_queue *queue, backend_graph *graph) {
    if (!queue->partition) {
        return launch_pieces(queue, graph);
    }
    /* A graph's nodes run in the context that they were created in, and so would not stay within the
     * partition. The steps are enqueued one by one instead. */
    for (size_t i = 0; i < graph->count; i++) {
        TRY(cuda_queue_enqueue(queue, graph->nodes[i].work));
    }
    return TWQ_OK;
}
