#include "ops/gemm/check.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/options.h"
#include "ops/common/command.h"
#include "ops/gemm/epilogue.h"
#include "ops/gemm/overlap.h"
#include "ops/gemm/weights.h"

/* The types that A and B may have. A kernel set runs those of them that its own tables list. */
static const twq_type input_types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_F64, TWQ_TYPE_I8};

static twq_status check_options(const twq_gemm_desc *desc) {
    TRY(options_check_flags("twq_gemm_desc", desc->flags, GEMM_KNOWN_FLAGS));
    if (desc->activation > TWQ_ACTIVATION_SILU) {
        return FAIL(TWQ_ERROR_INVALID, "activation %u is not a twq_activation", desc->activation);
    }
    if (desc->units > TWQ_UNITS_ORDINARY) {
        return FAIL(TWQ_ERROR_INVALID, "units %u is not a twq_units", desc->units);
    }
    if (desc->batch_levels > GEMM_LEVELS) {
        return FAIL(TWQ_ERROR_INVALID, "batch_levels is %zu, but a batch has at most %d levels",
                    desc->batch_levels, GEMM_LEVELS);
    }
    if (desc->batch_levels > 0 && !desc->batches) {
        return FAIL(TWQ_ERROR_INVALID, "batch_levels is %zu, but batches is NULL", desc->batch_levels);
    }
    if (desc->a.transposed > 1 || desc->b.transposed > 1) {
        return FAIL(TWQ_ERROR_INVALID, "transposed is %u for A and %u for B, but must be 0 or 1",
                    desc->a.transposed, desc->b.transposed);
    }
    if (desc->c.transposed || desc->out.transposed) {
        return FAIL(TWQ_ERROR_INVALID, "%s cannot be transposed; only A and B can",
                    desc->c.transposed ? "C" : "the output");
    }
    return TWQ_OK;
}

static twq_status check_types(const twq_gemm_desc *desc, twq_type sum_type) {
    twq_type input = desc->a.type;
    twq_type out = desc->out.type;
    TRY(element_type_check("A", input, input_types, COUNT_OF(input_types)));
    TRY(gemm_check_type_of_b(desc));
    TRY(element_type_check("the output", out, (twq_type[]){input, sum_type}, 2));
    TRY(element_type_check("C", desc->c.type ? desc->c.type : out, &out, 1));
    return element_type_check("the bias", desc->bias_type ? desc->bias_type : out,
                              (twq_type[]){input, sum_type}, 2);
}

static twq_status check_dimension(const char *name, uint64_t value) {
    if (value > GEMM_MAX_DIMENSION) {
        return FAIL(TWQ_ERROR_LIMIT, "%s is %" PRIu64 ", but a dimension is at most %d", name, value,
                    GEMM_MAX_DIMENSION);
    }
    return TWQ_OK;
}

static twq_status check_factor(const char *name, double value, twq_type sum_type) {
    bool is_f64 = sum_type == TWQ_TYPE_F64;
    if (!(fabs(value) <= (is_f64 ? DBL_MAX : FLT_MAX))) {
        return FAIL(TWQ_ERROR_INVALID, "%s is %g, but must be a finite %s", name, value,
                    is_f64 ? "f64" : "f32");
    }
    return TWQ_OK;
}

static bool is_i32(double value) {
    return value >= INT32_MIN && value <= INT32_MAX && value == (int32_t)value;
}

/* Adds (count - 1) * stride to *total. Returns false on overflow. */
static bool add_extent(uint64_t *total, uint64_t count, uint64_t stride) {
    uint64_t extent;
    return !__builtin_mul_overflow(count - 1, stride, &extent) &&
           !__builtin_add_overflow(*total, extent, total);
}

/* Checks that the matrix and its batches fit in its range, and trims the range to the bytes
 * that they cover. */
