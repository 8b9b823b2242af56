#include "measure/data.h"

#include "base/numbers.h"
#include "common/elements.h"
#include "common/memory.h"

#include <math.h>

enum {
    BLOCK_BYTES = 16 * 8191, /* a multiple of 16 keeps the copies that repeat the block aligned */
    ASSUMED_L2_MIB = 32,
    MAX_COPIES = 256,
};

/* Returns an element of i4, of which a byte holds the first in its low bits. */
static int nibble_at(const uint8_t *bytes, size_t index) {
    int bits = bytes[index / 2] >> (index % 2 * 4) & 0xf;
    return bits < 8 ? bits : bits - 16;
}

/* Takes over a block, and decodes its elements. */
static data data_of_block(twq_type type, const void *block) {
    size_t period = elements_in_bytes(type, BLOCK_BYTES);
    double *values = allocate(period, sizeof *values);
    for (size_t i = 0; i < period; i++) {
        values[i] = type == TWQ_TYPE_I4 ? nibble_at(block, i) : element_get(type, block, i);
    }
    return (data){type, period, block, values};
}

data data_create(twq_type type, uint64_t seed) {
    twq_type stored = type == TWQ_TYPE_I4 ? TWQ_TYPE_U8 : type;
    void *block = allocate(BLOCK_BYTES, 1);
    elements_randomize(stored, block, elements_in_bytes(stored, BLOCK_BYTES), seed);
    return data_of_block(type, block);
}

data data_create_scales(twq_type type, twq_type weights, uint64_t seed) {
    double largest_weight = weights == TWQ_TYPE_I4 ? 8 : 128;
    size_t count = elements_in_bytes(type, BLOCK_BYTES);
    void *block = allocate(BLOCK_BYTES, 1);
    elements_randomize(type, block, count, seed);
    for (size_t i = 0; i < count; i++) {
        element_set(type, block, i, element_get(type, block, i) / largest_weight);
    }
    return data_of_block(type, block);
}

twq_status data_repeat(const data *source, twq_queue *queue, twq_buffer *buffer) {
    uint64_t size = twq_whole(buffer).size;
    twq_status status = twq_write(queue, buffer, 0, source->block, min_u64(size, BLOCK_BYTES));
    for (uint64_t filled = BLOCK_BYTES; filled < size && status == TWQ_OK; filled *= 2) {
        uint64_t more = min_u64(filled, size - filled);
        status = twq_copy(queue, twq_part(buffer, filled, more), twq_part(buffer, 0, more));
    }
    return status;
}

size_t copies_beyond_cache(twq_figure l2_bytes, uint64_t copy_bytes) {
    double cache_bytes = l2_bytes.origin ? (double)l2_bytes.value : (double)(ASSUMED_L2_MIB * MIB);
    return (size_t)fmin(MAX_COPIES, ceil(2 * cache_bytes / (double)copy_bytes));
}
