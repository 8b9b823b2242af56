#include "backends/cuda/graph_form.h"

#include <string.h>

#include "backends/cuda/pin.h"

/* One CUDA graph, which holds a consecutive part of the nodes. */
struct form_piece {
    driver_graph graph;
    bool needs_upload; /* the host has added or updated an indirect launch since it was last uploaded */
};

/* The driver's nodes for one of the runtime's, in the order in which they run. Only the timed form has
 * `start` and `end`, and only a leader has a setter. */
struct form_node {
    CUgraphNode setter;
    CUgraphNode start;
    CUgraphNode work;
    CUgraphNode end;
    setter_target target; /* for an indirect launch */
    bool is_followed;     /* another node has an edge from it */
};

static form_piece *piece_of(const backend_graph *graph, form_kind kind, size_t node) {
    return &graph->forms[kind].pieces[graph->shaped[node].piece];
}

static CUgraphNode follow(form_node *node) {
    node->is_followed = true;
    return node->end ? node->end : node->work;
}

/* Which of a node's dependencies get an edge: those that a setter at this node must follow, or the others. */
enum { SETTER_EDGES = 1, OTHER_EDGES = 2 };

/* Returns the site for a new node in the piece of node `index`, which follows nothing yet. */
static node_site site_in_piece(backend_graph *graph, form_kind kind, size_t index) {
    return (node_site){
        .device = graph->device,
        .definition =
            kind == FORM_REPEATED ? graph->loop.body : piece_of(graph, kind, index)->graph.definition,
        .dependencies = graph->dependencies,
        .is_in_loop = kind == FORM_REPEATED,
    };
}

/* Lists some of a node's dependencies, and returns their count. One in an earlier piece needs no edge,
 * because the pieces run one after another. */
static size_t list_dependencies(backend_graph *graph, const graph_form *form, size_t index, unsigned edges) {
    const graph_node *node = &graph->nodes[index];
    const shaped_node *shaped = &graph->shaped[index];
    size_t count = 0;
    for (size_t i = 0; i < node->dependency_count; i++) {
        uint32_t earlier = node->dependencies[i];
        if (graph->shaped[earlier].piece == shaped->piece &&
            (edges & (graph->plans[earlier].precedes_setters ? SETTER_EDGES : OTHER_EDGES))) {
            graph->dependencies[count++] = follow(&form->nodes[earlier]);
        }
    }
    if (shaped->extra_dependency != NO_NODE && (edges & SETTER_EDGES)) {
        graph->dependencies[count++] = follow(&form->nodes[shaped->extra_dependency]);
    }
    return count;
}

/* A graph starts about 3 microseconds later with two roots than with one. So a setter that need follow
 * nothing follows the first node, if its launch does so anyway. */
static bool setter_follows_root(const backend_graph *graph, size_t leader) {
    return graph->plans[leader].origin == NO_NODE && leader > 0 && graph->shaped[leader].piece == 0 &&
           graph->nodes[1].level > 0;
}

static twq_status add_setter(backend_graph *graph, form_kind kind, size_t leader) {
    graph_form *form = &graph->forms[kind];
    uint32_t origin = graph->plans[leader].origin;
    node_site site = site_in_piece(graph, kind, leader);
    site.handle = &form->nodes[leader].setter;
    site.dependency_count = origin == NO_NODE ? 0 : list_dependencies(graph, form, origin, SETTER_EDGES);
    if (setter_follows_root(graph, leader)) {
        graph->dependencies[site.dependency_count++] = follow(&form->nodes[0]);
    }
    return cuda_add_setter(&site);
}

static twq_status add_node(backend_graph *graph, form_kind kind, size_t index, backend_event *const *times) {
    const step *work = graph->nodes[index].work;
    const setter_plan *plan = &graph->plans[index];
    graph_form *form = &graph->forms[kind];
    form_piece *piece = piece_of(graph, kind, index);
    form_node *node = &form->nodes[index];
    *node = (form_node){0};
    TRY(plan->leader == index ? add_setter(graph, kind, index) : TWQ_OK);
    node_site site = site_in_piece(graph, kind, index);
    bool setter_has_edges = plan->leader == index && plan->origin == index;
    site.dependency_count =
        list_dependencies(graph, form, index, setter_has_edges ? OTHER_EDGES : SETTER_EDGES | OTHER_EDGES);
    if (plan->needs_setter_edge) {
        graph->dependencies[site.dependency_count++] = form->nodes[plan->leader].setter;
    }
    if (kind == FORM_TIMED) {
        site.handle = &node->start;
        TRY(cuda_add_event_node(&site, times[2 * index]));
        site = site_after(site, NULL);
    }
    site.handle = &node->work;
    TRY(cuda_add_step_node(&site, work));
    if (step_is_indirect(work)) {
        TRY(cuda_make_target(&site, work, &node->target));
        piece->graph.is_steered = true;
        piece->needs_upload = true;
    }
    if (kind != FORM_TIMED) {
        return TWQ_OK;
    }
    site = site_after(site, &node->end);
    return cuda_add_event_node(&site, times[2 * index + 1]);
}

/* Gives a node's setter its targets, once all of them have been added. */
static twq_status aim_setter(backend_graph *graph, graph_form *form, uint32_t index) {
    setter_params params = cuda_setter_params(graph->device);
    for (uint32_t served = index; served != NO_NODE; served = graph->plans[served].next_served) {
        params.targets[params.target_count++] = form->nodes[served].target;
    }
    step setter = cuda_setter_step(graph->device, &params);
    return cuda_set_kernel_node(&(node_site){.device = graph->device, .handle = &form->nodes[index].setter},
                                NULL, &setter);
}

