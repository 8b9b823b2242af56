/* twq_gemm_prepare: builds the kernels of a whole range of shapes.
 *
 * A small range is planned shape by shape. A large one is sampled, and every plan that fits a sample is
 * built, whatever its rank. That covers the range, because the kernels that fit a shape depend only on the
 * alignment of its rows, and on limits that a dimension passes as it grows. */
#include <inttypes.h>

#include "base/options.h"
#include "ops/common/command.h"
#include "ops/gemm/check.h"
#include "ops/gemm/choose.h"
#include "ops/gemm/pass.h"

enum { MAX_PLANNED_SHAPES = 65536, DIMENSIONS = 3 };

/* The values that one dimension takes: from `least` to `most`, in steps of `step`. */
typedef struct axis {
    uint64_t least, most, step;
} axis;

typedef struct preparation {
    twq_device *device;
    const twq_gemm_desc *desc;
    axis axes[DIMENSIONS];
    bool is_sampled;
} preparation;

static twq_status build_plan(twq_device *device, const gemm_problem *problem, const gemm_plan *plan) {
    gemm_launches launches;
    return gemm_describe(device, problem, plan, &launches);
}

/* A later kernel set is chosen only where the first has no plan. */
static twq_status build_every_plan(const preparation *job, const gemm_problem *problem) {
    plan_list plans;
    twq_status status = gemm_list(job->device, problem, job->desc->kernel, &plans);
    for (size_t rank = 0; rank < plans.count && status == TWQ_OK; rank++) {
        const gemm_plan *best = plan_list_at(&plans, 0);
        const gemm_plan *plan = plan_list_at(&plans, rank);
        if (plan->common.set == best->common.set &&
            plan_is_last_resort(&plan->common) == plan_is_last_resort(&best->common)) {
            status = build_plan(job->device, problem, plan);
        }
    }
    plan_list_free(&plans);
    return status;
}

static twq_status prepare_problem(const preparation *job, const gemm_arguments *arguments) {
    gemm_problem problem;
    gemm_plan plan;
    TRY(gemm_check(job->device, arguments, job->desc, &problem));
    if (gemm_is_empty(&problem)) {
        return TWQ_OK;
    }
    TRY(gemm_choose(job->device, &problem, job->desc->kernel, &plan, NULL));
    TRY(build_plan(job->device, &problem, &plan));
    return job->is_sampled ? build_every_plan(job, &problem) : TWQ_OK;
}

/* Prepares a shape with each kind of alpha and beta. A call that twq_gemm would refuse needs no kernel. */
static twq_status prepare_shape(const preparation *job, twq_shape shape) {
    for (int alpha = 0; alpha <= 1; alpha++) {
        for (int beta = 0; beta <= 1; beta++) {
            twq_status status = prepare_problem(job, &(gemm_arguments){shape, alpha, beta});
            bool is_refused =
                status == TWQ_ERROR_INVALID || status == TWQ_ERROR_UNSUPPORTED || status == TWQ_ERROR_LIMIT;
            TRY(is_refused ? TWQ_OK : status);
        }
    }
    return TWQ_OK;
}

/* Whether a dimension is among the samples: the ends of its range, and near each end the first value with
 * each alignment. */
static bool is_sample(const axis *along, uint64_t value) {
    uint64_t alignment = min_u64(value & -value, GEMM_VECTOR_BYTES);
    uint64_t period = min_u64(2 * alignment, GEMM_VECTOR_BYTES);
    uint64_t distance = min_u64(value - along->least, along->most - value);
    return distance <= along->step || distance < period + 1;
}

/* Returns the dimension's next value, which is past `most` at the end. */
static uint64_t next_value(const preparation *job, const axis *along, uint64_t value) {
    const uint64_t reach = max_u64(GEMM_VECTOR_BYTES, along->step);
    do {
        value += along->step;
        if (job->is_sampled && value > along->least + reach && value + reach < along->most) {
            value = round_up(along->most - reach, along->step);
        }
    } while (job->is_sampled && value < along->most && !is_sample(along, value));
    return value;
}

static twq_status prepare_shapes(const preparation *job) {
    const axis *m = &job->axes[0];
    const axis *n = &job->axes[1];
    const axis *k = &job->axes[2];
    twq_shape shape;
    for (shape.m = m->least; shape.m <= m->most; shape.m = next_value(job, m, shape.m)) {
        for (shape.n = n->least; shape.n <= n->most; shape.n = next_value(job, n, shape.n)) {
            for (shape.k = k->least; shape.k <= k->most; shape.k = next_value(job, k, shape.k)) {
                TRY(prepare_shape(job, shape));
            }
        }
    }
    return TWQ_OK;
}

static twq_status prepare(twq_device *device, const gemm_arguments *largest, const twq_gemm_desc *desc,
                          twq_shape least) {
    twq_shape most = largest->shape;
    preparation job = {device, desc,
                       .axes = {{least.m, most.m, 1}, {least.n, most.n, 1}, {least.k, most.k, 1}}};
    TRY(device_check(device));
    if (least.m > most.m || least.n > most.n || least.k > most.k) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the least shape is %" PRIu64 "x%" PRIu64 "x%" PRIu64
                    ", but the problem's is only %" PRIu64 "x%" PRIu64 "x%" PRIu64,
                    least.m, least.n, least.k, most.m, most.n, most.k);
    }
    TRY(prepare_problem(&job, largest));
    if (desc->b.type != desc->a.type) {
        axis *k = &job.axes[2];
        k->step = desc->group_size ? desc->group_size : GEMM_LEAST_GROUP;
        k->least = round_up(k->least, k->step);
    }
    double shapes =
        (double)(most.m - least.m + 1) * (double)(most.n - least.n + 1) * (double)(most.k - least.k + 1);
    job.is_sampled = shapes > MAX_PLANNED_SHAPES;
    return prepare_shapes(&job);
}

twq_status twq_gemm_prepare(twq_device *device, const twq_gemm_problem *problem, twq_shape least) {
    REQUIRE(device);
    REQUIRE(problem);
    REQUIRE(problem->desc);
    twq_gemm_desc desc;
    TRY(READ_DESC(twq_gemm_desc, problem->desc, &desc));
    gemm_arguments largest = {problem->shape, problem->alpha, problem->beta};
    return command_name_error(prepare(device, &largest, &desc, least), "gemm", desc.label);
}
