/* Checking a kernel against a device's features and limits. Drivers may crash on a kernel that they cannot
 * run, or refuse it without saying why, so these checks come first. */
#ifndef TWINQ_RUNTIME_KERNEL_LIMITS_H
#define TWINQ_RUNTIME_KERNEL_LIMITS_H

#include "runtime/device/device.h"

/* Checks the workgroup size, the shared memory, the params, the bindings and the subgroup size,
 * which is 0 for the default. */
twq_status kernel_check_limits(const twq_device *device, const shader_interface *interface,
                               uint32_t subgroup_size);

/* Checks those limits, and a shader's features other than FEATURES_WITH_PARTS. Unless the shader is trusted,
 * it also checks the shapes of its cooperative matrices. */
twq_status kernel_check_shader(const twq_device *device, const shader *module, uint32_t subgroup_size,
                               bool trusted);

#endif
