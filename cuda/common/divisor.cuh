/* Division by a number that the host has prepared. */
#pragma once

#include "cuda/common/basics.cuh"
#include "cuda/common/host_types.h"

/* The value must be below 2^31. */
DEVICE uint32_t divide(uint32_t value, cuda_divisor divisor) {
    return __umulhi(2 * value, divisor.multiplier) >> divisor.shift;
}
