/* Deriving a graph's dependencies from the ranges of its commands.
 *
 * Commands are taken in windows. Within one, each is compared with the earlier ones, newest first, and skips
 * those that it already follows through others: so no dependency is redundant. The first command of every
 * later window is a fence, which follows all before it and precedes all after it. That keeps the time and the
 * number of dependencies linear, and only costs overlap between commands that were recorded far apart. */
#include "base/numbers.h"
#include "runtime/graph.h"

enum { WINDOW_COMMANDS = 2048, WINDOW_DEPENDENCIES = 8 * WINDOW_COMMANDS, SET_WORDS = WINDOW_COMMANDS / 64 };

typedef struct member_set {
    uint64_t words[SET_WORDS];
} member_set;

/* A summary of some ranges, which rules out most pairs of commands without a look at the ranges themselves.
 */
typedef struct outline {
    uint64_t buffers; /* a bit for each one's hash */
    uint64_t start;   /* the least offset and the greatest end, in whichever buffer */
    uint64_t end;
} outline;

/* A command of the window. */
typedef struct member {
    outline read; /* only read */
    outline written;
    const operation *work;
    size_t depth;
    uint32_t last_step;
    bool uses_addresses;
    bool touches_addressable;
    bool followed;
} member;

typedef struct planner {
    graph_plan *plan;
    graph_node *steps; /* in program order; dependencies count steps until they are sorted */
    size_t step_count;
    member *members;
    member_set *ancestors; /* of each member */
    size_t member_count;
    size_t window_dependencies;
    bool fenced;                     /* member 0 is a fence */
    uint32_t found[WINDOW_COMMANDS]; /* the members that the next command follows directly */
    uint32_t found_count;
} planner;

static void outline_add(outline *summary, twq_range range) {
    summary->start = summary->buffers ? min_u64(summary->start, range.offset) : range.offset;
    summary->end = max_u64(summary->end, range.offset + range.size);
    summary->buffers |= UINT64_C(1) << ((uintptr_t)range.buffer * UINT64_C(0x9e3779b97f4a7c15) >> 58);
}

static bool outlines_meet(const outline *a, const outline *b) {
    return a->buffers & b->buffers && a->start < b->end && b->start < a->end;
}

static member describe(const operation *work) {
    bool uses_addresses = work->epoch != NULL;
    member described = {
        .work = work, .uses_addresses = uses_addresses, .touches_addressable = uses_addresses};
    for (size_t i = 0; i < work->uses.count; i++) {
        const range_use *use = &work->uses.items[i];
        outline_add(use->access & TWQ_ACCESS_WRITE ? &described.written : &described.read, use->range);
        described.touches_addressable |= atomic_load(&use->range.buffer->addressable);
    }
    return described;
}

static bool conflict(const member *a, const member *b) {
    if (a->touches_addressable && b->touches_addressable && (a->uses_addresses || b->uses_addresses)) {
        return true;
    }
    if (!outlines_meet(&a->written, &b->written) && !outlines_meet(&a->written, &b->read) &&
        !outlines_meet(&a->read, &b->written)) {
        return false;
    }
    for (size_t i = 0; i < a->work->uses.count; i++) {
        const range_use *first = &a->work->uses.items[i];
        for (size_t j = 0; j < b->work->uses.count; j++) {
            const range_use *second = &b->work->uses.items[j];
            if ((first->access | second->access) & TWQ_ACCESS_WRITE &&
                ranges_overlap(first->range, second->range)) {
                return true;
            }
        }
    }
    return false;
}

static void find_conflicts(planner *state, const member *next, member_set *ancestors) {
    for (size_t i = state->member_count; i-- > 0;) {
        uint64_t *word = &ancestors->words[i / 64];
        if (*word == UINT64_MAX) {
            i -= i % 64;
        } else if (!(*word >> i % 64 & 1) &&
                   ((i == 0 && state->fenced) || conflict(next, &state->members[i]))) {
            state->found[state->found_count++] = (uint32_t)i;
            for (size_t w = 0; w <= i / 64; w++) {
                ancestors->words[w] |= state->ancestors[i].words[w];
            }
            *word |= UINT64_C(1) << i % 64;
        }
    }
}

