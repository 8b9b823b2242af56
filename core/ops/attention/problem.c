#include "ops/attention/problem.h"

/* The sum of the whole numbers from 1 to `last`, which is 0 if `last` is less than 1. */
static double triangle(double last) {
    return last > 0 ? last * (last + 1) / 2 : 0;
}

/* The pairs of a query at position p and a key j in which j <= p + offset. */
static double pairs_up_to(const attention_problem *problem, double offset) {
    double keys = problem->keys;
    double queries = problem->queries;
    return triangle(keys + offset) - triangle(keys + offset - queries) - triangle(offset) +
           triangle(offset - queries);
}

double attention_mean_visible_keys(const attention_problem *problem) {
    double pairs = pairs_up_to(problem, problem->after) - pairs_up_to(problem, -1.0 - problem->before);
    return pairs / problem->queries;
}

uint32_t attention_row_alignment(const attention_operand *operand) {
    /* A buffer with no address is bound, and so starts aligned. */
    uint64_t start = operand->range.offset + operand->range.buffer->report.address;
    uint64_t strides = operand->batch_stride | operand->head_stride | operand->row_stride;
    uint64_t bits = start | strides * ATTENTION_ELEMENT_BYTES | ATTENTION_VECTOR_BYTES;
    return (uint32_t)(bits & -bits); /* the lowest bit that is set */
}

bool attention_is_aligned(const attention_problem *problem) {
    uint32_t alignments = attention_row_alignment(&problem->q) | attention_row_alignment(&problem->k) |
                          attention_row_alignment(&problem->v) | attention_row_alignment(&problem->out);
    return (alignments | problem->depth * ATTENTION_ELEMENT_BYTES) % ATTENTION_VECTOR_BYTES == 0;
}

bool attention_has_addresses(const attention_problem *problem) {
    return range_address(problem->q.range) && range_address(problem->k.range) &&
           range_address(problem->v.range) && range_address(problem->out.range) &&
           (!attention_has_lengths(problem) || range_address(problem->key_lengths));
}
