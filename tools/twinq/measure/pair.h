/* Two kernels on two queues: what is predicted, and what was measured. */
#ifndef TWINQ_COMMAND_MEASURE_PAIR_H
#define TWINQ_COMMAND_MEASURE_PAIR_H

#include "common/kernel/targets.h"

typedef struct pair_times {
    double alone[MAX_KERNELS];
    double in_turn;
    double together;
} pair_times;

/* Adds the target's entry to the document's "pairs". `times` is NULL if nothing was run; the prediction uses
 * only the times alone. */
int pair_describe(const target *t, const setup *s, const kernel_specs *specs, const pair_times *times);

/* Prints the document's "pairs", if it has any. */
void pairs_print(const setup *s);

#endif
