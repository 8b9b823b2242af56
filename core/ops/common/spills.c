#include "ops/common/spills.h"

#include <string.h>

#include "runtime/kernel/kernel.h"

/* Any spill costs enough to lose to a neighbouring tile size. A few do not cost enough for a kernel on the
 * matrix units to lose to the ordinary cores, but a thousand do. These figures were not timed. */
static const double LEAST_PENALTY = 3;
static const double PENALTY_PER_SPILL = 0.01;

static twq_status estimate_with_spills(twq_device *device, const plan_source *source, const plan_header *plan,
                                       double *microseconds) {
    twq_kernel *kernel = NULL;
    TRY(source->build(device, source->problem, plan, &kernel));
    twq_figure spills = kernel->report.spills;
    *microseconds = plan->microseconds;
    if (spills.origin != TWQ_ORIGIN_UNAVAILABLE && spills.value > 0) {
        *microseconds *= LEAST_PENALTY + PENALTY_PER_SPILL * (double)spills.value;
    }
    return TWQ_OK;
}

/* `least` is the estimate of `best` with its penalty. */
static twq_status find_better(twq_device *device, const plan_source *source, const plan_list *plans,
                              double least, plan_header *best) {
    for (size_t rank = 0; rank < plans->count; rank++) {
        const plan_header *plan = plan_list_at(plans, rank);
        if (plan->microseconds >= least) {
            break;
        }
        double microseconds = 0;
        TRY(estimate_with_spills(device, source, plan, &microseconds));
        if (microseconds < least) {
            least = microseconds;
            memcpy(best, plan, source->plan_size);
        }
    }
    return TWQ_OK;
}

twq_status plan_avoid_spills(twq_device *device, const plan_source *source, plan_header *best) {
    double microseconds = 0;
    TRY(estimate_with_spills(device, source, best, &microseconds));
    if (microseconds <= best->microseconds) {
        return TWQ_OK;
    }
    plan_list plans;
    plan_list_begin_all(&plans, device, NULL, source->plan_size);
    plans.only_set = best->set->id;
    source->gather(&plans, source->problem);
    twq_status status = plans.status;
    if (status == TWQ_OK) {
        status = find_better(device, source, &plans, microseconds, best);
    }
    plan_list_free(&plans);
    return status;
}
