#include "backends/cuda/node.h"

#include "backends/cuda/images/transfer.h"
#include "backends/cuda/labels.h"
#include "backends/cuda/launch.h"

/* The deferred graphs are destroyed once there are a few and the queues are idle, or once there are many. */
enum { DEFERRED_GRAPHS_TO_FREE = 8, MOST_DEFERRED_GRAPHS = 256 };

static CUDA_KERNEL_NODE_PARAMS kernel_params(const node_site *site, const step *work, cuda_launch *launch) {
    const backend_kernel *kernel = launch->kernel;
    twq_size3 groups = step_is_indirect(work) ? twq_groups(1, 1, 1) : launch->groups;
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = site->context ? NULL : kernel->function,
        .kern = site->context ? kernel->handle : NULL,
        .ctx = site->context,
        .gridDimX = groups.x,
        .gridDimY = groups.y,
        .gridDimZ = groups.z,
        .blockDimX = kernel->workgroup_size.x,
        .blockDimY = kernel->workgroup_size.y,
        .blockDimZ = kernel->workgroup_size.z,
        .sharedMemBytes = kernel->dynamic_shared_bytes,
        .kernelParams = launch->arguments,
    };
}

static twq_status add_kernel_node(const node_site *site, const step *work, cuda_launch *launch) {
    CUDA_KERNEL_NODE_PARAMS params = kernel_params(site, work, launch);
    TRY(CUDA(site->device, cuGraphAddKernelNode, site->handle, site->definition, site->dependencies,
             site->dependency_count, &params));
    if (!launch->kernel->cooperative) {
        return TWQ_OK;
    }
    return CUDA(site->device, cuGraphKernelNodeSetAttribute, *site->handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                &(CUkernelNodeAttrValue){.cooperative = 1});
}

static twq_status add_copy_node(const node_site *site, const CUDA_MEMCPY3D *copy) {
    return CUDA(site->device, cuGraphAddMemcpyNode, site->handle, site->definition, site->dependencies,
                site->dependency_count, copy, site->device->context);
}

/* The driver allows no memcpy node with an array in a loop. A replay makes no call for a single node, so a
 * tool can learn the node's label only here. */
twq_status cuda_add_step_node(const node_site *site, const step *work) {
    cuda_launch launch;
    TRY(site->is_in_loop && work->kind == STEP_IMAGE ? cuda_prepare_image_kernel(work, &launch)
                                                     : cuda_prepare_step(site->device, work, &launch));
    cuda_label_begin(work->label);
    twq_status status =
        launch.kernel ? add_kernel_node(site, work, &launch) : add_copy_node(site, &launch.copy);
    cuda_label_end(work->label);
    return status;
}

bool cuda_copies_pinned_memory(const step *work) {
    switch (work->kind) {
    case STEP_COPY:
        return work->copy.to.buffer->pins.count > 0 || work->copy.from.buffer->pins.count > 0;
    case STEP_IMAGE:
        return work->image.range.buffer->pins.count > 0;
    case STEP_LAUNCH:
    case STEP_FILL:
        return false;
    }
    UNREACHABLE();
}

twq_status cuda_add_event_node(const node_site *site, const backend_event *event) {
    return CUDA(site->device, cuGraphAddEventRecordNode, site->handle, site->definition, site->dependencies,
                site->dependency_count, event->handle);
}

twq_status cuda_set_kernel_node(const node_site *site, CUgraphExec instance, const step *work) {
    cuda_launch launch;
    TRY(cuda_prepare_step(site->device, work, &launch));
    CUDA_KERNEL_NODE_PARAMS params = kernel_params(site, work, &launch);
    return instance ? CUDA(site->device, cuGraphExecKernelNodeSetParams, instance, *site->handle, &params)
                    : CUDA(site->device, cuGraphKernelNodeSetParams, *site->handle, &params);
}

static void destroy_now(backend_device *device, const driver_graph *graph) {
    if (graph->instance) {
        CUDA_QUIET(device, cuGraphExecDestroy, graph->instance);
    }
    if (graph->definition) {
        CUDA_QUIET(device, cuGraphDestroy, graph->definition);
    }
}

/* The graph lock stays held until all are gone, so that no other thread unloads a kernel of theirs before. */
void cuda_free_deferred_graphs(backend_device *device) {
    mutex_lock(&device->graph_lock);
    while (device->deferred_graphs.count > 0) {
        destroy_now(device, &device->deferred_graphs.items[--device->deferred_graphs.count]);
    }
    mutex_unlock(&device->graph_lock);
}

static void defer(backend_device *device, const driver_graph *graph) {
    mutex_lock(&device->graph_lock);
    if (ARRAY_PUSH(&device->deferred_graphs, *graph) != TWQ_OK) {
        destroy_now(device, graph);
    }
    size_t count = device->deferred_graphs.count;
    mutex_unlock(&device->graph_lock);
    mutex_lock(&device->lock);
    bool is_due =
        count >= MOST_DEFERRED_GRAPHS || (count >= DEFERRED_GRAPHS_TO_FREE && cuda_queues_are_idle(device));
    mutex_unlock(&device->lock);
    if (is_due) {
        cuda_free_deferred_graphs(device);
    }
}

void cuda_driver_graph_destroy(backend_device *device, driver_graph *graph) {
    if (graph->instance && graph->is_steered) {
        defer(device, graph);
    } else {
        destroy_now(device, graph);
    }
    *graph = (driver_graph){0};
}
