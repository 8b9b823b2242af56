/* Copies between an image and a buffer. */
#ifndef TWINQ_CUDA_IMAGES_TRANSFER_H
#define TWINQ_CUDA_IMAGES_TRANSFER_H

#include "backends/cuda/launch.h"

/* Turns a STEP_IMAGE into a launch of that kernel, or into a copy for the driver. */
twq_status cuda_prepare_image_transfer(const step *work, cuda_launch *launch);

/* Like cuda_prepare_image_transfer, but it always gives a kernel. It fails for an array without surfaces. */
twq_status cuda_prepare_image_kernel(const step *work, cuda_launch *launch);

#endif
