/* The calls of twinq/gemm.h. */
#include <stdio.h>
#include <string.h>

#include "base/options.h"
#include "ops/gemm/choose.h"
#include "ops/gemm/overlap.h"

static const operation_kind gemm_operation = {"gemm", .runs_kernels = true};
static const operation_kind grouped_gemm_operation = {"grouped gemm", .runs_kernels = true};

/* A desc that points to nothing of the caller's. Its batches, kernel and label are NULL. */
typedef struct gemm_recipe {
    twq_gemm_desc desc;
    twq_batch batches[GEMM_LEVELS];
    bool forced;
    char kernel[GEMM_NAME_BYTES];
} gemm_recipe;

static twq_status name_call(twq_status status, const char *call, const char *label) {
    if (status == TWQ_OK) {
        return status;
    }
    return label ? error_prefix(status, "%s \"%s\"", call, label) : error_prefix(status, "%s", call);
}

static twq_status keep_recipe(operation *work, const twq_gemm_desc *desc) {
    gemm_recipe recipe = {.desc = *desc, .forced = desc->kernel != NULL};
    recipe.desc.batches = NULL;
    recipe.desc.kernel = NULL;
    recipe.desc.label = NULL;
    for (size_t level = 0; level < desc->batch_levels; level++) {
        recipe.batches[level] = desc->batches[level];
    }
    if (desc->kernel) {
        (void)snprintf(recipe.kernel, sizeof recipe.kernel, "%s", desc->kernel);
    }
    return operation_keep_recipe(work, &recipe, sizeof recipe);
}

/* States the ranges as given, not as far as this shape reaches, since a graph's update may reach further. */
static twq_status use_ranges(operation *work, const twq_gemm_desc *desc) {
    const twq_range inputs[] = {desc->a.range, desc->b.range, desc->c.range, desc->bias};
    for (size_t index = 0; index < COUNT_OF(inputs); index++) {
        if (inputs[index].size > 0) {
            TRY(operation_use(work, inputs[index], TWQ_ACCESS_READ));
        }
    }
    return desc->out.range.size > 0 ? operation_use(work, desc->out.range, TWQ_ACCESS_READ_WRITE) : TWQ_OK;
}

typedef struct gemm_job {
    gemm_problem problem;
    gemm_plan plan;
} gemm_job;

static twq_status write_gemm(operation *work, const void *job, twq_range scratch) {
    const gemm_job *gemm = job;
    return gemm_lower(work, &gemm->problem, &gemm->plan, scratch);
}

static twq_status lower_gemm(operation *work, twq_shape shape, double alpha, double beta,
                             const twq_gemm_desc *desc) {
    const twq_device *device = queue_device(work->queue);
    gemm_job job;
    TRY(gemm_check(device, shape, alpha, beta, desc, &job.problem));
    TRY(keep_recipe(work, desc));
    TRY(use_ranges(work, desc));
    if (gemm_is_empty(&job.problem)) {
        return TWQ_OK;
    }
    TRY(gemm_choose(device, &job.problem, desc->kernel, &job.plan));
    return operation_with_scratch(work, job.plan.scratch_bytes, write_gemm, &job, sizeof job);
}

twq_status twq_gemm(twq_queue *queue, twq_shape shape, double alpha, double beta, const twq_gemm_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_gemm_desc own;
    TRY(READ_DESC(twq_gemm_desc, desc, &own));
    operation *work;
    twq_status status = operation_begin(queue, &gemm_operation, own.label ? own.label : "gemm", &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower_gemm(work, shape, alpha, beta, &own));
    }
    return name_call(status, "gemm", own.label);
}

twq_status twq_graph_update_gemm(twq_graph *graph, size_t command, twq_shape shape, double alpha,
                                 double beta) {
    REQUIRE(graph);
    operation *work;
    const void *kept;
    twq_status status = graph_begin_update(graph, command, &gemm_operation, &work, &kept);
    if (status == TWQ_OK) {
        const gemm_recipe *recipe = kept;
        twq_gemm_desc desc = recipe->desc;
        desc.batches = recipe->batches;
        desc.kernel = recipe->forced ? recipe->kernel : NULL;
        status = operation_end(work, lower_gemm(work, shape, alpha, beta, &desc));
    }
    return error_prefix(status, "update of gemm command %zu", command);
}

