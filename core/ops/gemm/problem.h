/* A GEMM that has passed every check, with its defaults filled in, and the facts that planners ask of it.
 *
 * A problem is one call's work. It has one product for each element of its batch. */
#ifndef TWINQ_OPS_GEMM_PROBLEM_H
#define TWINQ_OPS_GEMM_PROBLEM_H

#include "base/numbers.h"
#include "ops/common/element_types.h"
#include "runtime/memory/buffer.h"

enum {
    GEMM_LEVELS = 2, /* of a batch: inner and outer */
    GEMM_MAX_DIMENSION = INT32_MAX,
    GEMM_VECTOR_BYTES = 16, /* the widest load; the fast kernels need their inputs' rows aligned to it */
    GEMM_LEAST_GROUP = 32,  /* a group of quantized weights is a multiple of this */
};

/* A matrix as it is stored, with all its batches. In a matrix of i4, an "element" below is a byte that holds
 * two weights, so its columns, leading dimension and strides are half of the caller's. */
typedef struct gemm_matrix {
    /* From its first element to the end of its last. All zero if the GEMM touches nothing of the matrix. */
    twq_range range;
    twq_type type;
    uint32_t element_bytes;
    bool transposed;
    uint64_t rows, columns; /* as stored, so a transposed A has k rows */
    uint64_t leading;       /* elements from one row to the next; may exceed 32 bits */
    /* Elements from one product's matrix to the next, inner level first. 0 where the products share it. */
    uint64_t strides[GEMM_LEVELS];
} gemm_matrix;

/* The program's own epilogue, with its arguments. */
typedef struct gemm_epilogue {
    twq_kernel *function;      /* NULL if there is none */
    const twq_range *bindings; /* one for each of the function's slots */
    const void *params;
    uint64_t first_product; /* the number that the function sees for the problem's first product */
    uint64_t first_row;     /* likewise for its first row; 0 unless it is a part of a convolution */
} gemm_epilogue;

/* What makes a product a convolution: each row of its left factor is gathered from a window on an image.
 *
 * The matrix A then holds the images, with a row for each pixel and a column for each of a group's channels,
 * so it is not m x k. Row r and column d of the left factor are found like this, and are 0 outside the image:
 *
 *     r = (image * out_height + y) * out_width + x
 *     d = (i * filter_width + j) * a.columns + channel
 *     A's row = (image * height + y * stride_y + i * dilation_y - padding_top) * width
 *                               + x * stride_x + j * dilation_x - padding_left
 */
typedef struct gemm_window {
    uint32_t images;
    uint32_t height, width;
    uint32_t out_height, out_width;
    /* The rest are at most UINT16_MAX. */
    uint32_t filter_height, filter_width; /* 0 in a plain product */
    uint32_t stride_y, stride_x;
    uint32_t dilation_y, dilation_x;
    uint32_t padding_top, padding_left;
} gemm_window;

/* out = epilogue(activation(alpha * A * B + beta * C + bias)) */
typedef struct gemm_problem {
    uint64_t m, n, k;              /* at most GEMM_MAX_DIMENSION; k is set to 0 if alpha is 0 */
    uint64_t batches[GEMM_LEVELS]; /* 1 for a level that is not used */
    double alpha, beta;
    /* True for integer inputs if alpha and beta are whole numbers within i32, the activation is none or
     * ReLU, and the program has no epilogue of its own. The epilogue then uses i32 arithmetic that wraps, and
     * saturates to the output's type. Otherwise it uses f32, or f64 for f64 inputs, and rounds to nearest
     * even; an integer output saturates, and NaN gives 0. */
    bool exact;
    gemm_matrix a, b;
    gemm_matrix c; /* has no range if beta is 0; may be `out` itself */
    gemm_matrix out;
    gemm_matrix bias; /* one row of n; has no range if there is no bias */
    /* If B is quantized, each of its rows has a row here, with a scale for each `group_size` weights. It has
     * no range otherwise. A is then not transposed, and B is transposed and aligned to GEMM_VECTOR_BYTES. */
    gemm_matrix scales;
    uint64_t group_size;
    gemm_window window;
    gemm_epilogue epilogue;
    twq_type sum_type;
    twq_activation activation;
    twq_units units;
    uint32_t flags;
} gemm_problem;

/* The parts that matrices play in a problem. The output comes after all the inputs. */
typedef enum gemm_operand {
    GEMM_OPERAND_A,
    GEMM_OPERAND_B,
    GEMM_OPERAND_C,
    GEMM_OPERAND_BIAS,
    GEMM_OPERAND_SCALES,
    GEMM_OPERAND_OUT,
} gemm_operand;

static inline const gemm_matrix *gemm_operand_matrix(const gemm_problem *problem, gemm_operand operand) {
    switch (operand) {
    case GEMM_OPERAND_A:
        return &problem->a;
    case GEMM_OPERAND_B:
        return &problem->b;
    case GEMM_OPERAND_C:
        return &problem->c;
    case GEMM_OPERAND_BIAS:
        return &problem->bias;
    case GEMM_OPERAND_SCALES:
        return &problem->scales;
    case GEMM_OPERAND_OUT:
        return &problem->out;
    }
    UNREACHABLE();
}

/* The operand's name in messages, such as "A" or "the bias". */
const char *gemm_operand_name(gemm_operand operand);

/* Whether the GEMM reads or writes anything of the matrix. */
static inline bool gemm_is_used(const gemm_matrix *matrix) {
    return matrix->range.size > 0;
}

/* Whether the output has no elements, so that there is nothing to do. */
static inline bool gemm_is_empty(const gemm_problem *problem) {
    return !gemm_is_used(&problem->out);
}

/* Whether B holds quantized weights. If k is 0 it does not, and has A's type. */
static inline bool gemm_is_quantized(const gemm_problem *problem) {
    return gemm_is_used(&problem->scales);
}

/* Whether the left factor is gathered through the problem's window. */
static inline bool gemm_is_gathered(const gemm_problem *problem) {
    return problem->window.filter_width > 0;
}

static inline uint64_t gemm_product_count(const gemm_problem *problem) {
    return problem->batches[0] * problem->batches[1];
}

/* The tiles of this size that cover the output of one product. */
static inline uint64_t gemm_product_tiles(const gemm_problem *problem, twq_shape tile) {
    return divide_up(problem->m, tile.m) * divide_up(problem->n, tile.n);
}

/* Whether k is the index along the stored rows of an input. `input` is &problem->a or &problem->b. */
static inline bool gemm_rows_run_along_k(const gemm_problem *problem, const gemm_matrix *input) {
    return input == &problem->a ? !input->transposed : input->transposed;
}

/* The largest power of two, up to GEMM_VECTOR_BYTES, that divides the address of every row of every batch. A
 * matrix that is not used counts as fully aligned. */
uint32_t gemm_row_alignment(const gemm_matrix *matrix);

/* Whether every matrix has a device address. */
bool gemm_has_addresses(const gemm_problem *problem);

/* The bytes from a matrix's first element to the end of its last, in a batch with these counts. */
uint64_t gemm_span(const gemm_matrix *matrix, const uint64_t batches[GEMM_LEVELS]);

/* Alpha or beta as kernels take it: the bits of an i32 if the problem is exact, of an f64 if the sums are
 * f64, and else of an f32. */
uint64_t gemm_factor_bits(const gemm_problem *problem, double factor);

/* The problem without its epilogue: out = A * B + beta * C. */
gemm_problem gemm_without_epilogue(const gemm_problem *problem, double beta);

#endif
