/* The page being written, and the parts that draw on it. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_PAGE_H
#define TWINQ_COMMAND_BENCH_REPORT_PAGE_H

#include "commands/bench/report/entries.h"

#include <stdio.h>

enum { PAGE_COLORS = 8 }; /* the classes c0 to c7 of page.css */

typedef struct page {
    FILE *out;
    const json_t *document;
    const json_t *devices;
} page;

/* Writes markup. Its only conversions are %s, %zu and %.Nf, and each %s is escaped, so text stays text. */
void page_put(const page *p, const char *markup, ...) __attribute__((format(printf, 2, 3)));

/* The class of a curve or a job. These begin after the colours of the first two devices, to tell them apart.
 */
static inline size_t series_color(size_t index) {
    return (index + 2) % PAGE_COLORS;
}

/* A device's id, in its colour. */
void page_put_device(const page *p, size_t index);

/* Opens a table whose head has these titles, which end in NULL, and then a column per device. */
void page_open_table(const page *p, const char *class_name, const char *const *titles);

/* A scenario's results as a table of bars. */
void page_put_bars(const page *p, const json_t *results, const json_t *overlaps);

/* A chart for each axis of the entries that have a "sweep", with a panel per device. Gives whether there was
 * any. */
bool page_put_curves(const page *p, const json_t *results, const json_t *overlaps);

/* A scenario's timelines, with a panel per device. */
void page_put_timelines(const page *p, const json_t *timelines);

/* A round step that divides `range` into about `parts`. */
double round_step(double range, double parts);

#endif
