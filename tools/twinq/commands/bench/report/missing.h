/* Decides whether a result that only the baseline has is a loss, or was left out by this run's arguments. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_MISSING_H
#define TWINQ_COMMAND_BENCH_REPORT_MISSING_H

#include "commands/bench/report/baseline.h"

/* Returns why this run lacks one of the baseline's results, as a clause that names what is missing. Returns
 * NULL if its absence is not a loss. Release it with free. */
char *missing_reason(const json_t *result, const json_t *baseline, const json_t *document,
                     const run_scope *scope);

#endif