/* The decider follows all the nodes of the body. It gets its word and its count with each repeat. */
static twq_status add_decider(backend_graph *graph) {
    form_node *nodes = graph->forms[FORM_REPEATED].nodes;
    node_site site = site_in_piece(graph, FORM_REPEATED, 0);
    site.handle = &graph->loop.decider;
    for (size_t i = 0; i < graph->count; i++) {
        if (!nodes[i].is_followed) {
            graph->dependencies[site.dependency_count++] = follow(&nodes[i]);
        }
    }
    return cuda_add_decider(&site);
}

static twq_status define(backend_graph *graph, form_kind kind, backend_event *const *times) {
    graph_form *form = &graph->forms[kind];
    graph_loop *loop = &graph->loop;
    for (size_t i = 0; i < graph->piece_count; i++) {
        TRY(CUDA(graph->device, cuGraphCreate, &form->pieces[i].graph.definition, 0));
    }
    if (kind == FORM_REPEATED) {
        form->pieces[0].graph.is_steered = true;
        loop->params = (decider_params){0};
        TRY(cuda_add_loop(graph->device, form->pieces[0].graph.definition, &loop->params.condition,
                          &loop->body));
    }
    for (size_t i = 0; i < graph->count; i++) {
        TRY(add_node(graph, kind, i, times));
    }
    for (uint32_t i = 0; i < graph->count; i++) {
        TRY(form->nodes[i].setter ? aim_setter(graph, form, i) : TWQ_OK);
    }
    return kind == FORM_REPEATED ? add_decider(graph) : TWQ_OK;
}

/* A memcpy node refers to the registration of pinned host memory, and faults once that has been renewed
 * (pin.h). So a form with such a node is built again after any renewal. */
twq_status cuda_form_build(backend_graph *graph, form_kind kind, backend_event *const *times) {
    graph_form *form = &graph->forms[kind];
    if (form->built && (!graph->copies_pinned_memory || form->pin_renewals == cuda_pin_renewals)) {
        return TWQ_OK;
    }
    cuda_form_destroy(graph, kind);
    if (!form->nodes) {
        form->pieces = ARENA_NEW(&graph->memory, form_piece, graph->piece_count);
        form->nodes = form->pieces ? ARENA_NEW(&graph->memory, form_node, graph->count) : NULL;
    }
    if (!form->nodes) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(define(graph, kind, times));
    for (size_t i = 0; i < graph->piece_count; i++) {
        driver_graph *piece = &form->pieces[i].graph;
        TRY(CUDA(graph->device, cuGraphInstantiateWithFlags, &piece->instance, piece->definition, 0));
    }
    form->pin_renewals = cuda_pin_renewals;
    form->built = true;
    return TWQ_OK;
}

void cuda_form_destroy(backend_graph *graph, form_kind kind) {
    graph_form *form = &graph->forms[kind];
    for (size_t i = 0; form->pieces && i < graph->piece_count; i++) {
        cuda_driver_graph_destroy(graph->device, &form->pieces[i].graph);
    }
    form->built = false;
}

twq_status cuda_form_update(backend_graph *graph, form_kind kind, size_t node) {
    graph_form *form = &graph->forms[kind];
    if (!form->built) {
        return TWQ_OK; /* its next replay builds it from the new nodes */
    }
    const step *work = graph->nodes[node].work;
    form_piece *piece = piece_of(graph, kind, node);
    piece->needs_upload |= step_is_indirect(work);
    return cuda_set_kernel_node(&(node_site){.device = graph->device, .handle = &form->nodes[node].work},
                                piece->graph.instance, work);
}

twq_status cuda_form_set_events(backend_graph *graph, backend_event *const *times) {
    for (size_t i = 0; i < graph->count; i++) {
        CUgraphExec instance = piece_of(graph, FORM_TIMED, i)->graph.instance;
        const form_node *node = &graph->forms[FORM_TIMED].nodes[i];
        TRY(CUDA(graph->device, cuGraphExecEventRecordNodeSetEvent, instance, node->start,
                 times[2 * i]->handle));
        TRY(CUDA(graph->device, cuGraphExecEventRecordNodeSetEvent, instance, node->end,
                 times[2 * i + 1]->handle));
    }
    return TWQ_OK;
}

twq_status cuda_form_set_passes(backend_graph *graph, const repeat_request *request) {
    graph_loop *loop = &graph->loop;
    decider_params params = {
        .condition = loop->params.condition,
        .counter = loop->counter->address,
        .word = cuda_address(request->word),
        .stops_if_zero = request->stops_if_zero,
        .passes = request->passes,
    };
    if (memcmp(&params, &loop->params, sizeof params) == 0) {
        return TWQ_OK;
    }
    step decider = cuda_decider_step(graph->device, &params);
    TRY(cuda_set_kernel_node(&(node_site){.device = graph->device, .handle = &loop->decider},
                             piece_of(graph, FORM_REPEATED, 0)->graph.instance, &decider));
    loop->params = params;
    return TWQ_OK;
}

twq_status cuda_form_launch(backend_graph *graph, form_kind kind, CUstream stream) {
    for (size_t i = 0; i < graph->piece_count; i++) {
        form_piece *piece = &graph->forms[kind].pieces[i];
        if (piece->needs_upload) {
            TRY(CUDA(graph->device, cuGraphUpload, piece->graph.instance, stream));
            piece->needs_upload = false;
        }
        TRY(CUDA(graph->device, cuGraphLaunch, piece->graph.instance, stream));
    }
    return TWQ_OK;
}
