#include "backends/vulkan/plan.h"

#include <string.h>

#include "backends/vulkan/aliasing.h"

/* A launch looks among this many of the latest guards for one of the same words. */
enum { SHARED_GUARDS = 16 };

/* A step that varies lies between secondary command buffers (form.h), and NVIDIA's driver drains the GPU at
 * both ends of one. That costs nothing at a barrier, but does within a level. So a level that has up to this
 * many other steps varies as a whole. In a wider one, the steps that vary come first. */
enum { MAX_FELLOW_STEPS = 2 };

typedef struct planner {
    const vulkan_pass *pass;
    vulkan_plan *plan;
    size_t batch_start; /* the first action of the current batch */
    batch_load load;
    VkPipelineStageFlags stages; /* those that the next barrier must wait for */
    size_t guarded_end;          /* every indirect launch before this node has its guard */
    uint32_t slot_count;
    uint32_t *slots; /* the slot of each node that is an indirect launch */
} planner;

batch_load vulkan_action_load(const vulkan_pass *pass, const vulkan_action *action) {
    if (action->kind != ACTION_STEP) {
        return action->kind == ACTION_GATE ? (batch_load){.steps = 1, .levels = 1} : (batch_load){0};
    }
    return (batch_load){1, action->begins_level, vulkan_step_weight(pass->nodes[action->node].work)};
}

bool vulkan_load_add(batch_load *load, batch_load more) {
    bool is_alone = load->steps == 0 || more.steps == 0;
    load->steps += more.steps;
    load->levels += more.levels;
    load->weight += more.weight;
    return is_alone || (load->steps <= VULKAN_MAX_BATCH_STEPS && load->levels <= VULKAN_MAX_BATCH_LEVELS &&
                        load->weight <= VULKAN_MAX_BATCH_WEIGHT);
}

static size_t level_end(const vulkan_pass *pass, size_t first) {
    size_t end = first;
    while (end < pass->count && pass->nodes[end].level == pass->nodes[first].level) {
        end++;
    }
    return end;
}

static twq_status add_barrier(planner *state, VkPipelineStageFlags after) {
    vulkan_action barrier = {.kind = ACTION_BARRIER, .before = state->stages, .after = after};
    state->stages = after & ~VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
    return ARRAY_PUSH(state->plan, barrier);
}

/* The guards from the action `first_guard` on run together, so one of them can serve the node too. */
static twq_status add_guard(planner *state, uint32_t node, size_t first_guard, bool varies) {
    const graph_node *nodes = state->pass->nodes;
    const backend_range *words = &nodes[node].work->launch.indirect;
    size_t end = state->plan->count;
    for (size_t i = end - min_u64(end - first_guard, SHARED_GUARDS); i < end; i++) {
        const vulkan_action *guard = &state->plan->items[i];
        if (memcmp(words, &nodes[guard->node].work->launch.indirect, sizeof *words) == 0) {
            state->slots[node] = guard->slot;
            return TWQ_OK;
        }
    }
    state->slots[node] = state->slot_count++;
    vulkan_action guard = {.kind = ACTION_GUARD, .varies = varies, .node = node, .slot = state->slots[node]};
    return ARRAY_PUSH(state->plan, guard);
}

/* The guards that run together serve the levels from the one that begins at `first`, up to and including the
 * first that may write a grid. This returns where those end. */
static size_t guards_end(const vulkan_pass *pass, size_t first) {
    for (size_t i = first; i < pass->count; i++) {
        if (pass->nodes[i].writes_grids) {
            return level_end(pass, i);
        }
    }
    return pass->count;
}

static twq_status add_guards(planner *state, size_t first, bool varies) {
    const vulkan_pass *pass = state->pass;
    size_t first_guard = state->plan->count;
    state->guarded_end = guards_end(pass, first);
    for (size_t i = first; i < state->guarded_end; i++) {
        TRY(step_is_indirect(pass->nodes[i].work) ? add_guard(state, (uint32_t)i, first_guard, varies)
                                                  : TWQ_OK);
    }
    return TWQ_OK;
}

static bool lacks_guards(const planner *state, size_t first, size_t end) {
    for (size_t i = max_u64(first, state->guarded_end); i < end; i++) {
        if (step_is_indirect(state->pass->nodes[i].work)) {
            return true;
        }
    }
    return false;
}

/* Whether the next level's guards can run beside the steps of this one, which saves a barrier. A binding that
 * is wider than its words could overlap what those steps write, and the validation layer would report that.
 */
static bool can_guard_early(const planner *state, size_t first, size_t end) {
    const vulkan_pass *pass = state->pass;
    if (pass->gate || !lacks_guards(state, end, level_end(pass, end)) || lacks_guards(state, first, end)) {
        return false;
    }
    for (size_t i = first, last = guards_end(pass, end); i < last; i++) {
        const step *work = pass->nodes[i].work;
        if (i < end ? pass->nodes[i].writes_grids
                    : step_is_indirect(work) && vulkan_bind_words(work->launch.indirect).first > 0) {
            return false;
        }
    }
    return true;
}

/* Adds all that must precede the steps of a level. It needs these `stages` beside those of its steps. */
static twq_status begin_level(planner *state, size_t first, size_t end, VkPipelineStageFlags stages) {
    const vulkan_pass *pass = state->pass;
    for (size_t i = first; i < end; i++) {
        stages |= pass->gate ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : vulkan_step_stages(pass->nodes[i].work);
    }
    bool opens_gate = pass->gate && first == 0;
    if (opens_gate) {
        vulkan_action gate = {.kind = ACTION_GATE, .varies = true};
        state->load = vulkan_action_load(pass, &gate);
        TRY(ARRAY_PUSH(state->plan, gate));
    } else {
        TRY(add_barrier(state, stages));
    }
    if (!opens_gate && !lacks_guards(state, first, end)) {
        return TWQ_OK;
    }
    /* The guards that run beside the gate look at the program's word themselves. */
    TRY(add_guards(state, first, opens_gate));
    state->stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    return add_barrier(state, stages | VULKAN_GUARDED_STAGES);
}

