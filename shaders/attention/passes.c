#include "shaders/attention/passes.h"

#include "ops/common/scratch.h"
#include "shaders/attention/geometry.h"
#include "shaders/attention/params.h"

uint64_t attention_shader_partial_bytes(const attention_problem *problem, const attention_plan *plan) {
    if (!attention_shader_combines(problem, plan)) {
        return 0;
    }
    uint64_t one =
        ATTENTION_PARTIAL_HEADER_BYTES + round_up(problem->depth, ATTENTION_CHUNK_ELEMENTS) * sizeof(float);
    return scratch_multiply(attention_output_rows(problem), one * plan->splits);
}

/* Narrows an operand to the `sequences` and `heads` that begin at `sequence` and `head`. */
static void cut_operand(attention_operand *operand, uint64_t sequence, uint64_t sequences, uint64_t head,
                        uint64_t heads, uint64_t head_elements) {
    uint64_t skipped = sequence * operand->batch_stride + head * operand->head_stride;
    operand->batch_stride = sequences > 1 ? operand->batch_stride : 0;
    operand->head_stride = heads > 1 ? operand->head_stride : 0;
    uint64_t last_head = (sequences - 1) * operand->batch_stride + (heads - 1) * operand->head_stride;
    operand->range.offset += skipped * ATTENTION_ELEMENT_BYTES;
    operand->range.size = (last_head + head_elements) * ATTENTION_ELEMENT_BYTES;
}

static uint64_t head_elements(const attention_problem *problem, const attention_operand *operand,
                              uint32_t rows) {
    return (rows - 1) * operand->row_stride + problem->depth;
}

attention_problem attention_shader_pass(const attention_problem *problem, const attention_plan *plan,
                                        uint32_t sequence, uint32_t key_head) {
    uint32_t group = attention_group(problem);
    attention_problem pass = *problem;
    pass.batch = (uint32_t)min_u64(plan->words[ATTENTION_PASS_SEQUENCES], problem->batch - sequence);
    pass.key_heads = (uint32_t)min_u64(plan->words[ATTENTION_PASS_KEY_HEADS], problem->key_heads - key_head);
    pass.heads = pass.key_heads * group;
    attention_operand *by_query[] = {&pass.q, &pass.out};
    attention_operand *by_key[] = {&pass.k, &pass.v};
    for (size_t index = 0; index < COUNT_OF(by_query); index++) {
        cut_operand(by_query[index], sequence, pass.batch, (uint64_t)key_head * group, pass.heads,
                    head_elements(problem, by_query[index], problem->queries));
        cut_operand(by_key[index], sequence, pass.batch, key_head, pass.key_heads,
                    head_elements(problem, by_key[index], (uint32_t)max_u64(problem->keys, 1)));
    }
    if (attention_has_lengths(problem)) {
        pass.key_lengths.offset += sequence * sizeof(uint32_t);
        pass.key_lengths.size = pass.batch * sizeof(uint32_t);
    }
    return pass;
}

static bool is_within(plan_list *plans, uint64_t value, uint64_t limit, const char *name) {
    if (value > limit) {
        plan_list_note_limit(plans, limit, name);
    }
    return value <= limit;
}

/* A binding starts at an aligned offset before its operand, and ends at a whole word after it. */
static uint64_t max_span(const twq_device_info *info, const attention_plan *plan) {
    uint64_t padding = (uint64_t)info->binding_alignment + ATTENTION_VECTOR_BYTES;
    return attention_shader_is_bound(plan) ? min_u64(info->max_binding_bytes, UINT32_MAX) - padding
                                           : UINT64_MAX;
}

/* Sets the scratch bytes for the plan's present passes, and says whether those are within every limit. */
static bool pass_fits(plan_list *plans, const attention_problem *problem, attention_plan *plan) {
    attention_problem pass = attention_shader_pass(problem, plan, 0, 0);
    uint64_t span = max_span(&plans->device->info, plan);
    const attention_operand *operands[] = {&pass.q, &pass.k, &pass.v, &pass.out};
    for (size_t index = 0; index < COUNT_OF(operands); index++) {
        const attention_operand *operand = operands[index];
        if (!is_within(plans, max_u64(operand->batch_stride, operand->head_stride), UINT32_MAX,
                       "elements in a head stride") ||
            !is_within(plans, operand->row_stride, INT32_MAX, "elements in a row stride") ||
            !is_within(plans, operand->range.size, span, "bytes that an operand spans for one key head")) {
            return false;
        }
    }
    uint64_t lengths = attention_shader_copies_lengths(problem, plan) ? pass.key_lengths.size : 0;
    plan->common.scratch_bytes = scratch_part_bytes(lengths) + attention_shader_partial_bytes(&pass, plan);
    return is_within(plans, attention_output_rows(&pass), INT32_MAX, "rows of Q for one key head") &&
           is_within(plans, plan->common.scratch_bytes, min_u64(scratch_limit(plans->device), span),
                     "bytes of scratch memory for the partial results of one key head");
}

/* Starts with the whole problem as one pass, and halves it, sequences first, until it fits. */
bool attention_shader_fit_passes(plan_list *plans, const attention_problem *problem, attention_plan *plan) {
    uint32_t *sequences = &plan->words[ATTENTION_PASS_SEQUENCES];
    uint32_t *key_heads = &plan->words[ATTENTION_PASS_KEY_HEADS];
    *sequences = problem->batch;
    *key_heads = problem->key_heads;
    while (!pass_fits(plans, problem, plan)) {
        uint32_t *count = *sequences > 1 ? sequences : key_heads;
        if (*count == 1) {
            return false;
        }
        *count = (uint32_t)divide_up(*count, 2);
    }
    return true;
}
