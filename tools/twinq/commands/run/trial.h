/* One kernel with its buffers on one device, and the timing of such trials. */
#ifndef TWINQ_COMMAND_RUN_TRIAL_H
#define TWINQ_COMMAND_RUN_TRIAL_H

#include "commands/run/arguments.h"
#include "measure/pair.h"

typedef struct trial {
    const arguments *arguments;
    twq_kernel *kernel;
    twq_queue *queue;
    twq_buffer **buffers; /* in the order of the arguments' */
    twq_range *bindings;
    char *params;
} trial;

/* Creates and fills the buffers. Call trial_close after a failure too. */
int trial_open(trial *self, const target *t, size_t kernel, const arguments *a);

/* Launches the trial once and waits. */
int trial_launch(const trial *self, const target *t, double *seconds);

/* Reads a buffer into new memory. Release *data with free, after a failure too. */
int trial_read(const trial *self, size_t buffer, char **data);

/* Warms the device up, then gives the median of `repeats` samples of each trial alone and, for two trials, of
 * both in turn and together. Each sample starts from the initial buffers. */
int trials_measure(const trial *trials, size_t count, const target *t, size_t repeats, pair_times *times);

void trial_close(trial *self);

#endif
