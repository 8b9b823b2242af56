/* Statistics of timing samples. Each function needs at least one value. */
#ifndef TWINQ_COMMAND_MEASURE_STATISTICS_H
#define TWINQ_COMMAND_MEASURE_STATISTICS_H

#include <stddef.h>

typedef struct summary {
    double median;
    double spread; /* the interquartile range over the median */
} summary;

/* Returns the median and the spread, and leaves the samples sorted. */
summary summarize(double *samples, size_t count);

/* Returns the share by which two medians with these spreads can differ through chance alone. */
double spread_noise(double first_spread, double second_spread);

double geometric_mean(const double *values, size_t count);

/* What running jobs together gained over running them in turn. */
typedef struct gain {
    double speedup; /* the time in turn, divided by the time together */
    double saved;   /* the time saved, as a share of the time in turn */
    double hidden;  /* the time saved, as a share of the time of all jobs but the longest */
} gain;

/* `alone` holds the time of each of the `count` jobs when it runs by itself. */
gain overlap_gain(const double *alone, size_t count, double in_turn, double together);

#endif
