/* Links the layer into the loader's chain, and decides which calls fail. */
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#include "hooks.h"

layer_script script;
layer_record seen;

static PFN_vkGetInstanceProcAddr next_instance_proc;
static PFN_vkGetDeviceProcAddr next_device_proc;
static VkInstance last_instance;

const char *const layer_fallible_calls[] = {
    "vkAllocateCommandBuffers",
    "vkAllocateDescriptorSets",
    "vkAllocateMemory",
    "vkBeginCommandBuffer",
    "vkBindBufferMemory",
    "vkBindImageMemory",
    "vkCreateBuffer",
    "vkCreateCommandPool",
    "vkCreateComputePipelines",
    "vkCreateDescriptorPool",
    "vkCreateDescriptorSetLayout",
    "vkCreateDevice",
    "vkCreateImage",
    "vkCreateInstance",
    "vkCreatePipelineCache",
    "vkCreatePipelineLayout",
    "vkCreateQueryPool",
    "vkCreateSemaphore",
    "vkCreateShaderModule",
    "vkEndCommandBuffer",
    "vkEnumerateDeviceExtensionProperties",
    "vkEnumeratePhysicalDevices",
    "vkGetMemoryFdKHR",
    "vkGetMemoryHostPointerPropertiesEXT",
    "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR",
    "vkGetPipelineCacheData",
    "vkGetPipelineExecutablePropertiesKHR",
    "vkGetPipelineExecutableStatisticsKHR",
    "vkGetQueryPoolResults",
    "vkGetSemaphoreCounterValue",
    "vkGetSemaphoreFdKHR",
    "vkGetShaderInfoAMD",
    "vkMapMemory",
    "vkQueueSubmit",
    "vkResetDescriptorPool",
    "vkWaitSemaphores",
    NULL,
};

static bool reports_loss(const char *name) {
    return strstr("vkQueueSubmit vkWaitSemaphores vkGetSemaphoreCounterValue vkGetQueryPoolResults", name);
}

bool layer_fails(const char *name) {
    bool losing = script.failure == VK_ERROR_DEVICE_LOST;
    if (losing && !reports_loss(name)) {
        return false;
    }
    bool polls_again = name == seen.last_call && strcmp(name, "vkGetSemaphoreCounterValue") == 0;
    seen.last_call = name;
    seen.fallible_calls += !polls_again;
    if (!polls_again && seen.fallible_calls == script.failing_call) {
        seen.failed_call = name;
        if (losing) {
            layer_drain();
        }
        return true;
    }
    return losing && seen.failed_call;
}

VkResult layer_count(uint32_t available, uint32_t *count, const void *items) {
    if (items && *count < available) {
        return VK_INCOMPLETE;
    }
    *count = available;
    return VK_SUCCESS;
}

/* Finds the loader's link in the chain of an instance's or a device's create info. The two kinds of link
 * begin with the same fields. */
static void *find_link(const void *chain, VkStructureType type) {
    const VkLayerInstanceCreateInfo *link = chain;
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO) {
        link = link->pNext;
    }
    return (void *)link;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                VkInstance *instance) {
    MAY_FAIL(vkCreateInstance);
    script.bare |= getenv("TWINQ_BARE_DEVICE") != NULL;
    VkLayerInstanceCreateInfo *link = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_proc = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    seen.is_lowest = link->u.pLayerInfo == NULL;
    VkResult result =
        ((PFN_vkCreateInstance)next_instance_proc(NULL, "vkCreateInstance"))(info, allocator, instance);
    if (result == VK_SUCCESS) {
        last_instance = *instance;
        seen.objects++;
        for (const hook *entry = instance_hooks; entry->name; entry++) {
            *entry->next = next_instance_proc(*instance, entry->name);
        }
    }
    return result;
}

static bool is_among(const char *const *names, const char *extension) {
    for (const char *const *name = names; name && *name; name++) {
        if (strcmp(*name, extension) == 0) {
            return true;
        }
    }
    return false;
}

/* If the script pretends anything that lavapipe would refuse, lavapipe is asked for one queue, its own
 * extensions and no features. Its features work whether or not they are enabled. */
static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *device) {
    MAY_FAIL(vkCreateDevice);
    VkLayerDeviceCreateInfo link =
        *(VkLayerDeviceCreateInfo *)find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_proc = link.u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link.u.pLayerInfo = link.u.pLayerInfo->pNext;
    link.pNext = NULL;
    const char **extensions = calloc(info->enabledExtensionCount + 1, sizeof *extensions);
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo real = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &link,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .ppEnabledExtensionNames = extensions,
    };
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        const char *name = info->ppEnabledExtensionNames[i];
        if (!is_among(script.extensions, name) && !is_among(layer_export_extensions, name)) {
            extensions[real.enabledExtensionCount++] = name;
        }
    }
    PFN_vkCreateDevice create = (PFN_vkCreateDevice)next_instance_proc(last_instance, "vkCreateDevice");
    bool pretends = script.extensions || script.families || script.exports;
    VkResult result = create(physical, pretends ? &real : info, allocator, device);
    free((void *)extensions);
    seen.objects += result == VK_SUCCESS;
    seen.opened_device = layer_device_index(physical);
    return result;
}

void layer_wait_idle(VkDevice device) {
    ((PFN_vkDeviceWaitIdle)next_device_proc(device, "vkDeviceWaitIdle"))(device);
}

static const hook *find_hook(const hook *hooks, const char *name) {
    while (hooks->name && strcmp(hooks->name, name) != 0) {
        hooks++;
    }
    return hooks->name ? hooks : NULL;
}

static PFN_vkVoidFunction get_device_proc(VkDevice device, const char *name) {
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) {
        return (PFN_vkVoidFunction)get_device_proc;
    }
    const hook *found = find_hook(device_hooks, name);
    found = found ? found : find_hook(command_hooks, name);
    found = found ? found : find_hook(label_hooks, name);
    if (!found) {
        return next_device_proc(device, name);
    }
    *found->next = next_device_proc(device, name);
    return found->own;
}

static PFN_vkVoidFunction get_instance_proc(VkInstance instance, const char *name) {
    static const hook own_hooks[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)get_instance_proc, NULL},
        {"vkCreateInstance", (PFN_vkVoidFunction)create_instance, NULL},
        {"vkCreateDevice", (PFN_vkVoidFunction)create_device, NULL},
        {0},
    };
    const hook *found = find_hook(own_hooks, name);
    found = found ? found : find_hook(instance_hooks, name);
    found = found ? found : find_hook(label_hooks, name);
    return found ? found->own : next_instance_proc(instance, name);
}

/* The layer's entry point, which test_layer.json names. */
VkResult layer_negotiate(VkNegotiateLayerInterface *interface) {
    interface->pfnGetInstanceProcAddr = get_instance_proc;
    interface->pfnGetDeviceProcAddr = get_device_proc;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