static twq_status check_fit(const char *role, const uint64_t batches[GEMM_LEVELS], gemm_matrix *matrix) {
    if (matrix->rows == 0 || matrix->columns == 0 || batches[0] == 0 || batches[1] == 0) {
        matrix->range = (twq_range){0};
        return TWQ_OK;
    }
    uint64_t size = matrix->columns;
    if (!add_extent(&size, matrix->rows, matrix->leading) ||
        !add_extent(&size, batches[0], matrix->strides[0]) ||
        !add_extent(&size, batches[1], matrix->strides[1]) ||
        __builtin_mul_overflow(size, matrix->element_bytes, &size)) {
        return FAIL(TWQ_ERROR_INVALID, "the leading dimension and batch strides of %s overflow 64 bits",
                    role);
    }
    if (!matrix->range.buffer) {
        return FAIL(TWQ_ERROR_INVALID, "%s has no buffer", role);
    }
    if (size > matrix->range.size) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s needs %" PRIu64 " bytes (%" PRIu64 " x %" PRIu64 " of %s, leading dimension %" PRIu64
                    "%s), but its range has %" PRIu64,
                    role, size, matrix->rows, matrix->columns, twq_type_name(matrix->type), matrix->leading,
                    matrix->strides[0] || matrix->strides[1] ? ", batched" : "", matrix->range.size);
    }
    matrix->range.size = size;
    return TWQ_OK;
}

twq_status gemm_check_matrix(const twq_device *device, const char *role, const twq_matrix *given,
                             const uint64_t batches[GEMM_LEVELS], gemm_matrix *matrix) {
    if (given->range.buffer || given->range.size > 0) {
        TRY(range_check(device, given->range, role));
    }
    uint64_t rows = given->transposed ? matrix->columns : matrix->rows;
    matrix->columns = given->transposed ? matrix->rows : matrix->columns;
    matrix->rows = rows;
    matrix->range = given->range;
    matrix->type = given->type;
    matrix->element_bytes = element_type_of(given->type)->bytes;
    matrix->transposed = given->transposed;
    matrix->leading = given->leading_dimension ? given->leading_dimension : matrix->columns;
    if (given->range.offset & (matrix->element_bytes - 1)) {
        return FAIL(TWQ_ERROR_INVALID, "%s has offset %" PRIu64 ", but %s needs a multiple of %u", role,
                    given->range.offset, twq_type_name(given->type), matrix->element_bytes);
    }
    if (matrix->leading < matrix->columns) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has leading dimension %" PRIu64 ", but its stored rows hold %" PRIu64 " elements",
                    role, matrix->leading, matrix->columns);
    }
    TRY(check_fit(role, batches, matrix));
    if (matrix->rows == 1) {
        /* With one row the leading dimension is never used, so it must not make the matrix look
         * unaligned or huge. */
        matrix->leading = round_up(matrix->columns, GEMM_VECTOR_BYTES);
    }
    return TWQ_OK;
}

static void read_batches(const twq_gemm_desc *desc, gemm_problem *problem) {
    for (size_t level = 0; level < GEMM_LEVELS; level++) {
        problem->batches[level] = level < desc->batch_levels ? desc->batches[level].count : 1;
        if (problem->batches[level] > 1) {
            const twq_batch *batch = &desc->batches[level];
            problem->a.strides[level] = batch->a_stride;
            problem->b.strides[level] = batch->b_stride;
            problem->c.strides[level] = batch->c_stride;
            problem->out.strides[level] = batch->out_stride;
            problem->bias.strides[level] = batch->bias_stride;
        }
    }
}

/* Checks C and the bias. */
static twq_status check_addends(const twq_device *device, const twq_gemm_desc *desc, gemm_problem *problem) {
    /* Checking a matrix against an empty batch marks it as unused. That is for C when beta is 0, whose range
     * may then be too small, and for a bias that is absent. */
    const uint64_t no_batches[GEMM_LEVELS] = {0};
    if (desc->c.range.buffer || desc->c.range.size > 0) {
        twq_matrix c = desc->c;
        c.type = desc->out.type;
        TRY(gemm_check_matrix(device, "C", &c, problem->beta != 0 ? problem->batches : no_batches,
                              &problem->c));
    } else {
        problem->c = problem->out;
        problem->c.range = problem->beta != 0 ? problem->out.range : (twq_range){0};
    }
    twq_matrix bias = {.range = desc->bias, .type = desc->bias_type ? desc->bias_type : desc->out.type};
    return gemm_check_matrix(device, "the bias", &bias, bias.range.buffer ? problem->batches : no_batches,
                             &problem->bias);
}

/* With alpha 0, A and B must not be read, since a NaN in them would spread. That is a product with k = 0. */
static void drop_inputs(gemm_problem *problem) {
    gemm_matrix *a = &problem->a;
    gemm_matrix *b = &problem->b;
    problem->k = 0;
    a->range = b->range = problem->scales.range = (twq_range){0};
    b->type = a->type;
    b->element_bytes = a->element_bytes;
    *(a->transposed ? &a->rows : &a->columns) = 0;
    *(b->transposed ? &b->columns : &b->rows) = 0;
}

