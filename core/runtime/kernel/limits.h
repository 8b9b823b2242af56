/* What keeps a kernel that a device cannot run away from its driver. */
#ifndef TWINQ_RUNTIME_KERNEL_LIMITS_H
#define TWINQ_RUNTIME_KERNEL_LIMITS_H

#include "runtime/device/device.h"

/* The workgroup, shared memory, params, bindings and subgroup size (0: the device's). */
twq_status kernel_check_limits(const twq_device *device, const shader_interface *interface,
                               uint32_t subgroup_size);

/* The same, and the features and, unless the shader is trusted, the matrix shapes. */
twq_status kernel_check_shader(const twq_device *device, const shader *module, uint32_t subgroup_size,
                               bool trusted);

#endif
