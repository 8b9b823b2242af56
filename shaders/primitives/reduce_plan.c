/* Plans and launches the shaders of reductions: reduce.comp, and reduce_offsets.comp if there are offsets. */
#include "shaders/common/sm_count.h"
#include "shaders/primitives/launch.h"
#include "shaders/primitives/tuning.h"

static const primitive_variant equal_variants[] = {{.name = "teams"},
                                                   {.name = "bound_teams", .is_bound = true}};
static const primitive_variant offset_variants[] = {{.name = "shares"},
                                                    {.name = "bound_shares", .is_bound = true}};

/* The lanes that share a short segment: as few as can load it in one round. */
static uint32_t choose_team(const primitive_geometry *geometry, uint64_t length) {
    uint32_t team = 1;
    while (team < geometry->lanes && primitive_shader_reach(geometry, team) < length) {
        team *= 2;
    }
    return team;
}

/* The number of workgroups that share each long segment. */
static uint32_t choose_pieces(const twq_device *device, const primitive_problem *problem,
                              const primitive_geometry *geometry) {
    const primitive_tuning *tuning = primitive_tuning_for(&device->info);
    uint64_t rounds =
        divide_up(problem->segment_length, primitive_shader_reach(geometry, geometry->invocations));
    if (rounds <= tuning->unshared_rounds) {
        return 1;
    }
    uint64_t wanted_groups = shader_sm_count(device) *
                             (problem->segment_count == 1 ? tuning->whole_groups : tuning->segment_groups);
    uint64_t piece_rounds = divide_up(rounds, divide_up(wanted_groups, problem->segment_count));
    return (uint32_t)divide_up(rounds, min_u64(piece_rounds, tuning->most_rounds));
}

static void offer_teams(plan_list *plans, const primitive_problem *problem,
                        const primitive_variant *variant) {
    primitive_geometry geometry = primitive_shader_geometry(plans->device, problem, variant);
    primitive_plan plan = {.variant = variant, .pieces = 1};
    if (geometry.is_long) {
        plan.pieces = choose_pieces(plans->device, problem, &geometry);
        plan.groups = (uint32_t)(problem->segment_count * plan.pieces);
    } else {
        plan.team = choose_team(&geometry, problem->segment_length);
        plan.groups = (uint32_t)divide_up(problem->segment_count, geometry.invocations / plan.team);
    }
    primitive_offer(plans, problem, &plan,
                    plan.pieces > 1 ? (uint64_t)plan.groups * PRIMITIVE_PARTIAL_BYTES : 0);
}

static void offer_shares(plan_list *plans, const primitive_problem *problem,
                         const primitive_variant *variant) {
    const twq_device *device = plans->device;
    const primitive_tuning *tuning = primitive_tuning_for(&device->info);
    primitive_geometry geometry = primitive_shader_geometry(plans->device, problem, variant);
    uint64_t line = problem->count + problem->segment_count * PRIMITIVE_SEGMENT_WEIGHT;
    uint64_t rounds = divide_up(line, primitive_shader_reach(&geometry, geometry.lanes));
    uint64_t wanted = shader_sm_count(device) * tuning->offset_groups * tuning->offset_segments.invocations /
                      geometry.lanes;
    uint64_t workers = max_u64(min_u64(rounds, wanted), divide_up(rounds, tuning->most_rounds));
    primitive_plan plan = {
        .variant = variant,
        .groups = (uint32_t)divide_up(workers, geometry.invocations / geometry.lanes),
        .pieces = (uint32_t)workers,
    };
    primitive_offer(plans, problem, &plan, workers * PRIMITIVE_WORKER_RECORDS * PRIMITIVE_PARTIAL_BYTES);
}

static void list(plan_list *plans, const primitive_problem *problem) {
    bool has_offsets = problem->offsets.size > 0;
    for (size_t index = 0; index < COUNT_OF(equal_variants); index++) {
        const primitive_variant *variant = has_offsets ? &offset_variants[index] : &equal_variants[index];
        if (primitive_shader_fits(plans, problem, variant)) {
            (has_offsets ? offer_shares : offer_teams)(plans, problem, variant);
        }
    }
}

static twq_status lower(operation *work, const primitive_problem *problem, const primitive_plan *plan,
                        twq_range scratch) {
    primitive_launch launch;
    TRY(primitive_begin(work, problem, plan, scratch, &launch));
    struct primitive_params *params = &launch.params;
    params->options |= problem->offset_type == TWQ_TYPE_U64 ? PRIMITIVE_WIDE_OFFSETS : 0;
    params->segment_length = problem->segment_length;
    params->segment_count = problem->segment_count;
    params->team = plan->team;
    params->pieces = plan->pieces;
    TRY(primitive_add_launch(work, &launch, params->groups));
    if (plan->pieces == 1) {
        return TWQ_OK;
    }

    params->options |= PRIMITIVE_SECOND_PASS;
    if (problem->offsets.size == 0) {
        params->groups = (uint32_t)problem->segment_count;
    }
    return primitive_add_launch(work, &launch, params->groups);
}

const struct reduce_planner reduce_shader_planner = {{list, primitive_shader_build, lower}};
