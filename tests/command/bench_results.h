/* A check of the benchmark's JSON that several suites share. */
#ifndef TWINQ_TESTS_COMMAND_BENCH_RESULTS_H
#define TWINQ_TESTS_COMMAND_BENCH_RESULTS_H

#include <jansson.h>

/* Expects each result to be a verified, positive figure or a skip with a reason, and no two results to have
 * the same scenario, case, device and variant. */
void expect_sound_results(const json_t *document);

#endif
