/* A guard against a bug in lavapipe, which gives wrong results, and no error, if a shader's control flow is
 * nested too deeply. */
#ifndef TWINQ_VULKAN_NESTING_H
#define TWINQ_VULKAN_NESTING_H

#include "backends/vulkan/physical.h"

/* Fails with TWQ_ERROR_LIMIT if the device is lavapipe and the shader is nested too deeply for it. */
twq_status vulkan_check_nesting(const vulkan_physical *physical, const shader *module);

#endif
