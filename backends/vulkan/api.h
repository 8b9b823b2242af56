/* Vulkan's entry points, and the conversion of its results to statuses.
 *
 * Every call goes through a table that belongs to one instance or one device, so contexts and wrapped devices
 * cannot disturb each other. */
#ifndef TWINQ_VULKAN_API_H
#define TWINQ_VULKAN_API_H

#include <volk.h>

#include "backend.h"
#include "backends/vulkan/newer_names.h"
#include "base/numbers.h"

#define VULKAN_INSTANCE_FUNCTIONS(X)                     \
    X(vkCmdBeginDebugUtilsLabelEXT)                      \
    X(vkCmdEndDebugUtilsLabelEXT)                        \
    X(vkCreateDebugUtilsMessengerEXT)                    \
    X(vkCreateDevice)                                    \
    X(vkDestroyDebugUtilsMessengerEXT)                   \
    X(vkDestroyInstance)                                 \
    X(vkEnumerateDeviceExtensionProperties)              \
    X(vkEnumerateDeviceLayerProperties)                  \
    X(vkEnumeratePhysicalDevices)                        \
    X(vkGetDeviceProcAddr)                               \
    X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
    X(vkGetPhysicalDeviceExternalBufferProperties)       \
    X(vkGetPhysicalDeviceExternalSemaphoreProperties)    \
    X(vkGetPhysicalDeviceFeatures2)                      \
    X(vkGetPhysicalDeviceFormatProperties)               \
    X(vkGetPhysicalDeviceImageFormatProperties)          \
    X(vkGetPhysicalDeviceMemoryProperties2)              \
    X(vkGetPhysicalDeviceProperties)                     \
    X(vkGetPhysicalDeviceProperties2)                    \
    X(vkGetPhysicalDeviceQueueFamilyProperties)          \
    X(vkGetPhysicalDeviceToolProperties)                 \
    X(vkQueueBeginDebugUtilsLabelEXT)                    \
    X(vkQueueEndDebugUtilsLabelEXT)                      \
    X(vkSetDebugUtilsObjectNameEXT)

/* A VkInstance and its entry points. volk would keep those in globals, so twinq loads them itself. */
typedef struct vulkan_instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr get_proc;
    uint32_t api_version;
#define DECLARE_FUNCTION(name) PFN_##name name;
    VULKAN_INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} vulkan_instance;

/* The entry points of a VkDevice. */
typedef struct VolkDeviceTable vulkan_calls;

/* Fills in the entry points of an instance whose `handle` and `get_proc` are set. */
void vulkan_load_instance(vulkan_instance *instance);
void vulkan_load_device(const vulkan_instance *instance, VkDevice device, vulkan_calls *calls);

/* Converts the result of a call to a status, and sets the error message for a failure. VK_INCOMPLETE and the
 * other success codes give TWQ_OK. */
twq_status vulkan_check(VkResult result, const char *call);

/* Calls an entry point of an instance or device table, and evaluates to a status. */
#define VULKAN_CALL(table, name, ...) vulkan_check((table).name(__VA_ARGS__), #name)

/* Like VULKAN_CALL, for an entry point whose last two arguments are an allocator and the handle to create.
 * Vulkan leaves the handle undefined after a failure. This sets it to null, so that the code that cleans up
 * need not know how far creation got. */
#define VULKAN_CREATE(table, name, handle, ...) \
    vulkan_check_created((table).name(__VA_ARGS__, NULL, handle), #name, handle)

twq_status vulkan_check_created(VkResult result, const char *call, void *handle);

#endif
