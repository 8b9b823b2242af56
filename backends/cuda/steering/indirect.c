#include "backends/cuda/steering/indirect.h"

#include "backends/cuda/steering/steering.h"

/* A launcher never changes, so a queue works on a copy of the one in the device's list. Nothing can destroy
 * it meanwhile, because both its queue and its kernel are in use. */
struct launcher {
    const backend_queue *queue;
    const backend_kernel *kernel;
    CUcontext context;
    driver_graph graph;
    CUgraphNode setter;
    CUgraphNode work;
    setter_target target; /* that of its first launch */
};

static bool find(backend_device *device, launcher *wanted) {
    bool is_found = false;
    mutex_lock(&device->launcher_lock);
    for (size_t i = device->launchers.count; i-- > 0 && !is_found;) {
        const launcher *listed = &device->launchers.items[i];
        is_found = listed->queue == wanted->queue && listed->kernel == wanted->kernel;
        if (is_found) {
            *wanted = *listed;
        }
    }
    mutex_unlock(&device->launcher_lock);
    return is_found;
}

static twq_status build(launcher *made, const step *work) {
    backend_device *device = made->queue->device;
    TRY(cuda_queue_context(made->queue, &made->context));
    TRY(CUDA(device, cuGraphCreate, &made->graph.definition, 0));
    made->graph.is_steered = true;
    node_site site = {.device = device,
                      .context = made->context,
                      .handle = &made->setter,
                      .definition = made->graph.definition};
    TRY(cuda_add_setter(&site));
    site = site_after(site, &made->work);
    TRY(cuda_add_step_node(&site, work));
    TRY(cuda_make_target(&site, work, &made->target));
    return CUDA(device, cuGraphInstantiateWithFlags, &made->graph.instance, made->graph.definition, 0);
}

static twq_status create(backend_device *device, launcher *made, const step *work) {
    twq_status status = build(made, work);
    if (status == TWQ_OK) {
        mutex_lock(&device->launcher_lock);
        status = ARRAY_PUSH(&device->launchers, *made);
        mutex_unlock(&device->launcher_lock);
    }
    if (status != TWQ_OK) {
        cuda_driver_graph_destroy(device, &made->graph);
    }
    return status;
}

twq_status cuda_launch_indirect(backend_queue *queue, const step *work) {
    backend_device *device = queue->device;
    launcher used = {.queue = queue, .kernel = work->launch.kernel};
    TRY(find(device, &used) ? TWQ_OK : create(device, &used, work));
    CUgraphExec instance = used.graph.instance;
    setter_params params = cuda_setter_params(device);
    params.targets[params.target_count++] =
        (setter_target){used.target.node, cuda_address(work->launch.indirect)};
    step setter = cuda_setter_step(device, &params);
    node_site site = {.device = device, .context = used.context, .handle = &used.setter};
    TRY(cuda_set_kernel_node(&site, instance, &setter));
    site.handle = &used.work;
    TRY(cuda_set_kernel_node(&site, instance, work));
    TRY(CUDA(device, cuGraphUpload, instance, queue->stream));
    return CUDA(device, cuGraphLaunch, instance, queue->stream);
}

twq_status cuda_read_grid(backend_queue *queue, const step *work, twq_size3 *groups) {
    backend_device *device = queue->device;
    twq_size3 most = device->described->info.max_groups;
    CUdeviceptr words = cuda_address(work->launch.indirect);
    /* The driver refuses a copy that runs from one registration of host memory into the next. */
    size_t part = work->launch.indirect.buffer->spans_registrations ? sizeof groups->x : sizeof *groups;
    for (size_t offset = 0; offset < sizeof *groups; offset += part) {
        TRY(CUDA(device, cuMemcpyAsync, (uintptr_t)groups + offset, words + offset, part, queue->stream));
    }
    TRY(CUDA(device, cuStreamSynchronize, queue->stream));
    bool is_empty = groups->x == 0 || groups->y == 0 || groups->z == 0;
    if (is_empty || groups->x > most.x || groups->y > most.y || groups->z > most.z) {
        *groups = (twq_size3){0};
    }
    return TWQ_OK;
}

/* Takes one of the owner's launchers off the list. Returns false if there is none. */
static bool take(backend_device *device, const void *owner, launcher *taken) {
    bool is_found = false;
    mutex_lock(&device->launcher_lock);
    for (size_t i = device->launchers.count; i-- > 0 && !is_found;) {
        launcher *listed = &device->launchers.items[i];
        is_found = listed->queue == owner || listed->kernel == owner;
        if (is_found) {
            *taken = *listed;
            *listed = device->launchers.items[--device->launchers.count];
        }
    }
    mutex_unlock(&device->launcher_lock);
    return is_found;
}

void cuda_destroy_launchers(backend_device *device, const void *owner) {
    launcher taken;
    while (take(device, owner, &taken)) {
        cuda_driver_graph_destroy(device, &taken.graph);
        /* The stream's context may not outlive the queue. */
        if (taken.context) {
            cuda_free_deferred_graphs(device);
        }
    }
}
