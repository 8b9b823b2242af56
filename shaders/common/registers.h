/* What a device's registers allow the kernels of this kernel set. */
#ifndef TWINQ_SHADERS_COMMON_REGISTERS_H
#define TWINQ_SHADERS_COMMON_REGISTERS_H

#include "base/numbers.h"
#include "runtime/device/device.h"

/* The subgroup size that every kernel is built for: the one that gives an invocation the most registers. */
static inline uint32_t shader_subgroup_size(const twq_device *device) {
    return device->sm.prefers_small_subgroups ? device->info.min_subgroup_size : device->info.subgroup_size;
}

/* Whether the device's registers are so few that a planner has to count them. */
static inline bool shader_has_register_budget(const twq_device *device) {
    return device->sm.invocation_registers > 0;
}

/* The registers that each invocation of a workgroup can have, on such a device. All the workgroup's
 * invocations must fit in one SM. */
static inline uint64_t shader_register_budget(const twq_device *device, uint32_t invocations) {
    twq_figure file = device->info.sm_registers;
    return min_u64(device->sm.invocation_registers, file.origin ? file.value / invocations : UINT64_MAX);
}

#endif
