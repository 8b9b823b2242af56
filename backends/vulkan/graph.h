/* Graphs on Vulkan. A graph is recorded into command buffers once, and each replay submits them again.
 *
 * The nodes are recorded level by level, with a barrier between levels. There is none within a level, so its
 * steps can overlap on one queue.
 *
 * A timed replay needs timestamps of its own, so it is recorded anew, with the same barriers. */
#ifndef TWINQ_VULKAN_GRAPH_H
#define TWINQ_VULKAN_GRAPH_H

#include "backend.h"

twq_status vulkan_graph_create(backend_device *device, const graph_node *nodes, size_t count,
                               backend_graph **graph);
void vulkan_graph_destroy(backend_graph *graph);
twq_status vulkan_graph_replay(backend_queue *queue, backend_graph *graph);
twq_status vulkan_graph_replay_timed(backend_queue *queue, backend_graph *graph, backend_event **times);
void vulkan_graph_name(backend_graph *graph, const char *label);

#endif
