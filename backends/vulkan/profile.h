#ifndef TWINQ_VULKAN_PROFILE_H
#define TWINQ_VULKAN_PROFILE_H

#include "backends/vulkan/physical.h"

/* Refuses a module that needs something which the device lacks and no feature bit stands for. */
twq_status vulkan_check_module(const vulkan_physical *physical, const shader *module);

/* Fails, saying that the shader needs this feature of Vulkan. */
twq_status vulkan_refuse_module(const vulkan_physical *physical, const char *feature);

bool vulkan_takes_spirv_1_6(const vulkan_physical *physical);

#endif
