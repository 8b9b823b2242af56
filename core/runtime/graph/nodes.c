/* Turning a graph's ordered commands into the nodes that a backend takes. */
#include "runtime/graph/graph.h"

/* What later commands need to know of one that they follow. */
typedef struct placed_command {
    uint32_t last_step;
    size_t depth;
} placed_command;

typedef struct planner {
    graph_plan *plan;
    graph_node *steps; /* in program order; dependencies count steps until they are sorted */
    size_t step_count;
    placed_command *placed; /* one for each ordered command */
} planner;

/* Adds the steps as a chain whose first link follows the command's dependencies. */
static twq_status add_steps(planner *state, const ordered_command *next, placed_command *placed) {
    const operation *work = &next->command->running->work;
    uint32_t *dependencies =
        ARENA_NEW(&state->plan->memory, uint32_t, next->dependency_count + work->steps.count - 1);
    if (!dependencies) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    graph_node node = {.dependencies = dependencies, .dependency_count = next->dependency_count};
    for (size_t i = 0; i < next->dependency_count; i++) {
        const placed_command *earlier = &state->placed[next->dependencies[i]];
        *dependencies++ = earlier->last_step;
        node.level = (uint32_t)max_u64(node.level, state->steps[earlier->last_step].level + 1);
        placed->depth = max_u64(placed->depth, earlier->depth);
    }
    placed->depth++;
    next->command->first_step = state->step_count;
    for (size_t i = 0; i < work->steps.count; i++) {
        if (i > 0) {
            *dependencies = placed->last_step;
            node =
                (graph_node){.level = node.level + 1, .dependencies = dependencies++, .dependency_count = 1};
        }
        node.work = &work->steps.items[i];
        placed->last_step = (uint32_t)state->step_count;
        state->steps[state->step_count++] = node;
    }
    state->plan->dependency_count += next->dependency_count;
    state->plan->depth = max_u64(state->plan->depth, placed->depth);
    return TWQ_OK;
}

/* A counting sort. `starts` has room for a level per step and one more, and is zero. */
static void sort_by_level(const planner *state, uint32_t *starts) {
    graph_plan *plan = state->plan;
    for (size_t i = 0; i < state->step_count; i++) {
        starts[state->steps[i].level + 1]++;
    }
    for (size_t level = 1; level < state->step_count; level++) {
        starts[level] += starts[level - 1];
    }
    for (size_t i = 0; i < state->step_count; i++) {
        graph_node node = state->steps[i];
        uint32_t *dependencies = (uint32_t *)node.dependencies;
        for (size_t j = 0; j < node.dependency_count; j++) {
            dependencies[j] = plan->node_of_step[dependencies[j]];
        }
        plan->node_of_step[i] = starts[node.level]++;
        plan->nodes[plan->node_of_step[i]] = node;
    }
}

static twq_status build(twq_graph *graph, graph_plan *plan, arena *temporary) {
    graph_order order;
    TRY(graph_order_commands(graph, temporary, &order));
    TRY(graph_assign_scratch(graph, &order));
    for (size_t i = 0; i < order.count; i++) {
        plan->node_count += order.commands[i].command->running->work.steps.count;
    }
    planner state = {.plan = plan,
                     .steps = ARENA_NEW(temporary, graph_node, plan->node_count),
                     .placed = ARENA_NEW(temporary, placed_command, order.count)};
    uint32_t *starts = ARENA_NEW(temporary, uint32_t, plan->node_count + 1);
    plan->nodes = ARENA_NEW(&plan->memory, graph_node, plan->node_count);
    plan->node_of_step = ARENA_NEW(&plan->memory, uint32_t, plan->node_count);
    if (!state.steps || !state.placed || !starts || !plan->nodes || !plan->node_of_step) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < order.count; i++) {
        TRY(add_steps(&state, &order.commands[i], &state.placed[i]));
    }
    sort_by_level(&state, starts);
    return TWQ_OK;
}

twq_status graph_plan_build(twq_graph *graph, graph_plan *plan) {
    arena temporary = {0};
    twq_status status = build(graph, plan, &temporary);
    arena_free(&temporary);
    return status;
}
