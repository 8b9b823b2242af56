/* One kernel with its buffers on one device, and the timing of such jobs. */
#ifndef TWINQ_COMMAND_RUN_JOB_H
#define TWINQ_COMMAND_RUN_JOB_H

#include "kernel/pair.h"
#include "run/arguments.h"

typedef struct job {
    const arguments *arguments;
    twq_kernel *kernel;
    twq_queue *queue;
    twq_buffer **buffers; /* in the order of the arguments' */
    twq_range *bindings;
    char *params;
} job;

/* Creates and fills the buffers. Call job_close after a failure too. */
int job_open(job *j, const target *t, size_t kernel, const arguments *a);

/* Launches the job once and waits. */
int job_launch(const job *j, const target *t, double *seconds);

/* Reads a buffer into new memory. Release *data with free, after a failure too. */
int job_read(const job *j, size_t buffer, char **data);

/* Warms the device up, then gives the median of `repeats` samples of each job alone and, for two jobs, of
 * both in turn and together. Each sample starts from the initial buffers. */
int jobs_measure(const job *jobs, size_t count, const target *t, size_t repeats, pair_times *times);

void job_close(job *j);

#endif
