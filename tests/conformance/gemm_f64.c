/* Tests GEMM in f64, which one of the shaders emulates with integers. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "conformance/gemm_trial.h"

/* Neither word of either factor is zero. */
static trial_desc f64_trial(twq_shape shape, unsigned turn) {
    return (trial_desc){.shape = shape,
                        .type = TWQ_TYPE_F64,
                        .layout = turn % LAYOUT_COUNT,
                        .rows = (trial_rows)((turn + turn / 4) % 4),
                        .alpha = 1.0 / 3,
                        .beta = turn % 5 == 4 ? 0 : -0.7,
                        .separate_c = turn % 3 != 1,
                        .bias = turn % 7 != 6,
                        .activation = (turn + turn / 4 + 2) % 4,
                        .seed = turn};
}

/* Forces a ragged batch, a deep product that can be split, and one of a few rows. The cubins run each layout
 * with every alignment. The shaders ignore the alignment, and a device that compiles slowly runs two of their
 * layouts. */
DEVICE_TEST(gemm_f64, every_choice) {
    enum { TURNS = 4 * LAYOUT_COUNT, SHAPES = 3 };
    bool has_cubins = lists_cubins(f);
    forced_trial forced[TURNS * SHAPES + 1];
    size_t count = 0;
    for (unsigned turn = 0; turn < TURNS; turn++) {
        bool runs_shaders = compiles_quickly(f) ? turn < LAYOUT_COUNT : turn == 0 || turn == 3;
        const char *shaders = runs_shaders ? ALL_SHADERS : NO_SHADERS;
        if (!runs_shaders && !has_cubins) {
            continue;
        }
        trial_desc ragged = f64_trial(is_gpu(f) ? twq_mnk(141, 139, 75) : twq_mnk(37, 70, 27), turn);
        ragged.batches[0] = 2;
        ragged.batches[1] = turn % 2 * 2;
        ragged.shared_b = turn / 2 % 3;
        forced[count++] = (forced_trial){ragged, shaders};
        trial_desc deep = f64_trial(is_gpu(f) ? twq_mnk(35, 70, 4203) : twq_mnk(9, 14, 701), turn);
        deep.batches[0] = 2;
        forced[count++] = (forced_trial){deep, shaders};
        forced[count++] =
            (forced_trial){f64_trial(twq_mnk(1 + turn % 8, 75, 333), turn + LAYOUT_COUNT), shaders};
    }
    if (is_gpu(f)) {
        forced[count++] = (forced_trial){f64_trial(twq_mnk(1500, 1700, 72), 7), "f64_medium"};
    }
    trials_force(f, forced, count);
}

DEVICE_TEST(gemm_f64, empty_sums_long_sums_and_groups) {
    /* The long k takes more iterations than some drivers let one invocation run. */
    const twq_shape shapes[] = {{17, 33, 0}, {1, 1, 1}, {2, 3, 70001}, {40, 9, 50}};
    trial tests[COUNT(shapes)];
    for (unsigned index = 0; index < COUNT(shapes); index++) {
        trial_desc setup = f64_trial(shapes[index], 0);
        setup.alpha *= index + 1;
        trial_open(f, &setup, &tests[index]);
        trial_enqueue(&tests[index], f->queue);
        trial_check(&tests[index]);
    }
    trials_run_grouped(tests, COUNT(tests), NULL);
    for (size_t index = 0; index < COUNT(tests); index++) {
        trial_close(&tests[index]);
    }
}

/* Numbers near 1 with runs of equal bits at the end, whose sums and products often tie or cancel. */
static double awkward_number(uint64_t *random) {
    uint64_t run = (UINT64_C(1) << random_below(random, 53)) - 1;
    uint64_t significand = random_next(random) >> 11 | UINT64_C(1) << 52;
    significand = random_below(random, 2) ? significand | run : significand & ~run;
    int spread = random_below(random, 2) ? 2 : 70;
    double magnitude = ldexp((double)significand, (int)random_below(random, (uint64_t)spread) - 52);
    return random_below(random, 2) ? magnitude : -magnitude;
}

enum { SIDE = 128, PAIRS = SIDE * SIDE };

