/* Deriving the dependencies between a graph's commands, and which commands share scratch memory.
 *
 * Commands are taken in windows. Within one, each is compared with the earlier ones, newest first, and skips
 * those that it already follows through others: so no dependency is redundant. The first command of every
 * later window is a fence, which follows all before it and precedes all after it. That keeps the time and the
 * number of dependencies linear, and only costs overlap between commands that were recorded far apart.
 *
 * A command that needs scratch memory takes a lane whose last user it follows anyway. If there is none it
 * opens a new lane, and only when all lanes are open does it wait for the sake of scratch memory. */
#include "runtime/graph/graph.h"
#include "runtime/graph/hazards.h"

enum { WINDOW_DEPENDENCIES = 8 * WINDOW_COMMANDS, NO_MEMBER = WINDOW_COMMANDS };

typedef struct window {
    graph_order *order;
    arena *memory; /* the order's */
    size_t first;  /* the index in order->commands of member 0 */
    size_t member_count;
    size_t dependency_count;
    const hazards *conflicts;
    member_set *ancestors;                  /* of each member */
    member_set followed;                    /* the members that some member depends on */
    size_t last_users[GRAPH_SCRATCH_LANES]; /* the member that took each lane last, or NO_MEMBER */
    uint32_t found[WINDOW_COMMANDS];        /* the commands that the next member follows directly */
    uint32_t found_count;
} window;

/* Finds what the next member follows. That includes `extra`, unless it is NO_MEMBER. */
static void find_conflicts(window *state, size_t extra) {
    size_t next = state->member_count;
    member_set *ancestors = &state->ancestors[next];
    *ancestors = (member_set){0};
    state->found_count = 0;
    for (size_t i = next; i-- > 0;) {
        bool is_fence = i == 0 && state->first > 0;
        if (ancestors->words[i / 64] == UINT64_MAX) {
            i -= i % 64;
        } else if (!set_has(ancestors, i) &&
                   (is_fence || i == extra || hazards_between(state->conflicts, next, i))) {
            state->found[state->found_count++] = (uint32_t)(state->first + i);
            set_join(ancestors, &state->ancestors[i]);
            set_add(ancestors, i);
        }
    }
}

/* The smallest lane that is large enough suits best, and failing that the one that has to grow least. */
static bool suits_better(uint64_t lane_bytes, uint64_t best_bytes, uint64_t needed) {
    return best_bytes < needed ? lane_bytes > best_bytes : lane_bytes >= needed && lane_bytes < best_bytes;
}

static size_t choose_lane(window *state, uint64_t needed) {
    const uint64_t *sizes = state->order->lane_bytes;
    size_t best = GRAPH_SCRATCH_LANES;
    size_t oldest = 0;
    for (size_t lane = 0; lane < GRAPH_SCRATCH_LANES; lane++) {
        size_t user = state->last_users[lane];
        bool is_free = user == NO_MEMBER || set_has(&state->ancestors[state->member_count], user);
        /* A lane that is not open has no bytes, so it is chosen only if no open one is free. */
        if (is_free && (best == GRAPH_SCRATCH_LANES || suits_better(sizes[lane], sizes[best], needed))) {
            best = lane;
        }
        oldest = user < state->last_users[oldest] ? lane : oldest;
    }
    if (best < GRAPH_SCRATCH_LANES) {
        return best;
    }
    find_conflicts(state, state->last_users[oldest]);
    return oldest;
}

/* Makes the next command a member that follows those that were found. */
static twq_status add_member(window *state) {
    graph_order *order = state->order;
    ordered_command *next = &order->commands[state->first + state->member_count];
    uint64_t needed = next->command->stated->work.deferred.scratch_bytes;
    if (needed > 0) {
        next->lane = choose_lane(state, needed);
        order->lane_bytes[next->lane] = max_u64(order->lane_bytes[next->lane], needed);
        state->last_users[next->lane] = state->member_count;
    }
    next->dependencies = arena_copy(state->memory, state->found, state->found_count * sizeof *state->found);
    next->dependency_count = state->found_count;
    for (size_t i = 0; i < state->found_count && state->member_count > 0; i++) {
        set_add(&state->followed, state->found[i] - state->first);
        state->dependency_count++;
    }
    state->member_count++;
    return next->dependencies ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

/* Ends the window, and finds what the fence that begins the next one follows. */
static void close_window(window *state) {
    state->found_count = 0;
    for (size_t i = 0; i < state->member_count; i++) {
        if (!set_has(&state->followed, i)) {
            state->found[state->found_count++] = (uint32_t)(state->first + i);
        }
    }
    state->first += state->member_count;
}

/* `memory` is for this window alone. */
static twq_status fill_window(window *state, arena *memory) {
    size_t room = min_u64(state->order->count - state->first, WINDOW_COMMANDS);
    const operation **members = ARENA_NEW(memory, const operation *, room);
    state->ancestors = ARENA_NEW(memory, member_set, room);
    if (!members || !state->ancestors) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < room; i++) {
        members[i] = &state->order->commands[state->first + i].command->stated->work;
    }
    state->conflicts = hazards_find(members, room, memory);
    if (!state->conflicts) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    state->member_count = 0;
    state->dependency_count = 0;
    state->followed = (member_set){0};
    for (size_t lane = 0; lane < GRAPH_SCRATCH_LANES; lane++) {
        state->last_users[lane] = NO_MEMBER;
    }
    TRY(add_member(state));
    while (state->member_count < room && state->dependency_count < WINDOW_DEPENDENCIES) {
        find_conflicts(state, NO_MEMBER);
        TRY(add_member(state));
    }
    close_window(state);
    return TWQ_OK;
}

twq_status graph_order_commands(twq_graph *graph, arena *memory, graph_order *order) {
    *order = (graph_order){.commands = ARENA_NEW(memory, ordered_command, graph->commands.count)};
    if (!order->commands) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < graph->commands.count; i++) {
        graph_command *command = &graph->commands.items[i];
        if (command->stated->work.steps.count > 0 || command->stated->work.deferred.scratch_bytes > 0) {
            order->commands[order->count++].command = command;
        }
    }
    window state = {.order = order, .memory = memory};
    arena window_memory = {0};
    twq_status status = TWQ_OK;
    while (status == TWQ_OK && state.first < order->count) {
        status = fill_window(&state, &window_memory);
        arena_reset(&window_memory);
    }
    arena_free(&window_memory);
    return status;
}
