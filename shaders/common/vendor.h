/* The one vendor for which some shaders have forms or sizes of their own. */
#ifndef TWINQ_SHADERS_COMMON_VENDOR_H
#define TWINQ_SHADERS_COMMON_VENDOR_H

#include <stdbool.h>
#include <twinq.h>

static inline bool shader_is_on_nvidia(const twq_device_info *device) {
    enum { VENDOR_NVIDIA = 0x10de };
    return device->vendor_id == VENDOR_NVIDIA;
}

#endif
