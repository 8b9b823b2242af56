/* Random input that is cheap to make and to look up at any size: one random block, repeated on the device.
 * The block's length has a large prime factor, so no stride or tile of a kernel falls in step with it. */
#ifndef TWINQ_COMMAND_MEASURE_DATA_H
#define TWINQ_COMMAND_MEASURE_DATA_H

#include <twinq.h>

typedef struct data {
    twq_type type;
    size_t period; /* in elements */
    const void *block;
    const double *values; /* the block's elements */
} data;

/* Makes a block of reals from -1 to 1, or integers of the type's whole range. Release `block` and `values`
 * with free. */
data data_create(twq_type type, uint64_t seed);

/* The same for the scales of quantized weights, which bring those to between -1 and 1. */
data data_create_scales(twq_type type, twq_type weights, uint64_t seed);

/* Fills a buffer on the queue's device with repeats of the block. */
twq_status data_repeat(const data *source, twq_queue *queue, twq_buffer *buffer);

static inline double data_at(const data *source, uint64_t index) {
    return source->values[index % source->period];
}

/* Returns how many copies of its operands a job must cycle through, so that no run finds them in an L2 cache
 * of this size. If the size is unknown, a typical one is assumed. */
size_t copies_beyond_cache(twq_figure l2_bytes, uint64_t copy_bytes);

#endif
