/* Writes the benchmark's findings into the JSON document, from which all the reports are made.
 * docs/benchmark.md describes the fields. */
#ifndef TWINQ_COMMAND_BENCH_RESULTS_H
#define TWINQ_COMMAND_BENCH_RESULTS_H

#include "commands/bench/variant.h"

typedef enum unit {
    UNIT_TFLOPS,
    UNIT_GBPS,
    UNIT_MICROSECONDS,
    UNIT_MILLISECONDS,
    UNIT_PERCENT,
} unit;

/* Adds the empty lists to a new document. */
void results_begin(json_t *document, bool quick);

/* Adds an entry with the current scenario and device to one of the document's lists, which owns it. If
 * `variant_name` is not NULL, the entry also names that variant and the current case. */
json_t *results_add(bench *b, const char *list, const char *variant_name);

/* Sets a member, unless the value is a NaN or an infinity. */
void results_set_number(json_t *entry, const char *key, double value);
void results_set_sweep(json_t *entry, sweep_point point);

/* Returns a variant's measurement in a unit. A rate is the amount divided by the time, and a time is divided
 * by the amount. */
double variant_value(const variant *v, unit in);

/* Reports measured variants, or their problems. */
void bench_report(bench *b, const variant *variants, size_t count, unit in);

/* Measures the variants and reports them. */
void bench_compare(bench *b, variant *variants, size_t count, unit in);

/* Reports a figure derived from checked runs, and returns its entry. */
json_t *bench_report_figure(bench *b, const char *variant_name, double value, unit in);

/* Reports a variant as skipped or failed. */
void bench_report_problem(bench *b, const char *variant_name, problem cause);

/* Reports the geometric mean and the lowest of a group of ratios, and returns the mean. An empty group is not
 * reported, and its mean is NaN. */
double bench_report_summary(bench *b, const char *name, const double *ratios, size_t count);

/* Reports the scenario's answer on this device, as one sentence. Noisy timings get a warning before it. */
void bench_verdict(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Begins a timeline of the case, and returns the list of spans that timeline_add fills. */
json_t *bench_timeline(bench *b, const char *variant_name);
void timeline_add(json_t *spans, const char *lane, const char *label, double start, double end);

#endif
