#include "ops/gemm/problem.h"

#include <string.h>

const char *gemm_operand_name(gemm_operand operand) {
    static const char *const names[] = {"A", "B", "C", "the bias", "the array of scales", "the output"};
    return names[operand];
}

uint32_t gemm_row_alignment(const gemm_matrix *matrix) {
    if (!gemm_is_used(matrix)) {
        return GEMM_VECTOR_BYTES;
    }
    /* A buffer with no address is bound, and so starts aligned. Scratch memory that a plan only describes has
     * no buffer at all. */
    const twq_buffer *buffer = matrix->range.buffer;
    uint64_t start = matrix->range.offset + (buffer ? buffer->report.address : 0);
    uint64_t distances = (matrix->leading | matrix->strides[0] | matrix->strides[1]) * matrix->element_bytes;
    uint64_t bits = start | distances | GEMM_VECTOR_BYTES;
    return (uint32_t)(bits & -bits); /* the lowest bit that is set */
}

bool gemm_has_addresses(const gemm_problem *problem) {
    for (gemm_operand operand = 0; operand <= GEMM_OPERAND_OUT; operand++) {
        const gemm_matrix *matrix = gemm_operand_matrix(problem, operand);
        if (gemm_is_used(matrix) && range_address(matrix->range) == 0) {
            return false;
        }
    }
    return true;
}

uint64_t gemm_span(const gemm_matrix *matrix, const uint64_t batches[GEMM_LEVELS]) {
    if (!gemm_is_used(matrix)) {
        return 0;
    }
    uint64_t last_batch = (batches[0] - 1) * matrix->strides[0] + (batches[1] - 1) * matrix->strides[1];
    return (last_batch + (matrix->rows - 1) * matrix->leading + matrix->columns) * matrix->element_bytes;
}

uint64_t gemm_factor_bits(const gemm_problem *problem, double factor) {
    if (problem->exact) {
        return (uint32_t)(int32_t)factor;
    }
    if (problem->sum_type == TWQ_TYPE_F64) {
        uint64_t bits;
        memcpy(&bits, &factor, sizeof bits);
        return bits;
    }
    float single = (float)factor;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

gemm_problem gemm_without_epilogue(const gemm_problem *problem, double beta) {
    gemm_problem plain = *problem;
    plain.alpha = 1;
    plain.beta = beta;
    plain.exact = element_type_of(problem->sum_type)->is_integer;
    if (beta == 0) {
        plain.c.range = (twq_range){0};
    }
    plain.bias.range = (twq_range){0};
    plain.activation = TWQ_ACTIVATION_NONE;
    plain.epilogue = (gemm_epilogue){0};
    return plain;
}
