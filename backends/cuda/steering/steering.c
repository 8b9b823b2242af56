#include "backends/cuda/steering/steering.h"

#include "base/embedded.h"
#include "shader/cuda_image.h"

/* The first architecture with clusters and with programmatic dependent launch. */
enum { HOPPER = 90 };

/* When a kernel sets the grid of a kernel with clusters, the driver launches that many clusters, but tells
 * them that it has launched that many workgroups. */
static bool has_clusters(const backend_kernel *kernel) {
    int width = 0;
    if (kernel->translated || kernel->device->described->info.compute_capability < HOPPER) {
        return false;
    }
    CUDA_QUIET(kernel->device, cuFuncGetAttribute, &width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
               kernel->function);
    return width > 0;
}

bool cuda_grid_needs_host(const step *work) {
    return step_is_indirect(work) &&
           (!cuda_can_steer(work->launch.kernel->device) || has_clusters(work->launch.kernel));
}

setter_params cuda_setter_params(const backend_device *device) {
    twq_size3 most = device->described->info.max_groups;
    return (setter_params){.max_groups = {most.x, most.y, most.z}};
}

static step small_launch(backend_kernel *kernel, uint32_t groups, const void *params, uint32_t params_size) {
    return (step){
        .kind = STEP_LAUNCH,
        .launch = {.kernel = kernel, .groups = {groups, 1, 1}, .params_size = params_size, .params = params},
    };
}

step cuda_setter_step(const backend_device *device, const setter_params *params) {
    return small_launch(device->setter_kernel, params->target_count, params, sizeof *params);
}

step cuda_decider_step(const backend_device *device, const decider_params *params) {
    return small_launch(device->decider_kernel, 1, params, sizeof *params);
}

#if CUDA_VERSION >= CUDA_STEERING_VERSION

EMBEDDED(cuda_steering_fatbin);

static twq_status load_kernel(backend_device *device, const char *entry, backend_kernel **kernel) {
    return cuda_load_own_kernel(device, (bytes){(void *)cuda_steering_fatbin, cuda_steering_fatbin_size},
                                entry, 1, kernel);
}

/* A driver that refuses the kernels leaves the device usable, as an older driver does. */
twq_status cuda_steering_open(backend_device *device) {
    if (!cu.cuGraphConditionalHandleCreate) {
        return TWQ_OK;
    }
    twq_status status = load_kernel(device, "twinq_set_grids", &device->setter_kernel);
    if (status == TWQ_OK) {
        status = load_kernel(device, "twinq_decide_pass", &device->decider_kernel);
    }
    return cuda_is_refusal(status) ? TWQ_OK : status;
}

/* A setter or a decider that follows just one kernel starts beside it, and waits for its end by itself. Only
 * code for sm_90 and later has that wait. */
static twq_status add_early_node(const node_site *site, const step *work) {
    backend_device *device = site->device;
    uint32_t architecture = cuda_built_image_for(device->described->info.compute_capability).architecture;
    CUgraphNodeType earlier = CU_GRAPH_NODE_TYPE_EMPTY;
    if (site->dependency_count == 1 && architecture >= HOPPER) {
        TRY(CUDA(device, cuGraphNodeGetType, site->dependencies[0], &earlier));
    }
    if (earlier != CU_GRAPH_NODE_TYPE_KERNEL) {
        return cuda_add_step_node(site, work);
    }
    node_site unlinked = *site;
    unlinked.dependencies = NULL;
    unlinked.dependency_count = 0;
    TRY(cuda_add_step_node(&unlinked, work));
    CUgraphEdgeData edge = {
        .from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER,
        .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
    };
    return CUDA(device, cuGraphAddDependencies, site->definition, site->dependencies, site->handle, &edge, 1);
}

twq_status cuda_make_target(const node_site *site, const step *work, setter_target *target) {
    CUkernelNodeAttrID attribute = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
    CUkernelNodeAttrValue value = {.deviceUpdatableKernelNode.deviceUpdatable = 1};
    TRY(CUDA(site->device, cuGraphKernelNodeSetAttribute, *site->handle, attribute, &value));
    TRY(CUDA(site->device, cuGraphKernelNodeGetAttribute, *site->handle, attribute, &value));
    target->node = (uintptr_t)value.deviceUpdatableKernelNode.devNode;
    target->words = cuda_address(work->launch.indirect);
    return TWQ_OK;
}

twq_status cuda_add_loop(backend_device *device, CUgraph definition, uint64_t *condition, CUgraph *body) {
    CUgraphNodeParams params = {
        .type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
        .conditional = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = device->context},
    };
    CUgraphNode node = NULL;
    TRY(CUDA(device, cuGraphConditionalHandleCreate, &params.conditional.handle, definition, device->context,
             1, CU_GRAPH_COND_ASSIGN_DEFAULT));
    TRY(CUDA(device, cuGraphAddNode, &node, definition, NULL, NULL, 0, &params));
    *condition = params.conditional.handle;
    *body = params.conditional.phGraph_out[0];
    return TWQ_OK;
}

twq_status cuda_queue_context(const backend_queue *queue, CUcontext *context) {
    TRY(CUDA(queue->device, cuStreamGetCtx, queue->stream, context));
    if (*context == queue->device->context) {
        *context = NULL;
    }
    return TWQ_OK;
}

#else /* The toolkit is too old, so no device can steer. */

#define TOO_OLD "this twinq was built with a CUDA Toolkit in which kernels cannot steer a graph"

twq_status cuda_steering_open(backend_device *device) {
    (void)device;
    return TWQ_OK;
}

static twq_status add_early_node(const node_site *site, const step *work) {
    return cuda_add_step_node(site, work);
}

twq_status cuda_make_target(const node_site *site, const step *work, setter_target *target) {
    (void)site;
    (void)work;
    (void)target;
    return FAIL(TWQ_ERROR_UNSUPPORTED, TOO_OLD);
}

twq_status cuda_add_loop(backend_device *device, CUgraph definition, uint64_t *condition, CUgraph *body) {
    (void)device;
    (void)definition;
    *condition = 0;
    *body = NULL;
    return FAIL(TWQ_ERROR_UNSUPPORTED, TOO_OLD);
}

twq_status cuda_queue_context(const backend_queue *queue, CUcontext *context) {
    (void)queue;
    *context = NULL;
    return FAIL(TWQ_ERROR_UNSUPPORTED, TOO_OLD);
}

#endif

twq_status cuda_add_setter(const node_site *site) {
    const setter_params unset = {.target_count = 1};
    step setter = cuda_setter_step(site->device, &unset);
    return add_early_node(site, &setter);
}

twq_status cuda_add_decider(const node_site *site) {
    const decider_params unset = {0};
    step decider = cuda_decider_step(site->device, &unset);
    return add_early_node(site, &decider);
}
