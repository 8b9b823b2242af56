/* What the planners of this kernel set have in common when they prepare a launch. */
#ifndef TWINQ_CUDA_COMMON_LAUNCHES_H
#define TWINQ_CUDA_COMMON_LAUNCHES_H

#include "base/numbers.h"
#include "cuda/common/cubin.h"
#include "cuda/common/host_types.h"

/* A tensor map's strides must be less than this. */
#define TMA_MAX_STRIDE_BYTES (UINT64_C(1) << 40)

/* Code for sm_90a runs on nothing newer. */
static inline bool cubin_has_wgmma(const twq_device *device) {
    return cubin_architecture(device) == ARCHITECTURE_HOPPER &&
           device_architecture(device) == ARCHITECTURE_HOPPER;
}

/* Rounding the multiplier up is exact as long as the error that it makes stays below 1 / divisor. */
static inline cuda_divisor cuda_divisor_of(uint64_t divisor) {
    uint32_t bits = 63 - __builtin_clzll(2 * divisor - 1);
    return (cuda_divisor){(uint32_t)divide_up(UINT64_C(1) << (31 + bits), divisor), bits};
}

/* The most tiles in one launch, if the device works on `wave` at once. Under an API that only imports cubins,
 * a long launch may trip the driver's watchdog, so it is cut after whole waves. */
static inline uint64_t cubin_max_launch_tiles(const twq_device *device, uint64_t wave, uint64_t tile_flops) {
    if (!cubin_is_imported(device)) {
        return INT32_MAX;
    }
    return max_u64(max_submission_flops(&device->info) / (tile_flops * wave), 1) * wave;
}

#endif
