#include "backends/vulkan/memory.h"

#include <inttypes.h>

#include "backends/vulkan/device.h"

#define SMALLEST_SLOT UINT64_C(256)
#define LARGEST_SLOT (8 * MIB)
#define SMALLEST_SLAB (256 * KIB)
#define LARGEST_SLAB (64 * MIB)

enum { SIZES_PER_DOUBLING = 4, NO_TYPE = -1 };

typedef struct memory_slab {
    /* The links of the class's list of open slabs. */
    struct memory_slab *previous;
    struct memory_slab *next;
    struct size_class *owner; /* NULL if the slab was made for a single block */
    VkDeviceMemory memory;
    char *pointer; /* NULL if it is not mapped */
    uint64_t bytes;
    uint32_t heap;
    uint32_t slot_count;
    uint32_t free_count;
    uint32_t free_slots[]; /* a stack of the free slots' indices */
} memory_slab;

typedef struct size_class {
    struct size_class *next;
    uint32_t type;
    bool mapped;
    bool for_images;
    uint64_t slot_bytes;
    uint64_t bytes;     /* the total size of its slabs */
    memory_slab *open;  /* a list of the slabs that have both free and taken slots */
    memory_slab *spare; /* one empty slab, kept so that recreating a buffer needs no allocation */
} size_class;

/* Rates how well a memory type suits a kind of buffer. Higher is better, and 0 rules the type out.
 *
 * Device buffers prefer, in this order: device-local memory, the largest such heap, and memory that the host
 * cannot map. Mapped buffers prefer cached memory if they are for readback, and then the host's own
 * memory. */
static int type_score(const vulkan_physical *physical, VkMemoryType type, twq_memory kind) {
    const VkMemoryPropertyFlags known_flags =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (type.propertyFlags & ~known_flags) {
        return 0;
    }
    bool local = type.propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    bool visible = type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    bool coherent = type.propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    bool cached = type.propertyFlags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (kind == TWQ_MEMORY_DEVICE) {
        return 1 + 4 * local + 2 * (type.heapIndex == physical->local_heap) + !visible;
    }
    /* Mapped buffers must be coherent, so that they need no flush calls. Every device has such memory. */
    return visible && coherent ? 1 + 2 * (cached && kind == TWQ_MEMORY_READBACK) + !local : 0;
}

static int choose_type(const vulkan_physical *physical, const vulkan_memory_request *request) {
    int best = NO_TYPE;
    int best_score = 0;
    for (uint32_t i = 0; i < physical->memory.memoryTypeCount; i++) {
        int score = type_score(physical, physical->memory.memoryTypes[i], request->kind);
        if ((request->requirements.memoryTypeBits & (1U << i)) && score > best_score) {
            best = (int)i;
            best_score = score;
        }
    }
    return best;
}

static twq_figure heap_available(const backend_device *device, uint32_t heap) {
    uint64_t size = device->physical.memory.memoryHeaps[heap].size;
    uint64_t unallocated = size - min_u64(size, device->allocator.heap_bytes[heap]);
    if (!device->physical.features.listed[EXTENSION_MEMORY_BUDGET]) {
        return figure(unallocated, TWQ_ORIGIN_COMPUTED);
    }
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT,
    };
    VkPhysicalDeviceMemoryProperties2 all = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
        .pNext = &budget,
    };
    device->instance.vkGetPhysicalDeviceMemoryProperties2(device->physical.handle, &all);
    uint64_t unused = budget.heapBudget[heap] - min_u64(budget.heapBudget[heap], budget.heapUsage[heap]);
    return figure(min_u64(unused, unallocated), TWQ_ORIGIN_DRIVER);
}

static void slab_destroy(backend_device *device, memory_slab *slab) {
    device->vk.vkFreeMemory(device->handle, slab->memory, NULL);
    device->allocator.allocation_count--;
    device->allocator.heap_bytes[slab->heap] -= slab->bytes;
    if (slab->owner) {
        slab->owner->bytes -= slab->bytes;
    }
    free(slab);
}

