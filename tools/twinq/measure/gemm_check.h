/* Checks a GEMM's output against sums in double precision. It reads rows from all over the output. Every
 * element in them must be a number, and their ends and a random sample must be right. */
#ifndef TWINQ_COMMAND_MEASURE_GEMM_CHECK_H
#define TWINQ_COMMAND_MEASURE_GEMM_CHECK_H

#include "measure/data.h"

#include <stdbool.h>

/* What the buffers of a product's inputs are filled with. Only those that it has are needed. */
typedef struct gemm_inputs {
    const data *a, *b, *c, *bias, *scales;
    /* Whether GELU gets the whole error that the hardware's tanh may have. cuBLASLt does, and twq_gemm is
     * held to less. */
    bool allows_fast_tanh;
    /* If the product has an epilogue of its own, this returns what that multiplies an element by. */
    double (*factor)(const void *state, const twq_gemm_problem *product, uint64_t row, uint64_t column);
    const void *factor_state;
} gemm_inputs;

/* Checks one product, whose C, if any, is apart from its output. Its desc's batches are ignored. It is number
 * `index` of `count` that are checked, which share the effort among them.
 *
 * Returns NULL if the output is right, and else what is wrong. Release that with free. */
char *gemm_check_product(twq_queue *queue, const twq_gemm_problem *product, const gemm_inputs *inputs,
                         size_t index, size_t count);

#endif
