/* Devices on Vulkan: a VkDevice that twinq creates or wraps, and its hardware queues. */
#ifndef TWINQ_VULKAN_DEVICE_H
#define TWINQ_VULKAN_DEVICE_H

#include "backends/vulkan/builtin.h"
#include "backends/vulkan/memory.h"
#include "backends/vulkan/physical.h"

/* A VkQueue. Several of twinq's queues may submit to the same one. */
typedef struct hardware_queue {
    struct hardware_queue *next;
    VkQueue handle;
    uint32_t family;
    twq_figure index;  /* its index in the family; unavailable for a wrapped VkQueue */
    size_t users;      /* how many of twinq's queues use it; guarded by the device's lock */
    mutex submit_lock; /* Vulkan lets only one thread use a VkQueue at a time */
} hardware_queue;

struct backend_device {
    VkDevice handle;
    vulkan_calls vk;
    vulkan_instance instance;
    vulkan_physical physical;
    bool wrapped;      /* the VkDevice is the program's own */
    bool shows_labels; /* a tool is attached (labels.h) */
    /* The queue families that the device has queues of. The first is the default. */
    uint32_t families[VULKAN_MAX_FAMILIES];
    uint32_t family_count;
    /* The DMA queues for copies to and from device memory. They may be the same, and are NULL if there are
     * none. */
    hardware_queue *upload_dma;
    hardware_queue *download_dma;
    vulkan_allocator allocator;
    /* A buffer in which byte i holds the value i. The unaligned ends of a fill are copied from it. */
    backend_buffer *byte_values;
    /* A buffer to bind in place of an empty range. It is NULL if the device has null descriptors. */
    backend_buffer *placeholder;

    /* The lock guards all the fields below it. */
    mutex lock;
    backend_kernel *builtins[BUILTIN_COUNT]; /* each is NULL until it is needed */
    VkSampler *samplers;                     /* see samplers.h */
    hardware_queue *queues;                  /* a list, newest first */
    backend_timeline *spare_timelines;       /* see vulkan_timeline_return */
    arena memory;
};

static inline bool vulkan_device_is_cpu(const backend_device *device) {
    return device->physical.described.info.type == TWQ_DEVICE_CPU;
}

twq_status vulkan_device_create(backend_driver *driver, const device_request *request,
                                backend_device **device, device_report *report);
void vulkan_device_destroy(backend_device *device);

/* Fails on a CPU device once the process has begun to exit. lavapipe compiles a kernel when it is launched,
 * and by then its compiler's exit handlers may have run. */
twq_status vulkan_device_check_launch(const backend_device *device);

/* Gives a new queue its hardware queue: the one that the request wraps, or else the least used one of the
 * family that the request prefers. Give it back with vulkan_device_return_queue. */
twq_status vulkan_device_take_queue(backend_device *device, const queue_request *request,
                                    hardware_queue **taken);
void vulkan_device_return_queue(backend_device *device, hardware_queue *taken);

#endif
