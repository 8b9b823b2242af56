/* What each element of the output must be, and within which tolerance. */
#include <math.h>
#include <stdlib.h>

#include "conformance/gemm_trial/parts.h"

enum {
    /* A float product with more multiplications than this is compared in a sample of its elements. */
    REFERENCE_MULTIPLIES = 20 * 1000 * 1000,
    /* Integer dot products run in blocks of this fixed length, which the compiler vectorises. */
    INTEGER_BLOCK = 32,
    NVIDIA_VENDOR_ID = 0x10de,
};

long double exact_activation(twq_activation activation, long double x) {
    const long double pi = 3.14159265358979323846264338327950288L;
    switch (activation) {
    case TWQ_ACTIVATION_RELU:
        return fmaxl(x, 0);
    case TWQ_ACTIVATION_GELU:
        return x / 2 * (1 + tanhl(sqrtl(2 / pi) * (x + 0.044715L * x * x * x)));
    case TWQ_ACTIVATION_SILU:
        return x / (1 + expl(-x));
    default:
        return x;
    }
}

double rounding_error(twq_type type, double value) {
    switch (type) {
    case TWQ_TYPE_F16:
        return fabs(value) * 0x1p-11 + 0x1p-25;
    case TWQ_TYPE_BF16:
        return fabs(value) * 0x1p-8;
    case TWQ_TYPE_F32:
        return fabs(value) * 0x1p-24;
    case TWQ_TYPE_F64:
        return fabs(value) * 0x1p-52; /* the reference is rounded to f64 too */
    default:
        return 0.5;
    }
}

static bool allows_tf32(const trial_desc *setup) {
    return setup->type == TWQ_TYPE_F32 && (setup->flags & TWQ_GEMM_ALLOW_TF32);
}

/* The further error in a sum that is allowed to the kernels that is_less_precise names, and to no others. */
static double extra_sum_error(const trial_desc *setup, double sum, double magnitude) {
    if (allows_tf32(setup)) {
        /* TF32 keeps 10 bits of each input's fraction, so a product is off by up to twice 2^-10. */
        return magnitude * 0x1p-9;
    }
    if (setup->type == TWQ_TYPE_F16) {
        /* Each matrix instruction truncates the running sum, so the errors add up where roundings would
         * cancel. sm_75's instruction takes 8 products, half as many as later ones, and in a deep product
         * the doubled number of truncations exceeds the common bound. Each loses up to one last bit. */
        return fabs(sum) * 0x1p-23 * (double)setup->shape.k / 8;
    }
    return 0;
}

/* Whether an f16 trial's matrix kernels are sm_75's. The compute capability does not tell, because Vulkan
 * gives none and a newer GPU runs sm_75's code if the build has no other. So that code is known by what it
 * lacks: it is NVIDIA's only one whose matrix kernels take f16 but not bf16. */
static bool runs_sm_75_code(const trial *test) {
    twq_gemm_desc desc = test->desc;
    twq_type *types[] = {&desc.a.type, &desc.b.type, &desc.c.type, &desc.out.type, &desc.bias_type};
    for (size_t index = 0; index < COUNT(types); index++) {
        if (*types[index] == TWQ_TYPE_F16) {
            *types[index] = TWQ_TYPE_BF16;
        }
    }
    desc.units = TWQ_UNITS_MATRIX;
    desc.kernel = NULL;
    twq_gemm_problem in_bf16 = test->problem;
    in_bf16.desc = &desc;
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    return test->f->info.vendor_id == NVIDIA_VENDOR_ID &&
           twq_gemm_get_choice(test->f->device, &in_bf16, 0, &choice, NULL) == TWQ_ERROR_UNSUPPORTED;
}

bool is_less_precise(const trial *test) {
    if (choice_of(test->f, &test->problem, 0).units != TWQ_UNITS_MATRIX) {
        return false;
    }
    return allows_tf32(&test->setup) || (test->setup.type == TWQ_TYPE_F16 && runs_sm_75_code(test));
}

/* Computes what an element must be, from its dot product `sum` and from `magnitude`, which is the sum of the
 * absolute values that were rounded on the way to it. A kernel may also arrive at a sum that is `leeway`
 * away. */
