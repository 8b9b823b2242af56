/* What each element of a convolution's output must be, and within which tolerance. The tolerances are those
 * of a GEMM's trial. */
#include <math.h>

#include "conformance/convolution_trial.h"

typedef struct exact_sum {
    double value;
    double magnitude; /* the sum of the terms' absolute values */
} exact_sum;

static int64_t or_one(uint64_t value) {
    return value > 0 ? (int64_t)value : 1;
}

static void add_tap(const float *inputs, const float *weights, uint64_t channels, exact_sum *sum) {
    exact_sum total = *sum;
    for (uint64_t channel = 0; channel < channels; channel++) {
        double term = (double)inputs[channel] * weights[channel];
        total.value += term;
        total.magnitude += fabs(term);
    }
    *sum = total;
}

static exact_sum sum_window(const convolution_trial *test, uint64_t pixel, uint64_t output) {
    const convolution_setup *setup = &test->setup;
    const twq_convolution_shape *shape = &setup->shape;
    uint64_t channels = shape->channels / or_one(setup->groups);
    uint64_t group = output / (shape->outputs / or_one(setup->groups));
    uint64_t image = pixel / test->out_width / test->out_height;
    int64_t top =
        (int64_t)(pixel / test->out_width % test->out_height) * or_one(setup->stride[0]) - setup->padding[0];
    int64_t left = (int64_t)(pixel % test->out_width) * or_one(setup->stride[1]) - setup->padding[2];
    const float *weights = test->filter.values + output * test->filter.columns;
    exact_sum sum = {0};
    for (int64_t i = 0; i < (int64_t)shape->filter_height; i++) {
        for (int64_t j = 0; j < (int64_t)shape->filter_width; j++, weights += channels) {
            int64_t y = top + i * or_one(setup->dilation[0]);
            int64_t x = left + j * or_one(setup->dilation[1]);
            if (y >= 0 && y < (int64_t)shape->height && x >= 0 && x < (int64_t)shape->width) {
                uint64_t row = (image * shape->height + (uint64_t)y) * shape->width + (uint64_t)x;
                add_tap(test->input.values + row * shape->channels + group * channels, weights, channels,
                        &sum);
            }
        }
    }
    return sum;
}

static double apply_own_epilogue(const convolution_trial *test, double value, uint64_t pixel,
                                 uint64_t output) {
    uint64_t outputs = test->setup.shape.outputs / or_one(test->setup.groups);
    return value * test->factors.values[pixel % test->factors.columns] + test->epilogue_term +
           (double)(output % outputs % 5) - (double)(output / outputs % 3);
}

/* The further error in a sum that is allowed to TF32, and to the matrix units of sm_75, which truncate the
 * running sum once in 8 products. */
static double extra_sum_error(const convolution_trial *test, exact_sum sum) {
    if (test->setup.type == TWQ_TYPE_F32) {
        return sum.magnitude * 0x1p-9;
    }
    return fabs(sum.value) * 0x1p-23 * (double)test->filter.columns / 8;
}

static trial_expectation expect_element(const convolution_trial *test, uint64_t pixel, uint64_t output) {
    const double rounding = 0x1p-24;
    const convolution_setup *setup = &test->setup;
    const convolution_operand *c = setup->separate_c ? &test->c : &test->out;
    exact_sum sum = setup->alpha != 0 ? sum_window(test, pixel, output) : (exact_sum){0};
    double scaled_c = setup->beta != 0 ? setup->beta * c->values[pixel * c->columns + output] : 0;
    double bias = setup->bias ? test->bias.values[output] : 0;
    double unactivated = setup->alpha * sum.value + scaled_c + bias;
    double activated = (double)exact_activation(setup->activation, unactivated);
    double value = setup->epilogue ? apply_own_epilogue(test, activated, pixel, output) : activated;

    /* The sum may be off by 16 roundings of its magnitude, and C and the bias by 8 of theirs. */
    double error = (fabs(setup->alpha) * sum.magnitude * 16 + (fabs(scaled_c) + fabs(bias)) * 8) * rounding;
    double extra = fabs(setup->alpha) * extra_sum_error(test, sum);
    if (setup->activation > TWQ_ACTIVATION_RELU) {
        /* GELU's and SiLU's slopes are below 1.2, and the device approximates their exponential. */
        error = 1.2 * error + fabs(unactivated) * 2e-5;
        extra *= 1.2;
    }
    if (setup->epilogue) {
        /* It rounds four times, and no factor is above 1. The terms that it adds come to at most 8. */
        error += (fabs(activated) + 8) * 4 * rounding;
    }
    twq_type type = test->out.device.type;
    return (trial_expectation){value, error + rounding_error(type, fabs(value) + error),
                               error + extra + rounding_error(type, fabs(value) + error + extra)};
}

void convolution_expect(convolution_trial *test) {
    for (uint64_t pixel = 0; pixel < test->out.rows; pixel++) {
        for (uint64_t output = 0; output < test->out.columns; output++) {
            test->expected[pixel * test->out.columns + output] = expect_element(test, pixel, output);
        }
    }
}
