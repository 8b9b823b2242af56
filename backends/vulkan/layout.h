/* A kernel's descriptor set layouts and its pipeline layout. */
#ifndef TWINQ_VULKAN_LAYOUT_H
#define TWINQ_VULKAN_LAYOUT_H

#include "backends/vulkan/kernel.h"

/* Groups the slots that the shader uses into descriptor sets and bindings, checks the device's limits, and
 * creates the layouts. vulkan_kernel_destroy destroys them, after a failure too. */
twq_status vulkan_create_layouts(backend_kernel *kernel, const kernel_request *request);

#endif
