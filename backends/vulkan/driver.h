/* Starting Vulkan: opening the loader, creating an instance, and listing its physical devices. */
#ifndef TWINQ_VULKAN_DRIVER_H
#define TWINQ_VULKAN_DRIVER_H

#include "backends/vulkan/physical.h"

struct backend_driver {
    vulkan_instance instance;           /* its handle is NULL if Vulkan is unusable */
    VkDebugUtilsMessengerEXT messenger; /* passes the validation layer's messages to `on_message` */
    twq_message_function *on_message;
    void *user;
    VkPhysicalDevice *devices; /* indexed by an adapter's ordinal */
    arena memory;
};

twq_status vulkan_driver_open(const twq_context_desc *desc, backend_driver **driver, driver_report *report);
void vulkan_driver_close(backend_driver *driver);

#endif
