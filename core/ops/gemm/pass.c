#include "ops/gemm/pass.h"

#include "ops/common/scratch.h"

/* The matrix with padded rows and no gaps between its batches. Its range has a size, but no buffer. */
static gemm_matrix padded(gemm_matrix matrix, const uint64_t batches[GEMM_LEVELS]) {
    uint64_t row_bytes = round_up(matrix.columns * matrix.element_bytes, GEMM_PADDED_ROW_BYTES);
    matrix.leading = row_bytes >> __builtin_ctz(matrix.element_bytes);
    uint64_t elements = scratch_multiply(matrix.rows, matrix.leading);
    for (int level = 0; level < GEMM_LEVELS; level++) {
        bool distinct = matrix.strides[level] != 0 && batches[level] > 1;
        matrix.strides[level] = distinct ? elements : 0;
        elements = scratch_multiply(elements, distinct ? batches[level] : 1);
    }
    matrix.range = (twq_range){.size = elements * matrix.element_bytes};
    return matrix;
}

gemm_matrix gemm_repacked_input(const gemm_problem *problem, const gemm_matrix *input, const gemm_plan *plan,
                                const uint64_t batches[GEMM_LEVELS]) {
    gemm_matrix copy = *input;
    if (input == &problem->b && gemm_is_quantized(problem)) {
        copy.type = problem->a.type;
        copy.element_bytes = problem->a.element_bytes;
        copy.columns = problem->k;
    }
    if (plan->repacks_along_k && !gemm_rows_run_along_k(problem, input)) {
        copy.transposed = !input->transposed;
        copy.rows = input->columns;
        copy.columns = input->rows;
    }
    return padded(copy, batches);
}

/* The partial sums of one split. */
static gemm_matrix partial_sums(const gemm_problem *problem, const uint64_t batches[GEMM_LEVELS]) {
    gemm_matrix sums = problem->out;
    sums.type = problem->sum_type;
    sums.element_bytes = element_type_of(sums.type)->bytes;
    return padded(sums, batches);
}

uint64_t gemm_scratch_bytes(const gemm_problem *problem, const gemm_plan *plan,
                            const uint64_t batches[GEMM_LEVELS]) {
    uint64_t total = 0;
    if (plan->repack_a) {
        total += scratch_part_bytes(gemm_repacked_input(problem, &problem->a, plan, batches).range.size);
    }
    if (plan->repack_b) {
        total += scratch_part_bytes(gemm_repacked_input(problem, &problem->b, plan, batches).range.size);
    }
    if (gemm_splits(plan)) {
        uint64_t split_bytes = partial_sums(problem, batches).range.size;
        total += scratch_part_bytes(scratch_multiply(split_bytes, plan->split_k));
    }
    return total;
}

/* Narrows a matrix to the products of a pass, which starts at `first` and has these counts. */
static void narrow(gemm_matrix *matrix, const uint64_t first[GEMM_LEVELS],
                   const uint64_t batches[GEMM_LEVELS]) {
    if (!gemm_is_used(matrix)) {
        return;
    }
    for (int level = 0; level < GEMM_LEVELS; level++) {
        matrix->range.offset += first[level] * matrix->strides[level] * matrix->element_bytes;
        matrix->strides[level] = batches[level] > 1 ? matrix->strides[level] : 0;
    }
    matrix->range.size = gemm_span(matrix, batches);
}

/* Replaces an input of `part` by its repacked copy in the next piece of scratch memory. */
static void move_to_scratch(const gemm_problem *part, gemm_matrix *input, const gemm_plan *plan,
                            twq_range *scratch) {
    *input = gemm_repacked_input(part, input, plan, part->batches);
    input->range = scratch_take(scratch, input->range.size);
}

void gemm_make_pass(const gemm_problem *problem, const gemm_plan *plan, const uint64_t first[GEMM_LEVELS],
                    twq_range scratch, gemm_pass *pass) {
    *pass = (gemm_pass){.problem = *problem};
    gemm_problem *part = &pass->problem;
    for (int level = 0; level < GEMM_LEVELS; level++) {
        part->batches[level] = min_u64(plan->pass[level], problem->batches[level] - first[level]);
    }
    gemm_matrix *matrices[] = {&part->a, &part->b, &part->c, &part->out, &part->bias, &part->scales};
    for (size_t index = 0; index < COUNT_OF(matrices); index++) {
        narrow(matrices[index], first, part->batches);
    }
    pass->source_a = part->a;
    pass->source_b = part->b;
    pass->source_scales = part->scales;
    part->epilogue.first_product = first[1] * problem->batches[0] + first[0];

    if (plan->repack_a) {
        move_to_scratch(part, &part->a, plan, &scratch);
    }
    if (plan->repack_b) {
        move_to_scratch(part, &part->b, plan, &scratch);
        part->scales.range = (twq_range){0};
    }
    if (gemm_splits(plan)) {
        pass->partials = partial_sums(part, part->batches);
        pass->split_bytes = pass->partials.range.size;
        pass->partials.range = scratch_take(&scratch, pass->split_bytes * plan->split_k);
    }
}

gemm_problem gemm_multiplied_problem(const gemm_pass *pass, const gemm_plan *plan) {
    if (!gemm_splits(plan)) {
        return pass->problem;
    }
    gemm_problem sums = gemm_without_epilogue(&pass->problem, 0);
    sums.out = pass->partials;
    return sums;
}

twq_status gemm_describe(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                         gemm_launches *launches) {
    const uint64_t first_product[GEMM_LEVELS] = {0};
    gemm_pass pass;
    gemm_make_pass(problem, plan, first_product, (twq_range){0}, &pass);
    return plan->common.set->gemm->describe(device, &pass, plan, launches);
}

static twq_status lower_pass(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    const gemm_planner *planner = plan->common.set->gemm;
    if (gemm_repacks(plan)) {
        TRY(planner->repack(work, pass, plan));
    }
    TRY(planner->multiply(work, pass, plan));
    if (gemm_splits(plan)) {
        TRY(planner->sum(work, pass, plan));
    }
    return TWQ_OK;
}

twq_status gemm_lower(operation *work, const gemm_problem *problem, const gemm_plan *plan,
                      twq_range scratch) {
    uint64_t first[GEMM_LEVELS];
    for (first[1] = 0; first[1] < problem->batches[1]; first[1] += plan->pass[1]) {
        for (first[0] = 0; first[0] < problem->batches[0]; first[0] += plan->pass[0]) {
            gemm_pass pass;
            gemm_make_pass(problem, plan, first, scratch, &pass);
            TRY(lower_pass(work, &pass, plan));
        }
    }
    return TWQ_OK;
}
