#include "ops/primitives/run.h"

#include "ops/common/command.h"
#include "runtime/trace/details.h"

typedef struct primitive_job {
    primitive_problem problem;
    primitive_plan plan;
} primitive_job;

/* NULL if the set has no kernels for the problem. */
static const primitive_planner *planner_of(const kernel_set *set, const primitive_problem *problem) {
    if (problem->kind == PRIMITIVE_REDUCE) {
        return set->reduce ? &set->reduce->calls : NULL;
    }
    return set->scan ? &set->scan->calls : NULL;
}

static void gather(plan_list *plans, const void *problem) {
    for (const kernel_set *set; (set = plan_list_next_set(plans));) {
        const primitive_planner *planner = planner_of(set, problem);
        if (planner) {
            planner->list(plans, problem);
        }
    }
}

static twq_status build(twq_device *device, const void *problem, const plan_header *plan,
                        twq_kernel **kernel) {
    return planner_of(plan->set, problem)->build(device, problem, (const primitive_plan *)plan, kernel);
}

static plan_source source_for(const primitive_problem *problem) {
    return (plan_source){problem, sizeof(primitive_plan), gather, build};
}

static bool writes_nothing(const primitive_problem *problem) {
    return problem->out.size == 0 && problem->total.size == 0;
}

static twq_status use_ranges(operation *work, const primitive_problem *problem) {
    const twq_range read[] = {problem->second, problem->offsets, problem->device_count, problem->in};
    const twq_range written[] = {problem->out, problem->total};
    TRY(command_use_ranges(work, read, COUNT_OF(read), TWQ_ACCESS_READ));
    return command_use_ranges(work, written, COUNT_OF(written), TWQ_ACCESS_WRITE);
}

static twq_status write_steps(operation *work, const void *data, twq_range scratch) {
    const primitive_job *job = data;
    return planner_of(job->plan.common.set, &job->problem)->lower(work, &job->problem, &job->plan, scratch);
}

twq_status primitive_lower(operation *work, const primitive_problem *problem, plan_demands demands) {
    if (writes_nothing(problem)) {
        return plan_check_demands(demands);
    }
    twq_device *device = queue_device(work->queue);
    primitive_job job = {.problem = *problem};
    plan_source source = source_for(problem);
    TRY(use_ranges(work, problem));
    TRY(plan_choose(device, &source, demands, &job.plan.common));

    /* A graph writes the steps only when it is sealed, but a kernel that does not build must fail this call.
     */
    twq_kernel *kernel = NULL;
    TRY(work->recorded ? build(device, problem, &job.plan.common, &kernel) : TWQ_OK);

    work->summary = arena_copy(&work->memory, &job, sizeof job);
    if (!work->summary) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    return operation_with_scratch(work, job.plan.common.scratch_bytes, write_steps, &job, sizeof job);
}

twq_status primitive_describe_choice(twq_device *device, const primitive_problem *problem,
                                     plan_demands demands, size_t index, twq_choice *choice) {
    plan_source source = source_for(problem);
    return plan_describe(device, writes_nothing(problem) ? NULL : &source, demands, index, choice);
}

void primitive_describe_summary(const void *summary, text *details) {
    const primitive_job *job = summary;
    const primitive_problem *problem = &job->problem;
    twq_choice choice;
    plan_format_name(&job->plan.common, choice.name, sizeof choice.name);
    details_add_number(details, "count", problem->count);
    details_add_string(details, "kernel", choice.name);
    details_add_string(details, "type", twq_type_name(problem->type));
    if (problem->kind != PRIMITIVE_SELECT) {
        details_add_string(details, "out", twq_type_name(problem->out_type));
        details_add_string(details, "reduction", reduction_name(problem->reduction));
    }
    if (problem->kind == PRIMITIVE_SCAN) {
        details_add_string(details, "scan", problem->is_exclusive ? "exclusive" : "inclusive");
    }
    if (problem->segment_count > 1) {
        details_add_number(details, "segments", problem->segment_count);
    }
}
