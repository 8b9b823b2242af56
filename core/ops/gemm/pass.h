/* Passes, and the layout of a plan's scratch memory.
 *
 * A pass is one round of a plan's phases over a part of the batch. Most problems need only one. Each pass
 * uses the same scratch memory, laid out like this; a part that the plan does not need takes no room:
 *
 *     | repacked A | repacked B | partial sums of split 0 | of split 1 | ... |
 */
#ifndef TWINQ_OPS_GEMM_PASS_H
#define TWINQ_OPS_GEMM_PASS_H

#include "ops/gemm/plan.h"

/* The rows of a repacked input, and of partial sums, are padded to a multiple of this. */
enum { GEMM_PADDED_ROW_BYTES = 128 };

struct gemm_pass {
    /* The pass's part of the batch. Its A and B are the repacked copies, where the plan makes those. */
    gemm_problem problem;
    gemm_matrix source_a, source_b; /* the caller's A and B, which repacking reads */
    /* The scales of a quantized source_b. Once that is repacked, `problem` has none. */
    gemm_matrix source_scales;

    /* If k is split: the partial sums of split 0. Those of split s start s * split_bytes further on, and the
     * range covers them all. */
    gemm_matrix partials;
    uint64_t split_bytes;
};

/* The repacked copy of an input, which is &problem->a or &problem->b. It has padded rows, and no gaps between
 * its batches; an input that products share stays shared. Quantized weights are widened to the type of A. Its
 * range has a size, but no buffer yet. */
gemm_matrix gemm_repacked_input(const gemm_problem *problem, const gemm_matrix *input, const gemm_plan *plan,
                                const uint64_t batches[GEMM_LEVELS]);

/* The scratch memory that the repacked inputs and the partial sums take, for a batch with these counts. */
uint64_t gemm_scratch_bytes(const gemm_problem *problem, const gemm_plan *plan,
                            const uint64_t batches[GEMM_LEVELS]);

/* Makes the pass that starts at the product `first`. If it is only to be described, `scratch`
 * may be empty. */
void gemm_make_pass(const gemm_problem *problem, const gemm_plan *plan, const uint64_t first[GEMM_LEVELS],
                    twq_range scratch, gemm_pass *pass);

/* What the multiplying phase of a pass computes: the pass's own problem, or bare partial sums if
 * k is split. */
gemm_problem gemm_multiplied_problem(const gemm_pass *pass, const gemm_plan *plan);

static inline uint64_t gemm_pass_count(const gemm_problem *problem, const gemm_plan *plan) {
    return divide_up(problem->batches[0], plan->pass[0]) * divide_up(problem->batches[1], plan->pass[1]);
}

/* Describes the launches of a plan's first pass, and builds all their kernels. */
twq_status gemm_describe(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                         gemm_launches *launches);

/* Adds the launches of every pass of a plan to an operation. */
twq_status gemm_lower(operation *work, const gemm_problem *problem, const gemm_plan *plan, twq_range scratch);

#endif
