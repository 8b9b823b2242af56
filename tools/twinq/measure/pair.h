/* Reports two kernels on two queues, for inspect and run: the predicted speed-up, and the measured one if the
 * kernels were run. */
#ifndef TWINQ_COMMAND_MEASURE_PAIR_H
#define TWINQ_COMMAND_MEASURE_PAIR_H

#include "common/kernel/targets.h"

/* Times in seconds. */
typedef struct pair_times {
    double alone[MAX_KERNELS];
    double in_turn;  /* both kernels on one queue */
    double together; /* each on its own queue */
} pair_times;

/* Adds the target's entry to the document's "pairs". `times` is NULL if nothing was run. Of the times, the
 * prediction uses only those of each kernel alone. */
int pair_describe(const target *t, const setup *s, const kernel_specs *specs, const pair_times *times);

/* Prints the document's "pairs", if it has any. */
void pairs_print(const setup *s);

#endif
