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
} node_site;

/* Returns the site for a new node that follows only the node at `site`. */
static inline node_site site_after(node_site site, CUgraphNode *handle) {
    site.dependencies = site.handle;
    site.dependency_count = 1;
    site.handle = handle;
    return site;
}

/* What the memcpy nodes of a graph copy to or from. */
typedef struct copy_kinds {
    bool pinned_memory; /* the program's own host memory (pin.h) */
    bool arrays;
} copy_kinds;

/* If the node is a memcpy node, this adds its kinds to `copies`, which may be NULL for a launch. The node of
 * an indirect launch has one workgroup until a setter changes that. */
twq_status cuda_add_step_node(const node_site *site, const step *work, copy_kinds *copies);
twq_status cuda_add_event_node(const node_site *site, const backend_event *event);

/* Replaces a kernel node's launch in an instance or, if that is NULL, in the node's definition. Launches of
 * the instance that are pending keep the old one. */
twq_status cuda_set_kernel_node(const node_site *site, CUgraphExec instance, const step *work);

/* Destroys what there is of the graph, and zeroes it. The driver destroys a steered graph only once the whole
 * device is idle, so such a graph goes on a list, and is destroyed later with others. */
void cuda_driver_graph_destroy(backend_device *device, driver_graph *graph);

#endif