static twq_status allocate_memory(backend_device *device, uint32_t type, const void *chain,
                                  memory_slab *slab) {
    const vulkan_physical *physical = &device->physical;
    vulkan_allocator *allocator = &device->allocator;
    if (allocator->allocation_count >= physical->v10.limits.maxMemoryAllocationCount) {
        return FAIL(TWQ_ERROR_LIMIT, "all %u memory allocations that the device allows are in use",
                    allocator->allocation_count);
    }
    /* Some drivers hand out more memory than they have, and fail only when it is used. */
    if (!span_fits(allocator->heap_bytes[slab->heap], slab->bytes,
                   physical->memory.memoryHeaps[slab->heap].size)) {
        return FAIL(TWQ_ERROR_OUT_OF_DEVICE_MEMORY, "the heap is full");
    }
    VkMemoryAllocateFlagsInfo addressable = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
        .pNext = chain,
        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    };
    VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = physical->features.v12.bufferDeviceAddress ? &addressable : chain,
        .allocationSize = slab->bytes,
        .memoryTypeIndex = type,
    };
    TRY(VULKAN_CREATE(device->vk, vkAllocateMemory, &slab->memory, device->handle, &info));
    allocator->allocation_count++;
    allocator->heap_bytes[slab->heap] += slab->bytes;
    return TWQ_OK;
}

/* Allocates a slab with the memory type and slot size of `wanted`. The slab does not belong to a class
 * yet. */
static twq_status slab_create(backend_device *device, const size_class *wanted, uint32_t slot_count,
                              const void *chain, memory_slab **created) {
    memory_slab *slab = memory_allocate(1, sizeof *slab + slot_count * sizeof(uint32_t));
    if (!slab) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    slab->bytes = slot_count * wanted->slot_bytes;
    slab->heap = device->physical.memory.memoryTypes[wanted->type].heapIndex;
    slab->slot_count = slot_count;
    slab->free_count = slot_count;
    for (uint32_t i = 0; i < slot_count; i++) {
        slab->free_slots[i] = slot_count - 1 - i;
    }
    twq_status status = allocate_memory(device, wanted->type, chain, slab);
    if (status != TWQ_OK) {
        free(slab);
        return status;
    }
    void *pointer = NULL;
    if (wanted->mapped) {
        status =
            VULKAN_CALL(device->vk, vkMapMemory, device->handle, slab->memory, 0, VK_WHOLE_SIZE, 0, &pointer);
    }
    if (status != TWQ_OK) {
        slab_destroy(device, slab);
        return status;
    }
    slab->pointer = pointer;
    *created = slab;
    return TWQ_OK;
}

static void link_open(memory_slab *slab) {
    slab->previous = NULL;
    slab->next = slab->owner->open;
    if (slab->next) {
        slab->next->previous = slab;
    }
    slab->owner->open = slab;
}

static void unlink_open(memory_slab *slab) {
    if (slab->previous) {
        slab->previous->next = slab->next;
    } else {
        slab->owner->open = slab->next;
    }
    if (slab->next) {
        slab->next->previous = slab->previous;
    }
}

static vulkan_block take_slot(memory_slab *slab) {
    uint64_t size = slab->bytes / slab->slot_count;
    uint64_t offset = slab->free_slots[--slab->free_count] * size;
    return (vulkan_block){
        .slab = slab,
        .memory = slab->memory,
        .offset = offset,
        .size = size,
        .pointer = slab->pointer ? slab->pointer + offset : NULL,
    };
}

/* Rounds a buffer's size up to a slot size. That is a multiple of its alignment, so every slot is aligned. */
static uint64_t slot_bytes(VkMemoryRequirements requirements) {
    uint64_t size = round_up(requirements.size, max_u64(requirements.alignment, SMALLEST_SLOT));
    uint64_t power = SMALLEST_SLOT;
    while (power * 2 <= size) {
        power *= 2;
    }
    return round_up(size, power / SIZES_PER_DOUBLING);
}

/* Finds the class that matches `wanted`, or adds it. Returns NULL if host memory ran out. */
static size_class *find_class(vulkan_allocator *allocator, const size_class *wanted) {
    for (size_class *known = allocator->classes; known; known = known->next) {
        if (known->slot_bytes == wanted->slot_bytes && known->type == wanted->type &&
            known->mapped == wanted->mapped && known->for_images == wanted->for_images) {
            return known;
        }
    }
    size_class *added = NEW(size_class);
    if (added) {
        *added = *wanted;
        added->next = allocator->classes;
        allocator->classes = added;
    }
    return added;
}

/* Gives a class a slab with free slots: its spare one, or a new one. A new slab doubles the size of the
 * class, within limits, so that a few buffers waste little memory and many buffers need few allocations. */