/* The products of a grouped GEMM. */
typedef struct gemm_group {
    gemm_problem *problems;
    size_t count;
    const char *kernel; /* the caller's, so only for planning */
    gemm_plan plan;     /* of the one launch, if one suits */
    gemm_plan *plans;   /* else of each product */
} gemm_group;

static bool same_kernel(const char *first, const char *second) {
    return first && second ? strcmp(first, second) == 0 : first == second;
}

static twq_status add_product(operation *work, const twq_gemm_problem *product, gemm_group *group) {
    if (!product->desc) {
        return FAIL(TWQ_ERROR_INVALID, "desc is NULL");
    }
    twq_gemm_desc desc;
    TRY(READ_DESC(twq_gemm_desc, product->desc, &desc));
    if (desc.batch_levels > 0) {
        return FAIL(TWQ_ERROR_INVALID, "batch_levels is %zu, but a group has no batches", desc.batch_levels);
    }
    if (group->count > 0 && !same_kernel(desc.kernel, group->kernel)) {
        return FAIL(TWQ_ERROR_INVALID, "its kernel differs from that of product 0");
    }
    group->kernel = desc.kernel;
    TRY(gemm_check(queue_device(work->queue), product->shape, product->alpha, product->beta, &desc,
                   &group->problems[group->count++]));
    return use_ranges(work, &desc);
}

static void drop_empty_products(gemm_group *group) {
    size_t kept = 0;
    for (size_t index = 0; index < group->count; index++) {
        if (!gemm_is_empty(&group->problems[index]) && kept++ != index) {
            group->problems[kept - 1] = group->problems[index];
        }
    }
    group->count = kept;
}

static twq_status write_group(operation *work, const void *job, twq_range scratch) {
    const gemm_group *group = job;
    const gemm_planner *planner = gemm_planner_of(queue_device(work->queue));
    return planner->lower_group(work, group->problems, group->count, &group->plan, scratch);
}

static twq_status write_in_turn(operation *work, const void *job, twq_range scratch) {
    const gemm_group *group = job;
    for (size_t index = 0; index < group->count; index++) {
        TRY(gemm_lower(work, &group->problems[index], &group->plans[index], scratch));
    }
    return TWQ_OK;
}

/* For a group that no single launch suits. The products take turns with the scratch memory. */
static twq_status lower_in_turn(operation *work, gemm_group *group) {
    group->plans = ARENA_NEW(&work->memory, gemm_plan, group->count);
    if (!group->plans) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    uint64_t scratch_bytes = 0;
    for (size_t index = 0; index < group->count; index++) {
        gemm_plan *plan = &group->plans[index];
        TRY(gemm_choose(queue_device(work->queue), &group->problems[index], group->kernel, plan));
        scratch_bytes = max_u64(scratch_bytes, plan->scratch_bytes);
    }
    return operation_with_scratch(work, scratch_bytes, write_in_turn, group, sizeof *group);
}

static twq_status lower_group(operation *work, const twq_gemm_problem *products, size_t count) {
    gemm_group group = {.problems = ARENA_NEW(&work->memory, gemm_problem, count)};
    if (!group.problems) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t index = 0; index < count; index++) {
        TRY(error_prefix(add_product(work, &products[index], &group), "product %zu", index));
    }
    TRY(gemm_check_agreement(group.problems, count));
    TRY(gemm_check_group_overlap(group.problems, count));
    drop_empty_products(&group);
    if (group.count == 0) {
        return TWQ_OK;
    }
    if (!gemm_choose_for_group(queue_device(work->queue), group.problems, group.count, group.kernel,
                               &group.plan)) {
        return lower_in_turn(work, &group);
    }
    return operation_with_scratch(work, group.plan.scratch_bytes, write_group, &group, sizeof group);
}

