/* The Vulkan backend's table, through which the runtime calls it. */
#include "backends/vulkan/buffer.h"
#include "backends/vulkan/driver.h"
#include "backends/vulkan/event.h"
#include "backends/vulkan/graph.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/kernel.h"
#include "backends/vulkan/labels.h"
#include "backends/vulkan/tensor_map.h"
#include "backends/vulkan/timeline.h"

const backend vulkan_backend = {
    .name = "vulkan",
    .api_name = "Vulkan",
    .capabilities.identifies_buffers_by_handle = true,
    .images = &vulkan_images,
    .driver_open = vulkan_driver_open,
    .driver_close = vulkan_driver_close,
    .device_create = vulkan_device_create,
    .device_destroy = vulkan_device_destroy,
    .device_free_memory = vulkan_memory_available,
    .buffer_create = vulkan_buffer_create,
    .buffer_destroy = vulkan_buffer_destroy,
    .buffer_export = vulkan_buffer_export,
    .kernel_create = vulkan_kernel_create,
    .kernel_destroy = vulkan_kernel_destroy,
    .queue_create = vulkan_queue_create,
    .queue_destroy = vulkan_queue_destroy,
    .queue_enqueue = vulkan_queue_enqueue,
    .queue_own = vulkan_queue_own,
    .queue_flush = vulkan_queue_flush,
    .queue_wait = vulkan_queue_wait_event,
    .event_record = vulkan_event_record,
    .event_destroy = vulkan_event_destroy,
    .event_wait = vulkan_event_wait,
    .event_elapsed = vulkan_event_elapsed,
    .graph_create = vulkan_graph_create,
    .graph_destroy = vulkan_graph_destroy,
    .graph_update = vulkan_graph_update,
    .graph_replay = vulkan_graph_replay,
    .graph_repeat = vulkan_graph_repeat,
    .graph_replay_timed = vulkan_graph_replay_timed,
    .buffer_name = vulkan_buffer_name,
    .kernel_name = vulkan_kernel_name,
    .queue_name = vulkan_queue_name,
    .graph_name = vulkan_graph_name,
    .timeline_create = vulkan_timeline_create,
    .timeline_destroy = vulkan_timeline_destroy,
    .timeline_enqueue = vulkan_queue_synchronize,
    .tensor_map_encode = vulkan_tensor_map_encode,
};
