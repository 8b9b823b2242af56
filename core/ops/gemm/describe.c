/* twq_gemm_get_choice: describes a problem's plans without running them. */
#include "base/options.h"
#include "ops/common/choice.h"
#include "ops/common/command.h"
#include "ops/gemm/check.h"
#include "ops/gemm/choose.h"
#include "ops/gemm/pass.h"

static twq_status describe_plan(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                twq_gemm_choice *choice, twq_occupancy *occupancy) {
    gemm_launches launches;
    TRY(gemm_describe(device, problem, plan, &launches));
    twq_kernel_info kernel = {.struct_size = sizeof kernel};
    TRY(twq_kernel_get_info(launches.kernel, &kernel));

    plan_format_name(&plan->common, choice->name, sizeof choice->name);
    choice->kernel_set = plan->common.set->id;
    choice->units = plan->units;
    choice->launch_count = (uint32_t)min_u64(gemm_pass_count(problem, plan) * launches.count, UINT32_MAX);
    choice->scratch_bytes = plan->common.scratch_bytes;
    choice->tile = plan->tile;
    choice->split_k = plan->split_k;
    choice->groups = launches.groups;
    choice->workgroup_size = kernel.workgroup_size;
    choice->registers = kernel.registers;
    choice->shared_bytes = kernel.shared_bytes;
    choice->local_bytes = kernel.local_bytes;
    choice->spills = kernel.spills;
    return twq_kernel_get_occupancy(launches.kernel, launches.groups, occupancy);
}

/* The plan that twq_gemm runs comes first, and the others follow in the order of their estimates. */
static twq_status describe_listed(twq_device *device, const gemm_problem *problem, const char *forced,
                                  const plan_list *plans, size_t index, twq_gemm_choice *choice,
                                  twq_occupancy *occupancy) {
    choice->choice_count = plans->count;
    TRY(plan_check_index(index, plans->count));
    gemm_plan chosen;
    TRY(gemm_choose(device, problem, forced, &chosen, &choice->tuning));
    return describe_plan(device, problem, plan_list_at_after(plans, &chosen.common, index), choice,
                         occupancy);
}

static twq_status describe_choice(twq_device *device, const gemm_arguments *arguments,
                                  const twq_gemm_desc *desc, size_t index, twq_gemm_choice *choice,
                                  twq_occupancy *occupancy) {
    gemm_problem problem;
    TRY(device_check(device));
    TRY(gemm_check(device, arguments, desc, &problem));
    if (gemm_is_empty(&problem)) {
        /* An empty output has one choice, which launches nothing. */
        *choice = (twq_gemm_choice){sizeof *choice, .name = "empty", .choice_count = 1, .split_k = 1};
        return plan_check_index(index, choice->choice_count);
    }
    plan_list plans;
    twq_status status = gemm_list(device, &problem, desc->kernel, &plans);
    if (status == TWQ_OK) {
        status = describe_listed(device, &problem, desc->kernel, &plans, index, choice, occupancy);
    }
    plan_list_free(&plans);
    return status;
}

twq_status twq_gemm_get_choice(twq_device *device, const twq_gemm_problem *problem, size_t index,
                               twq_gemm_choice *choice, twq_occupancy *occupancy) {
    REQUIRE(device);
    REQUIRE(problem);
    REQUIRE(problem->desc);
    REQUIRE(choice);
    twq_gemm_desc desc;
    TRY(READ_DESC(twq_gemm_desc, problem->desc, &desc));
    gemm_arguments arguments = {problem->shape, problem->alpha, problem->beta};
    twq_gemm_choice own = {.struct_size = sizeof own};
    twq_occupancy own_occupancy = {.struct_size = sizeof own_occupancy};
    twq_status status = describe_choice(device, &arguments, &desc, index, &own, &own_occupancy);
    TRY(command_name_error(status, "gemm", desc.label));
    TRY(WRITE_INFO(twq_gemm_choice, choice, &own));
    return occupancy ? WRITE_INFO(twq_occupancy, occupancy, &own_occupancy) : TWQ_OK;
}
