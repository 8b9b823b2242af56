#include "ops/gemm/choose.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const gemm_planner *gemm_planner_of(const twq_device *device) {
#if TWINQ_WITH_CUDA
    if (device->info.backend == TWQ_BACKEND_CUDA) {
        return &gemm_cuda_planner;
    }
#endif
    (void)device;
    return &gemm_vulkan_planner;
}

void gemm_name(const gemm_plan *plan, char name[GEMM_NAME_BYTES]) {
    (void)snprintf(name, GEMM_NAME_BYTES, "%s%s%s", plan->name, plan->pack_a || plan->pack_b ? "+pack" : "",
                   plan->split_k > 1 ? "+split" : "");
}

/* Leaves the items alone: they are large, and written before they are read. */
static void begin_list(const twq_device *device, const gemm_problem *problem, gemm_plans *plans) {
    plans->device = device;
    plans->problem = problem;
    plans->grouped = false;
    plans->only_best = false;
    plans->count = 0;
    plans->limit_name = NULL;
}

/* With none of this name, the plans stay as they are and the result is false. */
static bool keep_named(gemm_plans *plans, const char *wanted) {
    size_t kept = 0;
    for (size_t index = 0; index < plans->count; index++) {
        char name[GEMM_NAME_BYTES];
        gemm_name(&plans->items[index], name);
        if (strcmp(name, wanted) == 0) {
            plans->items[kept++] = plans->items[index];
        }
    }
    plans->count = kept > 0 ? kept : plans->count;
    return kept > 0;
}

static twq_status refuse_name(const gemm_plans *plans, const char *forced) {
    error_set("no kernel named \"%s\" fits this problem on %s; the choices are", forced,
              plans->device->info.id);
    for (size_t index = 0; index < plans->count; index++) {
        char name[GEMM_NAME_BYTES];
        gemm_name(&plans->items[index], name);
        error_append("%s %s", index > 0 ? "," : "", name);
    }
    return TWQ_ERROR_UNSUPPORTED;
}

static twq_status refuse_problem(const gemm_plans *plans) {
    const gemm_problem *problem = plans->problem;
    const char *id = plans->device->info.id;
    if (plans->limit_name) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "%" PRIu64 "x%" PRIu64 "x%" PRIu64 " is past a limit of %s: at most %" PRIu64 " %s",
                    problem->m, problem->n, problem->k, id, plans->limit, plans->limit_name);
    }
    if (problem->units == TWQ_UNITS_MATRIX) {
        bool tf32_refused = problem->a.type == TWQ_TYPE_F32 && !(problem->flags & TWQ_GEMM_ALLOW_TF32);
        return FAIL(TWQ_ERROR_UNSUPPORTED, "%s has no matrix units for %s inputs%s", id,
                    twq_type_name(problem->a.type), tf32_refused ? " (TF32 was not allowed)" : "");
    }
    return FAIL(TWQ_ERROR_UNSUPPORTED, "this build has no GEMM kernel for %s", id);
}

static twq_status finish_list(gemm_plans *plans, const char *forced) {
    gemm_planner_of(plans->device)->list(plans->device, plans->problem, plans);
    if (plans->count == 0) {
        return refuse_problem(plans);
    }
    return forced && !keep_named(plans, forced) ? refuse_name(plans, forced) : TWQ_OK;
}

twq_status gemm_list(const twq_device *device, const gemm_problem *problem, const char *forced,
                     gemm_plans *plans) {
    begin_list(device, problem, plans);
    return finish_list(plans, forced);
}

twq_status gemm_choose(const twq_device *device, const gemm_problem *problem, const char *forced,
                       gemm_plan *best) {
    gemm_plans plans;
    begin_list(device, problem, &plans);
    plans.only_best = !forced;
    TRY(finish_list(&plans, forced));
    *best = *gemm_ranked(&plans, 0);
    return TWQ_OK;
}

bool gemm_choose_for_group(const twq_device *device, const gemm_problem *problems, size_t count,
                           const char *forced, gemm_plan *best) {
    gemm_plans plans;
    begin_list(device, &problems[0], &plans);
    plans.grouped = true;
    gemm_planner_of(device)->list_group(device, problems, count, &plans);
    if (plans.count == 0 || (forced && !keep_named(&plans, forced))) {
        return false;
    }
    *best = *gemm_ranked(&plans, 0);
    return true;
}

const gemm_plan *gemm_ranked(const gemm_plans *plans, size_t rank) {
    const gemm_plan *best = NULL;
    _Static_assert(GEMM_MAX_PLANS <= 64, "`taken` has a bit for each plan");
    uint64_t taken = 0;
    for (size_t place = 0; place <= rank; place++) {
        best = NULL;
        for (size_t index = 0; index < plans->count; index++) {
            const gemm_plan *plan = &plans->items[index];
            if (!(taken >> index & 1) && (!best || plan->microseconds < best->microseconds)) {
                best = plan;
            }
        }
        taken |= UINT64_C(1) << (best - plans->items);
    }
    return best;
}

twq_status gemm_lower(operation *work, const gemm_problem *problem, const gemm_plan *plan,
                      twq_range scratch) {
    const gemm_planner *planner = gemm_planner_of(queue_device(work->queue));
    uint64_t first[GEMM_LEVELS];
    for (first[1] = 0; first[1] < problem->batches[1]; first[1] += plan->pass[1]) {
        for (first[0] = 0; first[0] < problem->batches[0]; first[0] += plan->pass[0]) {
            gemm_pass pass;
            gemm_make_pass(problem, plan, first, scratch, &pass);
            TRY(planner->lower(work, &pass, plan));
        }
    }
    return TWQ_OK;
}
