/* Prints the benchmark's JSON document as a table, with a column for each device. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_TERMINAL_H
#define TWINQ_COMMAND_BENCH_REPORT_TERMINAL_H

#include "common/json.h"

/* Prints the devices, and the notes about them. */
void print_heading(const json_t *document);

/* Prints one scenario's part of the table, and its verdicts. `scenario` is its entry in "scenarios". */
void print_scenario(const json_t *document, const json_t *scenario);

/* Prints how near the predictions were to the measurements. */
void print_ending(const json_t *document);

#endif
