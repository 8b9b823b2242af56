/* Deriving the dependencies between a graph's commands, and deciding which commands share scratch memory.
 *
 * Each command is compared with the earlier ones, newest first. It skips those that it already follows
 * through other commands, so no dependency is redundant.
 *
 * Comparing all pairs would take quadratic time, so the commands are taken in windows, and compared only
 * within one. The first command of each later window is a fence: it follows every command before it, and
 * every command after it follows it. That keeps both the time and the number of dependencies linear. The only
 * cost is that commands that were recorded far apart cannot overlap.
 *
 * A command that needs scratch memory reuses a buffer whose last user it follows anyway. If there is none,
 * it takes an unused buffer. Only when all GRAPH_SCRATCH_BUFFERS are taken does it get a dependency for the
 * sake of scratch memory. */
#include "runtime/graph/graph.h"
#include "runtime/graph/hazards.h"

/* A window ends early once its members have this many dependencies. */
enum { WINDOW_DEPENDENCIES = 8 * WINDOW_COMMANDS };

enum { NO_MEMBER = WINDOW_COMMANDS };

typedef struct window {
    graph_order *order;
    arena *memory;       /* where the order's arrays are allocated */
    size_t first;        /* the index of member 0 in order->commands */
    size_t member_count; /* the members so far, which is also the number of the next */
    size_t dependency_count;
    const hazards *conflicts;
    member_set *ancestors; /* for each member, all the members that it follows, directly or not */
    member_set followed;   /* the members that some other member depends on */
    size_t last_users[GRAPH_SCRATCH_BUFFERS]; /* the last member to use each scratch buffer, or NO_MEMBER */

    /* The commands that the next member directly follows, as indices into order->commands. */
    uint32_t found[WINDOW_COMMANDS];
    uint32_t found_count;
} window;

/* Sets `found` and the ancestors of the next member. Besides the members that it has a hazard with, it
 * follows `extra`, unless that is NO_MEMBER. */
static void find_dependencies(window *state, size_t extra) {
    size_t next = state->member_count;
    member_set *ancestors = &state->ancestors[next];
    *ancestors = (member_set){0};
    state->found_count = 0;
    for (size_t i = next; i-- > 0;) {
        bool is_fence = i == 0 && state->first > 0;
        if (ancestors->words[i / 64] == UINT64_MAX) {
            i -= i % 64; /* it already follows all 64 members of this word */
        } else if (!set_has(ancestors, i) &&
                   (is_fence || i == extra || hazards_between(state->conflicts, next, i))) {
            state->found[state->found_count++] = (uint32_t)(state->first + i);
            set_add_all(ancestors, &state->ancestors[i]);
            set_add(ancestors, i);
        }
    }
}

/* Whether a scratch buffer of `size` bytes suits a need better than the best one so far. The best is the
 * smallest that is large enough or, if there is none, the one that must grow least. */
static bool suits_better(uint64_t size, uint64_t best_size, uint64_t needed) {
    if (best_size < needed) {
        return size > best_size;
    }
    return size >= needed && size < best_size;
}

/* Chooses a scratch buffer for the next member. A buffer is free if the member already follows its last user.
 * If none is free, the member takes the one that was used longest ago, and gets a dependency on that user. */
static size_t choose_scratch_buffer(window *state, uint64_t needed) {
    const uint64_t *sizes = state->order->scratch_bytes;
    size_t best = GRAPH_SCRATCH_BUFFERS;
    size_t oldest = 0;
    for (size_t i = 0; i < GRAPH_SCRATCH_BUFFERS; i++) {
        size_t user = state->last_users[i];
        bool is_free = user == NO_MEMBER || set_has(&state->ancestors[state->member_count], user);
        /* A buffer that was never used has size 0, so it is chosen only if no other is free. */
        if (is_free && (best == GRAPH_SCRATCH_BUFFERS || suits_better(sizes[i], sizes[best], needed))) {
            best = i;
        }
        if (user < state->last_users[oldest]) {
            oldest = i;
        }
    }
    if (best < GRAPH_SCRATCH_BUFFERS) {
        return best;
    }
    find_dependencies(state, state->last_users[oldest]);
    return oldest;
}

/* Adds the next command to the window, with the dependencies in `found`. */
static twq_status add_member(window *state) {
    graph_order *order = state->order;
    ordered_command *next = &order->commands[state->first + state->member_count];
    uint64_t needed = next->command->definition->work.deferred.scratch_bytes;
    if (needed > 0) {
        size_t chosen = choose_scratch_buffer(state, needed);
        next->scratch_index = chosen;
        order->scratch_bytes[chosen] = max_u64(order->scratch_bytes[chosen], needed);
        state->last_users[chosen] = state->member_count;
    }
    next->dependencies = arena_copy(state->memory, state->found, state->found_count * sizeof *state->found);
    next->dependency_count = state->found_count;
    /* The dependencies of member 0 lie in the previous window, so they do not count here. */
    for (size_t i = 0; i < state->found_count && state->member_count > 0; i++) {
        set_add(&state->followed, state->found[i] - state->first);
        state->dependency_count++;
    }
    state->member_count++;
    return next->dependencies ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

/* Ends the window. It leaves the members that nothing depends on in `found`, for the next
 * window's fence to follow. */
static void close_window(window *state) {
    state->found_count = 0;
    for (size_t i = 0; i < state->member_count; i++) {
        if (!set_has(&state->followed, i)) {
            state->found[state->found_count++] = (uint32_t)(state->first + i);
        }
    }
    state->first += state->member_count;
}

/* Orders as many of the remaining commands as fit in one window. `memory` is for temporary data. */
static twq_status fill_window(window *state, arena *memory) {
    size_t room = min_u64(state->order->count - state->first, WINDOW_COMMANDS);
    const operation **members = ARENA_NEW(memory, const operation *, room);
    state->ancestors = ARENA_NEW(memory, member_set, room);
    if (!members || !state->ancestors) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < room; i++) {
        members[i] = &state->order->commands[state->first + i].command->definition->work;
    }
    state->conflicts = hazards_find(members, room, memory);
    if (!state->conflicts) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    state->member_count = 0;
    state->dependency_count = 0;
    state->followed = (member_set){0};
    for (size_t i = 0; i < GRAPH_SCRATCH_BUFFERS; i++) {
        state->last_users[i] = NO_MEMBER;
    }
    TRY(add_member(state));
    while (state->member_count < room && state->dependency_count < WINDOW_DEPENDENCIES) {
        find_dependencies(state, NO_MEMBER);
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
        if (command->definition->work.steps.count > 0 ||
            command->definition->work.deferred.scratch_bytes > 0) {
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
