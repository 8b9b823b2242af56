#ifndef TWINQ_VULKAN_GRAPH_H
#define TWINQ_VULKAN_GRAPH_H

#include "backend.h"

twq_status vulkan_graph_create(native_device *device, const graph_node *nodes, size_t count,
                               native_graph **graph);
void vulkan_graph_destroy(native_graph *graph);
twq_status vulkan_graph_replay(native_queue *queue, native_graph *graph);

#endif
