/* What a device offers but twinq does not enable. */
#ifndef TWINQ_VULKAN_UNWANTED_H
#define TWINQ_VULKAN_UNWANTED_H

#include "backends/vulkan/features.h"

/* Takes the extensions out of `listed` that would do harm on this device, or be of no use. */
void vulkan_drop_unwanted_extensions(vulkan_features *features, const vulkan_instance *instance,
                                     VkPhysicalDevice physical);

/* Turns off the features that cost time or serve only graphics. Those that remain let more shaders run, or
 * make out-of-range accesses harmless. */
void vulkan_drop_unwanted_features(vulkan_features *features);

/* Some devices cannot have both bounds checks and buffer descriptors that are updated after binding. This
 * turns off the latter, which twinq does not use. */
void vulkan_drop_update_after_bind(vulkan_features *features);

#endif
