/* Builds the attention shaders from their embedded modules. */
#ifndef TWINQ_SHADERS_ATTENTION_KERNELS_H
#define TWINQ_SHADERS_ATTENTION_KERNELS_H

#include "shaders/attention/geometry.h"

/* Whether the device has the features to run the kernel. */
bool attention_shader_is_available(const twq_device *device, twq_type type,
                                   const attention_shader_geometry *geometry);

/* These find or build the kernel that goes through the keys, and the one that merges its partial results. */
twq_status attention_shader_main_kernel(twq_device *device, twq_type type,
                                        const attention_shader_geometry *geometry, twq_kernel **kernel);
twq_status attention_shader_combine_kernel(twq_device *device, twq_type type,
                                           const attention_shader_geometry *geometry, twq_kernel **kernel);

#endif
