/* The Vulkan entry points, and its results as statuses.
 *
 * Every call goes through a table that belongs to one instance or device, so contexts and wrapped devices
 * cannot disturb each other. */
#ifndef TWINQ_VULKAN_API_H
#define TWINQ_VULKAN_API_H

#include <volk.h>

#include "backend.h"
#include "base/numbers.h"

#define VULKAN_INSTANCE_FUNCTIONS(X)                     \
    X(vkCreateDebugUtilsMessengerEXT)                    \
    X(vkCreateDevice)                                    \
    X(vkDestroyDebugUtilsMessengerEXT)                   \
    X(vkDestroyInstance)                                 \
    X(vkEnumerateDeviceExtensionProperties)              \
    X(vkEnumeratePhysicalDevices)                        \
    X(vkGetDeviceProcAddr)                               \
    X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
    X(vkGetPhysicalDeviceExternalBufferProperties)       \
    X(vkGetPhysicalDeviceExternalSemaphoreProperties)    \
    X(vkGetPhysicalDeviceFeatures2)                      \
    X(vkGetPhysicalDeviceMemoryProperties2)              \
    X(vkGetPhysicalDeviceProperties)                     \
    X(vkGetPhysicalDeviceProperties2)                    \
    X(vkGetPhysicalDeviceQueueFamilyProperties)

/* volk keeps an instance's entry points in globals, so they have a table of their own here. */
typedef struct vulkan_instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr get_proc;
    uint32_t api_version;
#define DECLARE_FUNCTION(name) PFN_##name name;
    VULKAN_INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} vulkan_instance;

typedef struct VolkDeviceTable vulkan_calls;

/* Fills in the entry points of an instance whose other fields are set. */
void vulkan_load_instance(vulkan_instance *instance);
void vulkan_load_device(const vulkan_instance *instance, VkDevice device, vulkan_calls *calls);

/* The status of a call's result. VK_INCOMPLETE and the other success codes are TWQ_OK. */
twq_status vulkan_check(VkResult result, const char *call);

/* Calls an entry point of an instance or device table, and evaluates to a status. */
#define VULKAN_CALL(table, name, ...) vulkan_check((table).name(__VA_ARGS__), #name)

/* The same for a call that ends in an allocator and a new handle. A failed call leaves the handle undefined;
 * this makes it null, so that cleaning up need not know how far creation got. */
#define VULKAN_CREATE(table, name, handle, ...) \
    vulkan_check_created((table).name(__VA_ARGS__, NULL, handle), #name, handle)

twq_status vulkan_check_created(VkResult result, const char *call, void *handle);

#endif
