/* Tests what the Vulkan backend records and submits for indirect launches, updates and repeats. */
#include <time.h>

#include "layer/pretend.h"

LAYER_SUITE(steering);

enum { WORD = sizeof(uint32_t), STRIDE = 256 };

typedef struct chain {
    twq_kernel *add;
    twq_buffer *words; /* the total that the launches add to, and at STRIDE a grid of one group */
    twq_graph *graph;
    twq_queue *recorder;
} chain;

static void forget_commands(void) {
    seen.command_count = 0;
    seen.commands[0] = '\0';
    seen.most_submitted_workgroups = 0;
    seen.submitted_workgroups = 0;
}

static size_t count_commands(command_kind kind) {
    size_t count = 0;
    for (const char *command = seen.commands; *command; command++) {
        count += *command == (char)kind;
    }
    return count;
}

static chain open_chain(fixture *f, twq_kernel *add) {
    const uint32_t words[STRIDE / WORD + 3] = {[STRIDE / WORD] = 1, 1, 1};
    chain made = {.add = add, .words = make_buffer(f, words, sizeof words)};
    OK(twq_graph_create(f->device, NULL, &made.graph, &made.recorder));
    OK(twq_queue_finish(f->queue));
    return made;
}

static twq_range total_of(const chain *c) {
    return twq_part(c->words, 0, WORD);
}

static twq_range grid_of(const chain *c) {
    return twq_part(c->words, STRIDE, sizeof(twq_size3));
}

static void add_indirectly(const chain *c, twq_queue *queue, twq_range total) {
    OK(twq_launch_indirect(queue, c->add, grid_of(c),
                           TWQ_DESC(twq_launch_desc, .bindings = &total, .binding_count = 1,
                                    .params = &(uint32_t){1}, .params_size = WORD)));
}

static chain seal_chain(fixture *f, twq_kernel *add, size_t launches) {
    chain made = open_chain(f, add);
    for (size_t i = 0; i < launches; i++) {
        OK(launch_add(made.recorder, add, total_of(&made), 1));
    }
    OK(twq_graph_seal(made.graph));
    return made;
}

/* The three launches before the fill share a guard, and so do the two after it. */
static void check_shared_guards(fixture *f, twq_kernel *add) {
    chain c = open_chain(f, add);
    for (size_t i = 0; i < 5; i++) {
        if (i == 3) {
            OK(twq_fill(c.recorder, grid_of(&c), &(uint32_t){0}, WORD));
        }
        add_indirectly(&c, c.recorder, total_of(&c));
    }
    forget_commands();
    OK(twq_graph_seal(c.graph));
    cr_expect_str_eq(seen.commands, "|D|I|I|I|F|D|I|I|.");
    for (size_t i = 0; i < seen.command_count; i++) {
        bool reads_grid = seen.barriers[i].accessed & VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
        cr_expect_eq(reads_grid, i > 0 && seen.commands[i - 1] == COMMAND_DISPATCH, "barrier %zu", i);
    }
    OK(twq_replay(f->queue, c.graph));
    cr_expect_eq(read_word(f->queue, c.words, 0), 3);
    twq_graph_destroy(c.graph);
}

/* The second launch writes no grid, so the guard runs beside it, and needs no barrier of its own. */
static void check_early_guard(fixture *f, twq_kernel *add) {
    chain c = open_chain(f, add);
    twq_range total = total_of(&c);
    OK(twq_fill(c.recorder, grid_of(&c), &(uint32_t){1}, WORD));
    OK(twq_fill(c.recorder, total, &(uint32_t){5}, WORD));
    OK(launch_add(c.recorder, add, total, 1));
    add_indirectly(&c, c.recorder, total);
    forget_commands();
    OK(twq_graph_seal(c.graph));
    cr_expect_str_eq(seen.commands, "|FF|DD|I|.");
    cr_expect(seen.barriers[strlen("|FF|DD")].accessed & VK_ACCESS_INDIRECT_COMMAND_READ_BIT);
    OK(twq_replay(f->queue, c.graph));
    cr_expect_eq(read_word(f->queue, c.words, 0), 7);
    twq_graph_destroy(c.graph);
}

