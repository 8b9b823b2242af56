/* What one kernel left in its buffers on the first device, and how the other devices compare. */
#ifndef TWINQ_COMMAND_RUN_OUTCOME_H
#define TWINQ_COMMAND_RUN_OUTCOME_H

#include "commands/run/compare.h"
#include "commands/run/trial.h"
#include "common/table.h"

typedef struct outcome {
    const arguments *arguments;
    tolerance allowed;
    const char *reference_id;
    char **reference; /* per buffer */
    table devices;    /* a row per device */
    char **disagreements;
    size_t disagreement_count;
} outcome;

/* Reads the trial's buffers, and keeps or compares them. `result` is the device's entry in the document. */
int outcome_add_device(outcome *o, const trial *self, const target *t, json_t *result);

/* Ends the device's row. */
void outcome_add_time(outcome *o, const target *t, double seconds, json_t *result);

/* Prints the devices' rows and the start of each written buffer. */
void outcome_print(outcome *o);

/* Writes the files of --save. */
int outcome_save(const outcome *o);

void outcome_release(outcome *o);

#endif
