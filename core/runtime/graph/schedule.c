/* Turning a graph's ordered commands into the nodes that a backend takes: one node for each step, sorted by
 * level. A node's level is the length of the longest chain of steps that it follows. */
#include "runtime/graph/graph.h"

/* What a later command needs to know about one that it depends on. */
typedef struct placed_command {
    uint32_t last_step; /* an index into scheduler.steps */
    size_t depth;       /* the number of commands on the longest chain that ends with this one */
} placed_command;

typedef struct scheduler {
    graph_schedule *schedule;
    /* The nodes in the order of recording. Until they are sorted, their dependencies are
     * indices into this array. */
    graph_node *steps;
    size_t step_count;
    placed_command *placed; /* one for each ordered command */
} scheduler;

/* Adds a command's steps as a chain. The first step follows the last step of each command that this one
 * depends on, and each later step follows the one before it. */
static twq_status add_steps(scheduler *state, const ordered_command *next, placed_command *placed) {
    const operation *work = &next->command->lowered->work;
    uint32_t *dependencies =
        ARENA_NEW(&state->schedule->memory, uint32_t, next->dependency_count + work->steps.count - 1);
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
            node = (graph_node){.level = node.level + 1, .dependencies = dependencies, .dependency_count = 1};
            dependencies++;
        }
        node.work = &work->steps.items[i];
        node.writes_grids = next->writes_grids;
        placed->last_step = (uint32_t)state->step_count;
        state->steps[state->step_count++] = node;
    }
    state->schedule->dependency_count += next->dependency_count;
    state->schedule->depth = max_u64(state->schedule->depth, placed->depth);
    return TWQ_OK;
}

/* Puts the nodes into the schedule by a counting sort, and renumbers their dependencies to match. `starts` is
 * zeroed, and has one more item than there are steps. */
static void sort_by_level(const scheduler *state, uint32_t *starts) {
    graph_schedule *schedule = state->schedule;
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
            dependencies[j] = schedule->node_of_step[dependencies[j]];
        }
        schedule->node_of_step[i] = starts[node.level]++;
        schedule->nodes[schedule->node_of_step[i]] = node;
    }
}

static twq_status build(twq_graph *graph, graph_schedule *schedule, arena *temporary) {
    graph_order order;
    TRY(graph_order_commands(graph, temporary, &order));
    TRY(graph_find_grid_writers(&order, temporary));
    TRY(graph_assign_scratch(graph, &order));
    for (size_t i = 0; i < order.count; i++) {
        schedule->node_count += order.commands[i].command->lowered->work.steps.count;
    }
    scheduler state = {.schedule = schedule,
                       .steps = ARENA_NEW(temporary, graph_node, schedule->node_count),
                       .placed = ARENA_NEW(temporary, placed_command, order.count)};
    uint32_t *starts = ARENA_NEW(temporary, uint32_t, schedule->node_count + 1);
    schedule->nodes = ARENA_NEW(&schedule->memory, graph_node, schedule->node_count);
    schedule->node_of_step = ARENA_NEW(&schedule->memory, uint32_t, schedule->node_count);
    if (!state.steps || !state.placed || !starts || !schedule->nodes || !schedule->node_of_step) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < order.count; i++) {
        TRY(add_steps(&state, &order.commands[i], &state.placed[i]));
    }
    sort_by_level(&state, starts);
    return TWQ_OK;
}

twq_status graph_build_schedule(twq_graph *graph, graph_schedule *schedule) {
    arena temporary = {0};
    twq_status status = build(graph, schedule, &temporary);
    arena_free(&temporary);
    return status;
}
