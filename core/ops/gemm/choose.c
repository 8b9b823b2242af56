#include "ops/gemm/choose.h"

#include <inttypes.h>

#include "ops/gemm/pass.h"
#include "ops/gemm/tuning_key.h"

static bool takes(const gemm_planner *planner, const twq_device *device, const gemm_problem *problem) {
    return planner && (!planner->takes || planner->takes(device, problem));
}

static void gather_plans(plan_list *plans, const void *problem) {
    for (const kernel_set *set; (set = plan_list_next_set(plans));) {
        if (takes(set->gemm, plans->device, problem)) {
            set->gemm->list(plans, problem);
        }
    }
}

static twq_status build_kernel(twq_device *device, const void *problem, const plan_header *plan,
                               twq_kernel **kernel) {
    gemm_launches launches;
    TRY(gemm_describe(device, problem, (const gemm_plan *)plan, &launches));
    *kernel = launches.kernel;
    return TWQ_OK;
}

plan_source gemm_plan_source(const gemm_problem *problem) {
    return (plan_source){problem, sizeof(gemm_plan), gather_plans, build_kernel};
}

/* Explains why `plans`, a list with no forced name, is empty. */
static twq_status refuse_problem(const plan_list *plans, const gemm_problem *problem) {
    const char *id = plans->device->info.id;
    const char *type = twq_type_name(problem->a.type);
    if (plans->limit_name) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "%" PRIu64 "x%" PRIu64 "x%" PRIu64 " is past a limit of %s: at most %" PRIu64 " %s",
                    problem->m, problem->n, problem->k, id, plans->limit, plans->limit_name);
    }
    if (problem->units == TWQ_UNITS_MATRIX) {
        bool tf32_refused = problem->a.type == TWQ_TYPE_F32 && !(problem->flags & TWQ_GEMM_ALLOW_TF32);
        return FAIL(TWQ_ERROR_UNSUPPORTED, "%s has no matrix units for %s inputs%s", id, type,
                    tf32_refused ? " (TF32 was not allowed)" : "");
    }
    return FAIL(TWQ_ERROR_UNSUPPORTED, "this build has no GEMM kernel for %s inputs on %s", type, id);
}

/* Fails for a problem that was left with no plan. It lists the plans again without the forced name, to learn
 * whether the name or the problem is at fault. */
static twq_status refuse(const twq_device *device, const gemm_problem *problem, const char *forced) {
    plan_list plans;
    plan_list_begin_all(&plans, device, NULL, sizeof(gemm_plan));
    gather_plans(&plans, problem);
    twq_status status = plans.status;
    if (status == TWQ_OK) {
        status = plans.count > 0 ? plan_list_refuse_name(&plans, forced) : refuse_problem(&plans, problem);
    }
    plan_list_free(&plans);
    return status;
}

static bool find_best(const twq_device *device, const gemm_problem *problem, const char *forced,
                      gemm_plan *best) {
    plan_list plans;
    plan_list_begin_best(&plans, device, forced, &best->common, sizeof *best);
    gather_plans(&plans, problem);
    return plans.count > 0;
}

/* Finds the plan that the device's tuning file names for the problem. */
static twq_tuning_use find_tuned(twq_device *device, const gemm_problem *problem, gemm_plan *best) {
    tuning_key key = gemm_key_of(problem);
    char kernel[TUNING_KERNEL_BYTES];
    if (!tuning_find(device, &key, kernel)) {
        return TWQ_TUNING_NONE;
    }
    return find_best(device, problem, kernel, best) ? TWQ_TUNING_APPLIED : TWQ_TUNING_UNFIT;
}

twq_status gemm_choose(twq_device *device, const gemm_problem *problem, const char *forced, gemm_plan *best,
                       twq_tuning_use *tuning) {
    twq_tuning_use use =
        !forced && tuning_is_loaded(device) ? find_tuned(device, problem, best) : TWQ_TUNING_NONE;
    if (tuning) {
        *tuning = use;
    }
    if (use == TWQ_TUNING_APPLIED) {
        return TWQ_OK;
    }
    if (!find_best(device, problem, forced, best)) {
        return refuse(device, problem, forced);
    }
    if (forced || !device->reports_spills) {
        return TWQ_OK;
    }
    plan_source source = gemm_plan_source(problem);
    return plan_avoid_spills(device, &source, &best->common);
}

twq_status gemm_list(const twq_device *device, const gemm_problem *problem, const char *forced,
                     plan_list *plans) {
    plan_list_begin_all(plans, device, forced, sizeof(gemm_plan));
    gather_plans(plans, problem);
    TRY(plans->status);
    return plans->count > 0 ? TWQ_OK : refuse(device, problem, forced);
}

typedef struct product_group {
    const gemm_problem *problems;
    size_t count;
    const char *forced;
} product_group;

static bool takes_all(const gemm_planner *planner, const twq_device *device, const product_group *group) {
    for (size_t index = 0; index < group->count; index++) {
        if (!takes(planner, device, &group->problems[index])) {
            return false;
        }
    }
    return true;
}

static void gather_group_plans(plan_list *plans, const void *products) {
    const product_group *group = products;
    for (const kernel_set *set; (set = plan_list_next_set(plans));) {
        if (!takes_all(set->gemm, plans->device, group)) {
            continue;
        }
        set->gemm->list_group(plans, group->problems, group->count);
        if (!group->forced) {
            /* If the preferred set cannot group the products, they should run on it one by one. */
            break;
        }
    }
}

/* A planner describes only single products, so a group's plan is described for the first of them. */
static twq_status build_group_kernel(twq_device *device, const void *products, const plan_header *plan,
                                     twq_kernel **kernel) {
    const gemm_problem *first = ((const product_group *)products)->problems;
    gemm_plan alone = *(const gemm_plan *)plan;
    alone.split_depth = round_up(first->k, alone.tile.k);
    alone.pass[0] = 1;
    alone.pass[1] = 1;
    return build_kernel(device, first, &alone.common, kernel);
}

twq_status gemm_choose_for_group(twq_device *device, const gemm_problem *problems, size_t count,
                                 const char *forced, gemm_plan *best, bool *found) {
    product_group group = {problems, count, forced};
    plan_list plans;
    plan_list_begin_best(&plans, device, forced, &best->common, sizeof *best);
    gather_group_plans(&plans, &group);
    *found = plans.count > 0;
    if (!*found || forced || !device->reports_spills) {
        return TWQ_OK;
    }
    plan_source source = {&group, sizeof *best, gather_group_plans, build_group_kernel};
    return plan_avoid_spills(device, &source, &best->common);
}
