#include "backends/vulkan/memory.h"

#include <inttypes.h>

#include "backends/vulkan/device.h"

#define SMALLEST_SLOT UINT64_C(256)
#define LARGEST_SLOT (8 * MIB)
#define SMALLEST_SLAB (256 * KIB)
#define LARGEST_SLAB (64 * MIB)

enum { SIZES_PER_DOUBLING = 4, NO_TYPE = -1 };

typedef struct memory_slab {
    struct memory_slab *previous, *next; /* among its class's slabs that have a free slot */
    struct size_class *owner;            /* NULL for an allocation that holds a single block */
    VkDeviceMemory memory;
    char *pointer;
    uint64_t bytes;
    uint32_t heap;
    uint32_t slot_count;
    uint32_t free_count;
    uint32_t free_slots[];
} memory_slab;

typedef struct size_class {
    struct size_class *next;
    uint32_t type;
    bool mapped;
    uint64_t slot_bytes;
    uint64_t bytes;     /* of all its slabs */
    memory_slab *open;  /* slabs with both free and taken slots */
    memory_slab *spare; /* one empty slab, so that a buffer that comes and goes costs no allocation */
} size_class;

/* How well a memory type suits a kind of buffer; 0 if not at all. */
static int type_score(const vulkan_physical *physical, VkMemoryType type, twq_memory kind) {
    const VkMemoryPropertyFlags plain =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (type.propertyFlags & ~plain) {
        return 0;
    }
    bool local = type.propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    bool visible = type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    bool coherent = type.propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    bool cached = type.propertyFlags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (kind == TWQ_MEMORY_DEVICE) {
        return 1 + 4 * local + 2 * (type.heapIndex == physical->local_heap) + !visible;
    }
    /* Every device has coherent memory, and only that lets a mapped buffer do without flush calls. */
    return visible && coherent ? 1 + 2 * (cached && kind == TWQ_MEMORY_READBACK) + !local : 0;
}

