/* An attention that has passed every check, with its defaults filled in, and the facts that planners ask of
 * it.
 *
 * All the masks are one band. In a sequence of `length` keys, query i has the position
 * p = length - queries + i, and sees key j if
 *
 *     0 <= j < length   and   p - before <= j <= p + after
 *
 * The dimensions are small enough that every term of this fits an int32_t. */
#ifndef TWINQ_OPS_ATTENTION_PROBLEM_H
#define TWINQ_OPS_ATTENTION_PROBLEM_H

#include "base/numbers.h"
#include "runtime/memory/buffer.h"

enum {
    ATTENTION_MAX_DIMENSION = 1 << 30,
    ATTENTION_MAX_DEPTH = 256,
    ATTENTION_ELEMENT_BYTES = 2, /* of both types */
    ATTENTION_VECTOR_BYTES = 16, /* the widest load; the fast kernels need rows that are aligned to it */
};

/* Q, K, V or the output. The strides count elements, and may exceed 32 bits. The batch and head strides are 0
 * where there is only one sequence or head, or where those share an input. The row stride is never less than
 * the depth. With a single row it is a multiple of ATTENTION_VECTOR_BYTES. */
typedef struct attention_operand {
    twq_range range; /* from its first element to the end of its last */
    uint64_t batch_stride, head_stride, row_stride;
} attention_operand;

typedef struct attention_problem {
    uint32_t batch, heads, key_heads, queries, keys, depth;
    twq_type type;
    float scale; /* positive */
    /* The band. Where no mask limits it, `before` is `keys` and `after` is `queries`. They are never more. */
    uint32_t before, after;
    /* If `keys` is 0, K and V have Q's range, so that a kernel has something to bind. */
    attention_operand q, k, v, out;
    twq_range key_lengths; /* `batch` values, which a kernel clamps to `keys`; all zero if there are none */
} attention_problem;

/* Whether the output has no elements, so that there is nothing to do. */
static inline bool attention_is_empty(const attention_problem *problem) {
    return problem->out.range.size == 0;
}

static inline bool attention_has_lengths(const attention_problem *problem) {
    return problem->key_lengths.size > 0;
}

/* The number of heads of Q that share a head of K and V. Head h uses key head h / group. */
static inline uint32_t attention_group(const attention_problem *problem) {
    return problem->heads / problem->key_heads;
}

/* The rows of the whole output. */
static inline uint64_t attention_output_rows(const attention_problem *problem) {
    return (uint64_t)problem->batch * problem->heads * problem->queries;
}

/* The most keys that `queries` neighbouring queries see between them. */
static inline uint64_t attention_band_keys(const attention_problem *problem, uint64_t queries) {
    return min_u64(problem->keys, queries + problem->before + problem->after);
}

/* The mean number of keys that a query sees, if every sequence has all the keys. */
double attention_mean_visible_keys(const attention_problem *problem);

/* The largest power of two, up to ATTENTION_VECTOR_BYTES, that divides the address of every row of the
 * operand. The depth does not count. */
uint32_t attention_row_alignment(const attention_operand *operand);

/* Whether every row of all four operands is a whole number of aligned ATTENTION_VECTOR_BYTES. */
bool attention_is_aligned(const attention_problem *problem);

/* Whether the operands and the lengths all have device addresses. */
bool attention_has_addresses(const attention_problem *problem);

#endif
