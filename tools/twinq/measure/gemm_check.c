#include "measure/gemm_check.h"

#include "common/elements.h"
#include "common/memory.h"
#include "common/text.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>

enum {
    /* The check reads about one row in every BAND_ROWS, and spends CHECK_MULTIPLICATIONS
     * on all those rows. */
    BAND_ROWS = 64,
    MAX_CHECKED_ROWS = 128,
    MIN_CHECKED_ROWS = 3,
    CHECK_MULTIPLICATIONS = 1 << 20,
};

/* An element's value, and the error that a correct kernel may have in it. */
typedef struct expectation {
    double value;
    double tolerance;
} expectation;

/* Returns an element's index in its buffer. The matrix has `rows` and `columns` before any transpose. */
static uint64_t index_of(const twq_matrix *matrix, uint64_t rows, uint64_t columns, uint64_t row,
                         uint64_t column) {
    uint64_t start = elements_in_bytes(matrix->type, matrix->range.offset);
    uint64_t dense = matrix->transposed ? rows : columns;
    uint64_t leading = matrix->leading_dimension ? matrix->leading_dimension : dense;
    return start + (matrix->transposed ? column * leading + row : row * leading + column);
}

/* Walks along K through a matrix that `source` fills. */
typedef struct walk {
    const data *source;
    size_t position, step;
} walk;

static walk start_walk(const data *source, uint64_t first, uint64_t second) {
    return (walk){source, first % source->period, (second - first) % source->period};
}

static double next_value(walk *along) {
    double value = along->source->values[along->position];
    along->position += along->step;
    along->position -= along->position >= along->source->period ? along->source->period : 0;
    return value;
}

/* Returns half a unit in the last place of a real type, relative to the value. */
static double rounding_of(twq_type type) {
    return ldexp(1, -element_type_of(type)->fraction_bits - 1);
}

/* Returns the relative error that a few operations may have in the type of a product's sums. */
static double arithmetic_error_of(const twq_gemm_desc *desc) {
    return desc->a.type == TWQ_TYPE_F64 ? 0x1p-50 : 0x1p-21;
}

/* Returns the scale of B's element at row `k`, or 1 if B is not quantized. */
static double scale_at(const twq_gemm_problem *product, const gemm_inputs *inputs, uint64_t k,
                       uint64_t column) {
    const twq_gemm_desc *desc = product->desc;
    if (!desc->scales.buffer) {
        return 1;
    }
    twq_shape shape = product->shape;
    uint64_t weight =
        index_of(&desc->b, shape.k, shape.n, k, column) - index_of(&desc->b, shape.k, shape.n, 0, 0);
    uint64_t group_size = desc->group_size ? desc->group_size : shape.k;
    return data_at(inputs->scales,
                   elements_in_bytes(desc->a.type, desc->scales.offset) + weight / group_size);
}

/* The error in a sum comes from rounding in the sums' type and in the output's type. The second is allowed
 * several times over, because cuBLAS adds up the parts of a split-K in the output's type. */
static expectation expected_sum(const twq_gemm_problem *product, const gemm_inputs *inputs, uint64_t row,
                                uint64_t column) {
    const twq_gemm_desc *desc = product->desc;
    twq_shape shape = product->shape;
    walk a = start_walk(inputs->a, index_of(&desc->a, shape.m, shape.k, row, 0),
                        index_of(&desc->a, shape.m, shape.k, row, 1));
    walk b = start_walk(inputs->b, index_of(&desc->b, shape.k, shape.n, 0, column),
                        index_of(&desc->b, shape.k, shape.n, 1, column));
    double sum = 0;
    double magnitudes = 0;
    double squares = 0;
    for (uint64_t k = 0; k < shape.k; k++) {
        double term = next_value(&a) * next_value(&b) * scale_at(product, inputs, k, column);
        sum += term;
        magnitudes += fabs(term);
        squares += term * term;
    }
    if (!type_is_real(desc->a.type)) {
        return (expectation){(int32_t)(int64_t)sum, 0};
    }
    /* TF32 cuts up to 2^-10 off each of a term's two factors. */
    bool allows_tf32 = desc->a.type == TWQ_TYPE_F32 && (desc->flags & TWQ_GEMM_ALLOW_TF32);
    double rounding = allows_tf32 ? 0x1p-10 : rounding_of(desc->out.type);
    /* Inputs that are narrower than their sums go to the matrix units, whose additions are less exact. */
    bool has_narrow_inputs = desc->a.type != element_type_of(desc->a.type)->gemm_sum_type;
    double summing = has_narrow_inputs || allows_tf32 ? 0x1p-18 : arithmetic_error_of(desc);
    double tolerance = 4 * rounding * (fabs(sum) + sqrt(squares)) + summing * magnitudes;
    if (desc->scales.buffer) {
        /* A kernel may round each scaled weight to A's type. Many such errors add up like a random walk. */
        tolerance += rounding_of(desc->a.type) * fmin(magnitudes, 4 * sqrt(squares));
    }
    return (expectation){sum, tolerance};
}

