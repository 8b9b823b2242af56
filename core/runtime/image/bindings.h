/* The images, samplers and texel buffers of a launch. */
#ifndef TWINQ_RUNTIME_IMAGE_BINDINGS_H
#define TWINQ_RUNTIME_IMAGE_BINDINGS_H

#include "runtime/queue/operation.h"

/* Checks desc->images against the kernel, declares the use of each image, and gives what a step takes: an
 * entry for each slot, in work->memory, or NULL if the kernel has only plain buffers. The desc has passed
 * kernel_check_arguments, and its `bindings` has a range for each slot. */
twq_status images_bind(operation *work, const twq_kernel *kernel, const twq_launch_desc *desc,
                       const backend_image_binding **bound);

/* The part of an image's stand-in (image.h) that a launch has bound, given one of its entries with an image.
 */
twq_range images_bound_range(const operation *work, const backend_image_binding *bound);

#endif
