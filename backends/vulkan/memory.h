/* Device memory. Drivers allow few allocations and are slow to make them, so small buffers share slabs: a
 * slab is one allocation cut into equal slots, and there are four slot sizes to each power of two. */
#ifndef TWINQ_VULKAN_MEMORY_H
#define TWINQ_VULKAN_MEMORY_H

#include "backends/vulkan/api.h"

typedef struct vulkan_allocator {
    mutex lock; /* guards what follows, and all slabs */
    struct size_class *classes;
    uint32_t allocation_count;
    uint64_t heap_bytes[VK_MAX_MEMORY_HEAPS]; /* allocated from each */
} vulkan_allocator;

typedef struct vulkan_memory_request {
    VkMemoryRequirements needs;
    twq_memory kind;
    const void *dedicated; /* a chain for VkMemoryAllocateInfo: the block gets an allocation of its own */
    bool imported;         /* the allocation is the program's own memory */
} vulkan_memory_request;

typedef struct vulkan_block {
    struct memory_slab *slab;
    VkDeviceMemory memory;
    uint64_t offset;
    uint64_t size;
    void *pointer; /* NULL for device memory and imported memory */
} vulkan_block;

twq_status vulkan_memory_allocate(backend_device *device, const vulkan_memory_request *request,
                                  vulkan_block *block);
void vulkan_memory_free(backend_device *device, const vulkan_block *block);

/* Gives the empty slabs that were kept for reuse back to the driver. */
void vulkan_memory_trim(backend_device *device);

twq_status vulkan_memory_available(backend_device *device, twq_figure *free_bytes);

#endif
