#include "ops/common/scratch.h"

#include "runtime/device/device.h"

#define MAX_SCRATCH_BYTES (512 * MIB)

/* On a small device, a command takes at most the device's memory divided by this. */
enum { DEVICE_MEMORY_DIVISOR = 16 };

uint64_t scratch_limit(const twq_device *device) {
    uint64_t share = device->info.device_local_bytes / DEVICE_MEMORY_DIVISOR;
    return min_u64(min_u64(MAX_SCRATCH_BYTES, share), device->info.max_buffer_bytes);
}
