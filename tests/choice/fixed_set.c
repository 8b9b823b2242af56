#include "choice/fixed_set.h"

#include "ops/common/builtin.h"
#include "ops/gemm/pass.h"

static void offer(plan_list *plans, const gemm_problem *problem, const char *name, double microseconds,
                  twq_units units, bool for_group) {
    gemm_plan plan = {
        .common = {.name = name, .microseconds = microseconds},
        .units = units,
        .tile = {64, 64, 16},
        .split_k = 1,
    };
    if (gemm_allows(problem, units, true)) {
        (for_group ? gemm_offer_for_group : gemm_offer)(plans, problem, &plan);
    }
}

static void offer_all(plan_list *plans, const gemm_problem *problem, bool for_group) {
    if (problem->out.leading == problem->n || problem->m == 1) {
        offer(plans, problem, "plain", 100, TWQ_UNITS_ORDINARY, for_group);
    }
    offer(plans, problem, "small", problem->m < 64 ? 5 : 25, TWQ_UNITS_MATRIX, for_group);
    offer(plans, problem, "huge", 10, TWQ_UNITS_MATRIX, for_group);
    if (min_u64(gemm_row_alignment(&problem->a), gemm_row_alignment(&problem->b)) == GEMM_VECTOR_BYTES) {
        offer(plans, problem, "large", 12, TWQ_UNITS_MATRIX, for_group);
    }
}

static void list(plan_list *plans, const gemm_problem *problem) {
    offer_all(plans, problem, false);
}

static void list_group(plan_list *plans, const gemm_problem *problems, size_t count) {
    if (count > 1) {
        offer_all(plans, problems, true);
    }
}

static void list_second(plan_list *plans, const gemm_problem *problem) {
    offer(plans, problem, "other", 1, TWQ_UNITS_ORDINARY, false);
}

static twq_status build(twq_device *device, const gemm_plan *plan, twq_kernel **kernel) {
    static const char source[] = "#version 450\nlayout(local_size_x = 32) in;\nvoid main() {}\n";
    builtin_request request = {.desc =
                                   *TWQ_DESC(twq_kernel_desc, .glsl = source, .label = plan->common.name)};
    return builtin_get(device, &request, kernel);
}

static twq_status describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                           gemm_launches *launches) {
    (void)pass;
    *launches = (gemm_launches){.groups = {1, 1, 1}, .count = 1};
    return build(device, plan, &launches->kernel);
}

static twq_status multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    (void)pass;
    twq_kernel *kernel = NULL;
    TRY(build(queue_device(work->queue), plan, &kernel));
    return operation_launch(work, kernel, twq_groups(1, 1, 1), NULL, NULL);
}

static twq_status lower_group(operation *work, const gemm_problem *problems, size_t count,
                              const gemm_plan *plan, twq_range scratch) {
    (void)problems;
    (void)count;
    (void)scratch;
    return multiply(work, NULL, plan);
}

static bool runs_on(const twq_device *device) {
    (void)device;
    return true;
}

static const gemm_planner first_planner = {
    .list = list,
    .describe = describe,
    .multiply = multiply,
    .list_group = list_group,
    .lower_group = lower_group,
};

static const gemm_planner second_planner = {
    .list = list_second,
    .describe = describe,
    .multiply = multiply,
    .list_group = list_group,
    .lower_group = lower_group,
};

const kernel_set fixed_set = {.id = TWQ_KERNEL_SET_CUDA, .runs_on = runs_on, .gemm = &first_planner};
const kernel_set fixed_second_set = {
    .id = TWQ_KERNEL_SET_SHADERS, .runs_on = runs_on, .gemm = &second_planner};