/* Whether a step must not join the current batch (aliasing.h). */
static bool aliases_batch(const planner *state, const step *work) {
    if (state->pass->gate || !vulkan_transfer_may_alias(work)) {
        return false;
    }
    for (size_t i = state->batch_start; i < state->plan->count; i++) {
        const vulkan_action *earlier = &state->plan->items[i];
        if (earlier->kind == ACTION_STEP &&
            vulkan_transfers_alias(work, state->pass->nodes[earlier->node].work)) {
            return true;
        }
    }
    return false;
}

/* A barrier stays with the steps that wait for it. */
static twq_status add_cut(planner *state) {
    vulkan_plan *plan = state->plan;
    vulkan_action cut = {.kind = ACTION_CUT};
    vulkan_action last = plan->items[plan->count - 1];
    state->batch_start = plan->count;
    if (last.kind != ACTION_BARRIER) {
        return ARRAY_PUSH(plan, cut);
    }
    plan->items[plan->count - 1] = cut;
    return ARRAY_PUSH(plan, last);
}

static twq_status add_step(planner *state, vulkan_action action) {
    batch_load load = vulkan_action_load(state->pass, &action);
    if (!vulkan_load_add(&state->load, load) || aliases_batch(state, state->pass->nodes[action.node].work)) {
        TRY(add_cut(state));
        state->load = load;
    }
    return ARRAY_PUSH(state->plan, action);
}

/* A gated step with a widened binding runs alone, between barriers of its own. */
static twq_status add_node(planner *state, size_t node, bool varies) {
    const vulkan_pass *pass = state->pass;
    const vulkan_action *last = &state->plan->items[state->plan->count - 1];
    vulkan_action action = {.kind = ACTION_STEP,
                            .varies = varies,
                            .begins_level = last->kind == ACTION_BARRIER,
                            .node = (uint32_t)node,
                            .slot = state->slots[node]};
    if (pass->gate && !action.begins_level &&
        (vulkan_gate_widens(pass->nodes[node].work) || vulkan_gate_widens(pass->nodes[last->node].work))) {
        TRY(add_barrier(state, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT));
    }
    return add_step(state, action);
}

static twq_status add_nodes(planner *state, size_t first, size_t end) {
    const bool *varies = state->pass->varies;
    size_t varying = 0;
    for (size_t i = first; i < end && varies; i++) {
        varying += varies[i];
    }
    bool all_vary = varying > 0 && end - first - varying <= MAX_FELLOW_STEPS;
    for (size_t i = first; i < end && varying > 0; i++) {
        TRY(all_vary || varies[i] ? add_node(state, i, true) : TWQ_OK);
    }
    for (size_t i = first; i < end && !all_vary; i++) {
        TRY(varies && varies[i] ? TWQ_OK : add_node(state, i, false));
    }
    return TWQ_OK;
}

static twq_status add_levels(planner *state) {
    const vulkan_pass *pass = state->pass;
    bool follows_guards = false;
    for (size_t first = 0, end = 0; first < pass->count; first = end) {
        end = level_end(pass, first);
        bool guards_early = can_guard_early(state, first, end);
        TRY(begin_level(state, first, end,
                        (follows_guards ? VULKAN_GUARDED_STAGES : 0) |
                            (guards_early ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : 0)));
        TRY(add_nodes(state, first, end));
        TRY(guards_early ? add_guards(state, end, false) : TWQ_OK);
        follows_guards = guards_early;
    }
    return add_barrier(state, pass->gate ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : VK_PIPELINE_STAGE_HOST_BIT);
}

twq_status vulkan_plan_pass(const vulkan_pass *pass, vulkan_plan *plan) {
    planner state = {.pass = pass, .plan = plan, .stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT};
    state.slots = NEW_ARRAY(uint32_t, pass->count);
    twq_status status = state.slots ? add_levels(&state) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    free(state.slots);
    return status;
}

static twq_status record_guard(vulkan_recording *recording, const vulkan_pass *pass,
                               const vulkan_action *action) {
    vulkan_condition condition =
        pass->gate && !action->varies ? vulkan_gate_condition(pass->gate) : pass->condition;
    return vulkan_record_guard(recording, pass->nodes[action->node].work->launch.indirect,
                               vulkan_slot(pass->grid_slots, action->slot, VULKAN_GRID_BYTES), condition);
}

static twq_status record_step(vulkan_recording *recording, const vulkan_pass *pass,
                              const vulkan_action *action) {
    const step *work = pass->nodes[action->node].work;
    if (step_is_indirect(work)) {
        return vulkan_record_guarded(recording, work,
                                     vulkan_slot(pass->grid_slots, action->slot, VULKAN_GRID_BYTES));
    }
    return pass->gate ? vulkan_record_gated(recording, pass->gate, action->node, work)
                      : vulkan_record_step(recording, work);
}

twq_status vulkan_record_action(vulkan_recording *recording, const vulkan_pass *pass,
                                const vulkan_action *action) {
    switch (action->kind) {
    case ACTION_BARRIER:
        vulkan_record_barrier(recording, action->before, action->after);
        return TWQ_OK;
    case ACTION_GATE:
        return vulkan_record_gate(recording, pass->gate, pass->condition);
    case ACTION_GUARD:
        return record_guard(recording, pass, action);
    case ACTION_STEP:
        return record_step(recording, pass, action);
    case ACTION_CUT:
        return TWQ_OK;
    }
    UNREACHABLE();
}
