#include "conformance/gemm_trial.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUILD_THREADS = 12,
    FLOAT_POISON = 0xff, /* a NaN in every float type */
    INTEGER_POISON = 0x5a,
    /* A float product with more multiplications than this is compared in a sample of its elements. */
    REFERENCE_MULTIPLIES = 20 * 1000 * 1000,
    /* Integer dot products run in blocks of this fixed length, which the compiler vectorises. */
    INTEGER_BLOCK = 32,
    NVIDIA_VENDOR_ID = 0x10de,
};

const twq_type gemm_types[4] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8};

static double float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double f16_value(uint16_t bits) {
    int exponent = bits >> 10 & 0x1f;
    int fraction = bits & 0x3ff;
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1f) {
        magnitude = fraction ? NAN : INFINITY;
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint16_t f16_bits(double value) {
    int exponent;
    double fraction = frexp(fabs(value), &exponent);
    int magnitude = fabs(value) < 0x1p-14 ? (int)(fabs(value) * 0x1p24)
                                          : (exponent + 13) * 0x400 + (int)(fraction * 0x800);
    return (uint16_t)(magnitude | (value < 0 ? 0x8000 : 0));
}

double element_get(const void *data, twq_type type, uint64_t index) {
    switch (type) {
    case TWQ_TYPE_I8:
        return ((const int8_t *)data)[index];
    case TWQ_TYPE_I32:
        return ((const int32_t *)data)[index];
    case TWQ_TYPE_F16:
        return f16_value(((const uint16_t *)data)[index]);
    case TWQ_TYPE_BF16:
        return float_from_bits((uint32_t)((const uint16_t *)data)[index] << 16);
    default:
        return ((const float *)data)[index];
    }
}

void element_set(void *data, twq_type type, uint64_t index, double value) {
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    switch (type) {
    case TWQ_TYPE_I8:
        ((int8_t *)data)[index] = (int8_t)value;
        break;
    case TWQ_TYPE_I32:
        ((int32_t *)data)[index] = (int32_t)value;
        break;
    case TWQ_TYPE_F16:
        ((uint16_t *)data)[index] = f16_bits(value);
        break;
    case TWQ_TYPE_BF16:
        ((uint16_t *)data)[index] = (uint16_t)(bits >> 16);
        break;
    default:
        ((float *)data)[index] = single;
    }
}

twq_type sum_type_of(twq_type input) {
    return input == TWQ_TYPE_I8 ? TWQ_TYPE_I32 : TWQ_TYPE_F32;
}

bool is_gpu(const fixture *f) {
    return f->info.type != TWQ_DEVICE_CPU;
}

bool has_matrix_units(const fixture *f, twq_type type) {
    for (size_t index = 0; index < f->info.matrix_shape_count; index++) {
        const twq_matrix_shape *shape = &f->info.matrix_shapes[index];
        if (shape->input_type == type && shape->sum_type == sum_type_of(type) && type != TWQ_TYPE_F32) {
            return true;
        }
    }
    return false;
}

static bool is_integer(twq_type type) {
    return type == TWQ_TYPE_I8 || type == TWQ_TYPE_I32;
}

static uint64_t batch_count(const trial_desc *setup, int level) {
    return setup->batches[level] ? setup->batches[level] : 1;
}

static uint64_t product_count(const trial_desc *setup) {
    return batch_count(setup, 0) * batch_count(setup, 1);
}

/* The index of an element in its matrix's buffer. `row` and `column` are those of the product, so they are
 * swapped here for a matrix that is stored transposed. */
static uint64_t index_of(const trial *test, const trial_matrix *matrix, uint64_t product, uint64_t row,
                         uint64_t column) {
    uint64_t inner = batch_count(&test->setup, 0);
    uint64_t within =
        matrix->device.transposed ? column * matrix->leading + row : row * matrix->leading + column;
    return matrix->offset + product % inner * matrix->strides[0] + product / inner * matrix->strides[1] +
           within;
}

static double value_at(const trial *test, const trial_matrix *matrix, uint64_t product, uint64_t row,
                       uint64_t column) {
    return element_get(matrix->bytes, matrix->device.type, index_of(test, matrix, product, row, column));
}

/* Sets the offset, leading dimension, strides and size. `shared` has a bit for each batch level with a stride
 * of 0. */
static void lay_out(const trial_desc *setup, unsigned shared, bool interleaved, trial_matrix *matrix) {
    uint64_t element_bytes = twq_type_size(matrix->device.type);
    uint64_t rows = matrix->device.transposed ? matrix->columns : matrix->rows;
    uint64_t columns = matrix->device.transposed ? matrix->rows : matrix->columns;
    uint64_t width = columns * (interleaved ? batch_count(setup, 0) : 1);
    const uint64_t offsets[] = {
        [ROWS_DENSE] = 0,
        [ROWS_ALIGNED] = 16 / element_bytes,
        [ROWS_HALF_ALIGNED] = 8 / element_bytes,
        [ROWS_ODD] = 3,
    };
    matrix->offset = offsets[setup->rows];
    matrix->leading = setup->rows == ROWS_DENSE ? width : (width + 15) / 16 * 16 + matrix->offset;

    uint64_t elements = rows * matrix->leading + matrix->offset;
    for (int level = 0; level < 2; level++) {
        if (level == 0 && interleaved) {
            matrix->strides[level] = columns;
        } else if (!(shared >> level & 1)) {
            matrix->strides[level] = elements;
            elements *= batch_count(setup, level);
        }
    }
    matrix->size = elements * element_bytes;
    matrix->device.leading_dimension = setup->rows == ROWS_DENSE && !interleaved ? 0 : matrix->leading;
}

static double random_value(uint64_t *state, twq_type type) {
    if (is_integer(type)) {
        return (double)random_below(state, 256) - 128;
    }
    return (double)(random_next(state) >> 11) * 0x1p-52 - 1;
}

static void upload(const trial *test, const trial_matrix *matrix) {
    if (matrix->size > 0) {
        OK(twq_write(test->f->queue, matrix->device.range.buffer, 0, matrix->bytes, matrix->size));
    }
}

/* Creates the matrix's buffer, with random elements and poison around them. If `random` is NULL, the elements
 * are poison too. */
static void fill(const trial *test, trial_matrix *matrix, uint64_t *random) {
    twq_type type = matrix->device.type;
    matrix->bytes = malloc(matrix->size + 1);
    cr_assert_not_null(matrix->bytes);
    memset(matrix->bytes, is_integer(type) ? INTEGER_POISON : FLOAT_POISON, matrix->size);
    for (uint64_t product = 0; random && product < product_count(&test->setup); product++) {
        for (uint64_t row = 0; row < matrix->rows; row++) {
            for (uint64_t column = 0; column < matrix->columns; column++) {
                element_set(matrix->bytes, type, index_of(test, matrix, product, row, column),
                            random_value(random, type));
            }
        }
    }
    twq_buffer *buffer;
    OK(twq_buffer_create(test->f->device, TWQ_DESC(twq_buffer_desc, .size = matrix->size), &buffer));
    uint64_t offset = matrix->offset * twq_type_size(type);
    matrix->device.range = twq_part(buffer, offset, matrix->size - offset);
    upload(test, matrix);
}

static double activate(twq_activation activation, double x) {
    switch (activation) {
    case TWQ_ACTIVATION_RELU:
        return fmax(x, 0);
    case TWQ_ACTIVATION_GELU:
        return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case TWQ_ACTIVATION_SILU:
        return x / (1 + exp(-x));
    default:
        return x;
    }
}

/* The largest error of rounding `value` to the type: half the distance between its neighbours. */
static double rounding_error(twq_type type, double value) {
    switch (type) {
    case TWQ_TYPE_F16:
        return fabs(value) * 0x1p-11 + 0x1p-25;
    case TWQ_TYPE_BF16:
        return fabs(value) * 0x1p-8;
    case TWQ_TYPE_F32:
        return fabs(value) * 0x1p-24;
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

/* Whether the trial's kernel multiplies in TF32, or is one of sm_75's matrix kernels for f16. */
static bool is_less_precise(const trial *test) {
    if (choice_of(test->f, &test->problem, 0).units != TWQ_UNITS_MATRIX) {
        return false;
    }
    return allows_tf32(&test->setup) || (test->setup.type == TWQ_TYPE_F16 && runs_sm_75_code(test));
}

/* Computes what an element must be, from its dot product `sum` and from `magnitude`, which is the sum of the
 * absolute values that were rounded on the way to it. */
static void expect_element(trial *test, uint64_t element, double sum, double magnitude) {
    const trial_desc *setup = &test->setup;
    twq_type out_type = test->out.device.type;
    uint64_t column = element % setup->shape.n;
    uint64_t row = element / setup->shape.n % setup->shape.m;
    uint64_t product = element / setup->shape.n / setup->shape.m;
    const trial_matrix *c = setup->separate_c ? &test->c : &test->out;
    double scaled_c = setup->beta != 0 ? setup->beta * value_at(test, c, product, row, column) : 0;
    double bias = setup->bias ? value_at(test, &test->bias, product, 0, column) : 0;
    double unactivated = setup->alpha * sum + scaled_c + bias;
    double value = activate(setup->activation, unactivated);

    trial_expectation *expected = &test->expected[element];
    *expected = (trial_expectation){.value = value};
    if (out_type == TWQ_TYPE_I8) {
        expected->value = fmin(fmax(value, INT8_MIN), INT8_MAX);
    }
    bool smooth = setup->activation > TWQ_ACTIVATION_RELU;
    bool whole_factors = setup->alpha == floor(setup->alpha) && setup->beta == floor(setup->beta);
    if (setup->type == TWQ_TYPE_I8 && !smooth && whole_factors) {
        return; /* the whole computation is in integers, and exact */
    }

    /* The sum may be off by 16 roundings to f32 of its magnitude, and C and the bias by 8 of theirs. With
     * random signs, this also covers matrix units that truncate the running sum once in 16 products. */
    double error = fabs(setup->alpha) * magnitude * 0x1p-20 + (fabs(scaled_c) + fabs(bias)) * 0x1p-21;
    double loose_error = error + fabs(setup->alpha) * extra_sum_error(setup, sum, magnitude);
    if (smooth) {
        /* GELU's and SiLU's slopes are below 1.2, and the device approximates their exponential. */
        error = 1.2 * error + fabs(unactivated) * 2e-5;
        loose_error = 1.2 * loose_error + fabs(unactivated) * 2e-5;
    }
    expected->tolerance = error + rounding_error(out_type, fabs(value) + error);
    expected->loose_tolerance = loose_error + rounding_error(out_type, fabs(value) + loose_error);
}

static uint64_t output_count(const trial_desc *setup) {
    return product_count(setup) * setup->shape.m * setup->shape.n;
}

/* Where an element of the output lies in its buffer. */
static uint64_t output_index(const trial *test, uint64_t element) {
    twq_shape shape = test->setup.shape;
    uint64_t row = element / shape.n;
    return index_of(test, &test->out, row / shape.m, row % shape.m, element % shape.n);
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
    return value_at(test, input, line / lines, depth, line % lines);
}

/* Copies every line of an input to `length` consecutive values, of which those past k are 0. */
static float *gather_floats(const trial *test, const trial_matrix *input, uint64_t length) {
    uint64_t lines = product_count(&test->setup) * lines_per_product(test, input);
    float *values = calloc(lines * length + 1, sizeof *values);
    cr_assert_not_null(values);
    for (uint64_t line = 0; line < lines; line++) {
        for (uint64_t depth = 0; depth < test->setup.shape.k; depth++) {
            values[line * length + depth] = (float)line_value(test, input, line, depth);
        }
    }
    return values;
}

static int16_t *gather_integers(const trial *test, const trial_matrix *input, uint64_t length) {
    uint64_t count = product_count(&test->setup) * lines_per_product(test, input) * length;
    float *floats = gather_floats(test, input, length);
    int16_t *values = calloc(count + 1, sizeof *values);
    cr_assert_not_null(values);
    for (uint64_t index = 0; index < count; index++) {
        values[index] = (int16_t)floats[index];
    }
    free(floats);
    return values;
}

static void expect_float_element(trial *test, uint64_t element) {
    uint64_t k = test->setup.shape.k;
    const float *row = test->a.lines + line_for(test, &test->a, element) * k;
    const float *column = test->b.lines + line_for(test, &test->b, element) * k;
    double sum = 0;
    double magnitude = 0;
    for (uint64_t depth = 0; depth < k; depth++) {
        double term = (double)row[depth] * column[depth];
        sum += term;
        magnitude += fabs(term);
    }
    expect_element(test, element, sum, magnitude);
}

static void expect_float_sample(trial *test) {
    uint64_t k = test->setup.shape.k;
    free(test->a.lines);
    free(test->b.lines);
    test->a.lines = gather_floats(test, &test->a, k);
    test->b.lines = gather_floats(test, &test->b, k);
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
        expect_element(test, element, sum, fabs(sum));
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

static bool output_is_c(const trial_desc *setup) {
    return setup->beta != 0 && !setup->separate_c;
}

static void compute_reference(trial *test) {
    if (!is_integer(test->setup.type)) {
        expect_float_sample(test);
        return;
    }
    expect_every_integer(test);
    if (!output_is_c(&test->setup)) {
        make_integer_poison_wrong(test);
    }
}

static void make_matrices(trial *test) {
    const trial_desc *setup = &test->setup;
    twq_shape shape = setup->shape;
    twq_type out_type = setup->wide ? sum_type_of(setup->type) : setup->type;
    test->a = (trial_matrix){.rows = shape.m,
                             .columns = shape.k,
                             .device = {.type = setup->type, .transposed = !!(setup->layout & TRANSPOSE_A)}};
    test->b = (trial_matrix){.rows = shape.k,
                             .columns = shape.n,
                             .device = {.type = setup->type, .transposed = !!(setup->layout & TRANSPOSE_B)}};
    test->out = (trial_matrix){.rows = shape.m, .columns = shape.n, .device.type = out_type};
    uint64_t random = setup->seed;
    lay_out(setup, setup->shared_a, false, &test->a);
    fill(test, &test->a, &random);
    lay_out(setup, setup->shared_b, false, &test->b);
    fill(test, &test->b, &random);
    lay_out(setup, 0, setup->interleaved, &test->out);
    fill(test, &test->out, output_is_c(setup) ? &random : NULL);
    if (setup->separate_c) {
        test->c = (trial_matrix){.rows = shape.m, .columns = shape.n, .device.type = out_type};
        lay_out(setup, setup->shared_b, false, &test->c);
        fill(test, &test->c, setup->beta != 0 ? &random : NULL);
    }
    if (setup->bias) {
        test->bias = (trial_matrix){.rows = 1,
                                    .columns = shape.n,
                                    .device.type = setup->wide_bias ? sum_type_of(setup->type) : out_type};
        lay_out(setup, setup->shared_b, false, &test->bias);
        fill(test, &test->bias, &random);
    }
}

void trial_open(fixture *f, const trial_desc *setup, trial *test) {
    *test = (trial){.f = f, .setup = *setup};
    make_matrices(test);
    for (int level = 0; level < 2; level++) {
        test->batches[level] = (twq_batch){
            .count = batch_count(setup, level),
            .a_stride = test->a.strides[level],
            .b_stride = test->b.strides[level],
            .c_stride = test->c.strides[level],
            .out_stride = test->out.strides[level],
            .bias_stride = test->bias.strides[level],
        };
    }
    test->desc = (twq_gemm_desc){
        .struct_size = sizeof test->desc,
        .a = test->a.device,
        .b = test->b.device,
        .c = test->c.device,
        .out = test->out.device,
        .batches = test->batches,
        .batch_levels = setup->batches[1] ? 2 : setup->batches[0] != 0,
        .bias = test->bias.device.range,
        .bias_type = setup->wide_bias ? test->bias.device.type : TWQ_TYPE_NONE,
        .activation = setup->activation,
        .units = setup->units,
        .flags = setup->flags,
    };
    test->expected = calloc(output_count(setup) + 1, sizeof *test->expected);
    test->result = calloc(test->out.size + 1, 1);
    cr_assert(test->expected && test->result);
    trial_reshape(test, setup->shape, setup->alpha, setup->beta);
}

void trial_reshape(trial *test, twq_shape shape, double alpha, double beta) {
    test->setup.shape = shape;
    test->setup.alpha = alpha;
    test->setup.beta = beta;
    test->problem = (twq_gemm_problem){shape, alpha, beta, &test->desc};
    compute_reference(test);
}

void trial_close(trial *test) {
    trial_matrix *matrices[] = {&test->a, &test->b, &test->c, &test->out, &test->bias};
    for (size_t index = 0; index < COUNT(matrices); index++) {
        twq_buffer_destroy(matrices[index]->device.range.buffer);
        free(matrices[index]->bytes);
        free(matrices[index]->lines);
    }
    free(test->expected);
    free(test->result);
}

void trial_enqueue(const trial *test, twq_queue *queue) {
    OK(twq_gemm(queue, test->problem.shape, test->problem.alpha, test->problem.beta, &test->desc));
}

twq_gemm_choice choice_of(fixture *f, const twq_gemm_problem *problem, size_t index) {
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    OK(twq_gemm_get_choice(f->device, problem, index, &choice, NULL));
    return choice;
}

static void fail_trial(const trial *test, const char *what) {
    const trial_desc *setup = &test->setup;
    cr_assert_fail("%s: %s: %s to %s %" PRIu64 "x%" PRIu64 "x%" PRIu64
                   " %c%c, rows %d, alpha %g, beta %g, bias %d, "
                   "activation %u, batches %" PRIu64 "x%" PRIu64 ", seed %" PRIu64 ": %s",
                   test->f->info.id, choice_of(test->f, &test->problem, 0).name, twq_type_name(setup->type),
                   twq_type_name(test->out.device.type), setup->shape.m, setup->shape.n, setup->shape.k,
                   setup->layout & TRANSPOSE_A ? 't' : 'n', setup->layout & TRANSPOSE_B ? 't' : 'n',
                   setup->rows, setup->alpha, setup->beta, setup->bias, setup->activation, setup->batches[0],
                   setup->batches[1], setup->seed, what);
}

static bool same_bits(const void *left, const void *right, size_t element_bytes, uint64_t index) {
    switch (element_bytes) {
    case sizeof(uint8_t):
        return ((const uint8_t *)left)[index] == ((const uint8_t *)right)[index];
    case sizeof(uint16_t):
        return ((const uint16_t *)left)[index] == ((const uint16_t *)right)[index];
    default:
        return ((const uint32_t *)left)[index] == ((const uint32_t *)right)[index];
    }
}

static void fail_element(const trial *test, uint64_t element, double got, bool unchanged) {
    twq_shape shape = test->setup.shape;
    uint64_t row = element / shape.n;
    char what[200];
    (void)snprintf(what, sizeof what,
                   "product %" PRIu64 ", row %" PRIu64 ", column %" PRIu64 " is %.9g%s, not %.9g within %.3g",
                   row / shape.m, row % shape.m, element % shape.n, got,
                   unchanged ? " as before the run" : "", test->expected[element].value,
                   test->expected[element].tolerance);
    fail_trial(test, what);
}

/* Checks one row of the output. Rows are counted through all the products of a batch. `loose` becomes true
 * once the kernel is known to be allowed the loose tolerance. */
static void check_row(trial *test, uint64_t row, bool *loose) {
    twq_type type = test->out.device.type;
    size_t element_bytes = twq_type_size(type);
    uint64_t columns = test->setup.shape.n;
    uint64_t first = output_index(test, row * columns);
    for (uint64_t column = 0; column < columns; column++) {
        uint64_t element = row * columns + column;
        const trial_expectation *expected = &test->expected[element];
        uint64_t index = first + column;
        double got = element_get(test->result, type, index);
        bool unchanged = same_bits(test->result, test->out.bytes, element_bytes, index);
        if (unchanged && isnan(expected->value)) {
            /* Only its reference tells whether an element outside the sample was left out. */
            expect_float_element(test, element);
        }
        double error = fabs(got - expected->value);
        if (error > expected->tolerance && !*loose) {
            *loose = is_less_precise(test);
        }
        if (isnan(got) || error > (*loose ? expected->loose_tolerance : expected->tolerance)) {
            fail_element(test, element, got, unchanged);
        }
    }
}

static void check_surroundings(const trial *test) {
    const trial_matrix *out = &test->out;
    size_t element_bytes = twq_type_size(out->device.type);
    uint64_t columns = test->setup.shape.n;
    unsigned char *restored = malloc(out->size + 1);
    cr_assert_not_null(restored);
    memcpy(restored, test->result, out->size);
    for (uint64_t element = 0; element < output_count(&test->setup); element += columns) {
        size_t byte = output_index(test, element) * element_bytes;
        memcpy(restored + byte, out->bytes + byte, columns * element_bytes);
    }
    if (memcmp(restored, out->bytes, out->size) != 0) {
        fail_trial(test, "it wrote outside the output");
    }
    free(restored);
}

void trial_check(trial *test) {
    OK(twq_read(test->f->queue, test->result, test->out.device.range.buffer, 0, test->out.size));
    bool loose = false;
    for (uint64_t row = 0; row * test->setup.shape.n < output_count(&test->setup); row++) {
        check_row(test, row, &loose);
    }
    check_surroundings(test);
    upload(test, &test->out);
}

/* The kernels that threads build. Job i is choice i of `problem` or, if that is NULL, the best choice of
 * trial i. */
typedef struct build_jobs {
    twq_device *device;
    const twq_gemm_problem *problem;
    const trial *tests;
    size_t count;
    atomic_size_t next;
} build_jobs;

/* Ignores failures, which show again when the test itself asks for the kernel. */
static void *build_some(void *shared) {
    build_jobs *jobs = shared;
    for (size_t job = jobs->next++; job < jobs->count; job = jobs->next++) {
        twq_gemm_choice choice = {.struct_size = sizeof choice};
        if (jobs->problem) {
            twq_gemm_get_choice(jobs->device, jobs->problem, job, &choice, NULL);
        } else {
            twq_gemm_get_choice(jobs->device, &jobs->tests[job].problem, 0, &choice, NULL);
        }
    }
    return NULL;
}

static void build_on_threads(build_jobs *jobs) {
    pthread_t threads[BUILD_THREADS];
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        cr_assert_eq(pthread_create(&threads[index], NULL, build_some, jobs), 0);
    }
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
}

void build_choices(fixture *f, const twq_gemm_problem *problem) {
    size_t count = choice_of(f, problem, 0).choice_count;
    build_on_threads(&(build_jobs){.device = f->device, .problem = problem, .count = count});
}

void trials_run(fixture *f, const trial_desc *setups, size_t count) {
    cr_assert_gt(count, 0);
    trial *tests = calloc(count, sizeof *tests);
    cr_assert_not_null(tests);
    for (size_t index = 0; index < count; index++) {
        trial_open(f, &setups[index], &tests[index]);
    }
    build_on_threads(&(build_jobs){.device = f->device, .tests = tests, .count = count});
    for (size_t index = 0; index < count; index++) {
        trial_enqueue(&tests[index], f->queue);
        trial_check(&tests[index]);
        trial_close(&tests[index]);
    }
    free(tests);
}
