/* twq_gemm_grouped: products of different shapes as one command. */
#include <string.h>

#include "base/options.h"
#include "ops/common/command.h"
#include "ops/gemm/check.h"
#include "ops/gemm/choose.h"
#include "ops/gemm/epilogue.h"
#include "ops/gemm/overlap.h"
#include "ops/gemm/pass.h"
#include "ops/gemm/summary.h"

static const operation_kind grouped_gemm_operation = {"grouped gemm", .runs_kernels = true,
                                                      .describe = gemm_describe_summary};

/* The checked products of a group, and how they will run. The arrays are in the operation's memory. */
typedef struct group_job {
    gemm_problem *problems;
    size_t count;
    const char *forced;       /* points to the caller's memory, so it is valid only while planning */
    gemm_plan plan;           /* if the products are multiplied together */
    gemm_plan *product_plans; /* if they run one by one */
} group_job;

static bool same_name(const char *first, const char *second) {
    return first && second ? strcmp(first, second) == 0 : first == second;
}

static twq_status add_product(operation *work, const twq_gemm_problem *product, group_job *group) {
    if (!product->desc) {
        return FAIL(TWQ_ERROR_INVALID, "desc is NULL");
    }
    twq_gemm_desc desc;
    TRY(READ_DESC(twq_gemm_desc, product->desc, &desc));
    if (desc.batch_levels > 0) {
        return FAIL(TWQ_ERROR_INVALID, "batch_levels is %zu, but a group has no batches", desc.batch_levels);
    }
    if (group->count > 0 && !same_name(desc.kernel, group->forced)) {
        return FAIL(TWQ_ERROR_INVALID, "its kernel differs from that of product 0");
    }
    group->forced = desc.kernel;
    gemm_arguments arguments = {product->shape, product->alpha, product->beta};
    TRY(gemm_check(queue_device(work->queue), &arguments, &desc, &group->problems[group->count]));
    TRY(gemm_keep_epilogue(work, &group->problems[group->count]));
    group->count++;
    return gemm_use_ranges(work, &desc);
}

static void drop_empty_products(group_job *group) {
    size_t kept = 0;
    for (size_t index = 0; index < group->count; index++) {
        if (gemm_is_empty(&group->problems[index])) {
            continue;
        }
        if (kept != index) {
            group->problems[kept] = group->problems[index];
        }
        kept++;
    }
    group->count = kept;
}

/* A group's tables have no room for scales, or for the arguments of the program's epilogue. */
static bool may_share_launch(const group_job *group) {
    for (size_t index = 0; index < group->count; index++) {
        if (gemm_is_quantized(&group->problems[index]) || group->problems[index].epilogue.function) {
            return false;
        }
    }
    return true;
}

static twq_status write_together(operation *work, const void *job, twq_range scratch) {
    const group_job *group = job;
    const gemm_planner *planner = group->plan.common.set->gemm;
    return planner->lower_group(work, group->problems, group->count, &group->plan, scratch);
}

static twq_status write_one_by_one(operation *work, const void *job, twq_range scratch) {
    const group_job *group = job;
    for (size_t index = 0; index < group->count; index++) {
        TRY(gemm_lower(work, &group->problems[index], &group->product_plans[index], scratch));
    }
    return TWQ_OK;
}

/* Plans each product by itself. They run in order, so they can all use the same scratch memory. */
static twq_status lower_one_by_one(operation *work, group_job *group) {
    group->product_plans = ARENA_NEW(&work->memory, gemm_plan, group->count);
    if (!group->product_plans) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    uint64_t scratch_bytes = 0;
    for (size_t index = 0; index < group->count; index++) {
        gemm_plan *plan = &group->product_plans[index];
        TRY(gemm_choose(queue_device(work->queue), &group->problems[index], group->forced, plan, NULL));
        scratch_bytes = max_u64(scratch_bytes, plan->common.scratch_bytes);
    }
    TRY(gemm_keep_summary(work, group->problems, group->count, group->product_plans, group->count));
    return operation_with_scratch(work, scratch_bytes, write_one_by_one, group, sizeof *group);
}

/* A group cannot be updated, so it keeps no recipe. Here the recipe is the products, and the argument
 * is their count. */
static twq_status lower(operation *work, const void *recipe, const void *arguments) {
    const twq_gemm_problem *products = recipe;
    size_t count = *(const size_t *)arguments;
    group_job group = {.problems = ARENA_NEW(&work->memory, gemm_problem, count)};
    if (!group.problems) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t index = 0; index < count; index++) {
        TRY(error_prefix(add_product(work, &products[index], &group), "product %zu", index));
    }
    TRY(gemm_check_agreement(group.problems, count));
    TRY(gemm_check_group_overlap(group.problems, count));
    TRY(gemm_check_group_epilogues(group.problems, count));
    drop_empty_products(&group);
    if (group.count == 0) {
        return TWQ_OK;
    }
    twq_device *device = queue_device(work->queue);
    bool together = false;
    if (may_share_launch(&group)) {
        TRY(gemm_choose_for_group(device, group.problems, group.count, group.forced, &group.plan, &together));
    }
    if (!together) {
        return lower_one_by_one(work, &group);
    }
    TRY(gemm_keep_summary(work, group.problems, group.count, &group.plan, 1));
    return operation_with_scratch(work, group.plan.common.scratch_bytes, write_together, &group,
                                  sizeof group);
}

twq_status twq_gemm_grouped(twq_queue *queue, const twq_gemm_problem *problems, size_t count) {
    REQUIRE(queue);
    twq_gemm_desc first = {0};
    if (count > 0) {
        REQUIRE(problems);
        TRY(READ_DESC(twq_gemm_desc, problems[0].desc, &first));
    }
    return command_enqueue(queue, &grouped_gemm_operation, first.label, lower, problems, &count);
}
