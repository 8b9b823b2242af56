/* Passing images, samplers and texel buffers to a shader, as translate/image_plan.h lays them out. */
#ifndef TWINQ_CUDA_IMAGES_ARGUMENTS_H
#define TWINQ_CUDA_IMAGES_ARGUMENTS_H

#include "backends/cuda/objects.h"

/* Sets the plan of a new kernel, and makes the device's locks if it is the first to need them. */
twq_status cuda_plan_images(backend_kernel *kernel, const shader *module);

/* Writes that part of a launch's argument. The kernel's plan has slots, and `to` is aligned to 8 bytes. */
twq_status cuda_write_image_arguments(const step *work, void *to);

#endif
