#include "ops/gemm/weights.h"

#include <inttypes.h>

#include "ops/gemm/check.h"

static const twq_type activation_types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16};
static const twq_type weight_types[] = {TWQ_TYPE_I8, TWQ_TYPE_I4};

twq_status gemm_check_type_of_b(const twq_gemm_desc *desc) {
    if (desc->scales.buffer || desc->scales.size > 0) {
        TRY(element_type_check("A, since B has scales,", desc->a.type, activation_types,
                               COUNT_OF(activation_types)));
        return element_type_check("B, which has scales,", desc->b.type, weight_types, COUNT_OF(weight_types));
    }
    if (desc->group_size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "group_size is %" PRIu64 ", but there are no scales",
                    desc->group_size);
    }
    twq_status status = element_type_check("B", desc->b.type, &desc->a.type, 1);
    if (status != TWQ_OK && (desc->b.type == TWQ_TYPE_I8 || desc->b.type == TWQ_TYPE_I4)) {
        error_append("; quantized weights need scales");
    }
    return status;
}

static twq_status check_whole_groups(const char *name, uint64_t value, uint64_t group_size) {
    if (value % group_size != 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s is %" PRIu64 ", but must be a multiple of the group size, %" PRIu64, name, value,
                    group_size);
    }
    return TWQ_OK;
}

static twq_status check_layout(const twq_gemm_desc *desc, const gemm_problem *problem) {
    uint64_t group_size = problem->group_size;
    if (desc->a.transposed || !desc->b.transposed) {
        return FAIL(TWQ_ERROR_INVALID,
                    "transposed is %u for A and %u for B, but quantized weights need 0 and 1",
                    desc->a.transposed, desc->b.transposed);
    }
    if (group_size % GEMM_LEAST_GROUP != 0) {
        return FAIL(TWQ_ERROR_INVALID, "the group size%s is %" PRIu64 ", but must be a multiple of %d",
                    desc->group_size ? "" : ", which defaults to k,", group_size, GEMM_LEAST_GROUP);
    }
    TRY(check_whole_groups("k", problem->k, group_size));
    TRY(check_whole_groups("the leading dimension of B", desc->b.leading_dimension, group_size));
    for (int level = 0; level < GEMM_LEVELS; level++) {
        TRY(check_whole_groups("b_stride", problem->b.strides[level], group_size));
    }
    return TWQ_OK;
}

/* Checks a matrix that has one element for every `weights` of B's. */
static twq_status check_per_weights(const twq_device *device, const char *role, twq_matrix given,
                                    uint64_t weights, const gemm_problem *problem, gemm_matrix *matrix) {
    const uint64_t *strides = problem->b.strides;
    *matrix = (gemm_matrix){
        .rows = problem->k / weights,
        .columns = problem->n,
        .strides = {strides[0] / weights, strides[1] / weights},
    };
    given.leading_dimension /= weights;
    return gemm_check_matrix(device, role, &given, problem->batches, matrix);
}

twq_status gemm_check_weights(const twq_device *device, const twq_gemm_desc *desc, gemm_problem *problem) {
    problem->group_size = desc->group_size ? desc->group_size : max_u64(problem->k, GEMM_LEAST_GROUP);
    TRY(check_layout(desc, problem));
    twq_matrix scales = {desc->scales, desc->a.type, .transposed = 1, desc->b.leading_dimension};
    TRY(check_per_weights(device, "the array of scales", scales, problem->group_size, problem,
                          &problem->scales));

    bool is_i4 = desc->b.type == TWQ_TYPE_I4;
    twq_matrix as_bytes = desc->b;
    as_bytes.type = TWQ_TYPE_I8;
    TRY(check_per_weights(device, is_i4 ? "B, whose pairs of i4 count as i8," : "B", as_bytes, is_i4 ? 2 : 1,
                          problem, &problem->b));
    problem->b.type = desc->b.type;
    if (gemm_row_alignment(&problem->b) < GEMM_VECTOR_BYTES) {
        return FAIL(TWQ_ERROR_INVALID,
                    "B has offset %" PRIu64 ", but quantized weights must start at a multiple of %d bytes",
                    desc->b.range.offset, GEMM_VECTOR_BYTES);
    }
    return TWQ_OK;
}
