/* Recording the steps that move an image's texels, or change its layout. */
#ifndef TWINQ_VULKAN_IMAGE_TRANSFER_H
#define TWINQ_VULKAN_IMAGE_TRANSFER_H

#include "backends/vulkan/recording.h"

/* Whether the large copies of one of twinq's own images are to be done by a shader. */
bool vulkan_image_suits_copy_shader(const backend_device *device, const image_request *request,
                                    uint32_t uses);

/* These take a STEP_IMAGE. */
twq_status vulkan_record_image_transfer(vulkan_recording *recording, const step *work);
VkPipelineStageFlags vulkan_image_transfer_stages(const step *work);

#endif