twq_status twq_gemm_grouped(twq_queue *queue, const twq_gemm_problem *problems, size_t count) {
    REQUIRE(queue);
    twq_gemm_desc first = {0};
    if (count > 0) {
        REQUIRE(problems);
        TRY(READ_DESC(twq_gemm_desc, problems[0].desc, &first));
    }
    operation *work;
    twq_status status =
        operation_begin(queue, &grouped_gemm_operation, first.label ? first.label : "grouped gemm", &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower_group(work, problems, count));
    }
    return name_call(status, "grouped gemm", first.label);
}

static uint32_t count_launches(const gemm_problem *problem, const gemm_plan *plan) {
    uint64_t passes =
        divide_up(problem->batches[0], plan->pass[0]) * divide_up(problem->batches[1], plan->pass[1]);
    uint64_t each = 1 + plan->pack_a + plan->pack_b + (plan->split_k > 1 && !plan->sums_in_place);
    return (uint32_t)min_u64(passes * (each + (uint64_t)(int64_t)plan->extra_launches), UINT32_MAX);
}

static twq_status describe_plan(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                twq_gemm_choice *choice, twq_occupancy *occupancy) {
    const uint64_t first[GEMM_LEVELS] = {0};
    gemm_pass pass;
    gemm_make_pass(problem, plan, first, (twq_range){0}, &pass);
    twq_kernel *kernel;
    TRY(gemm_planner_of(device)->describe(device, &pass, plan, &kernel, &choice->groups));
    gemm_name(plan, choice->name);
    choice->units = plan->units;
    choice->launch_count = count_launches(problem, plan);
    choice->scratch_bytes = plan->scratch_bytes;
    choice->tile = plan->tile;
    choice->split_k = plan->split_k;
    twq_kernel_info info = {.struct_size = sizeof info};
    TRY(twq_kernel_get_info(kernel, &info));
    choice->workgroup_size = info.workgroup_size;
    choice->registers = info.registers;
    choice->shared_bytes = info.shared_bytes;
    choice->local_bytes = info.local_bytes;
    return twq_kernel_get_occupancy(kernel, choice->groups, occupancy);
}

static twq_status describe_choice(twq_device *device, const twq_gemm_problem *given,
                                  const twq_gemm_desc *desc, size_t index, twq_gemm_choice *choice,
                                  twq_occupancy *occupancy) {
    gemm_problem problem;
    gemm_plans plans;
    TRY(device_check(device));
    TRY(gemm_check(device, given->shape, given->alpha, given->beta, desc, &problem));
    bool empty = gemm_is_empty(&problem);
    if (!empty) {
        TRY(gemm_list(device, &problem, desc->kernel, &plans));
        choice->choice_count = plans.count;
    }
    if (index >= choice->choice_count) {
        return FAIL(TWQ_ERROR_INVALID, "index is %zu, but the problem has %zu choices", index,
                    choice->choice_count);
    }
    return empty ? TWQ_OK : describe_plan(device, &problem, gemm_ranked(&plans, index), choice, occupancy);
}

twq_status twq_gemm_get_choice(twq_device *device, const twq_gemm_problem *problem, size_t index,
                               twq_gemm_choice *choice, twq_occupancy *occupancy) {
    REQUIRE(device);
    REQUIRE(problem);
    REQUIRE(problem->desc);
    REQUIRE(choice);
    twq_gemm_desc desc;
    TRY(READ_DESC(twq_gemm_desc, problem->desc, &desc));
    /* An empty output has this one choice, which launches nothing. */
    twq_gemm_choice own = {.struct_size = sizeof own, .name = "empty", .choice_count = 1, .split_k = 1};
    twq_occupancy own_occupancy = {.struct_size = sizeof own_occupancy};
    TRY(name_call(describe_choice(device, problem, &desc, index, &own, &own_occupancy), "gemm", desc.label));
    TRY(WRITE_INFO(twq_gemm_choice, choice, &own));
    return occupancy ? WRITE_INFO(twq_occupancy, occupancy, &own_occupancy) : TWQ_OK;
}
