/* The results that a baseline measured and this run lacks, though its arguments did not leave them out. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_MISSING_H
#define TWINQ_COMMAND_BENCH_REPORT_MISSING_H

#include "commands/bench/report/baseline.h"

/* Why this run lacks one of the baseline's results, as a clause that names what is missing. NULL if that is
 * no loss. Release it with free. */
char *missing_reason(const json_t *result, const json_t *baseline, const json_t *document,
                     const run_scope *scope);

#endif
