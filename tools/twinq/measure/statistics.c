#include "measure/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_samples(const void *first, const void *second) {
    double left = *(const double *)first;
    double right = *(const double *)second;
    return (left > right) - (left < right);
}

static double quantile(const double *sorted, size_t count, double share) {
    double position = share * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

summary summarize(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_samples);
    double median = quantile(samples, count, 0.5);
    double range = quantile(samples, count, 0.75) - quantile(samples, count, 0.25);
    return (summary){median, median > 0 ? range / median : 0};
}

double spread_noise(double first_spread, double second_spread) {
    return 2 * hypot(first_spread, second_spread);
}

double geometric_mean(const double *values, size_t count) {
    double logarithms = 0;
    for (size_t i = 0; i < count; i++) {
        logarithms += log(values[i]);
    }
    return exp(logarithms / (double)count);
}

gain overlap_gain(const double *alone, size_t count, double in_turn, double together) {
    double sum = 0;
    double longest = 0;
    for (size_t i = 0; i < count; i++) {
        sum += alone[i];
        longest = fmax(longest, alone[i]);
    }
    double saving = in_turn - together;
    return (gain){in_turn / together, saving / in_turn, sum > longest ? saving / (sum - longest) : 0};
}
