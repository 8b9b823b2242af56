/* The benchmark's uses of the random input in measure/data.h. */
#ifndef TWINQ_COMMAND_BENCH_WORK_DATA_H
#define TWINQ_COMMAND_BENCH_WORK_DATA_H

#include "commands/bench/job.h"
#include "measure/data.h"

/* Makes the case own a block, and returns it. */
data data_own(bench *b, data made);

/* Makes a random block that the case owns. */
data data_random(bench *b, twq_type type, uint64_t seed);

/* Fills a buffer on the queue's device with repeats of the block. */
void data_fill(bench *b, const data *source, twq_queue *queue, twq_buffer *buffer);

/* Returns a filled buffer of `count` elements on the bench's device. */
twq_buffer *data_buffer(bench *b, const data *source, uint64_t count);

/* Checks that a job's output is the data plus `added`.
 * It reads evenly spaced segments, including both ends. */
void data_check(bench *b, const job *work, twq_queue *queue, const data *source, double added,
                double tolerance);

/* Returns a job that copies `from`, which holds the data, to another buffer of the same size. */
job data_copy_job(bench *b, const char *label, const data *source, twq_buffer *to, twq_buffer *from);

#endif
