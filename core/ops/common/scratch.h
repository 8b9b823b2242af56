/* Scratch memory: device memory that one command uses between its launches.
 *
 * An operation adds up the parts that a plan needs, keeps the total within scratch_limit, and asks for it
 * with operation_with_scratch. The queue or graph owns the memory. When the operation then adds its steps,
 * it takes the same parts in order with scratch_take. */
#ifndef TWINQ_OPS_COMMON_SCRATCH_H
#define TWINQ_OPS_COMMON_SCRATCH_H

#include "base/numbers.h"

enum { SCRATCH_ALIGNMENT = 256 };

/* The most scratch memory that one command may use on this device. Only a sort may take more, because it
 * cannot do without a copy of its arrays. */
uint64_t scratch_limit(const twq_device *device);

/* The scratch memory that a part of `size` bytes takes up, with its padding. */
static inline uint64_t scratch_part_bytes(uint64_t size) {
    return round_up(size, SCRATCH_ALIGNMENT);
}

/* Takes a part of `size` bytes from the front of *remaining. */
static inline twq_range scratch_take(twq_range *remaining, uint64_t size) {
    twq_range part = {remaining->buffer, remaining->offset, size};
    remaining->offset += scratch_part_bytes(size);
    return part;
}

/* Multiplies two sizes without overflow. The result saturates at a value that is far past scratch_limit, but
 * small enough that several such results can still be scaled by an element's size and added up. */
static inline uint64_t scratch_multiply(uint64_t a, uint64_t b) {
    const uint64_t saturated = UINT64_C(1) << 56;
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? saturated : min_u64(product, saturated);
}

#endif
