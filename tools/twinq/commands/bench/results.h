/* Putting findings into the JSON document, from which every report is made. docs/benchmark.md has the fields.
 */
#ifndef TWINQ_COMMAND_BENCH_RESULTS_H
#define TWINQ_COMMAND_BENCH_RESULTS_H

#include "commands/bench/variant.h"

typedef enum unit {
    UNIT_TFLOPS,
    UNIT_GBPS,
    UNIT_MICROSECONDS,
    UNIT_MILLISECONDS,
    UNIT_RATIO,
    UNIT_PERCENT,
} unit;

/* Gives the document its empty lists. */
void results_begin(json_t *document, bool quick);

/* Adds an entry to one of the document's lists, with the scenario and the device. With a variant's name, it
 * also has that and the case. The document owns it. */
json_t *results_add(bench *b, const char *list, const char *variant_name);

void results_set_number(json_t *entry, const char *key, double value);
void results_set_sweep(json_t *entry, sweep_point point);

/* A variant's measurement in a unit: its amount over its time, or its time over its amount. */
double variant_value(const variant *v, unit in);

/* Reports measured variants, or their problems. */
void bench_report(bench *b, const variant *variants, size_t count, unit in);

/* bench_measure, then bench_report. */
void bench_compare(bench *b, variant *variants, size_t count, unit in);

/* Reports a figure derived from checked runs, and gives its entry. */
json_t *bench_report_figure(bench *b, const char *variant_name, double value, unit in);

void bench_report_problem(bench *b, const char *variant_name, problem cause);

/* Reports the geometric mean and the lowest of a group of ratios, and gives the mean. None gives NaN. */
double bench_report_summary(bench *b, const char *name, const double *ratios, size_t count);

/* The scenario's answer on this device, as one sentence. */
void bench_verdict(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Begins a timeline of the case, and gives the list for timeline_add. */
json_t *bench_timeline(bench *b, const char *variant_name);
void timeline_add(json_t *spans, const char *lane, const char *label, double start, double end);

#endif
