/* Intercepts the creation of a device's objects, to count them, to make it fail, and to map pretended queue
 * families and memory types onto lavapipe's. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "hooks.h"

EMBEDDED(empty_shader);

typedef const VkAllocationCallbacks *callbacks;

/* Vulkan leaves the result of a failed call undefined. This fills it with garbage, so that any use of it
 * shows. */
#define MAY_FAIL_TO_CREATE(name, handle)                  \
    do {                                                  \
        memset((void *)(handle), 0xdd, sizeof *(handle)); \
        MAY_FAIL(name);                                   \
    } while (0)

static VkResult count_created(VkResult result) {
    seen.objects += result == VK_SUCCESS;
    return result;
}

#define HOOK_CREATE(kind)                                                                                  \
    HOOK(VkResult, vkCreate##kind, VkDevice device, const Vk##kind##CreateInfo *info, callbacks allocator, \
         Vk##kind *made) {                                                                                 \
        MAY_FAIL_TO_CREATE(vkCreate##kind, made);                                                          \
        return count_created(next_vkCreate##kind(device, info, allocator, made));                          \
    }

#define HOOK_DESTROY(kind)                                                               \
    HOOK(void, vkDestroy##kind, VkDevice device, Vk##kind object, callbacks allocator) { \
        seen.objects -= object != VK_NULL_HANDLE;                                        \
        next_vkDestroy##kind(device, object, allocator);                                 \
    }

/* The plain kinds of object are created by HOOK_CREATE, and the others by hooks of their own. */
#define PLAIN_KINDS(X) \
    X(BufferView)      \
    X(DescriptorPool)  \
    X(DescriptorSetLayout) X(ImageView) X(PipelineCache) X(PipelineLayout) X(QueryPool) X(Sampler)
#define OTHER_KINDS(X) X(Buffer) X(CommandPool) X(Image) X(Pipeline) X(ShaderModule)

PLAIN_KINDS(HOOK_CREATE)
PLAIN_KINDS(HOOK_DESTROY)
OTHER_KINDS(HOOK_DESTROY)

/* lavapipe touches a semaphore just after signalling it, and may crash if it is gone by then. The backend
 * allows for that only on a CPU device, which lavapipe may not seem to be here. So semaphores really last
 * until their device goes. */
typedef struct kept_semaphore {
    struct kept_semaphore *next;
    VkDevice device;
    VkSemaphore semaphore;
} kept_semaphore;

static kept_semaphore *kept_semaphores;

HOOK(void, vkDestroySemaphore, VkDevice device, VkSemaphore semaphore, callbacks allocator) {
    (void)allocator;
    seen.objects -= semaphore != VK_NULL_HANDLE;
    kept_semaphore *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = (kept_semaphore){kept_semaphores, device, semaphore};
        kept_semaphores = kept;
    }
}

static void destroy_kept_semaphores(VkDevice device) {
    layer_wait_idle(device);
    kept_semaphore **link = &kept_semaphores;
    while (*link) {
        kept_semaphore *kept = *link;
        if (kept->device == device) {
            next_vkDestroySemaphore(device, kept->semaphore, NULL);
            *link = kept->next;
            free(kept);
        } else {
            link = &kept->next;
        }
    }
}

HOOK(void, vkDestroyDevice, VkDevice device, callbacks allocator) {
    seen.objects--;
    destroy_kept_semaphores(device);
    next_vkDestroyDevice(device, allocator);
}

HOOK(VkResult, vkCreateBuffer, VkDevice device, const VkBufferCreateInfo *info, callbacks allocator,
     VkBuffer *made) {
    MAY_FAIL_TO_CREATE(vkCreateBuffer, made);
    VkBufferCreateInfo real = *info;
    real.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    return count_created(next_vkCreateBuffer(device, &real, allocator, made));
}

HOOK(VkResult, vkCreateImage, VkDevice device, const VkImageCreateInfo *info, callbacks allocator,
     VkImage *made) {
    MAY_FAIL_TO_CREATE(vkCreateImage, made);
    VkImageCreateInfo real = *info;
    real.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    return count_created(next_vkCreateImage(device, &real, allocator, made));
}

HOOK(VkResult, vkCreateCommandPool, VkDevice device, const VkCommandPoolCreateInfo *info, callbacks allocator,
     VkCommandPool *made) {
    MAY_FAIL_TO_CREATE(vkCreateCommandPool, made);
    seen.recorded_families |= 1U << info->queueFamilyIndex;
    VkCommandPoolCreateInfo real = *info;
    real.queueFamilyIndex = 0;
    return count_created(next_vkCreateCommandPool(device, &real, allocator, made));
}

HOOK(VkResult, vkCreateSemaphore, VkDevice device, const VkSemaphoreCreateInfo *info, callbacks allocator,
     VkSemaphore *made) {
    MAY_FAIL_TO_CREATE(vkCreateSemaphore, made);
    VkSemaphoreTypeCreateInfo unexported = *(const VkSemaphoreTypeCreateInfo *)info->pNext;
    unexported.pNext = NULL;
    VkSemaphoreCreateInfo real = {.sType = info->sType, .pNext = &unexported};
    return count_created(next_vkCreateSemaphore(device, &real, allocator, made));
}

/* A buffer accepts every pretended memory type, because each of them is really lavapipe's only one. */
HOOK(void, vkGetBufferMemoryRequirements, VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs) {
    next_vkGetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits = UINT32_MAX;
}

HOOK(void, vkGetBufferMemoryRequirements2, VkDevice device, const VkBufferMemoryRequirementsInfo2 *info,
     VkMemoryRequirements2 *needs) {
    next_vkGetBufferMemoryRequirements2(device, info, needs);
    needs->memoryRequirements.memoryTypeBits = UINT32_MAX;
}

enum { MAX_IMPORTED_ALLOCATIONS = 64 };
static VkDeviceMemory imported[MAX_IMPORTED_ALLOCATIONS];

static void note_if_imported(const VkMemoryAllocateInfo *info, VkDeviceMemory memory) {
    for (const VkBaseInStructure *link = info->pNext; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT &&
            seen.imported_allocations < MAX_IMPORTED_ALLOCATIONS) {
            imported[seen.imported_allocations++] = memory;
        }
    }
}

