/* twq_sort and twq_sort_get_choice. */
#include "ops/primitives/sort.h"

#include "base/options.h"
#include "ops/common/choice.h"
#include "ops/common/command.h"
#include "runtime/trace/details.h"

/* What a trace shows of a sort. */
typedef struct sort_summary {
    uint64_t count;
    twq_type key_type, value_type;
    uint32_t bits;
    bool is_descending;
    plan_header plan;
} sort_summary;

static void describe_summary(const void *summary, text *details) {
    const sort_summary *sort = summary;
    details_add_number(details, "count", sort->count);
    text kernel = {0};
    text_format(&kernel, "%s%s", sort->plan.name, sort->plan.suffix);
    details_add_text(details, "kernel", &kernel);
    details_add_string(details, "keys", twq_type_name(sort->key_type));
    if (sort->value_type) {
        details_add_string(details, "values", twq_type_name(sort->value_type));
    }
    details_add_number(details, "bits", sort->bits);
    details_add_string(details, "order", sort->is_descending ? "descending" : "ascending");
}

static const operation_kind sort_operation = {"sort", .runs_kernels = true, .describe = describe_summary};

static twq_status keep_summary(operation *work, const twq_sort_desc *desc, const sort_problem *problem,
                               const sort_plan *plan) {
    sort_summary summary = {.count = problem->count,
                            .key_type = desc->key_type,
                            .value_type = desc->value_type,
                            .bits = problem->end_bit - problem->first_bit,
                            .is_descending = problem->is_descending,
                            .plan = plan->common};
    work->summary = arena_copy(&work->memory, &summary, sizeof summary);
    return work->summary ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static void gather(plan_list *plans, const void *problem) {
    for (const kernel_set *set; (set = plan_list_next_set(plans));) {
        if (set->sort) {
            set->sort->list(plans, problem);
        }
    }
}

static twq_status build(twq_device *device, const void *problem, const plan_header *plan,
                        twq_kernel **kernel) {
    return plan->set->sort->build(device, problem, (const sort_plan *)plan, kernel);
}

static plan_source source_of(const sort_problem *problem) {
    return (plan_source){
        .problem = problem, .plan_size = sizeof(sort_plan), .gather = gather, .build = build};
}

static plan_demands demands_of(const twq_sort_desc *desc) {
    return (plan_demands){.kernel = desc->kernel, .kernel_set = desc->kernel_set};
}

static twq_status use_ranges(operation *work, const sort_problem *problem) {
    for (size_t index = 0; index < SORT_ARRAYS; index++) {
        TRY(command_use_ranges(work, &problem->arrays[index].in, 1, TWQ_ACCESS_READ));
        TRY(command_use_ranges(work, &problem->arrays[index].out, 1, TWQ_ACCESS_WRITE));
    }
    return command_use_ranges(work, &problem->device_count, 1, TWQ_ACCESS_READ);
}

static twq_status lower(operation *work, const void *recipe, const void *arguments) {
    const twq_sort_desc *desc = recipe;
    twq_device *device = queue_device(work->queue);
    sort_problem problem;
    TRY(sort_check(device, *(const uint64_t *)arguments, desc, &problem));
    if (problem.count == 0) {
        return plan_check_demands(demands_of(desc));
    }
    TRY(use_ranges(work, &problem));
    plan_source source = source_of(&problem);
    sort_plan plan;
    TRY(plan_choose(device, &source, demands_of(desc), &plan.common));
    TRY(keep_summary(work, desc, &problem, &plan));
    return sort_lower(work, &problem, &plan);
}

twq_status twq_sort(twq_queue *queue, uint64_t count, const twq_sort_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_sort_desc own;
    TRY(READ_DESC(twq_sort_desc, desc, &own));
    return command_enqueue(queue, &sort_operation, own.label, lower, &own, &count);
}

static twq_status describe(twq_device *device, uint64_t count, const twq_sort_desc *desc, size_t index,
                           twq_choice *choice) {
    sort_problem problem;
    TRY(sort_check(device, count, desc, &problem));
    plan_source source = source_of(&problem);
    return plan_describe(device, count > 0 ? &source : NULL, demands_of(desc), index, choice);
}

twq_status twq_sort_get_choice(twq_device *device, uint64_t count, const twq_sort_desc *desc, size_t index,
                               twq_choice *choice) {
    REQUIRE(device);
    REQUIRE(desc);
    REQUIRE(choice);
    twq_sort_desc own;
    TRY(READ_DESC(twq_sort_desc, desc, &own));
    return command_name_error(describe(device, count, &own, index, choice), "sort", own.label);
}
