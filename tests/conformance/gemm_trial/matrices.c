/* A trial's matrices: their layout, their random contents and the poison around them. */
#include <math.h>
#include <stdlib.h>

#include "conformance/gemm_trial/parts.h"

enum {
    FLOAT_POISON = 0xff, /* a NaN in every float type */
    INTEGER_POISON = 0x5a,
};

uint64_t batch_count(const trial_desc *setup, int level) {
    return setup->batches[level] ? setup->batches[level] : 1;
}

uint64_t product_count(const trial_desc *setup) {
    return batch_count(setup, 0) * batch_count(setup, 1);
}

uint64_t output_count(const trial_desc *setup) {
    return product_count(setup) * setup->shape.m * setup->shape.n;
}

bool output_is_c(const trial_desc *setup) {
    return setup->beta != 0 && !setup->separate_c;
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

double value_at(const trial *test, const trial_matrix *matrix, uint64_t product, uint64_t row,
                uint64_t column) {
    return element_get(matrix->bytes, matrix->device.type, index_of(test, matrix, product, row, column));
}

static uint64_t group_size_of(const trial_desc *setup) {
    return setup->group_size ? setup->group_size : setup->shape.k;
}

/* This follows the header's rule, which counts the weights from B's first whatever their rows. */
double scale_at(const trial *test, uint64_t product, uint64_t depth, uint64_t column) {
    uint64_t weight = index_of(test, &test->b, product, depth, column) - test->b.offset;
    const trial_matrix *scales = &test->scales;
    return element_get(scales->bytes, scales->device.type,
                       scales->offset + weight / group_size_of(&test->setup));
}

uint64_t output_index(const trial *test, uint64_t element) {
    twq_shape shape = test->setup.shape;
    uint64_t row = element / shape.n;
    return index_of(test, &test->out, row / shape.m, row % shape.m, element % shape.n);
}

/* The elements before a matrix's first. */
static uint64_t offset_for(const trial_desc *setup, twq_type type) {
    const uint64_t offsets[] = {
        [ROWS_DENSE] = 0,
        [ROWS_ALIGNED] = 16 / twq_type_size(type),
        [ROWS_HALF_ALIGNED] = 8 / twq_type_size(type),
        [ROWS_ODD] = 3,
    };
    return offsets[setup->rows];
}

/* Sets the offset, leading dimension, strides and size. `shared` has a bit for each batch level with a
 * stride of 0. */
static void lay_out(const trial_desc *setup, unsigned shared, bool interleaved, trial_matrix *matrix) {
    uint64_t element_bytes = twq_type_size(matrix->device.type);
    uint64_t rows = matrix->device.transposed ? matrix->columns : matrix->rows;
    uint64_t columns = matrix->device.transposed ? matrix->rows : matrix->columns;
    uint64_t width = columns * (interleaved ? batch_count(setup, 0) : 1);
    matrix->offset = offset_for(setup, matrix->device.type);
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

/* Lays out a matrix that is only read. With an even seed its buffer ends with its last element, so that
 * compute-sanitizer sees a load that goes further. */
static void lay_out_input(const trial *test, unsigned shared, trial_matrix *matrix) {
    const trial_desc *setup = &test->setup;
    lay_out(setup, shared, false, matrix);
    if (setup->seed % 2 == 0 && matrix->rows > 0 && matrix->columns > 0) {
        uint64_t last =
            index_of(test, matrix, product_count(setup) - 1, matrix->rows - 1, matrix->columns - 1);
        matrix->size = bytes_of(matrix->device.type, last + 1);
    }
}

/* Lays out quantized weights and their scales. Unless the rows are dense, each row and each product is
 * followed by a group of poison, and the weights start at an odd multiple of 16 bytes. */
static void lay_out_weights(const trial_desc *setup, trial_matrix *weights, trial_matrix *scales) {
    uint64_t group_size = group_size_of(setup);
    uint64_t gap = setup->rows != ROWS_DENSE;
    scales->offset = offset_for(setup, setup->type);
    scales->leading = scales->rows + gap;
    uint64_t groups = scales->columns * scales->leading + gap;
    for (int level = 0; level < 2; level++) {
        if (!(setup->shared_b >> level & 1)) {
            scales->strides[level] = groups;
            weights->strides[level] = groups * group_size;
            groups *= batch_count(setup, level);
        }
    }
    scales->size = bytes_of(setup->type, scales->offset + groups);
    weights->offset = gap * (setup->weights == TWQ_TYPE_I4 ? 32 : 16);
    weights->leading = scales->leading * group_size;
    weights->size = bytes_of(setup->weights, weights->offset + groups * group_size);
    weights->device.leading_dimension = gap * weights->leading;
}

/* Integers take all their values, and floats lie between -1 and 1. A scale has either sign, and a magnitude
 * that keeps its weights below 1 and clear of f16's subnormals. */
static double random_value(const trial *test, const trial_matrix *matrix, uint64_t *state) {
    twq_type type = matrix->device.type;
    if (is_integer(type)) {
        uint64_t half = type == TWQ_TYPE_I4 ? 8 : 128;
        return (double)random_below(state, 2 * half) - (double)half;
    }
    double value = (double)(random_next(state) >> 11) * 0x1p-52 - 1;
    if (matrix == &test->scales) {
        return (value + copysign(0.25, value)) / (test->setup.weights == TWQ_TYPE_I4 ? 10 : 160);
    }
    return value;
}

void upload(const trial *test, const trial_matrix *matrix) {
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
                            random_value(test, matrix, random));
            }
        }
    }
    twq_buffer *buffer;
    OK(twq_buffer_create(test->f->device, TWQ_DESC(twq_buffer_desc, .size = matrix->size), &buffer));
    uint64_t offset = bytes_of(type, matrix->offset);
    matrix->device.range = twq_part(buffer, offset, matrix->size - offset);
    upload(test, matrix);
}

