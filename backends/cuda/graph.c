/* Graphs on CUDA. A twinq graph becomes one CUDA graph, or several if it is large (graph_shape.h).
 *
 * Timed replays run a second form of it, which is built for the first of them. That has the same edges, and
 * each of its nodes lies between two nodes that record events. */
#include "backends/cuda/graph_shape.h"
#include "backends/cuda/labels.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/pin.h"

/* One CUDA graph, which holds a consecutive part of the nodes. */
typedef struct piece {
    CUgraph definition; /* kept because an update refers to a node of it */
    CUgraphExec instance;
} piece;

/* The driver's nodes for one of the runtime's. Only the timed form has `start` and `end`. */
typedef struct node_handles {
    CUgraphNode start;
    CUgraphNode work;
    CUgraphNode end;
} node_handles;

typedef struct graph_form {
    node_handles *handles; /* one for each node; NULL until the form is first built */
    piece *pieces;
    bool built;            /* every piece has been instantiated */
    uint64_t pin_renewals; /* the value of cuda_pin_renewals when it was built */
} graph_form;

struct backend_graph {
    backend_device *device;
    const graph_node *nodes;
    size_t count;
    const char *label; /* for tools, or NULL */
    arena memory;
    shaped_node *shaped;       /* one for each node */
    CUgraphNode *dependencies; /* room to list those of one node */
    size_t piece_count;
    graph_form plain;
    graph_form timed;
    /* A memcpy node refers to the registration of pinned host memory, and faults once that has been renewed
     * (pin.h). So a graph with such a node is built again after any renewal. */
    bool copies_host_memory;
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

static CUgraphNode last_handle(const node_handles *handles) {
    return handles->end ? handles->end : handles->work;
}

/* Lists the nodes that a node needs an edge from, and returns their count. A dependency in an earlier piece
 * needs no edge, because the pieces run one after another. */
static size_t list_dependencies(backend_graph *graph, const graph_form *form, size_t index) {
    const graph_node *node = &graph->nodes[index];
    const shaped_node *shaped = &graph->shaped[index];
    size_t count = 0;
    for (size_t i = 0; i < node->dependency_count; i++) {
        if (graph->shaped[node->dependencies[i]].piece == shaped->piece) {
            graph->dependencies[count++] = last_handle(&form->handles[node->dependencies[i]]);
        }
    }
    if (shaped->extra_dependency != NO_NODE) {
        graph->dependencies[count++] = last_handle(&form->handles[shaped->extra_dependency]);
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
    TRY(CUDA(graph->device, cuGraphAddKernelNode, site->handle, site->definition, site->dependencies,
             site->dependency_count, &params));
    if (!launch->kernel->cooperative) {
        return TWQ_OK;
    }
    return CUDA(graph->device, cuGraphKernelNodeSetAttribute, *site->handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                &(CUkernelNodeAttrValue){.cooperative = 1});
}

static twq_status add_copy_node(backend_graph *graph, const node_site *site, const step *work,
                                const CUDA_MEMCPY3D *copy) {
    graph->copies_host_memory |= work->kind == STEP_IMAGE ? work->image.range.buffer->pins.count > 0
                                                          : work->copy.to.buffer->pins.count > 0 ||
                                                                work->copy.from.buffer->pins.count > 0;
    return CUDA(graph->device, cuGraphAddMemcpyNode, site->handle, site->definition, site->dependencies,
                site->dependency_count, copy, graph->device->context);
}

static twq_status add_event_node(backend_graph *graph, const node_site *site, const backend_event *event) {
    return CUDA(graph->device, cuGraphAddEventRecordNode, site->handle, site->definition, site->dependencies,
                site->dependency_count, event->handle);
}

/* A replay makes no call for a single node, so a tool can learn the node's label only here. */
static twq_status add_work_node(backend_graph *graph, const node_site *site, const step *work) {
    cuda_launch launch;
    TRY(cuda_prepare_step(graph->device, work, &launch));
    cuda_label_begin(work->label);
    twq_status status = launch.kernel ? add_kernel_node(graph, site, &launch)
                                      : add_copy_node(graph, site, work, &launch.copy);
    cuda_label_end(work->label);
    return status;
}

/* Here and below, `times` is NULL for the plain form. */
static twq_status add_node(backend_graph *graph, graph_form *form, size_t index,
                           backend_event *const *times) {
    CUgraph definition = form->pieces[graph->shaped[index].piece].definition;
    node_handles *handles = &form->handles[index];
    const step *work = graph->nodes[index].work;
    const node_site first = {
        .definition = definition,
        .handle = times ? &handles->start : &handles->work,
        .dependencies = graph->dependencies,
        .dependency_count = list_dependencies(graph, form, index),
    };
    if (!times) {
        return add_work_node(graph, &first, work);
    }
    TRY(add_event_node(graph, &first, times[2 * index]));
    TRY(add_work_node(graph, &(node_site){definition, &handles->work, &handles->start, 1}, work));
    return add_event_node(graph, &(node_site){definition, &handles->end, &handles->work, 1},
                          times[2 * index + 1]);
}

static void destroy_pieces(backend_graph *graph, graph_form *form) {
    for (size_t i = 0; form->pieces && i < graph->piece_count; i++) {
        piece *next = &form->pieces[i];
        if (next->instance) {
            CUDA_QUIET(graph->device, cuGraphExecDestroy, next->instance);
        }
        if (next->definition) {
            CUDA_QUIET(graph->device, cuGraphDestroy, next->definition);
        }
        *next = (piece){0};
    }
    form->built = false;
}

/* Builds a form's CUDA graphs unless they are up to date. The caller must share cuda_pins_in_use. */
static twq_status build(backend_graph *graph, graph_form *form, backend_event *const *times) {
    if (form->built && (!graph->copies_host_memory || form->pin_renewals == cuda_pin_renewals)) {
        return TWQ_OK;
    }
    destroy_pieces(graph, form);
    if (!form->handles) {
        form->pieces = ARENA_NEW(&graph->memory, piece, graph->piece_count);
        form->handles = form->pieces ? ARENA_NEW(&graph->memory, node_handles, graph->count) : NULL;
    }
    if (!form->handles) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < graph->piece_count; i++) {
        TRY(CUDA(graph->device, cuGraphCreate, &form->pieces[i].definition, 0));
    }
    for (size_t i = 0; i < graph->count; i++) {
        TRY(add_node(graph, form, i, times));
    }
    for (size_t i = 0; i < graph->piece_count; i++) {
        TRY(CUDA(graph->device, cuGraphInstantiateWithFlags, &form->pieces[i].instance,
                 form->pieces[i].definition, 0));
    }
    form->pin_renewals = cuda_pin_renewals;
    form->built = true;
    return TWQ_OK;
}

static twq_status open_graph(backend_graph *graph) {
    graph->shaped = ARENA_NEW(&graph->memory, shaped_node, graph->count);
    graph->dependencies = ARENA_NEW(&graph->memory, CUgraphNode, graph->count);
    if (!graph->shaped || !graph->dependencies) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    cuda_graph_shape(graph->nodes, graph->count, graph->shaped);
    graph->piece_count = graph->shaped[graph->count - 1].piece + 1;
    shared_lock_share(&cuda_pins_in_use);
    twq_status status = build(graph, &graph->plain, NULL);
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
    destroy_pieces(graph, &graph->plain);
    destroy_pieces(graph, &graph->timed);
    arena_free(&graph->memory);
    free(graph);
}

void cuda_graph_name(backend_graph *graph, const char *label) {
    graph->label = label;
}

static CUgraphExec instance_of(const backend_graph *graph, const graph_form *form, size_t node) {
    return form->pieces[graph->shaped[node].piece].instance;
}

static twq_status update_form(backend_graph *graph, const graph_form *form, size_t node) {
    if (!form->built) {
        return TWQ_OK; /* its next replay builds it from the new nodes */
    }
    cuda_launch launch;
    TRY(cuda_prepare_step(graph->device, graph->nodes[node].work, &launch));
    CUDA_KERNEL_NODE_PARAMS params = kernel_params(&launch);
    return CUDA(graph->device, cuGraphExecKernelNodeSetParams, instance_of(graph, form, node),
                form->handles[node].work, &params);
}

twq_status cuda_graph_update(backend_graph *graph, size_t node) {
    TRY(update_form(graph, &graph->plain, node));
    return update_form(graph, &graph->timed, node);
}

/* Makes the next launch of the timed form record these events. Launches that are pending keep theirs. */
static twq_status set_events(backend_graph *graph, backend_event *const *times) {
    for (size_t i = 0; i < graph->count; i++) {
        CUgraphExec instance = instance_of(graph, &graph->timed, i);
        const node_handles *handles = &graph->timed.handles[i];
        TRY(CUDA(graph->device, cuGraphExecEventRecordNodeSetEvent, instance, handles->start,
                 times[2 * i]->handle));
        TRY(CUDA(graph->device, cuGraphExecEventRecordNodeSetEvent, instance, handles->end,
                 times[2 * i + 1]->handle));
    }
    return TWQ_OK;
}

static twq_status launch_pieces(backend_queue *queue, backend_graph *graph, backend_event *const *times) {
    graph_form *form = times ? &graph->timed : &graph->plain;
    TRY(build(graph, form, times));
    TRY(times ? set_events(graph, times) : TWQ_OK);
    for (size_t i = 0; i < graph->piece_count; i++) {
        TRY(CUDA(graph->device, cuGraphLaunch, form->pieces[i].instance, queue->stream));
    }
    return TWQ_OK;
}

static twq_status record_time(backend_queue *queue, backend_event *const *times, size_t index) {
    return times ? CUDA(queue->device, cuEventRecord, times[index]->handle, queue->stream) : TWQ_OK;
}

static twq_status enqueue_steps(backend_queue *queue, backend_graph *graph, backend_event *const *times) {
    for (size_t i = 0; i < graph->count; i++) {
        TRY(record_time(queue, times, 2 * i));
        TRY(cuda_queue_enqueue(queue, graph->nodes[i].work));
        TRY(record_time(queue, times, 2 * i + 1));
    }
    return TWQ_OK;
}

static twq_status replay(backend_queue *queue, backend_graph *graph, backend_event *const *times) {
    twq_status status = TWQ_OK;
    cuda_label_begin(graph->label);
    if (queue->partition) {
        /* A graph's nodes run in the context that they were created in, and so would not stay within the
         * partition. */
        status = enqueue_steps(queue, graph, times);
    } else {
        shared_lock_share(&cuda_pins_in_use);
        status = launch_pieces(queue, graph, times);
        shared_lock_leave(&cuda_pins_in_use);
    }
    cuda_label_end(graph->label);
    return status;
}

twq_status cuda_graph_replay(backend_queue *queue, backend_graph *graph) {
    return replay(queue, graph, NULL);
}

twq_status cuda_graph_replay_timed(backend_queue *queue, backend_graph *graph, backend_event **times) {
    for (size_t i = 0; i < 2 * graph->count; i++) {
        TRY(cuda_event_take(graph->device, true, &times[i]));
    }
    return replay(queue, graph, times);
}