static void expect_element(trial *test, uint64_t element, long double sum, double magnitude, double leeway) {
    const trial_desc *setup = &test->setup;
    twq_type out_type = test->out.device.type;
    uint64_t column = element % setup->shape.n;
    uint64_t row = element / setup->shape.n % setup->shape.m;
    uint64_t product = element / setup->shape.n / setup->shape.m;
    const trial_matrix *c = setup->separate_c ? &test->c : &test->out;
    double c_value = setup->beta != 0 ? value_at(test, c, product, row, column) : 0;
    double bias = setup->bias ? value_at(test, &test->bias, product, 0, column) : 0;
    long double unactivated = setup->alpha * sum + (long double)setup->beta * c_value + bias;
    double activated = (double)exact_activation(setup->activation, unactivated);
    double value = setup->epilogue ? activated * own_factor(row) + own_term(test, element) : activated;

    trial_expectation *expected = &test->expected[element];
    *expected = (trial_expectation){.value = value};
    if (out_type == TWQ_TYPE_I8) {
        expected->value = fmin(fmax(value, INT8_MIN), INT8_MAX);
    }
    bool smooth = setup->activation > TWQ_ACTIVATION_RELU;
    bool whole_factors = setup->alpha == floor(setup->alpha) && setup->beta == floor(setup->beta);
    if (setup->type == TWQ_TYPE_I8 && !smooth && whole_factors && !setup->epilogue) {
        return; /* the whole computation is in integers, and exact */
    }

    /* The sum may be off by 16 roundings of its magnitude, and C and the bias by 8 of theirs. With
     * random signs, this also covers matrix units that truncate the running sum once in 16 products. */
    bool is_f64 = setup->type == TWQ_TYPE_F64;
    double rounding = is_f64 ? 0x1p-53 : 0x1p-24;
    double error = fabs(setup->alpha) * (magnitude * 16 * rounding + leeway) +
                   (fabs(setup->beta * c_value) + fabs(bias)) * 8 * rounding;
    double loose_error = error + fabs(setup->alpha) * extra_sum_error(setup, (double)sum, magnitude);
    if (smooth) {
        /* GELU's and SiLU's slopes are below 1.2, and the device approximates their exponential. */
        double approximation = fabs((double)unactivated) * (is_f64 ? 16 * rounding : 2e-5);
        error = 1.2 * error + approximation;
        loose_error = 1.2 * loose_error + approximation;
    }
    if (setup->epilogue) {
        /* It rounds three times, and no factor is above 1. The terms that it adds are below 16. */
        double roundings = (fabs(activated) + 16) * 3 * rounding;
        error += roundings;
        loose_error += roundings;
    }
    expected->tolerance = error + rounding_error(out_type, fabs(value) + error);
    expected->loose_tolerance = loose_error + rounding_error(out_type, fabs(value) + loose_error);
}

/* A line is a row of A or a column of B. Lines are counted through all the products of a batch. */
static uint64_t lines_per_product(const trial *test, const trial_matrix *input) {
    return input == &test->a ? test->setup.shape.m : test->setup.shape.n;
}

/* The line of an input that an element of the output is computed from. */
static uint64_t line_for(const trial *test, const trial_matrix *input, uint64_t element) {
    twq_shape shape = test->setup.shape;
    uint64_t row = element / shape.n;
    return input == &test->a ? row : row / shape.m * shape.n + element % shape.n;
}

static double line_value(const trial *test, const trial_matrix *input, uint64_t line, uint64_t depth) {
    uint64_t lines = lines_per_product(test, input);
    if (input == &test->a) {
        return value_at(test, input, line / lines, line % lines, depth);
    }
    double scale = test->setup.weights ? scale_at(test, line / lines, depth, line % lines) : 1;
    return value_at(test, input, line / lines, depth, line % lines) * scale;
}

/* Copies every line of an input to `length` consecutive values, of which those past k are 0. */
static double *gather_floats(const trial *test, const trial_matrix *input, uint64_t length) {
    uint64_t lines = product_count(&test->setup) * lines_per_product(test, input);
    double *values = calloc(lines * length + 1, sizeof *values);
    cr_assert_not_null(values);
    for (uint64_t line = 0; line < lines; line++) {
        for (uint64_t depth = 0; depth < test->setup.shape.k; depth++) {
            values[line * length + depth] = line_value(test, input, line, depth);
        }
    }
    return values;
}

static int16_t *gather_integers(const trial *test, const trial_matrix *input, uint64_t length) {
    uint64_t count = product_count(&test->setup) * lines_per_product(test, input) * length;
    double *floats = gather_floats(test, input, length);
    int16_t *values = calloc(count + 1, sizeof *values);
    cr_assert_not_null(values);
    for (uint64_t index = 0; index < count; index++) {
        values[index] = (int16_t)floats[index];
    }
    free(floats);
    return values;
}

static long double long_dot(const double *row, const double *column, uint64_t length) {
    long double sum = 0;
    for (uint64_t depth = 0; depth < length; depth++) {
        sum += (long double)row[depth] * column[depth];
    }
    return sum;
}

