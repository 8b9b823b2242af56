/* Decides which of a problem's kernels wins.
 *
 * Each is verified, and those that are right are timed in alternation. The fastest of many is partly the
 * luckiest. So if it beats the default by more than the noise, the two are timed afresh, and it must do so
 * again. Otherwise the default wins. */
#ifndef TWINQ_COMMAND_TUNE_RACE_H
#define TWINQ_COMMAND_TUNE_RACE_H

#include "common/text.h"
#include "measure/statistics.h"

typedef struct candidate {
    short_text kernel;
    char *fault;    /* why it cannot win, or NULL; the owner of the candidates frees it */
    summary times;  /* of one run, in seconds */
    size_t samples; /* behind `times` */
} candidate;

typedef struct race {
    candidate *candidates; /* the first is the default */
    size_t count;
    const twq_device_info *device;

    /* These return NULL on success, and else what went wrong, in new memory. */
    char *(*verify)(void *state, const char *kernel);
    char *(*time)(void *state, const char *kernel, size_t repeats, double *seconds);
    void *state;
} race;

/* Fills in the candidates' faults and times, and returns the winner. Returns NULL if all have a fault. */
const candidate *race_run(const race *event);

/* Returns the candidate with the least time among those with no fault, or NULL. It need not be the winner. */
candidate *race_fastest(candidate *candidates, size_t count);

#endif
