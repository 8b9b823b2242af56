#ifndef TWINQ_VULKAN_DEVICE_H
#define TWINQ_VULKAN_DEVICE_H

#include "backends/vulkan/memory.h"
#include "backends/vulkan/physical.h"

/* A VkQueue, shared by the queues that stand on it. */
typedef struct hardware_queue {
    struct hardware_queue *next;
    VkQueue handle;
    uint32_t family;
    twq_figure index; /* unavailable for a program's own */
    size_t users;     /* guarded by the device's lock */
    mutex submitting;
} hardware_queue;

struct backend_device {
    VkDevice handle;
    vulkan_calls vk;
    vulkan_instance instance;
    vulkan_physical physical;
    bool wrapped;
    uint32_t families[VULKAN_MAX_FAMILIES]; /* that it has queues of; the first is the default */
    uint32_t family_count;
    hardware_queue *upload_dma, *download_dma; /* NULL if it has no DMA queues */
    vulkan_allocator allocator;
    backend_buffer *byte_values; /* byte i holds i: the source for the ragged ends of a fill */
    backend_buffer *placeholder; /* bound in place of an empty range, if there are no null descriptors */

    mutex lock; /* guards what follows */
    backend_kernel *copy_kernel;
    hardware_queue *queues;
    arena memory;
};

twq_status vulkan_device_create(backend_driver *driver, const device_request *request,
                                backend_device **device, device_report *report);
void vulkan_device_destroy(backend_device *device);

/* Fails on a CPU device once the process has begun to exit. lavapipe compiles a kernel when it is launched,
 * and its compiler's exit handlers may have run. */
twq_status vulkan_device_check_launch(const backend_device *device);

/* The least used hardware queue of the family that the request prefers, or the one that it wraps. */
twq_status vulkan_device_take_queue(backend_device *device, const queue_request *request,
                                    hardware_queue **taken);
void vulkan_device_return_queue(backend_device *device, hardware_queue *taken);

#endif
