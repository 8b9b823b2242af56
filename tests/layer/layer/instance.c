/* Intercepts the queries of physical devices, to report what the script describes. */
#include <stdio.h>
#include <string.h>

#include "hooks.h"

enum { MAX_DEVICES = 8, MAX_EXTENSIONS = 512 };

const char *const layer_export_extensions[] = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd",
                                               NULL};

static VkPhysicalDevice devices[MAX_DEVICES];

HOOK(void, vkDestroyInstance, VkInstance instance, const VkAllocationCallbacks *allocator) {
    seen.objects--;
    next_vkDestroyInstance(instance, allocator);
}

HOOK(VkResult, vkEnumeratePhysicalDevices, VkInstance instance, uint32_t *count, VkPhysicalDevice *listed) {
    MAY_FAIL(vkEnumeratePhysicalDevices);
    VkResult result = next_vkEnumeratePhysicalDevices(instance, count, listed);
    for (uint32_t i = 0; listed && i < *count && i < MAX_DEVICES; i++) {
        devices[i] = listed[i];
    }
    return result;
}

uint32_t layer_device_index(VkPhysicalDevice physical) {
    uint32_t index = 0;
    while (index < MAX_DEVICES - 1 && devices[index] != physical) {
        index++;
    }
    return index;
}

static void edit_chain(VkPhysicalDevice physical, void *chain) {
    for (VkBaseOutStructure *link = chain; link; link = link->pNext) {
        if (script.bare) {
            layer_make_bare(link, link->sType);
        }
        if (script.edit) {
            script.edit(layer_device_index(physical), link, link->sType);
        }
    }
}

/* Hooks a query, and its older form that has no chain. */
#define HOOK_QUERY(what, structure_type, member)                                                           \
    HOOK(void, vkGetPhysicalDevice##what##2, VkPhysicalDevice physical, VkPhysicalDevice##what##2 * all) { \
        next_vkGetPhysicalDevice##what##2(physical, all);                                                  \
        edit_chain(physical, all);                                                                         \
    }                                                                                                      \
    HOOK(void, vkGetPhysicalDevice##what, VkPhysicalDevice physical, VkPhysicalDevice##what *part) {       \
        VkPhysicalDevice##what##2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##structure_type};     \
        hook_vkGetPhysicalDevice##what##2(physical, &all);                                                 \
        *part = all.member;                                                                                \
    }

HOOK_QUERY(Properties, PROPERTIES_2, properties)
HOOK_QUERY(Features, FEATURES_2, features)
HOOK_QUERY(MemoryProperties, MEMORY_PROPERTIES_2, memoryProperties)

static uint32_t add_extensions(VkExtensionProperties *all, uint32_t total, const char *const *names) {
    for (; names && *names; names++) {
        snprintf(all[total].extensionName, VK_MAX_EXTENSION_NAME_SIZE, "%s", *names);
        all[total++].specVersion = 1;
    }
    return total;
}

HOOK(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice physical, const char *layer,
     uint32_t *count, VkExtensionProperties *listed) {
    MAY_FAIL(vkEnumerateDeviceExtensionProperties);
    static VkExtensionProperties all[MAX_EXTENSIONS];
    uint32_t total = script.bare ? 0 : MAX_EXTENSIONS;
    next_vkEnumerateDeviceExtensionProperties(physical, layer, &total, all);
    for (uint32_t i = 0; script.hidden_extension && i < total; i++) {
        if (strcmp(all[i].extensionName, script.hidden_extension) == 0) {
            all[i] = all[--total];
        }
    }
    total = add_extensions(all, total, script.extensions);
    total = add_extensions(all, total, script.exports ? layer_export_extensions : NULL);
    VkResult result = layer_count(total, count, listed);
    if (listed) {
        memcpy(listed, all, *count * sizeof *all);
    }
    return result;
}

HOOK(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice physical, uint32_t *count,
     VkQueueFamilyProperties *listed) {
    if (script.overfills_families && listed) {
        for (uint32_t i = 0; i < *count; i++) {
            next_vkGetPhysicalDeviceQueueFamilyProperties(physical, &(uint32_t){1}, &listed[i]);
        }
        return;
    }
    if (!script.families) {
        next_vkGetPhysicalDeviceQueueFamilyProperties(physical, count, listed);
        return;
    }
    uint32_t total = 0;
    while (script.families[total].queueCount > 0) {
        total++;
    }
    layer_count(total, count, listed);
    if (listed) {
        memcpy(listed, script.families, *count * sizeof *listed);
    }
}

HOOK(VkResult, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, VkPhysicalDevice physical, uint32_t *count,
     VkCooperativeMatrixPropertiesKHR *listed) {
    MAY_FAIL(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR);
    if (!script.shapes) {
        return next_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(physical, count, listed);
    }
    uint32_t total = 0;
    while (script.shapes[total].MSize > 0) {
        total++;
    }
    VkResult result = layer_count(total, count, listed);
    for (uint32_t i = 0; listed && i < *count; i++) {
        listed[i] = script.shapes[i];
        listed[i].sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
    }
    return result;
}

HOOK(void, vkGetPhysicalDeviceExternalBufferProperties, VkPhysicalDevice physical,
     const VkPhysicalDeviceExternalBufferInfo *info, VkExternalBufferProperties *properties) {
    next_vkGetPhysicalDeviceExternalBufferProperties(physical, info, properties);
    properties->externalMemoryProperties.externalMemoryFeatures |=
        script.exports ? VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT : 0;
    if (script.imports_nothing) {
        properties->externalMemoryProperties = (VkExternalMemoryProperties){0};
    }
}

HOOK(void, vkGetPhysicalDeviceExternalSemaphoreProperties, VkPhysicalDevice physical,
     const VkPhysicalDeviceExternalSemaphoreInfo *info, VkExternalSemaphoreProperties *properties) {
    next_vkGetPhysicalDeviceExternalSemaphoreProperties(physical, info, properties);
    properties->externalSemaphoreFeatures |=
        script.exports ? VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT : 0;
}

const hook instance_hooks[] = {
    ENTRY(vkDestroyInstance),
    ENTRY(vkEnumerateDeviceExtensionProperties),
    ENTRY(vkEnumeratePhysicalDevices),
    ENTRY(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR),
    ENTRY(vkGetPhysicalDeviceExternalBufferProperties),
    ENTRY(vkGetPhysicalDeviceExternalSemaphoreProperties),
    ENTRY(vkGetPhysicalDeviceFeatures),
    ENTRY(vkGetPhysicalDeviceFeatures2),
    ENTRY(vkGetPhysicalDeviceMemoryProperties),
    ENTRY(vkGetPhysicalDeviceMemoryProperties2),
    ENTRY(vkGetPhysicalDeviceProperties),
    ENTRY(vkGetPhysicalDeviceProperties2),
    ENTRY(vkGetPhysicalDeviceQueueFamilyProperties),
    {0},
};