static void find_unfollowed(planner *state) {
    for (size_t i = 0; i < state->member_count; i++) {
        if (!state->members[i].followed) {
            state->found[state->found_count++] = (uint32_t)i;
        }
    }
}

/* Adds the steps as a chain whose first link follows the members that were found. */
static twq_status add_steps(planner *state, const operation *current, member *next) {
    uint32_t *dependencies =
        ARENA_NEW(&state->plan->memory, uint32_t, state->found_count + current->steps.count - 1);
    if (!dependencies) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    graph_node node = {.dependencies = dependencies, .dependency_count = state->found_count};
    for (size_t i = 0; i < state->found_count; i++) {
        member *earlier = &state->members[state->found[i]];
        earlier->followed = true;
        *dependencies++ = earlier->last_step;
        node.level = (uint32_t)max_u64(node.level, state->steps[earlier->last_step].level + 1);
        next->depth = max_u64(next->depth, earlier->depth);
    }
    next->depth++;
    for (size_t i = 0; i < current->steps.count; i++) {
        if (i > 0) {
            *dependencies = next->last_step;
            node =
                (graph_node){.level = node.level + 1, .dependencies = dependencies++, .dependency_count = 1};
        }
        node.work = &current->steps.items[i];
        next->last_step = (uint32_t)state->step_count;
        state->steps[state->step_count++] = node;
    }
    return TWQ_OK;
}

static twq_status add_command(planner *state, const graph_command *command) {
    member next = describe(&command->sealed->work);
    member_set ancestors = {0};
    bool fence = state->member_count == WINDOW_COMMANDS || state->window_dependencies >= WINDOW_DEPENDENCIES;
    state->found_count = 0;
    if (fence) {
        find_unfollowed(state);
    } else {
        find_conflicts(state, &next, &ancestors);
    }
    TRY(add_steps(state, &command->current->work, &next));
    state->window_dependencies += state->found_count;
    if (fence) {
        state->fenced = true;
        state->member_count = 0;
        state->window_dependencies = 0;
    }
    state->ancestors[state->member_count] = ancestors;
    state->members[state->member_count++] = next;
    state->plan->dependency_count += state->found_count;
    state->plan->depth = max_u64(state->plan->depth, next.depth);
    state->plan->uses_addresses |= next.uses_addresses;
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

static twq_status build(graph_command *commands, size_t count, graph_plan *plan, arena *temporary) {
    size_t window = min_u64(count, WINDOW_COMMANDS);
    planner state = {.plan = plan,
                     .steps = ARENA_NEW(temporary, graph_node, plan->node_count),
                     .members = ARENA_NEW(temporary, member, window),
                     .ancestors = ARENA_NEW(temporary, member_set, window)};
    uint32_t *starts = ARENA_NEW(temporary, uint32_t, plan->node_count + 1);
    plan->nodes = ARENA_NEW(&plan->memory, graph_node, plan->node_count);
    plan->node_of_step = ARENA_NEW(&plan->memory, uint32_t, plan->node_count);
    if (!state.steps || !state.members || !state.ancestors || !starts || !plan->nodes ||
        !plan->node_of_step) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        commands[i].first_step = state.step_count;
        TRY(commands[i].current->work.steps.count > 0 ? add_command(&state, &commands[i]) : TWQ_OK);
    }
    sort_by_level(&state, starts);
    return TWQ_OK;
}

twq_status graph_plan_build(graph_command *commands, size_t count, graph_plan *plan) {
    for (size_t i = 0; i < count; i++) {
        plan->node_count += commands[i].current->work.steps.count;
    }
    arena temporary = {0};
    twq_status status = build(commands, count, plan, &temporary);
    arena_free(&temporary);
    return status;
}