HOOK(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info, callbacks allocator,
     VkDeviceMemory *made) {
    MAY_FAIL_TO_CREATE(vkAllocateMemory, made);
    if (script.largest_allocation && info->allocationSize > script.largest_allocation) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    seen.last_memory_type = info->memoryTypeIndex;
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = 0;
    VkResult result = count_created(next_vkAllocateMemory(device, &real, allocator, made));
    if (result == VK_SUCCESS) {
        seen.allocations++;
        note_if_imported(info, *made);
    }
    return result;
}

HOOK(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory, callbacks allocator) {
    seen.objects--;
    seen.allocations--;
    for (long i = 0; i < seen.imported_allocations; i++) {
        if (imported[i] == memory) {
            imported[i] = imported[--seen.imported_allocations];
        }
    }
    next_vkFreeMemory(device, memory, allocator);
}

/* The backend maps memory straight after allocating it, so its type is that of the latest allocation. */
HOOK(VkResult, vkMapMemory, VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
     VkMemoryMapFlags flags, void **pointer) {
    MAY_FAIL_TO_CREATE(vkMapMemory, pointer);
    seen.mapped_types |= 1U << seen.last_memory_type;
    return next_vkMapMemory(device, memory, offset, size, flags, pointer);
}

HOOK(VkResult, vkBindBufferMemory, VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
     VkDeviceSize offset) {
    MAY_FAIL(vkBindBufferMemory);
    return next_vkBindBufferMemory(device, buffer, memory, offset);
}

HOOK(VkResult, vkBindImageMemory, VkDevice device, VkImage image, VkDeviceMemory memory,
     VkDeviceSize offset) {
    MAY_FAIL(vkBindImageMemory);
    return next_vkBindImageMemory(device, image, memory, offset);
}

HOOK(VkResult, vkGetMemoryHostPointerPropertiesEXT, VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
     const void *pointer, VkMemoryHostPointerPropertiesEXT *properties) {
    MAY_FAIL(vkGetMemoryHostPointerPropertiesEXT);
    return next_vkGetMemoryHostPointerPropertiesEXT(device, type, pointer, properties);
}

/* Nothing imports what is exported here, so any descriptor will do. */
static VkResult export_descriptor(int *descriptor) {
    *descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return VK_SUCCESS;
}

HOOK(VkResult, vkGetMemoryFdKHR, VkDevice device, const VkMemoryGetFdInfoKHR *info, int *descriptor) {
    (void)device;
    (void)info;
    MAY_FAIL(vkGetMemoryFdKHR);
    return export_descriptor(descriptor);
}

HOOK(VkResult, vkGetSemaphoreFdKHR, VkDevice device, const VkSemaphoreGetFdInfoKHR *info, int *descriptor) {
    (void)device;
    (void)info;
    MAY_FAIL(vkGetSemaphoreFdKHR);
    return export_descriptor(descriptor);
}

HOOK(VkResult, vkCreateShaderModule, VkDevice device, const VkShaderModuleCreateInfo *info,
     callbacks allocator, VkShaderModule *made) {
    MAY_FAIL_TO_CREATE(vkCreateShaderModule, made);
    VkShaderModuleCreateInfo empty = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = empty_shader_size,
        .pCode = (const uint32_t *)empty_shader,
    };
    return count_created(
        next_vkCreateShaderModule(device, script.skips_shaders ? &empty : info, allocator, made));
}