/* The special ones are such that no sum or product of two numbers is subnormal. */
static void make_numbers(double numbers[SIDE], uint64_t seed) {
    const double special[] = {0,       1,        -1,      INFINITY, -INFINITY, NAN,
                              DBL_MAX, -DBL_MAX, 0x1p970, 0x1p-53,  0x1p-500};
    for (size_t index = 0; index < SIDE; index++) {
        numbers[index] = index < COUNT(special) ? special[index] : awkward_number(&seed);
    }
}

static twq_matrix f64_matrix(fixture *f, const double *values, size_t count) {
    return (twq_matrix){.range = twq_whole(make_buffer(f, values, count * sizeof *values)),
                        .type = TWQ_TYPE_F64};
}

/* Runs every choice of a product of SIDE x SIDE outputs, whose results must equal the host's. */
static void check_exactly(fixture *f, const double *a, const double *b, uint64_t k, const double *expected) {
    twq_gemm_desc desc = {.struct_size = sizeof desc,
                          .a = f64_matrix(f, a, SIDE * k),
                          .b = f64_matrix(f, b, SIDE * k),
                          .out = f64_matrix(f, NULL, PAIRS)};
    twq_gemm_problem problem = {twq_mnk(SIDE, SIDE, k), 1, 0, &desc};
    choice_names list;
    list_choices(f, &problem, ALL_SHADERS, &list);
    build_choices(f, &problem, &list);
    double *result = calloc(PAIRS, sizeof *result);
    cr_assert_not_null(result);
    for (size_t choice = 0; choice < list.count; choice++) {
        desc.kernel = list.names[choice];
        OK(twq_fill(f->queue, desc.out.range, "x", 1));
        OK(twq_gemm(f->queue, problem.shape, 1, 0, &desc));
        OK(twq_read(f->queue, result, desc.out.range.buffer, 0, desc.out.range.size));
        for (size_t pair = 0; pair < PAIRS; pair++) {
            if (isnan(expected[pair]) ? !isnan(result[pair]) : result[pair] != expected[pair]) {
                cr_assert_fail("%s, k %zu: element %zu is %a, not %a", desc.kernel, (size_t)k, pair,
                               result[pair], expected[pair]);
            }
        }
    }
    free(result);
}

/* With a k of 1, each output is one product. With A = [x 1] and B = [1; y], each is one sum. Either is
 * rounded once, so every kernel must give the host's result. */
DEVICE_TEST(gemm_f64, rounds_to_nearest_even) {
    double x[SIDE], y[SIDE], a[SIDE * 2], b[SIDE * 2];
    double *expected = calloc(PAIRS, sizeof *expected);
    cr_assert_not_null(expected);
    make_numbers(x, 1);
    make_numbers(y, 2);
    for (size_t pair = 0; pair < PAIRS; pair++) {
        expected[pair] = x[pair / SIDE] * y[pair % SIDE];
    }
    check_exactly(f, x, y, 1, expected);

    for (size_t index = 0; index < SIDE; index++) {
        if (index >= SIDE * 3 / 4) {
            y[index] = -nextafter(x[index], 0); /* its sum with x[index] cancels all but the last bit */
        }
        a[2 * index] = x[index];
        a[2 * index + 1] = 1;
        b[index] = 1;
        b[SIDE + index] = y[index];
    }
    for (size_t pair = 0; pair < PAIRS; pair++) {
        expected[pair] = x[pair / SIDE] + y[pair % SIDE];
    }
    check_exactly(f, a, b, 2, expected);
    free(expected);
}

/* With a k of 1 and factors of many sizes, the activations get arguments from their whole range. */
DEVICE_TEST(gemm_f64, activations_keep_their_precision) {
    const double alphas[] = {1e-9, 3, 40, 900, 1e300};
    forced_trial forced[2 * COUNT(alphas)];
    for (size_t index = 0; index < COUNT(forced); index++) {
        trial_desc setup = {
            .shape = {24, 40, 1}, .type = TWQ_TYPE_F64, .alpha = alphas[index / 2], .seed = index};
        setup.activation = index % 2 ? TWQ_ACTIVATION_GELU : TWQ_ACTIVATION_SILU;
        forced[index] = (forced_trial){setup, ALL_SHADERS};
    }
    trials_force(f, forced, COUNT(forced));
}
