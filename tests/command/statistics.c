/* The statistics of timing samples, against values that are easy to work out. */
#include "measure/statistics.h"
#include "support/fixture.h"

static const double EXACT = 1e-12;

Test(statistics, median_and_spread_ignore_an_outlier) {
    double samples[] = {11, 1000, 9, 10, 8};
    summary found = summarize(samples, COUNT(samples));
    cr_expect_float_eq(found.median, 10, EXACT);
    cr_expect_float_eq(found.spread, (11 - 9) / 10.0, EXACT);
}

Test(statistics, quantiles_lie_between_samples) {
    double even[] = {4, 1, 3, 2};
    summary found = summarize(even, COUNT(even));
    cr_expect_float_eq(found.median, 2.5, EXACT);
    cr_expect_float_eq(found.spread, (3.25 - 1.75) / 2.5, EXACT);
    double one = 7;
    found = summarize(&one, 1);
    cr_expect(found.median == 7 && found.spread == 0);
}

Test(statistics, geometric_mean_of_ratios) {
    cr_expect_float_eq(geometric_mean((double[]){0.5, 2}, 2), 1, EXACT);
    cr_expect_float_eq(geometric_mean((double[]){1, 3, 9}, 3), 3, EXACT);
}

Test(statistics, overlap_is_given_both_ways) {
    gain pair = overlap_gain((double[]){8, 2}, 2, 10, 8.5);
    cr_expect_float_eq(pair.speedup, 10 / 8.5, EXACT);
    cr_expect_float_eq(pair.saved, 0.15, EXACT);
    cr_expect_float_eq(pair.hidden, 0.75, EXACT);
    gain three = overlap_gain((double[]){1, 1, 1}, 3, 3, 1);
    cr_expect_float_eq(three.hidden, 1, EXACT);
    cr_expect_lt(overlap_gain((double[]){1, 1}, 2, 2, 2.2).hidden, 0, "a loss must show");
}