HOOK(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache, uint32_t count,
     const VkComputePipelineCreateInfo *infos, callbacks allocator, VkPipeline *made) {
    MAY_FAIL_TO_CREATE(vkCreateComputePipelines, made);
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *required = infos->stage.pNext;
    seen.required_subgroup_size = required ? required->requiredSubgroupSize : 0;
    seen.full_subgroups = infos->stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    VkComputePipelineCreateInfo real = *infos;
    real.flags = 0;
    real.stage.pNext = NULL;
    real.stage.flags = 0;
    return count_created(next_vkCreateComputePipelines(device, cache, count, &real, allocator, made));
}

HOOK(VkResult, vkGetPipelineCacheData, VkDevice device, VkPipelineCache cache, size_t *size, void *data) {
    MAY_FAIL(vkGetPipelineCacheData);
    return next_vkGetPipelineCacheData(device, cache, size, data);
}

HOOK(VkResult, vkGetPipelineExecutablePropertiesKHR, VkDevice device, const VkPipelineInfoKHR *info,
     uint32_t *count, VkPipelineExecutablePropertiesKHR *listed) {
    (void)device;
    (void)info;
    MAY_FAIL(vkGetPipelineExecutablePropertiesKHR);
    return layer_count(1, count, listed);
}

HOOK(VkResult, vkGetPipelineExecutableStatisticsKHR, VkDevice device, const VkPipelineExecutableInfoKHR *info,
     uint32_t *count, VkPipelineExecutableStatisticKHR *listed) {
    (void)device;
    (void)info;
    MAY_FAIL(vkGetPipelineExecutableStatisticsKHR);
    uint32_t total = 0;
    while (script.statistics && script.statistics[total].name) {
        total++;
    }
    VkResult result = layer_count(total, count, listed);
    for (uint32_t i = 0; listed && i < *count; i++) {
        snprintf(listed[i].name, sizeof listed[i].name, "%s", script.statistics[i].name);
        listed[i].format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR;
        listed[i].value.u64 = script.statistics[i].value;
    }
    return result;
}

HOOK(VkResult, vkGetShaderInfoAMD, VkDevice device, VkPipeline pipeline, VkShaderStageFlagBits stage,
     VkShaderInfoTypeAMD type, size_t *size, void *info) {
    (void)device;
    (void)pipeline;
    MAY_FAIL(vkGetShaderInfoAMD);
    if (!script.amd_statistics || stage != VK_SHADER_STAGE_COMPUTE_BIT ||
        type != VK_SHADER_INFO_TYPE_STATISTICS_AMD) {
        return VK_ERROR_FEATURE_NOT_PRESENT;
    }
    memcpy(info, script.amd_statistics, *size);
    return VK_SUCCESS;
}

HOOK(VkResult, vkAllocateDescriptorSets, VkDevice device, const VkDescriptorSetAllocateInfo *info,
     VkDescriptorSet *sets) {
    MAY_FAIL(vkAllocateDescriptorSets);
    return next_vkAllocateDescriptorSets(device, info, sets);
}

HOOK(VkResult, vkResetDescriptorPool, VkDevice device, VkDescriptorPool pool,
     VkDescriptorPoolResetFlags flags) {
    MAY_FAIL(vkResetDescriptorPool);
    return next_vkResetDescriptorPool(device, pool, flags);
}

#define CREATE_ENTRY(kind) ENTRY(vkCreate##kind),
#define DESTROY_ENTRY(kind) ENTRY(vkDestroy##kind),

/* clang-format off */
const hook device_hooks[] = {
    PLAIN_KINDS(CREATE_ENTRY)
    PLAIN_KINDS(DESTROY_ENTRY)
    OTHER_KINDS(DESTROY_ENTRY)
    ENTRY(vkAllocateDescriptorSets),
    ENTRY(vkAllocateMemory),
    ENTRY(vkBindBufferMemory),
    ENTRY(vkBindImageMemory),
    ENTRY(vkCreateBuffer),
    ENTRY(vkCreateCommandPool),
    ENTRY(vkCreateComputePipelines),
    ENTRY(vkCreateImage),
    ENTRY(vkCreateSemaphore),
    ENTRY(vkCreateShaderModule),
    ENTRY(vkDestroyDevice),
    ENTRY(vkDestroySemaphore),
    ENTRY(vkFreeMemory),
    ENTRY(vkGetBufferMemoryRequirements),
    ENTRY(vkGetBufferMemoryRequirements2),
    ENTRY(vkGetMemoryFdKHR),
    ENTRY(vkGetMemoryHostPointerPropertiesEXT),
    ENTRY(vkGetPipelineCacheData),
    ENTRY(vkGetPipelineExecutablePropertiesKHR),
    ENTRY(vkGetPipelineExecutableStatisticsKHR),
    ENTRY(vkGetSemaphoreFdKHR),
    ENTRY(vkGetShaderInfoAMD),
    ENTRY(vkMapMemory),
    ENTRY(vkResetDescriptorPool),
    {0},
};
/* clang-format on */
