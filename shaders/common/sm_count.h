/* How many workgroups it takes to fill a device. */
#ifndef TWINQ_SHADERS_COMMON_SM_COUNT_H
#define TWINQ_SHADERS_COMMON_SM_COUNT_H

#include "runtime/device/device.h"

/* The SMs that the device has or, if it does not say, is assumed to have. */
static inline uint64_t shader_sm_count(const twq_device *device) {
    enum { ASSUMED_GPU_SMS = 32, ASSUMED_CPU_CORES = 8 };
    const twq_device_info *info = &device->info;
    if (info->sm_count.origin != TWQ_ORIGIN_UNAVAILABLE) {
        return info->sm_count.value;
    }
    return info->type == TWQ_DEVICE_CPU ? ASSUMED_CPU_CORES : ASSUMED_GPU_SMS;
}

#endif