static expectation activate(const twq_gemm_desc *desc, const gemm_inputs *inputs, expectation before) {
    double x = before.value;
    /* The slopes of GELU and SiLU are below 1.2, and a device approximates their exponential. */
    double approximation = desc->a.type == TWQ_TYPE_F64 ? 1e-13 : 2e-5;
    double smooth_tolerance = 1.2 * before.tolerance + approximation * fabs(x);
    /* The hardware's tanh is off by up to 2^-11, and GELU multiplies it by x / 2. */
    double tanh_tolerance = inputs->allows_fast_tanh ? 0x1p-12 * fabs(x) : 0;
    switch (desc->activation) {
    case TWQ_ACTIVATION_RELU:
        return (expectation){fmax(x, 0), before.tolerance};
    case TWQ_ACTIVATION_GELU:
        return (expectation){x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))),
                             smooth_tolerance + tanh_tolerance};
    case TWQ_ACTIVATION_SILU:
        return (expectation){x / (1 + exp(-x)), smooth_tolerance};
    default:
        return before;
    }
}

/* Finishes an integer element. `magnitude` is the sum of the sizes of the terms of its epilogue. */
static expectation expected_integer(const twq_gemm_problem *product, const gemm_inputs *inputs, double value,
                                    double magnitude) {
    const twq_gemm_desc *desc = product->desc;
    bool is_exact = product->alpha == floor(product->alpha) && product->beta == floor(product->beta) &&
                    desc->activation <= TWQ_ACTIVATION_RELU;
    expectation result =
        is_exact ? (expectation){(int32_t)(int64_t)value, 0} : (expectation){value, 0x1p-21 * magnitude};
    result = activate(desc, inputs, result);
    double limit = ldexp(1, (int)twq_type_size(desc->out.type) * CHAR_BIT - 1);
    return (expectation){fmax(-limit, fmin(limit - 1, result.value)),
                         result.tolerance + (is_exact ? 0 : 0.5)};
}

static expectation expected_element(const twq_gemm_problem *product, const gemm_inputs *inputs, uint64_t row,
                                    uint64_t column) {
    const twq_gemm_desc *desc = product->desc;
    twq_shape shape = product->shape;
    expectation sum = expected_sum(product, inputs, row, column);
    double c = 0;
    double bias = 0;
    if (product->beta != 0) {
        c = product->beta * data_at(inputs->c, index_of(&desc->c, shape.m, shape.n, row, column));
    }
    if (desc->bias.buffer) {
        bias = data_at(inputs->bias, desc->bias.offset / twq_type_size(inputs->bias->type) + column);
    }
    double value = product->alpha * sum.value + c + bias;
    double addends = fabs(c) + fabs(bias);
    if (!type_is_real(desc->out.type)) {
        return expected_integer(product, inputs, value, fabs(product->alpha * sum.value) + addends);
    }
    const element_type *out = element_type_of(desc->out.type);
    double tolerance = fabs(product->alpha) * sum.tolerance +
                       (rounding_of(desc->out.type) + arithmetic_error_of(desc)) * addends;
    expectation result = activate(desc, inputs, (expectation){value, tolerance});
    if (desc->epilogue) {
        double factor = inputs->factor(inputs->factor_state, product, row, column);
        result = (expectation){result.value * factor, result.tolerance * fabs(factor)};
    }
    /* Among the subnormals, rounding may be off by half the smallest one, however small the value is. */
    result.tolerance += ldexp(1, -out->exponent_bias - out->fraction_bits);
    return result;
}

/* Checks that the whole row was written, and that its ends and about `samples` random elements are right. */
static char *check_row(const twq_gemm_problem *product, const gemm_inputs *inputs, uint64_t row,
                       const void *elements, uint64_t samples) {
    uint64_t columns = product->shape.n;
    uint64_t random = row;
    for (uint64_t column = 0; column < columns; column++) {
        double value = element_get(product->desc->out.type, elements, column);
        if (isnan(value) || column == 0 || column + 1 == columns ||
            random_bits(&random) % columns < samples) {
            expectation expected = expected_element(product, inputs, row, column);
            if (!(fabs(value - expected.value) <= expected.tolerance)) {
                int digits = product->desc->out.type == TWQ_TYPE_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
                return format_text("element %" PRIu64 " is %.*g, but should be %.*g", row * columns + column,
                                   digits, value, digits, expected.value);
            }
        }
    }
    return NULL;
}

char *gemm_check_product(twq_queue *queue, const twq_gemm_problem *product, const gemm_inputs *inputs,
                         size_t index, size_t count) {
    const twq_matrix *out = &product->desc->out;
    twq_shape shape = product->shape;
    size_t size = twq_type_size(out->type);
    double most_rows = MAX_CHECKED_ROWS / (double)count;
    uint64_t rows = (uint64_t)fmax(MIN_CHECKED_ROWS, fmin(most_rows, (double)shape.m / BAND_ROWS));
    uint64_t samples = 1 + CHECK_MULTIPLICATIONS / (count * rows * shape.k);
    uint64_t random = index;
    void *elements = allocate(shape.n, size);
    char *fault = NULL;
    for (uint64_t i = 0; i < rows && !fault; i++) {
        uint64_t row = (i * shape.m + random_bits(&random) % shape.m) / rows;
        if (i == 0) {
            row = 0;
        } else if (i + 1 == rows) {
            row = shape.m - 1;
        }
        uint64_t offset = index_of(out, shape.m, shape.n, row, 0) * size;
        if (twq_read(queue, elements, out->range.buffer, offset, shape.n * size) == TWQ_OK) {
            fault = check_row(product, inputs, row, elements, samples);
        } else {
            fault = format_text("%s", twq_last_error());
        }
    }
    free(elements);
    return fault;
}
