/* twinq bench --baseline: this run against an earlier run's JSON file. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_BASELINE_H
#define TWINQ_COMMAND_BENCH_REPORT_BASELINE_H

#include "common/json.h"

/* Reads and checks the file, before the work. Release *baseline with json_decref, after a failure too. */
int baseline_load(const char *path, json_t **baseline);

/* How the user narrowed this run. The baseline's results outside it are not missed. */
typedef struct run_scope {
    bool names_scenarios;
    const char *const *selectors; /* none stands for all devices */
    size_t selector_count;
    const char *const *case_filters;
    size_t case_filter_count;
} run_scope;

/* The size to which the baseline's run fitted its GEMMs on this device, or 0 if that is not known. */
uint64_t baseline_fitted_gemm_size(const json_t *baseline, const twq_device_info *device);

/* Gives the document, and each result that has a counterpart, a member "baseline", and prints the changes. */
void baseline_compare(const json_t *baseline, const char *path, json_t *document, const run_scope *scope);

/* Fails if the comparison found a loss, a missing result, or nothing to compare. */
int baseline_judge(const json_t *document);

#endif
