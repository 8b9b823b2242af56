#include "backends/vulkan/api.h"

#include <string.h>

void vulkan_load_instance(vulkan_instance *instance) {
#define LOAD_FUNCTION(name) instance->name = (PFN_##name)instance->get_proc(instance->handle, #name);
    VULKAN_INSTANCE_FUNCTIONS(LOAD_FUNCTION)
#undef LOAD_FUNCTION
}

void vulkan_load_device(const vulkan_instance *instance, VkDevice device, vulkan_calls *calls) {
    /* volk loads a device's table through the global vkGetDeviceProcAddr, which nothing else reads. */
    static mutex lock = MUTEX_INITIALIZER;
    mutex_lock(&lock);
    vkGetDeviceProcAddr = instance->vkGetDeviceProcAddr;
    volkLoadDeviceTable(calls, device);
    mutex_unlock(&lock);
}

#define FAILURE(result, status) \
    { result, status, #result }

static const struct {
    VkResult result;
    twq_status status;
    const char *name;
} failures[] = {
    FAILURE(VK_ERROR_OUT_OF_HOST_MEMORY, TWQ_ERROR_OUT_OF_HOST_MEMORY),
    FAILURE(VK_ERROR_OUT_OF_DEVICE_MEMORY, TWQ_ERROR_OUT_OF_DEVICE_MEMORY),
    FAILURE(VK_ERROR_OUT_OF_POOL_MEMORY, TWQ_ERROR_OUT_OF_DEVICE_MEMORY),
    FAILURE(VK_ERROR_FRAGMENTED_POOL, TWQ_ERROR_OUT_OF_DEVICE_MEMORY),
    FAILURE(VK_ERROR_FRAGMENTATION, TWQ_ERROR_OUT_OF_DEVICE_MEMORY),
    FAILURE(VK_ERROR_MEMORY_MAP_FAILED, TWQ_ERROR_OUT_OF_HOST_MEMORY),
    FAILURE(VK_ERROR_DEVICE_LOST, TWQ_ERROR_DEVICE_LOST),
    FAILURE(VK_ERROR_TOO_MANY_OBJECTS, TWQ_ERROR_LIMIT),
    FAILURE(VK_ERROR_LAYER_NOT_PRESENT, TWQ_ERROR_UNSUPPORTED),
    FAILURE(VK_ERROR_EXTENSION_NOT_PRESENT, TWQ_ERROR_UNSUPPORTED),
    FAILURE(VK_ERROR_FEATURE_NOT_PRESENT, TWQ_ERROR_UNSUPPORTED),
    FAILURE(VK_ERROR_INVALID_EXTERNAL_HANDLE, TWQ_ERROR_INVALID),
    FAILURE(VK_ERROR_INITIALIZATION_FAILED, TWQ_ERROR_DRIVER),
    FAILURE(VK_ERROR_INCOMPATIBLE_DRIVER, TWQ_ERROR_DRIVER),
    FAILURE(VK_ERROR_UNKNOWN, TWQ_ERROR_DRIVER),
};

twq_status vulkan_check(VkResult result, const char *call) {
    if (result >= VK_SUCCESS) {
        return TWQ_OK;
    }
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        if (failures[i].result == result) {
            return FAIL(failures[i].status, "%s gave %s", call, failures[i].name);
        }
    }
    return FAIL(TWQ_ERROR_DRIVER, "%s gave VkResult %d", call, (int)result);
}

twq_status vulkan_check_created(VkResult result, const char *call, void *handle) {
    if (result < VK_SUCCESS) {
        /* Every handle that VULKAN_CREATE makes is non-dispatchable, and so has 64 bits. */
        memset(handle, 0, sizeof(uint64_t));
    }
    return vulkan_check(result, call);
}
