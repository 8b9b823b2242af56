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

data data_create(twq_type type, uint64_t seed) {
    size_t period = BLOCK_BYTES / twq_type_size(type);
    void *block = allocate(BLOCK_BYTES, 1);
    double *values = allocate(period, sizeof *values);
    elements_randomize(type, block, period, seed);
    for (size_t i = 0; i < period; i++) {
        values[i] = element_get(type, block, i);
    }
    return (data){type, period, block, values};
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
