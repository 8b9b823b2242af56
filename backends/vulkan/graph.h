/* Graphs on Vulkan. A graph's nodes are put in order (plan.h) and recorded once (form.h), and each replay
 * submits those command buffers again.
 *
 * A node that has been updated lately varies: it is left out of the recorded form, and each replay records it
 * anew (replay.h). So only the first update of a node makes the whole graph be recorded again.
 *
 * A graph that repeats has a second form, whose passes the GPU can skip (gate.h). */
#ifndef TWINQ_VULKAN_GRAPH_H
#define TWINQ_VULKAN_GRAPH_H

#include "backend.h"

twq_status vulkan_graph_create(backend_device *device, const graph_node *nodes, size_t count,
                               backend_graph **graph);
void vulkan_graph_destroy(backend_graph *graph);
twq_status vulkan_graph_update(backend_graph *graph, size_t node);
twq_status vulkan_graph_replay(backend_queue *queue, backend_graph *graph);
twq_status vulkan_graph_replay_timed(backend_queue *queue, backend_graph *graph, backend_event **times);
twq_status vulkan_graph_repeat(backend_queue *queue, backend_graph *graph, const repeat_request *request,
                               uint32_t *enqueued);
void vulkan_graph_name(backend_graph *graph, const char *label);

#endif
