/* Describing a physical device in twinq's terms: this fills in the twq_device_info from what the driver
 * reports. */
#include "backends/vulkan/os_handles.h"
#include "backends/vulkan/profile.h"
#include "base/uuid.h"

/* The only subgroup size at which lavapipe's cooperative matrices work. It lists them at other sizes too, but
 * then crashes while it compiles a multiplication. */
enum { LAVAPIPE_MATRIX_SUBGROUP = 8 };

/* The size of a buffer, and of its allocation, is rounded up to a multiple of some power of two no larger
 * than this. max_buffer_bytes is rounded down to it, so that the largest buffer still fits afterwards. */
#define LARGEST_PADDING (64 * KIB)

static twq_device_type device_type(VkPhysicalDeviceType type) {
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return TWQ_DEVICE_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return TWQ_DEVICE_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
        return TWQ_DEVICE_VIRTUAL;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return TWQ_DEVICE_CPU;
    default:
        return TWQ_DEVICE_OTHER;
    }
}

static twq_status describe_identity(vulkan_physical *physical, arena *memory) {
    twq_device_info *info = &physical->described.info;
    uint32_t version = physical->v10.apiVersion;
    info->struct_size = sizeof *info;
    info->name = physical->v10.deviceName;
    info->type = device_type(physical->v10.deviceType);
    info->vendor_id = physical->v10.vendorID;
    info->uuid = uuid_format(memory, physical->v11.deviceUUID);
    info->driver = arena_format(memory, "%s %s, Vulkan %u.%u.%u", physical->v12.driverName,
                                physical->v12.driverInfo, VK_API_VERSION_MAJOR(version),
                                VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version));
    const char *cache = uuid_format(memory, physical->v10.pipelineCacheUUID);
    if (!info->uuid || !info->driver || !cache) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    physical->described.compiler = arena_format(memory, "vulkan %x:%x %x %s", physical->v10.vendorID,
                                                physical->v10.deviceID, physical->v10.driverVersion, cache);
    return physical->described.compiler ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static twq_size3 size3(const uint32_t sizes[3]) {
    return (twq_size3){sizes[0], sizes[1], sizes[2]};
}

