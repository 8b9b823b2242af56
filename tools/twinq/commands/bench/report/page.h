/* The HTML page that is being written, and the functions that draw its parts. */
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

/* Writes markup like printf, but with only the conversions %s, %zu and %.Nf. Every %s is escaped, so that
 * text cannot become markup. */
void page_put(const page *p, const char *markup, ...) __attribute__((format(printf, 2, 3)));

/* Returns the colour class of a curve or a job. The first two colours are left to the first two devices. */
static inline size_t series_color(size_t index) {
    return (index + 2) % PAGE_COLORS;
}

/* Writes a device's id, in its colour. */
void page_put_device(const page *p, size_t index);

/* Opens a table whose head has these titles, which end in NULL, and then a column per device. */
void page_open_table(const page *p, const char *class_name, const char *const *titles);

/* Draws a scenario's results as a table of bars. */
void page_put_bars(const page *p, const json_t *results, const json_t *overlaps);

/* Draws a chart for each axis of the entries that have a "sweep". Returns whether it drew any. */
bool page_put_curves(const page *p, const json_t *results, const json_t *overlaps);

/* Draws a scenario's timelines, with a panel per device. */
void page_put_timelines(const page *p, const json_t *timelines);

/* Returns a distance between ticks, 1, 2 or 5 times a power of ten, that divides
 * `range` into about `parts`. */
double round_step(double range, double parts);

#endif