static twq_status open_slab(backend_device *device, size_class *slab_class) {
    memory_slab *slab = slab_class->spare;
    slab_class->spare = NULL;
    if (!slab) {
        uint64_t size = min_u64(max_u64(slab_class->bytes, SMALLEST_SLAB), LARGEST_SLAB);
        TRY(slab_create(device, slab_class, (uint32_t)divide_up(size, slab_class->slot_bytes), NULL, &slab));
        slab->owner = slab_class;
        slab_class->bytes += slab->bytes;
    }
    link_open(slab);
    return TWQ_OK;
}

static twq_status allocate_pooled(backend_device *device, size_class wanted,
                                  VkMemoryRequirements requirements, vulkan_block *block) {
    wanted.slot_bytes = slot_bytes(requirements);
    size_class *slab_class = find_class(&device->allocator, &wanted);
    if (!slab_class) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (!slab_class->open) {
        TRY(open_slab(device, slab_class));
    }
    *block = take_slot(slab_class->open);
    if (block->slab->free_count == 0) {
        unlink_open(block->slab);
    }
    return TWQ_OK;
}

static twq_status allocate_unpooled(backend_device *device, const size_class *wanted, const void *chain,
                                    vulkan_block *block) {
    memory_slab *slab = NULL;
    TRY(slab_create(device, wanted, 1, chain, &slab));
    *block = take_slot(slab);
    return TWQ_OK;
}

/* Frees every spare slab, and every class that has no slabs left. */
static void release_spares(backend_device *device) {
    size_class **link = &device->allocator.classes;
    while (*link) {
        size_class *slab_class = *link;
        if (slab_class->spare) {
            slab_destroy(device, slab_class->spare);
            slab_class->spare = NULL;
        }
        if (slab_class->bytes == 0) {
            *link = slab_class->next;
            free(slab_class);
        } else {
            link = &slab_class->next;
        }
    }
}

static twq_status allocate(backend_device *device, const vulkan_memory_request *request, uint32_t type,
                           vulkan_block *block) {
    size_class wanted = {
        .type = type,
        .mapped = request->kind != TWQ_MEMORY_DEVICE && !request->imported,
        .for_images = request->for_image,
        .slot_bytes = request->requirements.size,
    };
    twq_status status = request->dedicated || request->requirements.size > LARGEST_SLOT
                            ? allocate_unpooled(device, &wanted, request->dedicated, block)
                            : allocate_pooled(device, wanted, request->requirements, block);
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY || status == TWQ_ERROR_LIMIT) {
        /* Without the spare slabs, there may be room for an allocation of exactly the size that is needed. */
        release_spares(device);
        status = allocate_unpooled(device, &wanted, request->dedicated, block);
    }
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        uint32_t heap = device->physical.memory.memoryTypes[type].heapIndex;
        error_set("out of device memory: %" PRIu64 " bytes were asked for, and %" PRIu64 " are free",
                  request->requirements.size, heap_available(device, heap).value);
    }
    return status;
}

twq_status vulkan_memory_allocate(backend_device *device, const vulkan_memory_request *request,
                                  vulkan_block *block) {
    int type = choose_type(&device->physical, request);
    if (type == NO_TYPE) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "no memory type of %s suits the %s",
                    device->physical.v10.deviceName, request->for_image ? "image" : "buffer");
    }
    mutex_lock(&device->allocator.lock);
    twq_status status = allocate(device, request, (uint32_t)type, block);
    mutex_unlock(&device->allocator.lock);
    return status;
}

static void return_slot(backend_device *device, const vulkan_block *block) {
    memory_slab *slab = block->slab;
    size_class *slab_class = slab->owner;
    if (slab->free_count == 0) {
        link_open(slab);
    }
    slab->free_slots[slab->free_count++] = (uint32_t)(block->offset / block->size);
    if (slab->free_count == slab->slot_count) {
        unlink_open(slab);
        if (slab_class->spare) {
            slab_destroy(device, slab);
        } else {
            slab_class->spare = slab;
        }
    }
}

void vulkan_memory_free(backend_device *device, const vulkan_block *block) {
    mutex_lock(&device->allocator.lock);
    if (block->slab->owner) {
        return_slot(device, block);
    } else {
        slab_destroy(device, block->slab);
    }
    mutex_unlock(&device->allocator.lock);
}

void vulkan_memory_trim(backend_device *device) {
    mutex_lock(&device->allocator.lock);
    release_spares(device);
    mutex_unlock(&device->allocator.lock);
}

twq_status vulkan_memory_available(backend_device *device, twq_figure *free_bytes) {
    mutex_lock(&device->allocator.lock);
    release_spares(device);
    *free_bytes = heap_available(device, device->physical.local_heap);
    mutex_unlock(&device->allocator.lock);
    return TWQ_OK;
}
