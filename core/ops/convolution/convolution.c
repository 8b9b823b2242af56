/* twq_convolve, and the description of its choices. */
#include "base/options.h"
#include "ops/common/choice.h"
#include "ops/common/command.h"
#include "ops/convolution/check.h"
#include "ops/convolution/parts.h"
#include "ops/convolution/summary.h"
#include "ops/gemm/choose.h"
#include "ops/gemm/epilogue.h"

static const operation_kind convolution_operation = {"convolution", .runs_kernels = true,
                                                     .describe = convolution_describe_summary};

/* If the problem is a plain product, only the plan's `product` is set. */
typedef struct convolution_job {
    convolution_problem problem;
    convolution_plan plan;
} convolution_job;

static void gather_plans(plan_list *plans, const void *problem) {
    for (const kernel_set *set; (set = plan_list_next_set(plans));) {
        if (set->convolution) {
            set->convolution->list(plans, problem);
        }
    }
}

static twq_status build_kernel(twq_device *device, const void *problem, const plan_header *plan,
                               twq_kernel **kernel) {
    gemm_launches launches;
    TRY(convolution_describe(device, problem, (const convolution_plan *)plan, &launches));
    *kernel = launches.kernel;
    return TWQ_OK;
}

static plan_source source_of(const convolution_problem *problem) {
    return gemm_is_gathered(problem)
               ? (plan_source){problem, sizeof(convolution_plan), gather_plans, build_kernel}
               : gemm_plan_source(problem);
}

static plan_demands demands_of(const twq_convolution_desc *desc) {
    return (plan_demands){desc->kernel, desc->kernel_set};
}

/* Fails if the caller demands matrix units, and no kernel of the device has them for the problem. */
static twq_status check_units(const twq_device *device, const convolution_problem *problem) {
    if (problem->units != TWQ_UNITS_MATRIX || gemm_is_empty(problem)) {
        return TWQ_OK;
    }
    plan_source source = source_of(problem);
    convolution_plan best;
    plan_list plans;
    plan_list_begin_best(&plans, device, NULL, &best.product.common, source.plan_size);
    source.gather(&plans, problem);
    if (plans.count == 0 && !plans.limit_name) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "%s has no matrix units for this convolution of %s",
                    device->info.id, twq_type_name(problem->a.type));
    }
    return TWQ_OK;
}

static twq_status write_steps(operation *work, const void *job, twq_range scratch) {
    const convolution_job *chosen = job;
    return gemm_is_gathered(&chosen->problem)
               ? convolution_lower(work, &chosen->problem, &chosen->plan, scratch)
               : gemm_lower(work, &chosen->problem, &chosen->plan.product, scratch);
}

static twq_status lower(operation *work, const void *recipe, const void *arguments) {
    const twq_convolution_desc *desc = recipe;
    const convolution_arguments *given = arguments;
    twq_device *device = queue_device(work->queue);
    convolution_job job = {0};
    convolution_problem *problem = &job.problem;
    TRY(convolution_check(device, given, desc, problem));
    TRY(check_units(device, problem));
    if (gemm_is_empty(problem)) {
        return TWQ_OK;
    }
    const twq_range inputs[] = {problem->a.range, problem->b.range, problem->c.range, problem->bias.range};
    TRY(gemm_keep_epilogue(work, problem));
    TRY(command_use_ranges(work, inputs, COUNT_OF(inputs), TWQ_ACCESS_READ));
    TRY(command_use_ranges(work, &problem->out.range, 1, TWQ_ACCESS_READ_WRITE));

    plan_source source = source_of(problem);
    plan_header *plan = &job.plan.product.common;
    TRY(plan_choose(device, &source, demands_of(desc), plan));
    TRY(convolution_keep_summary(work, &given->shape, desc, plan));
    return operation_with_scratch(work, plan->scratch_bytes, write_steps, &job, sizeof job);
}

twq_status twq_convolve(twq_queue *queue, twq_convolution_shape shape, double alpha, double beta,
                        const twq_convolution_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_convolution_desc own;
    TRY(READ_DESC(twq_convolution_desc, desc, &own));
    convolution_arguments arguments = {shape, alpha, beta};
    return command_enqueue(queue, &convolution_operation, own.label, lower, &own, &arguments);
}

static twq_status find_occupancy(twq_device *device, const convolution_problem *problem,
                                 const twq_choice *choice, twq_occupancy *occupancy) {
    if (gemm_is_empty(problem)) {
        return WRITE_INFO(twq_occupancy, occupancy, &(twq_occupancy){.struct_size = sizeof *occupancy});
    }
    plan_source source = source_of(problem);
    convolution_plan plan;
    gemm_launches launches;
    TRY(plan_choose(device, &source, (plan_demands){choice->name, choice->kernel_set}, &plan.product.common));
    TRY(gemm_is_gathered(problem) ? convolution_describe(device, problem, &plan, &launches)
                                  : gemm_describe(device, problem, &plan.product, &launches));
    return twq_kernel_get_occupancy(launches.kernel, launches.groups, occupancy);
}

static twq_status describe(twq_device *device, const convolution_arguments *arguments,
                           const twq_convolution_desc *desc, size_t index, twq_choice *choice,
                           twq_occupancy *occupancy) {
    convolution_problem problem;
    TRY(convolution_check(device, arguments, desc, &problem));
    TRY(check_units(device, &problem));
    plan_source source = source_of(&problem);
    twq_choice own = {.struct_size = sizeof own};
    TRY(plan_describe(device, gemm_is_empty(&problem) ? NULL : &source, demands_of(desc), index, &own));
    if (occupancy) {
        TRY(find_occupancy(device, &problem, &own, occupancy));
    }
    return WRITE_INFO(twq_choice, choice, &own);
}

twq_status twq_convolve_get_choice(twq_device *device, twq_convolution_shape shape, double alpha, double beta,
                                   const twq_convolution_desc *desc, size_t index, twq_choice *choice,
                                   twq_occupancy *occupancy) {
    REQUIRE(device);
    REQUIRE(desc);
    REQUIRE(choice);
    twq_convolution_desc own;
    TRY(READ_DESC(twq_convolution_desc, desc, &own));
    convolution_arguments arguments = {shape, alpha, beta};
    return command_name_error(describe(device, &arguments, &own, index, choice, occupancy),
                              convolution_operation.name, own.label);
}
