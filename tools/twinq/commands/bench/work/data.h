/* Random input that is cheap to make and to look up at any size: one random block, repeated on the device.
 * The block's length has a large prime factor, so no stride or tile of a kernel falls in step with it. */
#ifndef TWINQ_COMMAND_BENCH_WORK_DATA_H
#define TWINQ_COMMAND_BENCH_WORK_DATA_H

#include "commands/bench/job.h"

typedef struct data {
    twq_type type;
    size_t period; /* in elements */
    const void *block;
    const double *values; /* the block's elements */
} data;

/* Makes a block of reals from -1 to 1, or integers of the type's whole range. */
data data_random(bench *b, twq_type type, uint64_t seed);

/* Fills a buffer on the queue's device with repeats of the block. */
void data_fill(bench *b, const data *source, twq_queue *queue, twq_buffer *buffer);

/* Returns a filled buffer of `count` elements on the bench's device. */
twq_buffer *data_buffer(bench *b, const data *source, uint64_t count);

static inline double data_at(const data *source, uint64_t index) {
    return source->values[index % source->period];
}

/* Checks that a job's output is the data plus `added`.
 * It reads evenly spaced segments, including both ends. */
void data_check(bench *b, const job *work, twq_queue *queue, const data *source, double added,
                double tolerance);

/* Returns a job that copies `from`, which holds the data, to another buffer of the same size. */
job data_copy_job(bench *b, const char *label, const data *source, twq_buffer *to, twq_buffer *from);

#endif
