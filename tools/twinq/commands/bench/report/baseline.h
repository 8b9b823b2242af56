/* twinq bench --baseline compares this run with the JSON file of an earlier one. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_BASELINE_H
#define TWINQ_COMMAND_BENCH_REPORT_BASELINE_H

#include "common/json.h"

/* Reads and validates the file. Release *baseline with json_decref, even after a failure. */
int baseline_load(const char *path, json_t **baseline);

/* How the user narrowed this run. Results of the baseline that lie outside it do not count as missing. */
typedef struct run_scope {
    bool names_scenarios;
    const char *const *selectors; /* an empty list means all devices */
    size_t selector_count;
    const char *const *case_filters;
    size_t case_filter_count;
} run_scope;

/* Returns the size to which the baseline's run fitted its GEMMs on this device, or 0 if that is not known. */
uint64_t baseline_fitted_gemm_size(const json_t *baseline, const twq_device_info *device);

/* Compares the runs and prints the changes. Adds a member "baseline" to the document, and to each result that
 * has a counterpart. */
void baseline_compare(const json_t *baseline, const char *path, json_t *document, const run_scope *scope);

/* Fails if the comparison found a loss, a missing result, or nothing to compare. */
int baseline_judge(const json_t *document);

#endif