static void make_b(trial *test, uint64_t *random) {
    const trial_desc *setup = &test->setup;
    test->b = (trial_matrix){.rows = setup->shape.k,
                             .columns = setup->shape.n,
                             .device = {.type = setup->weights ? setup->weights : setup->type,
                                        .transposed = !!(setup->layout & TRANSPOSE_B)}};
    if (setup->weights) {
        test->scales = (trial_matrix){.rows = setup->shape.k / group_size_of(setup),
                                      .columns = setup->shape.n,
                                      .device = {.type = setup->type, .transposed = 1}};
        lay_out_weights(setup, &test->b, &test->scales);
        fill(test, &test->scales, random);
    } else {
        lay_out_input(test, setup->shared_b, &test->b);
    }
    fill(test, &test->b, random);
}

void make_matrices(trial *test) {
    const trial_desc *setup = &test->setup;
    twq_shape shape = setup->shape;
    twq_type out_type = setup->wide ? sum_type_of(setup->type) : setup->type;
    test->a = (trial_matrix){.rows = shape.m,
                             .columns = shape.k,
                             .device = {.type = setup->type, .transposed = !!(setup->layout & TRANSPOSE_A)}};
    test->out = (trial_matrix){.rows = shape.m, .columns = shape.n, .device.type = out_type};
    uint64_t random = setup->seed;
    lay_out_input(test, setup->shared_a, &test->a);
    fill(test, &test->a, &random);
    make_b(test, &random);
    lay_out(setup, 0, setup->interleaved, &test->out);
    fill(test, &test->out, output_is_c(setup) ? &random : NULL);
    if (setup->separate_c) {
        test->c = (trial_matrix){.rows = shape.m, .columns = shape.n, .device.type = out_type};
        lay_out_input(test, setup->shared_b, &test->c);
        fill(test, &test->c, setup->beta != 0 ? &random : NULL);
    }
    if (setup->bias) {
        const twq_type types[] = {
            [BIAS_DEFAULT] = out_type, [BIAS_WIDE] = sum_type_of(setup->type), [BIAS_NARROW] = setup->type};
        test->bias = (trial_matrix){.rows = 1, .columns = shape.n, .device.type = types[setup->bias_type]};
        lay_out_input(test, setup->shared_b, &test->bias);
        fill(test, &test->bias, &random);
    }
}
