/* Making a shader's out-of-range accesses to buffers and images harmless. The device's robust access does
 * that where it is exact. For the rest, twinq adds bounds checks to the SPIR-V. */
#ifndef TWINQ_VULKAN_ROBUSTNESS_H
#define TWINQ_VULKAN_ROBUSTNESS_H

#include "backends/vulkan/physical.h"
#include "shader/spirv/bounds_checks/bounds_checks.h"

/* The checks of images and texel buffers that a kernel needs from twinq. */
texel_check_request vulkan_texel_checks(const vulkan_physical *physical, const kernel_request *request);

/* Produces the shader's SPIR-V with the checks that the device does not make itself. The caller frees the
 * words, which are empty if the shader needs no change. */
twq_status vulkan_add_bounds_checks(const vulkan_physical *physical, const kernel_request *request,
                                    uint32_t least_subgroup_size, bytes *words);

/* Returns a struct for a pipeline's pNext that turns the device's own checks off. Returns NULL if the kernel
 * wants checks, or if the device cannot turn them off. */
const void *vulkan_pipeline_robustness(const vulkan_physical *physical, const kernel_request *request);

#endif
