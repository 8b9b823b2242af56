/* twinq bench --baseline: this run against an earlier run's JSON file. */
#ifndef TWINQ_REPORT_BASELINE_H
#define TWINQ_REPORT_BASELINE_H

#include "common/json.h"

/* Reads and checks the file, before the work. Release *baseline with json_decref, after a failure too. */
int baseline_load(const char *path, json_t **baseline);

/* Gives the document, and each result that has a counterpart, a member "baseline", and prints the changes. */
void baseline_compare(const json_t *baseline, const char *path, json_t *document);

/* Fails if the comparison found a loss, or nothing to compare. */
int baseline_judge(const json_t *document);

#endif
