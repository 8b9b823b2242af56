/* twq_attention, and listing its choices. */
#include <inttypes.h>

#include "base/options.h"
#include "ops/attention/check.h"
#include "ops/attention/plan.h"
#include "ops/common/choice.h"
#include "ops/common/command.h"
#include "runtime/trace/details.h"

typedef struct attention_job {
    attention_problem problem;
    attention_plan plan;
} attention_job;

/* What a trace shows. Every command keeps one, traced or not, so it holds only numbers and static strings. */
typedef struct attention_summary {
    twq_attention_shape shape;
    twq_type type;
    uint32_t flags;
    uint64_t window;
    uint32_t splits;
    const char *kernel;
    const char *suffix;
} attention_summary;

static void describe_summary(const void *kept, text *details) {
    const attention_summary *summary = kept;
    const twq_attention_shape *shape = &summary->shape;
    text value = {0};
    text_format(&value, "%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64, shape->batch,
                shape->heads, shape->key_heads, shape->queries, shape->keys, shape->depth);
    details_add_text(details, "shape", &value);
    value = (text){0};
    text_format(&value, "%s%s", summary->kernel, summary->suffix);
    details_add_text(details, "kernel", &value);
    details_add_string(details, "type", twq_type_name(summary->type));
    if (summary->flags & TWQ_ATTENTION_CAUSAL) {
        details_add_string(details, "mask", "causal");
    }
    if (summary->window > 0) {
        details_add_number(details, "window", summary->window);
    }
    if (summary->splits > 1) {
        details_add_number(details, "splits", summary->splits);
    }
}

static const operation_kind attention_operation = {"attention", .runs_kernels = true,
                                                   .describe = describe_summary};

static twq_status keep_summary(operation *work, const twq_attention_shape *shape,
                               const twq_attention_desc *desc, const attention_plan *plan) {
    attention_summary *summary = arena_allocate(&work->memory, 1, sizeof *summary);
    if (!summary) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *summary = (attention_summary){
        .shape = *shape,
        .type = desc->type,
        .flags = desc->flags,
        .window = desc->window,
        .splits = plan->splits,
        .kernel = plan->common.name,
        .suffix = plan->common.suffix,
    };
    work->summary = summary;
    return TWQ_OK;
}

static void gather_plans(plan_list *plans, const void *problem) {
    for (const kernel_set *set; (set = plan_list_next_set(plans));) {
        if (set->attention) {
            set->attention->list(plans, problem);
        }
    }
}

static twq_status build_plan(twq_device *device, const void *problem, const plan_header *plan,
                             twq_kernel **kernel) {
    return plan->set->attention->build(device, problem, (const attention_plan *)plan, kernel);
}

static plan_source source_of(const attention_problem *problem) {
    return (plan_source){
        .problem = problem, .plan_size = sizeof(attention_plan), .gather = gather_plans, .build = build_plan};
}

static plan_demands demands_of(const twq_attention_desc *desc) {
    return (plan_demands){.kernel = desc->kernel, .kernel_set = desc->kernel_set};
}

static twq_status write_steps(operation *work, const void *job, twq_range scratch) {
    const attention_job *attention = job;
    return attention->plan.common.set->attention->lower(work, &attention->problem, &attention->plan, scratch);
}

static twq_status lower(operation *work, const void *recipe, const void *shape) {
    const twq_attention_desc *desc = recipe;
    twq_device *device = queue_device(work->queue);
    attention_job job;
    const attention_problem *problem = &job.problem;
    TRY(attention_check(device, shape, desc, &job.problem));
    if (attention_is_empty(problem)) {
        return plan_check_demands(demands_of(desc));
    }
    const twq_range inputs[] = {problem->q.range, problem->k.range, problem->v.range, problem->key_lengths};
    TRY(command_use_ranges(work, inputs, COUNT_OF(inputs), TWQ_ACCESS_READ));
    TRY(command_use_ranges(work, &problem->out.range, 1, TWQ_ACCESS_READ_WRITE));
    plan_source source = source_of(problem);
    TRY(plan_choose(device, &source, demands_of(desc), &job.plan.common));
    TRY(keep_summary(work, shape, desc, &job.plan));
    return operation_with_scratch(work, job.plan.common.scratch_bytes, write_steps, &job, sizeof job);
}

twq_status twq_attention(twq_queue *queue, twq_attention_shape shape, const twq_attention_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_attention_desc own;
    TRY(READ_DESC(twq_attention_desc, desc, &own));
    return command_enqueue(queue, &attention_operation, own.label, lower, &own, &shape);
}

static twq_status describe_choice(twq_device *device, const twq_attention_shape *shape,
                                  const twq_attention_desc *desc, size_t index, twq_choice *choice) {
    attention_problem problem;
    TRY(attention_check(device, shape, desc, &problem));
    plan_source source = source_of(&problem);
    return plan_describe(device, attention_is_empty(&problem) ? NULL : &source, demands_of(desc), index,
                         choice);
}

twq_status twq_attention_get_choice(twq_device *device, twq_attention_shape shape,
                                    const twq_attention_desc *desc, size_t index, twq_choice *choice) {
    REQUIRE(device);
    REQUIRE(desc);
    REQUIRE(choice);
    twq_attention_desc own;
    TRY(READ_DESC(twq_attention_desc, desc, &own));
    return command_name_error(describe_choice(device, &shape, &own, index, choice), attention_operation.name,
                              own.label);
}