static size_t most_indirect_launches_in_a_batch(void) {
    size_t most = 0;
    size_t count = 0;
    for (const char *command = seen.commands; *command; command++) {
        count = *command == COMMAND_END ? 0 : count + (*command == COMMAND_INDIRECT);
        most = count > most ? count : most;
    }
    return most;
}

static void check_indirect_batches(fixture *f, twq_kernel *add, uint64_t binding_bytes, size_t expected) {
    chain c = open_chain(f, add);
    twq_range total = twq_whole(make_buffer(f, NULL, binding_bytes));
    forget_commands();
    for (size_t i = 0; i < 100; i++) {
        add_indirectly(&c, f->queue, total);
        add_indirectly(&c, c.recorder, total);
    }
    OK(twq_queue_finish(f->queue));
    OK(twq_graph_seal(c.graph));
    cr_expect_eq(most_indirect_launches_in_a_batch(), expected);
    twq_graph_destroy(c.graph);
}

static void launch_indirectly(fixture *f) {
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    check_shared_guards(f, add);
    check_early_guard(f, add);
    check_indirect_batches(f, add, WORD, 16);
    check_indirect_batches(f, add, 128 * MIB, 8);
}

Test(steering, indirect_launches_share_guards_and_end_batches) {
    script.bare = true;
    pretend_run(launch_indirectly);
}

enum { LAUNCHES = 40, UPDATED = 5, SPACING = LAUNCHES / UPDATED, SETTLING_REPLAYS = 512 };

/* Updates the first few of the launches that lie SPACING apart. Returns how many launches were recorded. */
static size_t update_and_replay(fixture *f, const chain *c, size_t updates, uint32_t groups) {
    forget_commands();
    for (size_t i = 0; i < updates; i++) {
        OK(twq_graph_update_launch(c->graph, i * SPACING + 3, twq_groups(groups, groups, 1), NULL, 0));
    }
    OK(twq_replay(f->queue, c->graph));
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(seen.most_submitted_buffers, 1);
    return count_commands(COMMAND_DISPATCH);
}

/* A batch of an updated graph has more than 64 levels only straight after a replay that has finished. */
static void check_levels(fixture *f, twq_kernel *add) {
    enum { LEVELS = 100, TRIES = 100 };
    chain c = seal_chain(f, add, LEVELS);
    update_and_replay(f, &c, 1, 1);
    cr_expect_eq(seen.most_submitted_workgroups, 64);
    for (int i = 0; i < TRIES && seen.most_submitted_workgroups < LEVELS; i++) {
        update_and_replay(f, &c, 1, 1);
    }
    cr_expect_eq(seen.most_submitted_workgroups, LEVELS);
    nanosleep(&(struct timespec){.tv_nsec = 110000000}, NULL);
    update_and_replay(f, &c, 1, 1);
    cr_expect_eq(seen.most_submitted_workgroups, 64);
    twq_graph_destroy(c.graph);
}

static void update_often(fixture *f) {
    chain c = seal_chain(f, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader)), LAUNCHES);
    cr_expect_eq(update_and_replay(f, &c, UPDATED, 2), LAUNCHES);
    cr_expect_eq(update_and_replay(f, &c, UPDATED, 3), UPDATED);
    cr_expect_eq(seen.submitted_workgroups, LAUNCHES + UPDATED * (3 * 3 - 1));

    /* Each of these grids fills a batch. */
    cr_expect_eq(update_and_replay(f, &c, UPDATED, 8192), UPDATED);
    cr_expect_eq(seen.most_submitted_workgroups, 8192 * 8192);

    /* The launches that are no longer updated go back into the graph's own command buffers. */
    update_and_replay(f, &c, UPDATED, 1);
    long objects = seen.objects;
    for (size_t updates = UPDATED; updates-- > 0;) {
        for (size_t i = 0; i < SETTLING_REPLAYS; i++) {
            update_and_replay(f, &c, updates, 2);
        }
        cr_expect_eq(update_and_replay(f, &c, updates, 2), updates);
        cr_expect_leq(seen.objects, objects + 1);
    }
    cr_expect_str_eq(seen.commands, "");
    twq_graph_destroy(c.graph);
    check_levels(f, c.add);
}

