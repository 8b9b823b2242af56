/* A GEMM that has passed every check, with its defaults filled in. */
#ifndef TWINQ_OPS_GEMM_PROBLEM_H
#define TWINQ_OPS_GEMM_PROBLEM_H

#include "base/numbers.h"
#include "runtime/queue/operation.h"

enum {
    GEMM_LEVELS = 2,
    GEMM_MAX_DIMENSION = INT32_MAX,
    GEMM_VECTOR_BYTES = 16, /* the alignment of rows that the fast kernels need */
};

/* A matrix as it is stored, and its batches. */
typedef struct gemm_matrix {
    twq_range range; /* from its first element to the end of its last; all zero if nothing of it is touched */
    twq_type type;
    uint32_t element_bytes;
    bool transposed;
    uint64_t rows, columns;
    uint64_t leading;              /* in elements, at least `columns`; may exceed 32 bits */
    uint64_t strides[GEMM_LEVELS]; /* in elements, inner level first; 0 where the level's count is 1 */
} gemm_matrix;

/* out = activation(alpha * A * B + beta * C + bias), worked out in one of two ways:
 * - `exact`: in i32 arithmetic that wraps, then saturated to the output's type;
 * - else in f32, then rounded to nearest even, and saturated if the output is an integer (NaN gives 0). */
typedef struct gemm_problem {
    uint64_t m, n, k;              /* at most GEMM_MAX_DIMENSION; k is also 0 if alpha is */
    uint64_t batches[GEMM_LEVELS]; /* 1 for a level that is not used */
    double alpha, beta;
    bool exact; /* i8 inputs, alpha and beta whole numbers within i32, and no activation but ReLU */
    gemm_matrix a, b;
    gemm_matrix c; /* has no range if beta is 0; may be `out` itself */
    gemm_matrix out;
    gemm_matrix bias; /* one row of n; has no range if there is none */
    twq_type sum_type;
    twq_activation activation;
    twq_units units;
    uint32_t flags;
} gemm_problem;

/* Checks a desc that READ_DESC has read. */
twq_status gemm_check(const twq_device *device, twq_shape shape, double alpha, double beta,
                      const twq_gemm_desc *desc, gemm_problem *problem);

/* For the checked products of a group. */
twq_status gemm_check_agreement(const gemm_problem *problems, size_t count);

static inline uint64_t gemm_products(const gemm_problem *problem) {
    return problem->batches[0] * problem->batches[1];
}

static inline bool gemm_is_empty(const gemm_problem *problem) {
    return problem->out.range.size == 0;
}

/* Whether every row of every batch starts at a multiple of `alignment` bytes, a power of two. True for a
 * matrix with no range. */
bool gemm_is_aligned(const gemm_matrix *matrix, uint64_t alignment);

/* The bytes from a matrix's first element to the end of its last, over this many batches. */
uint64_t gemm_span(const gemm_matrix *matrix, const uint64_t batches[GEMM_LEVELS]);

#endif
