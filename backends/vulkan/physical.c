#include "backends/vulkan/physical.h"

#include "backends/vulkan/unwanted.h"

#define PROPERTIES(extension, member, name) \
    { extension, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name, offsetof(vulkan_physical, member) }

/* The properties structs that may be queried only if the device has their extension. */
static const struct {
    vulkan_extension extension;
    VkStructureType type;
    size_t offset;
} optional_properties[] = {
    PROPERTIES(EXTENSION_AMD_CORE, amd_core, SHADER_CORE_PROPERTIES_AMD),
    PROPERTIES(EXTENSION_AMD_CORE2, amd_core2, SHADER_CORE_PROPERTIES_2_AMD),
    PROPERTIES(EXTENSION_HOST_MEMORY, host_memory, EXTERNAL_MEMORY_HOST_PROPERTIES_EXT),
    PROPERTIES(EXTENSION_MAINTENANCE4, maintenance4, MAINTENANCE_4_PROPERTIES),
    PROPERTIES(EXTENSION_MATRIX, matrix, COOPERATIVE_MATRIX_PROPERTIES_KHR),
    PROPERTIES(EXTENSION_PCI_BUS, pci_bus, PCI_BUS_INFO_PROPERTIES_EXT),
    PROPERTIES(EXTENSION_PUSH_DESCRIPTOR, push_descriptor, PUSH_DESCRIPTOR_PROPERTIES_KHR),
    PROPERTIES(EXTENSION_SM_BUILTINS, sm_builtins, SHADER_SM_BUILTINS_PROPERTIES_NV),
    PROPERTIES(EXTENSION_SUBGROUP_SIZE, subgroup_size, SUBGROUP_SIZE_CONTROL_PROPERTIES),
};

static void query_properties(vulkan_physical *physical, const vulkan_instance *instance) {
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    vulkan_chain(&all, &physical->v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    vulkan_chain(&all, &physical->v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    for (size_t i = 0; i < COUNT_OF(optional_properties); i++) {
        vulkan_extension extension = optional_properties[i].extension;
        /* Cubins need the count of SMs. Every driver that imports them has it, enabled or not. */
        if (vulkan_has_extension(&physical->features, extension) ||
            (extension == EXTENSION_SM_BUILTINS && physical->features.listed[EXTENSION_BINARY_IMPORT])) {
            vulkan_chain(&all, (char *)physical + optional_properties[i].offset, optional_properties[i].type);
        }
    }
    instance->vkGetPhysicalDeviceProperties2(physical->handle, &all);
}

static void query_memory(vulkan_physical *physical, const vulkan_instance *instance) {
    VkPhysicalDeviceMemoryProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    instance->vkGetPhysicalDeviceMemoryProperties2(physical->handle, &all);
    physical->memory = all.memoryProperties;
    uint64_t largest = 0;
    for (uint32_t i = 0; i < physical->memory.memoryHeapCount; i++) {
        VkMemoryHeap heap = physical->memory.memoryHeaps[i];
        if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) && heap.size > largest) {
            largest = heap.size;
            physical->local_heap = i;
        }
    }
}

/* Returns the first family that has all of the wanted flags and none of the unwanted, or VULKAN_NO_FAMILY. */
static uint32_t find_family(const vulkan_physical *physical, VkQueueFlags wanted, VkQueueFlags unwanted) {
    for (uint32_t i = 0; i < physical->family_count; i++) {
        if ((physical->families[i].queueFlags & (wanted | unwanted)) == wanted) {
            return i;
        }
    }
    return VULKAN_NO_FAMILY;
}

static twq_status query_families(vulkan_physical *physical, const vulkan_instance *instance) {
    /* The count is asked for by itself, because SwiftShader does not lower one that is too large. */
    instance->vkGetPhysicalDeviceQueueFamilyProperties(physical->handle, &physical->family_count, NULL);
    physical->family_count = (uint32_t)min_u64(physical->family_count, VULKAN_MAX_FAMILIES);
    instance->vkGetPhysicalDeviceQueueFamilyProperties(physical->handle, &physical->family_count,
                                                       physical->families);
    uint32_t compute = find_family(physical, VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT);
    uint32_t graphics = find_family(physical, VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT, 0);
    /* A family that can do nothing but transfers is the GPU's DMA engine. */
    uint32_t transfer = find_family(
        physical, VK_QUEUE_TRANSFER_BIT,
        ~(VkQueueFlags)(VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT));
    bool discrete = physical->v10.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    physical->transfer_family = discrete ? transfer : VULKAN_NO_FAMILY;
    physical->compute_family = compute != VULKAN_NO_FAMILY ? compute : graphics;
    physical->graphics_family = graphics != VULKAN_NO_FAMILY ? graphics : compute;
    if (physical->compute_family == VULKAN_NO_FAMILY) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "%s has no compute queue", physical->v10.deviceName);
    }
    return TWQ_OK;
}

static twq_status query_features(vulkan_physical *physical, const vulkan_physical_request *request) {
    vulkan_features *features = &physical->features;
    features->api_version = (uint32_t)min_u64(request->instance->api_version, physical->v10.apiVersion);
    if (features->api_version < VK_API_VERSION_1_2) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "%s has Vulkan %u.%u, but twinq needs 1.2",
                    physical->v10.deviceName, VK_API_VERSION_MAJOR(features->api_version),
                    VK_API_VERSION_MINOR(features->api_version));
    }
    if (request->wrapped) {
        vulkan_features_adopt(features, request->wrapped);
    } else {
        TRY(vulkan_features_choose(features, request->instance, physical->handle));
    }
    if (!features->v12.timelineSemaphore) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "twinq needs the timelineSemaphore feature, which is off on %s",
                    physical->v10.deviceName);
    }
    return TWQ_OK;
}

twq_status vulkan_physical_query(vulkan_physical *physical, const vulkan_physical_request *request,
                                 arena *memory) {
    const vulkan_instance *instance = request->instance;
    physical->handle = request->handle;
    instance->vkGetPhysicalDeviceProperties(physical->handle, &physical->v10);
    TRY(query_features(physical, request));
    TRY(query_families(physical, instance));
    query_properties(physical, instance);
    if (!request->wrapped && !physical->v12.robustBufferAccessUpdateAfterBind) {
        vulkan_drop_update_after_bind(&physical->features);
    }
    query_memory(physical, instance);
    physical->features.listed[EXTENSION_BINARY_IMPORT] &= !request->without_cubins;
    TRY(vulkan_describe(physical, instance, memory));
    physical->features.listed[EXTENSION_BINARY_IMPORT] = physical->described.cubins.architecture != 0;
    /* The program chooses the queues of its own device. */
    if (physical->has_priority && !request->wrapped) {
        physical->described.info.features |= TWQ_FEATURE_QUEUE_PRIORITY;
    }
    return TWQ_OK;
}