static int choose_type(const vulkan_physical *physical, const vulkan_memory_request *request) {
    int best = NO_TYPE;
    int best_score = 0;
    for (uint32_t i = 0; i < physical->memory.memoryTypeCount; i++) {
        int score = type_score(physical, physical->memory.memoryTypes[i], request->kind);
        if ((request->needs.memoryTypeBits >> i & 1) && score > best_score) {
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
    VkPhysicalDeviceMemoryProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             .pNext = &budget};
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
    /* Some drivers hand out more than they have, and fail only when it is used. */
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

static twq_status slab_create(backend_device *device, const size_class *shape, uint32_t slot_count,
                              const void *chain, memory_slab **created) {
    memory_slab *slab = memory_allocate(1, sizeof *slab + slot_count * sizeof(uint32_t));
    if (!slab) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    slab->bytes = slot_count * shape->slot_bytes;
    slab->heap = device->physical.memory.memoryTypes[shape->type].heapIndex;
    slab->slot_count = slot_count;
    slab->free_count = slot_count;
    for (uint32_t i = 0; i < slot_count; i++) {
        slab->free_slots[i] = slot_count - 1 - i;
    }
    twq_status status = allocate_memory(device, shape->type, chain, slab);
    if (status != TWQ_OK) {
        free(slab);
        return status;
    }
    void *pointer = NULL;
    if (shape->mapped) {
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
    *(slab->previous ? &slab->previous->next : &slab->owner->open) = slab->next;
    if (slab->next) {
        slab->next->previous = slab->previous;
    }
}

static vulkan_block take_slot(memory_slab *slab) {
    uint64_t size = slab->bytes / slab->slot_count;
    uint64_t offset = slab->free_slots[--slab->free_count] * size;
    return (vulkan_block){slab, slab->memory, offset, size, slab->pointer ? slab->pointer + offset : NULL};
}

/* The result is a multiple of the alignment, so every slot is aligned. */
static uint64_t slot_bytes(VkMemoryRequirements needs) {
    uint64_t size = round_up(needs.size, max_u64(needs.alignment, SMALLEST_SLOT));
    uint64_t power = SMALLEST_SLOT;
    while (power * 2 <= size) {
        power *= 2;
    }
    return round_up(size, power / SIZES_PER_DOUBLING);
}

static size_class *find_class(vulkan_allocator *allocator, const size_class *shape) {
    for (size_class *known = allocator->classes; known; known = known->next) {
        if (known->slot_bytes == shape->slot_bytes && known->type == shape->type &&
            known->mapped == shape->mapped) {
            return known;
        }
    }
    size_class *added = NEW(size_class);
    if (added) {
        *added = *shape;
        added->next = allocator->classes;
        allocator->classes = added;
    }
    return added;
}

/* Each new slab doubles its class, so that few buffers waste little and many need few allocations. */
static twq_status open_slab(backend_device *device, size_class *class) {
    memory_slab *slab = class->spare;
    class->spare = NULL;
    if (!slab) {
        uint64_t size = min_u64(max_u64(class->bytes, SMALLEST_SLAB), LARGEST_SLAB);
        TRY(slab_create(device, class, (uint32_t)divide_up(size, class->slot_bytes), NULL, &slab));
        slab->owner = class;
        class->bytes += slab->bytes;
    }
    link_open(slab);
    return TWQ_OK;
}

static twq_status allocate_pooled(backend_device *device, size_class shape, VkMemoryRequirements needs,
                                  vulkan_block *block) {
    shape.slot_bytes = slot_bytes(needs);
    size_class *class = find_class(&device->allocator, &shape);
    if (!class) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (!class->open) {
        TRY(open_slab(device, class));
    }
    *block = take_slot(class->open);
    if (block->slab->free_count == 0) {
        unlink_open(block->slab);
    }
    return TWQ_OK;
}

static twq_status allocate_alone(backend_device *device, const size_class *shape, const void *chain,
                                 vulkan_block *block) {
    memory_slab *slab = NULL;
    TRY(slab_create(device, shape, 1, chain, &slab));
    *block = take_slot(slab);
    return TWQ_OK;
}

static void release_spares(backend_device *device) {
    size_class **link = &device->allocator.classes;
    while (*link) {
        size_class *class = *link;
        if (class->spare) {
            slab_destroy(device, class->spare);
            class->spare = NULL;
        }
        if (class->bytes == 0) {
            *link = class->next;
            free(class);
        } else {
            link = &class->next;
        }
    }
}

static twq_status allocate(backend_device *device, const vulkan_memory_request *request, uint32_t type,
                           vulkan_block *block) {
    size_class shape = {
        .type = type,
        .mapped = request->kind != TWQ_MEMORY_DEVICE && !request->imported,
        .slot_bytes = request->needs.size,
    };
    twq_status status = request->dedicated || request->needs.size > LARGEST_SLOT
                            ? allocate_alone(device, &shape, request->dedicated, block)
                            : allocate_pooled(device, shape, request->needs, block);
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY || status == TWQ_ERROR_LIMIT) {
        release_spares(device);
        status = allocate_alone(device, &shape, request->dedicated, block);
    }
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        uint32_t heap = device->physical.memory.memoryTypes[type].heapIndex;
        error_set("out of device memory: %" PRIu64 " bytes were asked for, and %" PRIu64 " are free",
                  request->needs.size, heap_available(device, heap).value);
    }
    return status;
}

twq_status vulkan_memory_allocate(backend_device *device, const vulkan_memory_request *request,
                                  vulkan_block *block) {
    int type = choose_type(&device->physical, request);
    if (type == NO_TYPE) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "no memory type of %s suits the buffer",
                    device->physical.v10.deviceName);
    }
    mutex_lock(&device->allocator.lock);
    twq_status status = allocate(device, request, (uint32_t)type, block);
    mutex_unlock(&device->allocator.lock);
    return status;
}

static void return_slot(backend_device *device, const vulkan_block *block) {
    memory_slab *slab = block->slab;
    size_class *class = slab->owner;
    if (slab->free_count == 0) {
        link_open(slab);
    }
    slab->free_slots[slab->free_count++] = (uint32_t)(block->offset / block->size);
    if (slab->free_count == slab->slot_count) {
        unlink_open(slab);
        if (class->spare) {
            slab_destroy(device, slab);
        } else {
            class->spare = slab;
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