static bool can_choose_subgroup_size(const vulkan_physical *physical) {
    return physical->features.subgroup_size.subgroupSizeControl &&
           (physical->subgroup_size.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
}

static void describe_limits(vulkan_physical *physical) {
    const VkPhysicalDeviceLimits *limits = &physical->v10.limits;
    twq_device_info *info = &physical->described.info;
    info->max_buffer_bytes = physical->v11.maxMemoryAllocationSize;
    if (physical->maintenance4.maxBufferSize > 0) {
        info->max_buffer_bytes = min_u64(info->max_buffer_bytes, physical->maintenance4.maxBufferSize);
    }
    info->max_buffer_bytes -= info->max_buffer_bytes % LARGEST_PADDING;
    info->max_binding_bytes = limits->maxStorageBufferRange;
    info->max_uniform_bytes = limits->maxUniformBufferRange;
    info->binding_alignment = (uint32_t)limits->minStorageBufferOffsetAlignment;
    info->uniform_alignment = (uint32_t)limits->minUniformBufferOffsetAlignment;
    info->max_bindings = (uint32_t)min_u64(limits->maxPerStageDescriptorStorageBuffers, VULKAN_MAX_BINDINGS);
    info->max_params_bytes = limits->maxPushConstantsSize;
    info->max_shared_bytes = limits->maxComputeSharedMemorySize;
    info->max_groups = size3(limits->maxComputeWorkGroupCount);
    info->max_workgroup_size = size3(limits->maxComputeWorkGroupSize);
    info->max_invocations = limits->maxComputeWorkGroupInvocations;

    bool can_choose = can_choose_subgroup_size(physical);
    info->subgroup_size = physical->v11.subgroupSize;
    info->min_subgroup_size = can_choose ? physical->subgroup_size.minSubgroupSize : info->subgroup_size;
    info->max_subgroup_size = can_choose ? physical->subgroup_size.maxSubgroupSize : info->subgroup_size;
}

static twq_status describe_heaps(vulkan_physical *physical, arena *memory) {
    const VkPhysicalDeviceMemoryProperties *given = &physical->memory;
    twq_heap *heaps = ARENA_NEW(memory, twq_heap, given->memoryHeapCount);
    if (!heaps) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t i = 0; i < given->memoryHeapCount; i++) {
        heaps[i].bytes = given->memoryHeaps[i].size;
        heaps[i].device_local = (given->memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0;
    }
    for (uint32_t i = 0; i < given->memoryTypeCount; i++) {
        VkMemoryType type = given->memoryTypes[i];
        heaps[type.heapIndex].host_visible |= (type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
    }
    twq_device_info *info = &physical->described.info;
    info->heaps = heaps;
    info->heap_count = given->memoryHeapCount;
    info->device_local_bytes = heaps[physical->local_heap].bytes;
    return TWQ_OK;
}

static twq_status describe_families(vulkan_physical *physical, arena *memory) {
    twq_queue_family *families = ARENA_NEW(memory, twq_queue_family, physical->family_count);
    if (!families) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t i = 0; i < physical->family_count; i++) {
        const VkQueueFamilyProperties *given = &physical->families[i];
        families[i] = (twq_queue_family){
            .queue_count = given->queueCount,
            .compute = (given->queueFlags & VK_QUEUE_COMPUTE_BIT) != 0,
            .graphics = (given->queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0,
            .timestamp_bits = given->timestampValidBits,
        };
    }
    physical->described.info.queue_families = families;
    physical->described.info.queue_family_count = physical->family_count;
    return TWQ_OK;
}

/* Converts a cooperative matrix's component type. Returns TWQ_TYPE_NONE if twinq does not know the type, or
 * if shaders cannot use it on this device. */
static twq_type matrix_type(const vulkan_features *features, VkComponentTypeKHR type) {
    switch ((uint32_t)type) { /* old headers do not have every value in the enum */
    case VK_COMPONENT_TYPE_FLOAT16_KHR:
        return features->v12.shaderFloat16 ? TWQ_TYPE_F16 : TWQ_TYPE_NONE;
    case VK_COMPONENT_TYPE_BFLOAT16_KHR:
        return features->bfloat16.shaderBFloat16CooperativeMatrix ? TWQ_TYPE_BF16 : TWQ_TYPE_NONE;
    case VK_COMPONENT_TYPE_FLOAT32_KHR:
        return TWQ_TYPE_F32;
    case VK_COMPONENT_TYPE_FLOAT64_KHR:
        return features->v10.features.shaderFloat64 ? TWQ_TYPE_F64 : TWQ_TYPE_NONE;
    case VK_COMPONENT_TYPE_SINT8_KHR:
        return features->v12.shaderInt8 ? TWQ_TYPE_I8 : TWQ_TYPE_NONE;
    case VK_COMPONENT_TYPE_UINT8_KHR:
        return features->v12.shaderInt8 ? TWQ_TYPE_U8 : TWQ_TYPE_NONE;
    case VK_COMPONENT_TYPE_SINT32_KHR:
        return TWQ_TYPE_I32;
    case VK_COMPONENT_TYPE_UINT32_KHR:
        return TWQ_TYPE_U32;
    default:
        return TWQ_TYPE_NONE;
    }
}

/* Whether a pipeline can have full subgroups of a known size. Without computeFullSubgroups, SPIR-V 1.6 makes
 * them full, but it also lets the driver choose their size. */
static bool has_full_subgroups(const vulkan_physical *physical) {
    const VkPhysicalDeviceSubgroupSizeControlProperties *sizes = &physical->subgroup_size;
    bool size_is_known =
        sizes->minSubgroupSize == sizes->maxSubgroupSize || can_choose_subgroup_size(physical);
    return physical->features.subgroup_size.computeFullSubgroups ||
           (vulkan_accepts_spirv_1_6(physical) && size_is_known);
}

static bool supports_matrices(const vulkan_physical *physical) {
    return physical->features.matrix.cooperativeMatrix && physical->features.v12.vulkanMemoryModel &&
           has_full_subgroups(physical) &&
           (physical->matrix.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
           (physical->v12.driverID != VK_DRIVER_ID_MESA_LLVMPIPE ||
            physical->v11.subgroupSize == LAVAPIPE_MATRIX_SUBGROUP);
}

static twq_status describe_matrices(vulkan_physical *physical, const vulkan_instance *instance,
                                    arena *memory) {
    if (!supports_matrices(physical) || !instance->vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) {
        return TWQ_OK;
    }
    uint32_t count = 0;
    TRY(VULKAN_CALL(*instance, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, physical->handle, &count,
                    NULL));
    VkCooperativeMatrixPropertiesKHR *offered = ARENA_NEW(memory, VkCooperativeMatrixPropertiesKHR, count);
    twq_matrix_shape *shapes = ARENA_NEW(memory, twq_matrix_shape, count);
    if (!offered || !shapes) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t i = 0; i < count; i++) {
        offered[i].sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
    }
    TRY(VULKAN_CALL(*instance, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, physical->handle, &count,
                    offered));
    twq_device_info *info = &physical->described.info;
    info->matrix_shapes = shapes;
    for (const VkCooperativeMatrixPropertiesKHR *given = offered; given < offered + count; given++) {
        twq_matrix_shape shape = {
            .m = given->MSize,
            .n = given->NSize,
            .k = given->KSize,
            .input_type = matrix_type(&physical->features, given->AType),
            .sum_type = matrix_type(&physical->features, given->CType),
        };
        if (given->scope == VK_SCOPE_SUBGROUP_KHR && given->AType == given->BType &&
            given->CType == given->ResultType && !given->saturatingAccumulation && shape.input_type &&
            shape.sum_type) {
            shapes[info->matrix_shape_count++] = shape;
        }
    }
    return TWQ_OK;
}

/* Asks whether memory of a handle type can be imported and exported for twinq's buffers. It needs no
 * VkDevice. */
static VkExternalMemoryFeatureFlags external_features(const vulkan_physical *physical,
                                                      const vulkan_instance *instance,
                                                      VkExternalMemoryHandleTypeFlagBits type) {
    VkPhysicalDeviceExternalBufferInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
        .usage = vulkan_buffer_usage(physical),
        .handleType = type,
    };
    VkExternalBufferProperties memory = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    instance->vkGetPhysicalDeviceExternalBufferProperties(physical->handle, &buffer, &memory);
    return memory.externalMemoryProperties.externalMemoryFeatures;
}

/* A driver may have the extension and still allow no buffer over host memory, as SwiftShader does. */
static bool can_import_host_memory(const vulkan_physical *physical, const vulkan_instance *instance) {
    return physical->host_memory.minImportedHostPointerAlignment > 0 &&
           (external_features(physical, instance, HOST_MEMORY_HANDLE_TYPE) &
            VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT);
}

/* Whether the device can export both buffers and timeline semaphores to another API. */
static bool can_share(const vulkan_physical *physical, const vulkan_instance *instance) {
    if (!physical->features.listed[EXTENSION_EXPORT_MEMORY] ||
        !physical->features.listed[EXTENSION_EXPORT_SEMAPHORE]) {
        return false;
    }
    VkSemaphoreTypeCreateInfo timeline = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
    };
    VkPhysicalDeviceExternalSemaphoreInfo semaphore = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
        .pNext = &timeline,
        .handleType = EXPORT_SEMAPHORE_HANDLE_TYPE,
    };
    VkExternalSemaphoreProperties signals = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    instance->vkGetPhysicalDeviceExternalSemaphoreProperties(physical->handle, &semaphore, &signals);

    return (external_features(physical, instance, EXPORT_MEMORY_HANDLE_TYPE) &
            VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT) &&
           (signals.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT);
}

twq_status vulkan_describe(vulkan_physical *physical, const vulkan_instance *instance, arena *memory) {
    TRY(describe_identity(physical, memory));
    TRY(describe_heaps(physical, memory));
    TRY(describe_families(physical, memory));
    TRY(describe_matrices(physical, instance, memory));
    describe_limits(physical);
    vulkan_describe_sm(physical);
    twq_device_info *info = &physical->described.info;
    info->features = vulkan_shader_features(physical);
    if (physical->families[physical->compute_family].timestampValidBits > 0) {
        info->features |= TWQ_FEATURE_TIMING;
    }
    if (can_import_host_memory(physical, instance)) {
        info->host_memory_alignment = (uint32_t)physical->host_memory.minImportedHostPointerAlignment;
        info->features |= TWQ_FEATURE_HOST_MEMORY;
    }
    if (can_share(physical, instance)) {
        info->features |= TWQ_FEATURE_SHARING;
    }
    return TWQ_OK;
}
