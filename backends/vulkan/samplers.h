/* Samplers on Vulkan. A twq_sampler is a plain value, but a device may have as few as 4,000 VkSamplers. So
 * each kind is made once, when a launch first needs it, and lasts as long as the device. */
#ifndef TWINQ_VULKAN_SAMPLERS_H
#define TWINQ_VULKAN_SAMPLERS_H

#include "backends/vulkan/device.h"

/* Vulkan has separate border colours for images of integers. This may be called on any thread. */
twq_status vulkan_sampler_find(backend_device *device, const twq_sampler *wanted, bool for_integers,
                               VkSampler *sampler);

void vulkan_samplers_destroy(backend_device *device);

#endif
