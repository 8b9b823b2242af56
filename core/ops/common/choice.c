#include "ops/common/choice.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/options.h"
#include "runtime/device/device.h"

twq_status plan_check_demands(plan_demands demands) {
    if (demands.kernel_set > TWQ_KERNEL_SET_SHADERS) {
        return FAIL(TWQ_ERROR_INVALID, "kernel_set is %" PRIu64 ", which is not a twq_kernel_set",
                    demands.kernel_set);
    }
    return TWQ_OK;
}

/* The caller frees the list, after a failure too. */
static twq_status list_all(const twq_device *device, const plan_source *source, plan_demands demands,
                           plan_list *plans) {
    plan_list_begin_all(plans, device, demands.kernel, source->plan_size);
    plans->only_set = demands.kernel_set;
    source->gather(plans, source->problem);
    return plans->status;
}

/* Explains why `plans`, a list with no forced name, is empty. */
static twq_status refuse_problem(const plan_list *plans) {
    const char *id = plans->device->info.id;
    if (plans->limit_name) {
        return FAIL(TWQ_ERROR_LIMIT, "the problem is past a limit of %s: at most %" PRIu64 " %s", id,
                    plans->limit, plans->limit_name);
    }
    if (plans->only_set) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "kernel_set asks for %s, but %s has none for this problem",
                    plans->only_set == TWQ_KERNEL_SET_CUDA ? "a CUDA kernel" : "a shader", id);
    }
    return FAIL(TWQ_ERROR_UNSUPPORTED, "this problem needs a shader, but %s cannot compile shaders", id);
}

/* Fails for a problem that was left with no plan. It lists the plans again without the forced name, to learn
 * whether the name or the problem is at fault. */
static twq_status refuse(const twq_device *device, const plan_source *source, plan_demands demands) {
    plan_list plans;
    twq_status status = list_all(device, source, (plan_demands){.kernel_set = demands.kernel_set}, &plans);
    if (status == TWQ_OK) {
        status = plans.count > 0 ? plan_list_refuse_name(&plans, demands.kernel) : refuse_problem(&plans);
    }
    plan_list_free(&plans);
    return status;
}

twq_status plan_choose(twq_device *device, const plan_source *source, plan_demands demands,
                       plan_header *best) {
    TRY(plan_check_demands(demands));
    plan_list plans;
    plan_list_begin_best(&plans, device, demands.kernel, best, source->plan_size);
    plans.only_set = demands.kernel_set;
    source->gather(&plans, source->problem);
    if (plans.count == 0) {
        return refuse(device, source, demands);
    }
    return !demands.kernel && device->reports_spills ? plan_avoid_spills(device, source, best) : TWQ_OK;
}

twq_status plan_check_index(size_t index, size_t choice_count) {
    if (index >= choice_count) {
        return FAIL(TWQ_ERROR_INVALID, "index is %zu, but the problem has %zu choices", index, choice_count);
    }
    return TWQ_OK;
}

static twq_status describe_plan(twq_device *device, const plan_source *source, const plan_header *plan,
                                twq_choice *choice) {
    twq_kernel *kernel = NULL;
    TRY(source->build(device, source->problem, plan, &kernel));
    twq_kernel_info info = {.struct_size = sizeof info};
    TRY(twq_kernel_get_info(kernel, &info));

    plan_format_name(plan, choice->name, sizeof choice->name);
    choice->kernel_set = plan->set->id;
    choice->scratch_bytes = plan->scratch_bytes;
    choice->registers = info.registers;
    choice->shared_bytes = info.shared_bytes;
    choice->local_bytes = info.local_bytes;
    choice->spills = info.spills;
    return TWQ_OK;
}

/* The plan that runs comes first, and the others follow in the order of their estimates. */
static twq_status describe_listed(twq_device *device, const plan_source *source, plan_demands demands,
                                  const plan_header *chosen, size_t index, twq_choice *choice) {
    plan_list plans;
    twq_status status = list_all(device, source, demands, &plans);
    if (status == TWQ_OK) {
        choice->choice_count = plans.count;
        status = plan_check_index(index, plans.count);
    }
    if (status == TWQ_OK) {
        status = describe_plan(device, source, plan_list_at_after(&plans, chosen, index), choice);
    }
    plan_list_free(&plans);
    return status;
}

static twq_status describe_index(twq_device *device, const plan_source *source, plan_demands demands,
                                 size_t index, twq_choice *choice) {
    plan_header *chosen = memory_allocate(1, source->plan_size);
    if (!chosen) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = plan_choose(device, source, demands, chosen);
    if (status == TWQ_OK) {
        status = describe_listed(device, source, demands, chosen, index, choice);
    }
    free(chosen);
    return status;
}

twq_status plan_describe(twq_device *device, const plan_source *source, plan_demands demands, size_t index,
                         twq_choice *choice) {
    TRY(device_check(device));
    TRY(plan_check_demands(demands));
    twq_choice own = {.struct_size = sizeof own, .name = "empty", .choice_count = 1};
    TRY(source ? describe_index(device, source, demands, index, &own) : plan_check_index(index, 1));
    return WRITE_INFO(twq_choice, choice, &own);
}
