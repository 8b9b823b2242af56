#include "backends/cuda/steering/setters.h"

#include "backends/cuda/steering/params.h"

typedef struct planner {
    const graph_node *nodes;
    const shaped_node *shaped;
    setter_plan *plans;
    uint32_t first_leader; /* the leader of the current piece's setter that has no origin */
} planner;

/* A node keeps the origin of its dependencies if they agree on one, and none of them is a writer. */
static void inherit(const planner *state, uint32_t index) {
    const graph_node *node = &state->nodes[index];
    setter_plan *plan = &state->plans[index];
    for (size_t i = 0; i < node->dependency_count; i++) {
        uint32_t earlier = node->dependencies[i];
        if (state->shaped[earlier].piece != state->shaped[index].piece) {
            continue;
        }
        const setter_plan *given = &state->plans[earlier];
        if (given->precedes_setters) {
            bool agrees = plan->origin == NO_NODE || plan->origin == given->origin;
            plan->origin = agrees && !state->nodes[earlier].writes_grids ? given->origin : index;
        }
        if (plan->followed_leader == NO_NODE ||
            (given->followed_leader != NO_NODE && given->followed_leader > plan->followed_leader)) {
            plan->followed_leader = given->followed_leader;
        }
    }
}

/* If the setter at the launch's origin is full, the launch becomes an origin itself. */
static void serve(planner *state, uint32_t index) {
    setter_plan *plan = &state->plans[index];
    uint32_t *hosted =
        plan->origin == NO_NODE ? &state->first_leader : &state->plans[plan->origin].hosted_leader;
    if (*hosted != NO_NODE && state->plans[*hosted].served_count == SETTER_TARGETS) {
        plan->origin = index;
        hosted = &plan->hosted_leader;
    }
    if (*hosted == NO_NODE) {
        *hosted = index;
    } else {
        plan->next_served = state->plans[*hosted].next_served;
        state->plans[*hosted].next_served = index;
    }
    state->plans[*hosted].served_count++;
    plan->leader = *hosted;
    plan->needs_setter_edge = plan->followed_leader != plan->leader;
    plan->followed_leader = plan->leader;
}

void cuda_plan_setters(const graph_node *nodes, const shaped_node *shaped, size_t count, setter_plan *plans) {
    planner state = {.nodes = nodes, .shaped = shaped, .plans = plans};
    for (uint32_t index = 0; index < count; index++) {
        if (index == 0 || shaped[index].piece != shaped[index - 1].piece) {
            state.first_leader = NO_NODE;
        }
        plans[index] = (setter_plan){.origin = NO_NODE,
                                     .leader = NO_NODE,
                                     .next_served = NO_NODE,
                                     .hosted_leader = NO_NODE,
                                     .followed_leader = NO_NODE};
        inherit(&state, index);
        if (step_is_indirect(nodes[index].work)) {
            serve(&state, index);
        }
        plans[index].precedes_setters = nodes[index].writes_grids || plans[index].origin != NO_NODE;
    }
}
