/* The forms of a graph on CUDA. Each is one CUDA graph, or several if the graph is large (graph_shape.h), and
 * all have the same edges. */
#ifndef TWINQ_CUDA_GRAPH_FORM_H
#define TWINQ_CUDA_GRAPH_FORM_H

#include "backends/cuda/steering/setters.h"
#include "backends/cuda/steering/steering.h"

typedef enum form_kind {
    FORM_PLAIN,
    FORM_TIMED,    /* each node lies between two nodes that record events */
    FORM_REPEATED, /* the nodes are the body of a loop (steering/steering.h), and must be one piece */
    FORM_KINDS
} form_kind;

typedef struct form_piece form_piece;
typedef struct form_node form_node;

typedef struct graph_form {
    form_node *nodes; /* NULL until the form is first built */
    form_piece *pieces;
    bool built;            /* every piece has been instantiated */
    uint64_t pin_renewals; /* the value of cuda_pin_renewals when it was built */
} graph_form;

/* What only the repeated form has. */
typedef struct graph_loop {
    CUgraph body;
    CUgraphNode decider;
    decider_params params;   /* those that the instance has now */
    backend_buffer *counter; /* NULL until the first repeat */
    bool is_refused;         /* the driver would not build the form */
} graph_loop;

struct backend_graph {
    backend_device *device;
    const graph_node *nodes;
    size_t count;
    const char *label; /* for tools, or NULL */
    arena memory;
    shaped_node *shaped;       /* one for each node */
    setter_plan *plans;        /* likewise */
    CUgraphNode *dependencies; /* room to list those of one node */
    size_t piece_count;
    bool needs_host; /* the host must read a launch's grid, so the graph has no forms */
    bool copies_pinned_memory;
    graph_form forms[FORM_KINDS];
    graph_loop loop;
};

/* Builds a form unless it is up to date. Only the timed form needs `times`. The caller must share
 * cuda_pins_in_use from this call until it has launched the form. */
twq_status cuda_form_build(backend_graph *graph, form_kind kind, backend_event *const *times);
void cuda_form_destroy(backend_graph *graph, form_kind kind);

/* Gives a form the new launch of a node. */
twq_status cuda_form_update(backend_graph *graph, form_kind kind, size_t node);

/* These set what the next launch of the timed form records, and when that of the repeated form stops.
 * Launches that are pending keep theirs. */
twq_status cuda_form_set_events(backend_graph *graph, backend_event *const *times);
twq_status cuda_form_set_passes(backend_graph *graph, const repeat_request *request);

twq_status cuda_form_launch(backend_graph *graph, form_kind kind, CUstream stream);

#endif
