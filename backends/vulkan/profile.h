/* Which shaders a Vulkan device can run: the feature bits that it offers, and the checks that a module needs
 * beyond those bits. */
#ifndef TWINQ_VULKAN_PROFILE_H
#define TWINQ_VULKAN_PROFILE_H

#include "backends/vulkan/physical.h"
#include "shader/spirv/emulate/emulate.h"

/* The extensions that the device lacks and that twinq can make up for there. */
emulations vulkan_emulations(const vulkan_physical *physical);

/* The feature bits that are about shaders. A bit is set only if the device has all of its parts. The device's
 * matrix shapes must have been described already. */
twq_features vulkan_shader_features(const vulkan_physical *physical);

/* Refuses a module that needs a Vulkan feature which the device lacks (requirements.c). This covers
 * FEATURES_WITH_PARTS and the features that no twq_features bit stands for. The runtime has checked the
 * others. */
twq_status vulkan_check_module(const vulkan_physical *physical, const shader *module);

/* Fails with TWQ_ERROR_UNSUPPORTED and the message that the shader needs this Vulkan feature. */
twq_status vulkan_refuse_module(const vulkan_physical *physical, const char *feature);

/* Fails with TWQ_ERROR_LIMIT if the shader uses more of something than the device allows. */
twq_status vulkan_check_count(const vulkan_physical *physical, const char *what, uint32_t count,
                              uint64_t limit);

bool vulkan_accepts_spirv_1_6(const vulkan_physical *physical);

#endif
