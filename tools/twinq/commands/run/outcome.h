/* The outcome of one kernel. The buffers that it left on the first device are the reference, and those of
 * every other device are compared with them. For the kernel after --against, the reference of each shared
 * buffer is the first kernel's. */
#ifndef TWINQ_COMMAND_RUN_OUTCOME_H
#define TWINQ_COMMAND_RUN_OUTCOME_H

#include "commands/run/compare.h"
#include "commands/run/trial.h"
#include "common/table.h"

typedef struct outcome {
    const arguments *arguments;
    const struct outcome *original; /* the first kernel's, if this is the kernel after --against */
    tolerance allowed;
    const char *reference_id;
    char **reference;     /* the first device's contents of each buffer */
    table devices;        /* has a row for each device */
    char **disagreements; /* a message for each buffer that differs from the reference */
    size_t disagreement_count;
} outcome;

/* Reads the trial's buffers. The first device's are kept, and later ones are compared with them. `result` is
 * the device's entry in the document. */
int outcome_add_device(outcome *o, const trial *self, const target *t, json_t *result);

/* Adds the device's time to `result`, and its row to the table. */
void outcome_add_time(outcome *o, const target *t, double seconds, json_t *result);

/* Prints the devices' rows and the start of each written buffer. */
void outcome_print(outcome *o);

/* Writes the files of --save. If one fails, the others are still written. */
int outcome_save(const outcome *o);

void outcome_release(outcome *o);

#endif
