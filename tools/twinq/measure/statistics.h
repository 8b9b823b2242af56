/* Summaries of samples. Each takes at least one value. */
#ifndef TWINQ_COMMAND_MEASURE_STATISTICS_H
#define TWINQ_COMMAND_MEASURE_STATISTICS_H

#include <stddef.h>

typedef struct summary {
    double median;
    double spread; /* the interquartile range over the median */
} summary;

/* Sorts the samples. */
summary summarize(double *samples, size_t count);

double geometric_mean(const double *values, size_t count);

/* What running jobs together gained over running them in turn. */
typedef struct gain {
    double speedup;
    double saved;  /* the share of the time in turn */
    double hidden; /* the share of the time of all jobs but the longest */
} gain;

gain overlap_gain(const double *alone, size_t count, double in_turn, double together);

#endif
