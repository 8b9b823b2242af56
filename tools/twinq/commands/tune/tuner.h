/* Tunes cases on one device: it races their kernels, saves each winner and reports the outcome. */
#ifndef TWINQ_COMMAND_TUNE_TUNER_H
#define TWINQ_COMMAND_TUNE_TUNER_H

#include "commands/tune/cases.h"

/* How the cases have ended so far, on all devices. */
typedef struct tally {
    size_t saved;
    size_t improved; /* those of the saved whose winner is not the default */
    size_t failed;   /* those in which anything failed, be it only one kernel */
} tally;

/* Adds a result for each case to the document. `path` is the claimed tuning file. A case that fails is only
 * counted, so the status is an error only if the device cannot be opened or the file cannot be used. */
int tune_device(const setup *s, size_t device_index, const case_list *cases, const char *path,
                tally *outcome);

#endif
