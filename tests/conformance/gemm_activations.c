/* Tests the activations on infinities, NaN and values far from 0, in every kernel that a device lists. */
#include <math.h>

#include "conformance/gemm_trial.h"

static const float extremes[] = {
    INFINITY, -INFINITY, NAN, 3e38F, -3e38F, 1e20F, -1e20F, 1e5F, -1e5F, 200, -200,
};

/* No activation gives this for any of the extremes, so an element that is not written fails. */
enum { POISON = 7 };

/* Every activation tends to x for a large positive x, and to 0 for a large negative one. */
static void check_limits(trial *test, const char *kernel) {
    twq_shape shape = test->setup.shape;
    OK(twq_read(test->f->queue, test->result, test->out.device.range.buffer, 0, test->out.size));
    for (uint64_t element = 0; element < shape.m * shape.n; element++) {
        double x = extremes[element % shape.n % COUNT(extremes)];
        double got = element_get(test->result, test->out.device.type, element);
        /* In f64, SiLU of -200 is still a number, of about -3e-85. */
        if (isnan(x) ? !isnan(got) : !(got == fmax(x, 0) || (x == -200 && got < 0 && got > -1e-84))) {
            cr_assert_fail("%s: %s: activation %u of %g is %g", test->f->info.id, kernel,
                           test->desc.activation, x, got);
        }
    }
}

/* A is zero, so that the activation gets the bias alone. The product is deep enough to be split. */
static void try_every_choice(fixture *f, twq_type type, uint64_t m, const char *shaders) {
    trial test;
    twq_shape shape = {m, 16, is_gpu(f) ? 4096 : 1024};
    trial_open(f, &(trial_desc){.shape = shape, .type = type, .wide = true, .alpha = 1, .bias = true}, &test);
    twq_type sum_type = sum_type_of(type);
    for (uint64_t column = 0; column < shape.n; column++) {
        element_set(test.bias.bytes, sum_type, column, extremes[column % COUNT(extremes)]);
    }
    for (uint64_t element = 0; element < shape.m * shape.n; element++) {
        element_set(test.out.bytes, sum_type, element, POISON);
    }
    const uint32_t zero = 0;
    OK(twq_write(f->queue, test.desc.bias.buffer, 0, test.bias.bytes, test.bias.size));
    OK(twq_fill(f->queue, test.desc.a.range, &zero, sizeof zero));
    for (twq_activation activation = TWQ_ACTIVATION_RELU; activation <= TWQ_ACTIVATION_SILU; activation++) {
        test.desc.activation = activation;
        choice_names list;
        list_choices(f, &test.problem, shaders, &list);
        build_choices(f, &test.problem, &list);
        for (size_t index = 0; index < list.count; index++) {
            test.desc.kernel = list.names[index];
            OK(twq_write(f->queue, test.desc.out.range.buffer, 0, test.out.bytes, test.out.size));
            trial_enqueue(&test, f->queue);
            check_limits(&test, list.names[index]);
            test.desc.kernel = NULL;
        }
    }
    trial_close(&test);
}

/* A kernel may take a shortcut where the output has 16 bits. Its error shows best where GELU is near zero,
 * since f16 is finest there. A is zero, and the last columns get the extremes that f16 can hold. */
DEVICE_TEST(gemm_activations, gelu_in_f16_is_within_its_bound) {
    enum { ROWS = 16, SWEPT = 8192, COLUMNS = SWEPT + 4 };
    float inputs[COLUMNS] = {[SWEPT] = -INFINITY, -3e38F, 60000, INFINITY};
    for (size_t column = 0; column < SWEPT; column++) {
        inputs[column] = 16.0F * (float)column / SWEPT - 8;
    }
    trial test;
    trial_open(f,
               &(trial_desc){{ROWS, COLUMNS, 16},
                             TWQ_TYPE_F16,
                             .alpha = 1,
                             .bias = true,
                             .bias_type = BIAS_WIDE,
                             .activation = TWQ_ACTIVATION_GELU},
               &test);
    OK(twq_write(f->queue, test.desc.bias.buffer, 0, inputs, sizeof inputs));
    OK(twq_fill(f->queue, test.desc.a.range, "", 1));
    trial_enqueue(&test, f->queue);
    OK(twq_read(f->queue, test.result, test.desc.out.range.buffer, 0, test.out.size));
    for (size_t column = 0; column < COLUMNS; column++) {
        double x = inputs[column];
        double got = element_get(test.result, TWQ_TYPE_F16, column);
        double expected =
            column < SWEPT ? x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) : fmax(x, 0);
        double bound = column < SWEPT ? fabs(x) * 0x1p-16 + fabs(expected) * 0x1p-11 + 0x1p-25 : 0;
        if (got != expected && !(fabs(got - expected) <= bound)) {
            cr_assert_fail("%s: GELU of %g is %g, not %g", f->info.id, x, got, expected);
        }
    }
    trial_close(&test);
}

DEVICE_TEST(gemm_activations, give_their_limits) {
    try_every_choice(f, TWQ_TYPE_F16, 16, ALL_SHADERS);
    try_every_choice(f, TWQ_TYPE_F16, 1, "gemv_1");
}

DEVICE_TEST(gemm_activations, give_their_limits_in_f64) {
    try_every_choice(f, TWQ_TYPE_F64, 8, ALL_SHADERS);
}