Test(steering, a_replay_records_only_the_updated_launches) {
    script.skips_shaders = true;
    pretend_run_unvalidated(update_often);
}

enum { NARROW_GRID = 3 };

static void edit_narrow_grid(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.limits.maxComputeWorkGroupCount[1] = NARROW_GRID;
        all->properties.limits.maxComputeWorkGroupCount[0] = NARROW_GRID;
    }
}

/* Repeats a chain of one launch, whose total says stop after `needed` passes. Returns how many passes were
 * submitted, since each has one gate and the gates are the only direct dispatches. */
static uint64_t repeat(fixture *f, const chain *c, uint32_t needed, uint32_t most, bool *has_waited) {
    OK(twq_fill(f->queue, total_of(c), &(uint32_t){0 - needed}, WORD));
    OK(twq_queue_finish(f->queue));
    forget_commands();
    OK(twq_replay_until(f->queue, c->graph, total_of(c), TWQ_STOP_IF_ZERO, most));
    *has_waited = count_commands(COMMAND_COPY) > 0; /* the host reads the word through a copy */
    cr_expect_eq(read_word(f->queue, c->words, 0), needed < most ? 0 : most - needed);
    cr_expect_leq(seen.most_submitted_workgroups, 64, "a batch has more than 64 levels");
    return seen.submitted_workgroups;
}

static void check_passes(fixture *f, twq_kernel *add) {
    chain c = seal_chain(f, add, 1);
    bool has_waited = false;
    cr_expect_eq(repeat(f, &c, 70, 100, &has_waited), 100);
    cr_expect_not(has_waited);
    cr_expect_lt(repeat(f, &c, 10, 1000000, &has_waited), 32);
    cr_expect(has_waited);
    cr_expect_lt(repeat(f, &c, 300, 1000000, &has_waited), 450);
    twq_graph_destroy(c.graph);
}

/* The grid is too narrow for these transfers, and the last two passes must skip them. */
static void check_long_transfers(fixture *f, twq_kernel *add) {
    enum { WORDS = 5001 };
    static uint32_t words[2 * WORDS + 3];
    static uint32_t got[COUNT(words)];
    random_bytes(&(uint64_t){1}, words, sizeof words);
    twq_buffer *buffer = make_buffer(f, words, sizeof words);
    chain c = open_chain(f, add);
    const uint32_t pattern[] = {11, 22};
    OK(twq_copy(c.recorder, twq_part(buffer, WORD, WORDS * WORD),
                twq_part(buffer, (WORDS + 2) * WORD, WORDS * WORD)));
    OK(twq_fill(c.recorder, twq_part(buffer, (WORDS + 2) * WORD, WORDS * WORD), pattern, sizeof pattern));
    OK(twq_graph_seal(c.graph));
    OK(twq_replay_until(f->queue, c.graph, total_of(&c), TWQ_STOP_IF_ZERO, 3));
    for (size_t i = 0; i < WORDS; i++) {
        words[1 + i] = words[WORDS + 2 + i];
        words[WORDS + 2 + i] = pattern[i % 2];
    }
    OK(twq_read(f->queue, got, buffer, 0, sizeof got));
    cr_expect_arr_eq(got, words, sizeof got);
    twq_graph_destroy(c.graph);
}

static void repeat_graphs(fixture *f) {
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    check_passes(f, add);
    check_long_transfers(f, add);
}

Test(steering, a_repeat_enqueues_a_bounded_number_of_passes) {
    script.edit = edit_narrow_grid;
    pretend_run(repeat_graphs);
}