twq_status gemm_check(const twq_device *device, const gemm_arguments *arguments, const twq_gemm_desc *desc,
                      gemm_problem *problem) {
    twq_shape shape = arguments->shape;
    double alpha = arguments->alpha;
    double beta = arguments->beta;
    const element_type *input = element_type_of(desc->a.type);
    TRY(check_options(desc));
    TRY(check_types(desc, input->sum_type));
    TRY(check_dimension("m", shape.m));
    TRY(check_dimension("n", shape.n));
    TRY(check_dimension("k", shape.k));
    TRY(check_factor("alpha", alpha, input->sum_type));
    TRY(check_factor("beta", beta, input->sum_type));
    *problem = (gemm_problem){
        .m = shape.m,
        .n = shape.n,
        .k = shape.k,
        .alpha = alpha,
        .beta = beta,
        .exact = input->is_integer && is_i32(alpha) && is_i32(beta) &&
                 desc->activation <= TWQ_ACTIVATION_RELU && !desc->epilogue,
        .a = {.rows = shape.m, .columns = shape.k},
        .b = {.rows = shape.k, .columns = shape.n},
        .c = {.rows = shape.m, .columns = shape.n},
        .out = {.rows = shape.m, .columns = shape.n},
        .bias = {.rows = 1, .columns = shape.n},
        .sum_type = input->sum_type,
        .activation = desc->activation,
        .units = desc->units,
        .flags = desc->flags,
    };
    read_batches(desc, problem);
    TRY(gemm_check_matrix(device, "A", &desc->a, problem->batches, &problem->a));
    TRY(desc->b.type == desc->a.type ? gemm_check_matrix(device, "B", &desc->b, problem->batches, &problem->b)
                                     : gemm_check_weights(device, desc, problem));
    TRY(gemm_check_matrix(device, "the output", &desc->out, problem->batches, &problem->out));
    TRY(check_addends(device, desc, problem));
    if (gemm_adds_in_place(problem)) {
        problem->c.range = problem->out.range; /* C may have been given through another buffer */
    }
    TRY(gemm_check_overlap(problem));
    TRY(gemm_check_epilogue(device, desc, problem));
    if (alpha == 0 || shape.k == 0) {
        drop_inputs(problem);
    }
    return TWQ_OK;
}

/* Names a property in which two products of a group differ, or returns NULL. */
static const char *disagreement(const gemm_problem *first, const gemm_problem *other) {
    if (first->a.type != other->a.type || first->out.type != other->out.type) {
        return "types";
    }
    if (first->a.transposed != other->a.transposed || first->b.transposed != other->b.transposed) {
        return "transposes";
    }
    if (first->activation != other->activation) {
        return "activation";
    }
    if (first->epilogue.function != other->epilogue.function) {
        return "epilogue";
    }
    if (first->units != other->units) {
        return "units";
    }
    return first->flags != other->flags ? "flags" : NULL;
}

twq_status gemm_check_agreement(const gemm_problem *problems, size_t count) {
    twq_type bias_type = TWQ_TYPE_NONE;
    for (size_t index = 0; index < count; index++) {
        const gemm_problem *problem = &problems[index];
        const char *subject = disagreement(&problems[0], problem);
        if (subject) {
            return FAIL(TWQ_ERROR_INVALID, "product %zu differs from product 0 in its %s", index, subject);
        }
        if (gemm_is_used(&problem->bias)) {
            if (bias_type != TWQ_TYPE_NONE && bias_type != problem->bias.type) {
                return FAIL(TWQ_ERROR_INVALID, "product %zu differs from an earlier one in its bias type",
                            index);
            }
            bias_type = problem->bias.type;
        }
    }
    return TWQ_OK;
}

twq_status gemm_use_ranges(operation *work, const twq_gemm_desc *desc) {
    const twq_range inputs[] = {desc->a.range, desc->b.range, desc->c.range, desc->bias, desc->scales};
    TRY(command_use_ranges(work, inputs, COUNT_OF(inputs), TWQ_ACCESS_READ));
    return command_use_ranges(work, &desc->out.range, 1, TWQ_ACCESS_READ_WRITE);
}
