#include "conformance/gemm_trial.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUILD_THREADS = 12,
    POISON = 0xff,
    INTEGER_POISON = 0x5a,
    /* A larger product has the values of only a sample of its elements checked. */
    REFERENCE_MULTIPLIES = 20 * 1000 * 1000,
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

/* `row` and `column` are as the product sees them. */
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

/* Sets the offset, leading dimension, strides and size. */
static void lay_out(const trial_desc *setup, unsigned shared, bool interleaved, trial_matrix *matrix) {
    uint64_t element_bytes = twq_type_size(matrix->device.type);
    uint64_t rows = matrix->device.transposed ? matrix->columns : matrix->rows;
    uint64_t columns = matrix->device.transposed ? matrix->rows : matrix->columns;
    uint64_t width = columns * (interleaved ? batch_count(setup, 0) : 1);
    const uint64_t skews[] = {
        [ROWS_ALIGNED] = 16 / element_bytes, [ROWS_HALF_ALIGNED] = 8 / element_bytes, [ROWS_ODD] = 3};
    matrix->offset = skews[setup->rows];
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

/* With no `random`, the elements stay poison too. */
static void fill(const trial *test, trial_matrix *matrix, uint64_t *random) {
    twq_type type = matrix->device.type;
    matrix->bytes = malloc(matrix->size + 1);
    cr_assert_not_null(matrix->bytes);
    memset(matrix->bytes, is_integer(type) ? INTEGER_POISON : POISON, matrix->size);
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

/* Half the distance between neighbouring values of the type. */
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

/* `magnitude` is the sum of the products' absolute values. */
static void expect_element(trial *test, uint64_t element, double sum, double magnitude) {
    const trial_desc *setup = &test->setup;
    uint64_t column = element % setup->shape.n;
    uint64_t row = element / setup->shape.n % setup->shape.m;
    uint64_t product = element / setup->shape.n / setup->shape.m;
    const trial_matrix *c = setup->separate_c ? &test->c : &test->out;
    double scaled_c = setup->beta != 0 ? setup->beta * value_at(test, c, product, row, column) : 0;
    double bias = setup->bias ? value_at(test, &test->bias, product, 0, column) : 0;
    double before = setup->alpha * sum + scaled_c + bias;
    double value = activate(setup->activation, before);

    bool smooth = setup->activation > TWQ_ACTIVATION_RELU;
    bool tf32 = setup->type == TWQ_TYPE_F32 && (setup->flags & TWQ_GEMM_ALLOW_TF32);
    double error =
        fabs(setup->alpha) * magnitude * (tf32 ? 0x1p-9 : 0x1p-20) + (fabs(scaled_c) + fabs(bias)) * 0x1p-21;
    /* Matrix units may cut the running sum's last bit off after every 8 products. */
    error += fabs(setup->alpha * sum) * (double)setup->shape.k / 8 * 0x1p-23;
    error = smooth ? 1.2 * error + fabs(before) * 2e-5 : error;
    error += rounding_error(test->out.device.type, fabs(value) + error);
    bool exact = setup->type == TWQ_TYPE_I8 && !smooth && setup->alpha == floor(setup->alpha) &&
                 setup->beta == floor(setup->beta);
    test->expected[element] =
        test->out.device.type == TWQ_TYPE_I8 ? fmin(fmax(value, INT8_MIN), INT8_MAX) : value;
    test->tolerances[element] = exact ? 0 : error;
}

/* The rows of A, or the columns of B, of every product, each as k doubles. */
static double *gather(const trial *test, const trial_matrix *input, uint64_t lines) {
    uint64_t k = test->setup.shape.k;
    double *values = calloc(product_count(&test->setup) * lines * k + 1, sizeof(double));
    cr_assert_not_null(values);
    for (uint64_t line = 0; line < product_count(&test->setup) * lines; line++) {
        for (uint64_t depth = 0; depth < k; depth++) {
            values[line * k + depth] = input == &test->a
                                           ? value_at(test, input, line / lines, line % lines, depth)
                                           : value_at(test, input, line / lines, depth, line % lines);
        }
    }
    return values;
}

static void compute_reference(trial *test) {
    twq_shape shape = test->setup.shape;
    uint64_t elements = product_count(&test->setup) * shape.m * shape.n;
    uint64_t one_in = elements * shape.k / REFERENCE_MULTIPLIES + 1;
    uint64_t random = test->setup.seed;
    double *a = gather(test, &test->a, shape.m);
    double *b = gather(test, &test->b, shape.n);
    for (uint64_t element = 0; element < elements; element++) {
        test->expected[element] = NAN;
        if (random_below(&random, one_in) != 0) {
            continue;
        }
        const double *row = a + element / shape.n * shape.k;
        const double *column = b + (element / shape.n / shape.m * shape.n + element % shape.n) * shape.k;
        double sum = 0;
        double magnitude = 0;
        for (uint64_t depth = 0; depth < shape.k; depth++) {
            sum += row[depth] * column[depth];
            magnitude += fabs(row[depth] * column[depth]);
        }
        expect_element(test, element, sum, magnitude);
    }
    free(a);
    free(b);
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
    fill(test, &test->out, setup->beta != 0 && !setup->separate_c ? &random : NULL);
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
        test->batches[level] =
            (twq_batch){batch_count(setup, level), test->a.strides[level],   test->b.strides[level],
                        test->c.strides[level],    test->out.strides[level], test->bias.strides[level]};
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
    uint64_t elements = product_count(setup) * setup->shape.m * setup->shape.n;
    test->expected = calloc(elements + 1, sizeof(double));
    test->tolerances = calloc(elements + 1, sizeof(double));
    test->result = calloc(test->out.size + 1, 1);
    cr_assert(test->expected && test->tolerances && test->result);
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
    }
    free(test->expected);
    free(test->tolerances);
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

void trial_check(trial *test) {
    const trial_matrix *out = &test->out;
    twq_shape shape = test->setup.shape;
    size_t element_bytes = twq_type_size(out->device.type);
    OK(twq_read(test->f->queue, test->result, out->device.range.buffer, 0, out->size));
    unsigned char *surroundings = malloc(out->size + 1);
    cr_assert_not_null(surroundings);
    memcpy(surroundings, test->result, out->size);
    for (uint64_t line = 0; line < product_count(&test->setup) * shape.m; line++) {
        uint64_t first = index_of(test, out, line / shape.m, line % shape.m, 0);
        for (uint64_t column = 0; column < shape.n; column++) {
            uint64_t element = line * shape.n + column;
            double got = element_get(test->result, out->device.type, first + column);
            if (isnan(got) || fabs(got - test->expected[element]) > test->tolerances[element]) {
                char what[160];
                (void)snprintf(what, sizeof what,
                               "product %" PRIu64 ", row %" PRIu64 ", column %" PRIu64 " is %.9g, not %.9g",
                               line / shape.m, line % shape.m, column, got, test->expected[element]);
                fail_trial(test, what);
            }
        }
        memcpy(surroundings + first * element_bytes, out->bytes + first * element_bytes,
               shape.n * element_bytes);
    }
    if (memcmp(surroundings, out->bytes, out->size) != 0) {
        fail_trial(test, "it wrote outside the output");
    }
    free(surroundings);
    upload(test, out);
}

/* Job i is choice i of `problem`, or else the best choice of trial i. */
typedef struct build_jobs {
    twq_device *device;
    const twq_gemm_problem *problem;
    const trial *tests;
    size_t count;
    atomic_size_t next;
} build_jobs;

/* A failure shows again when the test asks for the same kernel. */
static void *build_some(void *shared) {
    build_jobs *jobs = shared;
    for (size_t job = jobs->next++; job < jobs->count; job = jobs->next++) {
        twq_gemm_choice choice = {.struct_size = sizeof choice};
        twq_gemm_get_choice(jobs->device, jobs->problem ? jobs->problem : &jobs->tests[job].problem,
                            jobs->problem ? job : 0, &choice, NULL);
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
