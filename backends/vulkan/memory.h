/* The allocator of Vulkan memory.
 *
 * Drivers allow few allocations and are slow to make them, so small buffers share them. A slab is one
 * allocation that is cut into equal slots, and a size class is all slabs with the same slot size and memory
 * type. There are four slot sizes for each power of two. A large buffer gets a slab with a single slot. */
#ifndef TWINQ_VULKAN_MEMORY_H
#define TWINQ_VULKAN_MEMORY_H

#include "backends/vulkan/api.h"

typedef struct vulkan_allocator {
    mutex lock; /* guards the other fields, and all classes and slabs */
    struct size_class *classes;
    uint32_t allocation_count;
    uint64_t heap_bytes[VK_MAX_MEMORY_HEAPS]; /* how much twinq has allocated from each heap */
} vulkan_allocator;

typedef struct vulkan_memory_request {
    VkMemoryRequirements requirements;
    twq_memory kind;
    /* A pNext chain for VkMemoryAllocateInfo, or NULL. If it is set, the block gets an allocation of its
     * own. */
    const void *dedicated;
    bool imported; /* the allocation is the program's host memory, so it needs no mapping */
    /* Images have slabs of their own, since Vulkan may not let one share a page with a buffer. */
    bool for_image;
} vulkan_memory_request;

/* The memory of one buffer or image: a slot of a slab. */
typedef struct vulkan_block {
    struct memory_slab *slab;
    VkDeviceMemory memory;
    uint64_t offset;
    uint64_t size;
    void *pointer; /* the host's address; NULL for device memory and imported memory */
} vulkan_block;

twq_status vulkan_memory_allocate(backend_device *device, const vulkan_memory_request *request,
                                  vulkan_block *block);
void vulkan_memory_free(backend_device *device, const vulkan_block *block);

/* Frees the empty slabs that were kept for reuse. */
void vulkan_memory_trim(backend_device *device);

/* Frees those slabs too, and then reports how much of the largest device-local heap is free. */
twq_status vulkan_memory_available(backend_device *device, twq_figure *free_bytes);

#endif
