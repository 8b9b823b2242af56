/* Recording the steps that move an image's texels. */
#ifndef TWINQ_VULKAN_IMAGE_TRANSFER_H
#define TWINQ_VULKAN_IMAGE_TRANSFER_H

#include "backends/vulkan/recording.h"

/* Records a STEP_IMAGE, which runs in the transfer stage. */
twq_status vulkan_record_image_transfer(vulkan_recording *recording, const step *work);

#endif
