/* Making a shader's out-of-range buffer accesses harmless: by the device's robust buffer access where it is
 * exact, and else by checks that are added to the SPIR-V. */
#ifndef TWINQ_VULKAN_ROBUSTNESS_H
#define TWINQ_VULKAN_ROBUSTNESS_H

#include "backends/vulkan/physical.h"

/* The shader with the checks that the device does not make itself. The caller frees the words, which are
 * empty if the shader serves as it is. */
twq_status vulkan_add_checks(const vulkan_physical *physical, const kernel_request *request,
                             uint32_t least_subgroup_size, bytes *words);

/* For a pipeline's pNext: turns the device's own checks off, if the kernel wants none. Else NULL. */
const void *vulkan_pipeline_robustness(const vulkan_physical *physical, const kernel_request *request);

#endif