static double dot(const double *row, const double *column, uint64_t length, double *magnitude) {
    double sum = 0;
    double absolute = 0;
    for (uint64_t depth = 0; depth < length; depth++) {
        double term = row[depth] * column[depth];
        sum += term;
        absolute += fabs(term);
    }
    *magnitude = absolute;
    return sum;
}

void expect_float_element(trial *test, uint64_t element) {
    uint64_t k = test->setup.shape.k;
    const double *row = test->a.lines + line_for(test, &test->a, element) * k;
    uint64_t column_start = line_for(test, &test->b, element) * k;
    const double *column = test->b.lines + column_start;
    double magnitude;
    double sum = dot(row, column, k, &magnitude);
    double leeway = 0;
    if (test->setup.weights) {
        double unused;
        leeway = fabs(dot(row, test->rounded_weights + column_start, k, &unused) - sum);
    }
    expect_element(test, element, test->setup.type == TWQ_TYPE_F64 ? long_dot(row, column, k) : sum,
                   magnitude, leeway);
}

/* A kernel may use the weights as they are, or round them to A's type. A tolerance for the worst case of that
 * rounding would hide a wrong weight, so the reference computes both sums. */
static void round_weights(trial *test) {
    uint64_t count = product_count(&test->setup) * test->setup.shape.n * test->setup.shape.k;
    free(test->rounded_weights);
    test->rounded_weights = calloc(count + 1, sizeof *test->rounded_weights);
    cr_assert_not_null(test->rounded_weights);
    for (uint64_t index = 0; index < count; index++) {
        test->rounded_weights[index] = round_to_half(test->setup.type, test->b.lines[index]);
    }
}

static void expect_float_sample(trial *test) {
    uint64_t k = test->setup.shape.k;
    free(test->a.lines);
    free(test->b.lines);
    test->a.lines = gather_floats(test, &test->a, k);
    test->b.lines = gather_floats(test, &test->b, k);
    if (test->setup.weights) {
        round_weights(test);
    }
    uint64_t elements = output_count(&test->setup);
    uint64_t one_in = elements * k / REFERENCE_MULTIPLIES + 1;
    uint64_t random = test->setup.seed;
    for (uint64_t element = 0; element < elements; element++) {
        test->expected[element] = (trial_expectation){.value = NAN};
        if (random_below(&random, one_in) == 0) {
            expect_float_element(test, element);
        }
    }
}

/* `length` is a multiple of INTEGER_BLOCK. */
static int64_t integer_dot(const int16_t *row, const int16_t *column, uint64_t length) {
    int64_t sum = 0;
    for (uint64_t first = 0; first < length; first += INTEGER_BLOCK) {
        int32_t block_sum = 0;
        for (uint64_t depth = 0; depth < INTEGER_BLOCK; depth++) {
            block_sum += row[first + depth] * column[first + depth];
        }
        sum += block_sum;
    }
    return sum;
}

static void expect_every_integer(trial *test) {
    uint64_t length = (test->setup.shape.k + INTEGER_BLOCK - 1) / INTEGER_BLOCK * INTEGER_BLOCK;
    int16_t *a = gather_integers(test, &test->a, length);
    int16_t *b = gather_integers(test, &test->b, length);
    for (uint64_t element = 0; element < output_count(&test->setup); element++) {
        const int16_t *row = a + line_for(test, &test->a, element) * length;
        const int16_t *column = b + line_for(test, &test->b, element) * length;
        double sum = (double)integer_dot(row, column, length);
        /* The sum is exact, so nothing is rounded before the epilogue converts it to f32. */
        expect_element(test, element, sum, fabs(sum), 0);
    }
    free(a);
    free(b);
}

/* Integers have no NaN, so the poison may be an element's right result. Such an element gets the poison's
 * negative, so that it too fails unless it is written. */
static void make_integer_poison_wrong(trial *test) {
    trial_matrix *out = &test->out;
    for (uint64_t element = 0; element < output_count(&test->setup); element++) {
        uint64_t index = output_index(test, element);
        double poison = element_get(out->bytes, out->device.type, index);
        if (fabs(poison - test->expected[element].value) <= test->expected[element].tolerance) {
            element_set(out->bytes, out->device.type, index, -poison);
        }
    }
    upload(test, out);
}

void compute_reference(trial *test) {
    if (!is_integer(test->setup.type)) {
        expect_float_sample(test);
        return;
    }
    expect_every_integer(test);
    if (!output_is_c(&test->setup)) {
        make_integer_poison_wrong(test);
    }
}
