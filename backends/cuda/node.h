/* Steps as the nodes of the driver's graphs. */
#ifndef TWINQ_CUDA_NODE_H
#define TWINQ_CUDA_NODE_H

#include "backends/cuda/objects.h"

/* One of the driver's graphs, in its two states. */
struct driver_graph {
    CUgraph definition; /* kept because an update refers to a node of it */
    CUgraphExec instance;
    bool is_steered; /* it has an indirect launch or a loop */
};

/* Where a node is, or is to go. */
typedef struct node_site {
    backend_device *device;
    CUcontext context;   /* the context that a kernel runs in, or NULL for the device's own */
    CUgraphNode *handle; /* receives a new node */

    /* Only a new node needs these. */
    CUgraph definition;
    const CUgraphNode *dependencies;
    size_t dependency_count;
    bool is_in_loop; /* the definition is the body of a WHILE node */
} node_site;

/* Returns the site for a new node that follows only the node at `site`. */
static inline node_site site_after(node_site site, CUgraphNode *handle) {
    site.dependencies = site.handle;
    site.dependency_count = 1;
    site.handle = handle;
    return site;
}

/* The node of an indirect launch has one workgroup until a setter changes that. */
twq_status cuda_add_step_node(const node_site *site, const step *work);
twq_status cuda_add_event_node(const node_site *site, const backend_event *event);

/* Whether the step's node may be a memcpy node that uses the program's own host memory (pin.h). */
bool cuda_copies_pinned_memory(const step *work);

/* Replaces a kernel node's launch in an instance or, if that is NULL, in the node's definition. Launches of
 * the instance that are pending keep the old one. */
twq_status cuda_set_kernel_node(const node_site *site, CUgraphExec instance, const step *work);

/* Destroys what there is of the graph, and zeroes it. The driver destroys a steered graph only once the whole
 * device is idle, so such a graph goes on a list, and is destroyed later with others. */
void cuda_driver_graph_destroy(backend_device *device, driver_graph *graph);

#endif
