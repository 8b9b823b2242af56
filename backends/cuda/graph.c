#include "cuda/objects.h"

struct native_graph {
    native_device *device;
    const graph_node *nodes;
    size_t count;
    CUgraph source; /* updates name its nodes */
    CUgraphExec instance;
    CUgraphNode *handles;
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

static twq_status add_node(native_graph *graph, size_t index, CUgraphNode *dependencies) {
    native_device *device = graph->device;
    const graph_node *node = &graph->nodes[index];
    CUgraphNode *handle = &graph->handles[index];
    for (size_t i = 0; i < node->dependency_count; i++) {
        dependencies[i] = graph->handles[node->dependencies[i]];
    }
    cuda_launch launch;
    if (cuda_launch_prepare(device, node->work, &launch)) {
        CUDA_KERNEL_NODE_PARAMS params = kernel_params(&launch);
        return CUDA(device, cuGraphAddKernelNode, handle, graph->source, dependencies, node->dependency_count,
                    &params);
    }
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = cuda_address(node->work->copy.from),
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = cuda_address(node->work->copy.to),
                          .WidthInBytes = node->work->copy.to.size,
                          .Height = 1,
                          .Depth = 1};
    return CUDA(device, cuGraphAddMemcpyNode, handle, graph->source, dependencies, node->dependency_count,
                &copy, device->context);
}

static twq_status build(native_graph *graph) {
    /* The second half takes one node's dependencies at a time. */
    graph->handles = NEW_ARRAY(CUgraphNode, 2 * graph->count);
    if (!graph->handles) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(CUDA(graph->device, cuGraphCreate, &graph->source, 0));
    for (size_t i = 0; i < graph->count; i++) {
        TRY(add_node(graph, i, graph->handles + graph->count));
    }
    return CUDA(graph->device, cuGraphInstantiateWithFlags, &graph->instance, graph->source, 0);
}

twq_status cuda_graph_create(native_device *device, const graph_node *nodes, size_t count,
                             native_graph **graph) {
    native_graph *made = NEW(native_graph);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *made = (native_graph){.device = device, .nodes = nodes, .count = count};
    twq_status status = build(made);
    if (status != TWQ_OK) {
        cuda_graph_destroy(made);
        return status;
    }
    *graph = made;
    return TWQ_OK;
}

void cuda_graph_destroy(native_graph *graph) {
    if (graph->instance) {
        CUDA_QUIET(graph->device, cuGraphExecDestroy, graph->instance);
    }
    if (graph->source) {
        CUDA_QUIET(graph->device, cuGraphDestroy, graph->source);
    }
    free(graph->handles);
    free(graph);
}

twq_status cuda_graph_update(native_graph *graph, size_t node) {
    cuda_launch launch;
    cuda_launch_prepare(graph->device, graph->nodes[node].work, &launch);
    CUDA_KERNEL_NODE_PARAMS params = kernel_params(&launch);
    return CUDA(graph->device, cuGraphExecKernelNodeSetParams, graph->instance, graph->handles[node],
                &params);
}

twq_status cuda_graph_replay(native_queue *queue, native_graph *graph) {
    if (!queue->partition) {
        return CUDA(graph->device, cuGraphLaunch, graph->instance, queue->stream);
    }
    /* A graph's nodes run in the context that they were made in, and so would leave the partition. */
    for (size_t i = 0; i < graph->count; i++) {
        TRY(cuda_queue_enqueue(queue, graph->nodes[i].work));
    }
    return TWQ_OK;
}
