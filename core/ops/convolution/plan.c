/* Completes the plans that planners offer: the size of a part, its passes, and scratch memory. */
#include "ops/convolution/plan.h"

#include "ops/common/scratch.h"
#include "ops/convolution/parts.h"

/* Whether a kernel can reach the images of a part. The filter is the same in every part, and passes over
 * fewer groups are what make that smaller. */
static bool images_fit(plan_list *plans, const convolution_problem *part, uint64_t max_span) {
    uint64_t widest = max_u64(part->a.range.size, max_u64(part->c.range.size, part->out.range.size));
    if (max_span > 0 && widest > max_span) {
        plan_list_note_limit(plans, max_span,
                             "bytes in one row of the output, and in the input's rows under it");
        return false;
    }
    return true;
}

/* Sets the passes and the scratch bytes for the plan's current parts, and says whether those are within every
 * limit. */
static bool part_fits(plan_list *plans, const convolution_problem *problem, convolution_plan *plan) {
    gemm_plan *product = &plan->product;
    convolution_problem part = convolution_largest_part(problem, plan);
    if (!images_fit(plans, &part, product->max_span) || !gemm_fit_pass(plans, &part, product)) {
        return false;
    }
    if (plan->padded_channels > 0) {
        product->common.scratch_bytes +=
            scratch_part_bytes(part.b.range.size) + scratch_part_bytes(part.a.range.size);
    }
    return product->common.scratch_bytes <= scratch_limit(plans->device);
}

/* Starts with the whole convolution as one part, and halves it, images first, until it fits. */
static bool fit_part(plan_list *plans, const convolution_problem *problem, convolution_plan *plan) {
    plan->part_images = problem->window.images;
    plan->part_rows = problem->window.out_height;
    while (!part_fits(plans, problem, plan)) {
        uint32_t *count = plan->part_images > 1 ? &plan->part_images : &plan->part_rows;
        if (*count == 1 || plan->product.max_span == 0) {
            return false;
        }
        *count = (uint32_t)divide_up(*count, 2);
    }
    return true;
}

void convolution_offer(plan_list *plans, const convolution_problem *problem, const convolution_plan *plan) {
    static const char *const suffixes[2][2] = {{"", "+split"}, {"+pad", "+pad+split"}};
    bool pads = plan->padded_channels > 0;
    uint64_t k = pads ? convolution_taps(problem) * plan->padded_channels : problem->k;
    if (!plan_list_wants(plans, plan->product.common.microseconds) || k > GEMM_MAX_DIMENSION) {
        return;
    }
    convolution_plan completed = *plan;
    plan_header *common = &completed.product.common;
    if (completed.product.split_depth == 0) {
        gemm_settle_split(k, &completed.product);
    }
    if (fit_part(plans, problem, &completed) &&
        (common->scratch_bytes == 0 || gemm_allows_scratch(problem))) {
        common->suffix = suffixes[pads][gemm_splits(&completed.product)];
        plan_list_add(plans, common);
    }
}
