/* Binding a range that may start and end at any byte. */
#ifndef TWINQ_SHADERS_COMMON_BINDING_H
#define TWINQ_SHADERS_COMMON_BINDING_H

#include "base/numbers.h"
#include "runtime/device/device.h"

/* Where a range starts within its binding. The binding starts at the last offset that can be bound, and that
 * is a multiple of the shader's widest access. */
static inline uint64_t shader_binding_start(const twq_device *device, twq_range range,
                                            uint32_t access_bytes) {
    return range.offset % max_u64(device->info.binding_alignment, access_bytes);
}

/* The binding in which the range has that start. It ends at a whole word. */
static inline twq_range shader_binding(twq_range range, uint64_t start) {
    return (twq_range){range.buffer, range.offset - start, round_up(start + range.size, sizeof(uint32_t))};
}

#endif
