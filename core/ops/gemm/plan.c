/* Completes the plans that planners offer: the depth of each split, the size of a pass,
 * and scratch memory. */
#include "ops/gemm/plan.h"

#include "ops/common/scratch.h"
#include "ops/gemm/pass.h"

void gemm_settle_split(uint64_t k, gemm_plan *plan) {
    if (gemm_splits(plan) && k > 0) {
        plan->split_depth = round_up(divide_up(k, plan->split_k), plan->tile.k);
        plan->split_k = (uint32_t)divide_up(k, plan->split_depth);
    } else {
        plan->split_depth = round_up(k, plan->tile.k);
        plan->split_k = 1;
    }
}

static uint64_t widest_span(const gemm_problem *problem, const uint64_t batches[GEMM_LEVELS]) {
    uint64_t widest = 0;
    for (gemm_operand operand = 0; operand <= GEMM_OPERAND_OUT; operand++) {
        widest = max_u64(widest, gemm_span(gemm_operand_matrix(problem, operand), batches));
    }
    return widest;
}

/* Sets the scratch bytes for the plan's current pass, and says whether that pass is within every limit. */
static bool pass_fits(plan_list *plans, const gemm_problem *problem, gemm_plan *plan) {
    uint64_t scratch_bytes = gemm_scratch_bytes(problem, plan, plan->pass);
    plan->common.scratch_bytes = scratch_bytes;
    if (scratch_bytes > 0 && scratch_bytes > scratch_limit(plans->device)) {
        return false;
    }
    if (plan->max_products > 0 && plan->pass[0] * plan->pass[1] > plan->max_products) {
        return false;
    }
    if (plan->max_span > 0 && max_u64(scratch_bytes, widest_span(problem, plan->pass)) > plan->max_span) {
        plan_list_note_limit(plans, plan->max_span, "bytes from a matrix's first element to its last");
        return false;
    }
    return true;
}

bool gemm_fit_pass(plan_list *plans, const gemm_problem *problem, gemm_plan *plan) {
    plan->pass[0] = problem->batches[0];
    plan->pass[1] = plan->one_level ? 1 : problem->batches[1];
    while (!pass_fits(plans, problem, plan)) {
        int level = plan->pass[1] > 1 ? 1 : 0;
        if (plan->pass[level] == 1) {
            return false;
        }
        plan->pass[level] = divide_up(plan->pass[level], 2);
    }
    return true;
}

static void add_if_allowed(plan_list *plans, const gemm_problem *problem, gemm_plan *plan) {
    static const char *const suffixes[2][2] = {{"", "+split"}, {"+pack", "+pack+split"}};
    if (plan->common.scratch_bytes == 0 || gemm_allows_scratch(problem)) {
        plan->common.suffix = suffixes[gemm_repacks(plan)][gemm_splits(plan)];
        plan_list_add(plans, &plan->common);
    }
}

void gemm_offer(plan_list *plans, const gemm_problem *problem, const gemm_plan *plan) {
    if (!plan_list_wants(plans, plan->common.microseconds)) {
        return;
    }
    gemm_plan completed = *plan;
    gemm_settle_split(problem->k, &completed);
    if (gemm_fit_pass(plans, problem, &completed)) {
        add_if_allowed(plans, problem, &completed);
    }
}

void gemm_offer_for_group(plan_list *plans, const gemm_problem *first, const gemm_plan *plan) {
    if (plan->common.scratch_bytes <= scratch_limit(plans->device)) {
        gemm_plan completed = *plan;
        completed.for_group = true;
        add_if_allowed(plans, first, &completed);
    }
}
