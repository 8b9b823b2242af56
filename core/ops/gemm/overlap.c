#include "ops/gemm/overlap.h"

#include <inttypes.h>

/* Whether the matrices of a batch are whole rows apart, so that they all lie in the same columns. */
static bool keeps_its_columns(const gemm_matrix *matrix) {
    return matrix->strides[0] % matrix->leading == 0 && matrix->strides[1] % matrix->leading == 0;
}

/* Whether two matrices whose ranges interleave are different columns of one wider matrix. */
static bool lie_side_by_side(const gemm_matrix *first, const gemm_matrix *second) {
    uint64_t first_start = range_extent(first->range).start;
    uint64_t second_start = range_extent(second->range).start;
    const gemm_matrix *left = first_start <= second_start ? first : second;
    const gemm_matrix *right = left == first ? second : first;
    uint64_t pitch = left->leading * left->element_bytes;
    if (pitch != right->leading * right->element_bytes || !keeps_its_columns(left) ||
        !keeps_its_columns(right)) {
        return false;
    }
    uint64_t distance = (max_u64(first_start, second_start) - min_u64(first_start, second_start)) % pitch;
    return distance >= left->columns * left->element_bytes &&
           distance + right->columns * right->element_bytes <= pitch;
}

bool gemm_matrices_overlap(const gemm_matrix *first, const gemm_matrix *second) {
    return ranges_overlap(first->range, second->range) && !lie_side_by_side(first, second);
}

bool gemm_adds_in_place(const gemm_problem *problem) {
    const gemm_matrix *c = &problem->c;
    const gemm_matrix *out = &problem->out;
    memory_extent c_extent = range_extent(c->range);
    memory_extent out_extent = range_extent(out->range);
    return gemm_is_used(c) && extents_compare_starts(&c_extent, &out_extent) == 0 &&
           c->leading == out->leading && c->strides[0] == out->strides[0] && c->strides[1] == out->strides[1];
}

/* Whether the outputs of a batch have no element in common. Rows and the two batch levels are three
 * axes that may nest in any order. Each axis's stride must step over everything that the axes with
 * smaller strides cover. */
static bool batches_are_distinct(const gemm_problem *problem) {
    enum { AXES = GEMM_LEVELS + 1 };
    const gemm_matrix *out = &problem->out;
    const uint64_t counts[AXES] = {out->rows, problem->batches[0], problem->batches[1]};
    const uint64_t strides[AXES] = {out->leading, out->strides[0], out->strides[1]};
    for (size_t axis = 0; axis < AXES; axis++) {
        uint64_t nested = out->columns;
        for (size_t other = 0; other < AXES; other++) {
            if (other != axis && strides[other] <= strides[axis]) {
                nested += (counts[other] - 1) * strides[other];
            }
        }
        if (counts[axis] > 1 && strides[axis] < nested) {
            return false;
        }
    }
    return true;
}

twq_status gemm_check_overlap(const gemm_problem *problem) {
    const gemm_matrix *out = &problem->out;
    if (gemm_is_empty(problem)) {
        return TWQ_OK;
    }
    if (!batches_are_distinct(problem)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the outputs of the batch overlap each other: out_stride is %" PRIu64
                    " (inner) and %" PRIu64 " (outer), for %" PRIu64 " x %" PRIu64
                    " with leading dimension %" PRIu64,
                    out->strides[0], out->strides[1], out->rows, out->columns, out->leading);
    }
    for (gemm_operand operand = 0; operand < GEMM_OPERAND_OUT; operand++) {
        if (gemm_matrices_overlap(gemm_operand_matrix(problem, operand), out) &&
            !(operand == GEMM_OPERAND_C && gemm_adds_in_place(problem))) {
            return FAIL(TWQ_ERROR_INVALID, "the output overlaps %s%s", gemm_operand_name(operand),
                        operand == GEMM_OPERAND_C ? " without being exactly C" : "");
        }
    }
    return TWQ_OK;
}
