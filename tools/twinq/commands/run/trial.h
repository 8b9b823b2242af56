/* A trial is one kernel with its buffers on one device. These functions launch and time trials. */
#ifndef TWINQ_COMMAND_RUN_TRIAL_H
#define TWINQ_COMMAND_RUN_TRIAL_H

#include "commands/run/arguments.h"
#include "measure/pair.h"

typedef struct trial {
    const arguments *arguments;
    twq_kernel *kernel;
    twq_queue *queue;
    twq_buffer **buffers; /* one for each of arguments->buffers, but NULL for an image */
    twq_image **images;   /* likewise, but NULL for a buffer */
    twq_range *bindings;
    twq_image_binding *image_bindings;
    size_t image_binding_count;
    char *params;
} trial;

/* Creates and fills the buffers. Call trial_close even after a failure. */
int trial_open(trial *self, const target *t, size_t kernel, const arguments *a);

/* Launches the trial once, waits for it, and sets the time that it took. */
int trial_launch(const trial *self, const target *t, double *seconds);

/* Reads a buffer into new memory. Free *data even after a failure. */
int trial_read(const trial *self, size_t buffer, char **data);

/* Warms the device up, then times each trial alone and, if there are two, both in turn and both together.
 * Each time is the median of `repeats` samples, and each sample starts from the initial buffers. */
int trials_measure(const trial *trials, size_t count, const target *t, size_t repeats, pair_times *times);

void trial_close(trial *self);

#endif
