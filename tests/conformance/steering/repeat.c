/* Graphs that repeat until a word of device memory says stop. */
#include "conformance/steering/kernels.h"

enum { WORD = sizeof(uint32_t), WORDS = 100 };

/* Binding 0 is the state below. */
static const char count_source[] =
    "#version 450\n"
    "layout(local_size_x = 1) in;\n"
    "layout(binding = 0) buffer State { uint passes, left, is_done, grid[3]; };\n"
    "void main() {\n"
    "    passes++;\n"
    "    left--;\n"
    "    is_done = left == 0 ? 0x80000000u : 0;\n"
    "    grid = uint[](passes % 4, 2, 1);\n"
    "}\n";

typedef struct loop_state {
    uint32_t passes, left, is_done;
    twq_size3 grid;
} loop_state;

/* Beside the count, each pass of a graph does some of these. */
enum { WITH_TRANSFERS = 1, WITH_INDIRECT = 2, WITH_SORT = 4 };

typedef struct loop {
    fixture *f;
    unsigned parts;
    twq_graph *graph;
    twq_buffer *state, *words, *copied, *counts, *sorted;
    size_t mix_command;
    uint32_t addend;
} loop;

static loop record_loop(fixture *f, twq_kernel *const *kernels, unsigned parts) {
    loop made = {.f = f,
                 .parts = parts,
                 .addend = 1,
                 .state = make_buffer(f, NULL, sizeof(loop_state)),
                 .words = make_buffer(f, NULL, WORDS * WORD),
                 .copied = make_buffer(f, NULL, WORDS * WORD),
                 .sorted = make_buffer(f, NULL, WORDS * WORD),
                 .counts = make_buffer(f, NULL, sizeof(census))};
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &made.graph, &recorder));
    OK(twq_launch_buffers(recorder, kernels[0], twq_groups(1, 1, 1), NULL, 0, &made.state, 1));
    OK(launch_mix(recorder, kernels[1], twq_whole(made.words), twq_whole(made.copied), (mix_params){3, 1}));
    OK(twq_get_last_command(recorder, &made.mix_command));
    if (parts & WITH_TRANSFERS) {
        /* If a skipped pass ran these, the first word would be copied after its fill. */
        OK(twq_copy(recorder, twq_whole(made.copied), twq_whole(made.words)));
        OK(twq_fill(recorder, twq_part(made.words, 0, WORD), &(uint32_t){9}, WORD));
    }
    if (parts & WITH_INDIRECT) {
        OK(launch_census(recorder, kernels[2], twq_part(made.state, offsetof(loop_state, grid), GRID_BYTES),
                         twq_whole(made.counts), 1));
    }
    if (parts & WITH_SORT) {
        OK(twq_sort(recorder, WORDS,
                    TWQ_DESC(twq_sort_desc, .keys = twq_whole(made.words), .out_keys = twq_whole(made.sorted),
                             .key_type = TWQ_TYPE_U32)));
    }
    OK(twq_graph_seal(made.graph));
    return made;
}

static void expect_passes(const loop *l, twq_queue *queue, uint32_t passes) {
    uint32_t words[2] = {0};
    uint32_t copied[2] = {0};
    census counts = {0};
    for (uint32_t pass = 1; pass <= passes; pass++) {
        for (size_t i = 0; i < 2; i++) {
            words[i] = words[i] * 3 + copied[i] + l->addend;
            copied[i] = l->parts & WITH_TRANSFERS ? words[i] : 0;
        }
        words[0] = l->parts & WITH_TRANSFERS ? 9 : words[0];
        census_add(&counts, twq_groups(l->parts & WITH_INDIRECT ? pass % 4 : 0, 2, 1), 1);
    }
    uint32_t ran = read_word(queue, l->state, offsetof(loop_state, passes));
    cr_expect_eq(ran, passes, "parts %u: %u passes ran, and not %u", l->parts, ran, passes);
    for (size_t i = 0; i < 2; i++) {
        cr_expect_eq(read_word(queue, l->words, i * WORD), words[i], "parts %u, %u passes", l->parts, passes);
        cr_expect_eq(read_word(queue, l->copied, i * WORD), copied[i], "parts %u, %u passes", l->parts,
                     passes);
    }
    expect_census(queue, twq_whole(l->counts), counts, "a loop");
    if (l->parts & WITH_SORT) {
        cr_expect_eq(read_word(queue, l->sorted, WORD), passes ? words[1] : 0);
    }
}

/* The word says stop after `needed` passes. At first it says stop too, which must not count. */
static void run_loop(const loop *l, twq_queue *queue, twq_stop stop, uint32_t needed, uint32_t most) {
    twq_buffer *const cleared[] = {l->words, l->copied, l->counts, l->sorted};
    for (size_t i = 0; i < COUNT(cleared); i++) {
        OK(twq_fill(queue, twq_whole(cleared[i]), &(uint8_t){0}, 1));
    }
    OK(twq_write(queue, l->state, 0, &(loop_state){.left = needed, .is_done = 1}, sizeof(loop_state)));
    size_t offset = stop == TWQ_STOP_IF_ZERO ? offsetof(loop_state, left) : offsetof(loop_state, is_done);
    OK(twq_replay_until(queue, l->graph, twq_part(l->state, offset, WORD), stop, most));
    expect_passes(l, queue, needed < most ? needed : most);
}

static void check_counts(loop *l, twq_queue *queue) {
    static const uint32_t cases[][2] = {{1, 5}, {5, 0}, {5, 1},           {5, 2},
                                        {5, 5}, {5, 6}, {10, UINT32_MAX}, {200, 131}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        run_loop(l, queue, i % 2 ? TWQ_STOP_IF_ZERO : TWQ_STOP_IF_NONZERO, cases[i][0], cases[i][1]);
    }
    l->addend += 6;
    OK(twq_graph_update_params(l->graph, l->mix_command, &(mix_params){3, l->addend}, sizeof(mix_params)));
    run_loop(l, queue, TWQ_STOP_IF_ZERO, 3, 20);

    /* A plain replay runs although the last repeat has stopped. */
    OK(twq_replay(queue, l->graph));
    expect_passes(l, queue, 4);
}

static void check_refusals(const loop *l) {
    twq_queue *queue = l->f->queue;
    twq_range word = twq_part(l->state, 0, WORD);
    FAILS(twq_replay_until(queue, l->graph, word, 0, 2), TWQ_ERROR_INVALID, "stop is 0");
    FAILS(twq_replay_until(queue, l->graph, twq_whole(l->state), TWQ_STOP_IF_ZERO, 2), TWQ_ERROR_INVALID,
          "the word has 24 bytes, but must have 4");
    FAILS(twq_replay_until(queue, l->graph, twq_part(l->state, 1, WORD), TWQ_STOP_IF_ZERO, 2),
          TWQ_ERROR_INVALID, "not aligned");
    FAILS(twq_replay_until(queue, l->graph, (twq_range){0}, TWQ_STOP_IF_ZERO, 2), TWQ_ERROR_INVALID,
          "no buffer");
    expect_passes(l, queue, 4);
}

/* The word need not be one that the graph uses, and its buffer may be destroyed at once. */
static void check_outside_word(const loop *l) {
    twq_queue *queue = l->f->queue;
    twq_buffer *word = NULL;
    OK(twq_buffer_create(l->f->device, TWQ_DESC(twq_buffer_desc, .size = WORD), &word));
    OK(twq_fill(queue, twq_whole(word), &(uint8_t){0}, 1));
    OK(twq_replay_until(queue, l->graph, twq_whole(word), TWQ_STOP_IF_NONZERO, 6));
    OK(twq_replay_until(queue, l->graph, twq_whole(word), TWQ_STOP_IF_ZERO, 6));
    twq_buffer_destroy(word);
    expect_passes(l, queue, 4 + 6 + 1);
}

DEVICE_TEST(steering, repeat) {
    NEED(f, TWQ_FEATURE_SHADERS);
    twq_kernel *const kernels[] = {make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = count_source)),
                                   make_mix(f), make_census(f)};
    static const unsigned parts[] = {0, WITH_TRANSFERS, WITH_INDIRECT,
                                     WITH_TRANSFERS | WITH_INDIRECT | WITH_SORT};
    twq_queue *other = NULL;
    uint32_t sm_count = f->info.features & TWQ_FEATURE_PARTITIONS ? 8 : 0;
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = sm_count), &other));
    for (size_t i = 0; i < COUNT(parts); i++) {
        loop l = record_loop(f, kernels, parts[i]);
        run_loop(&l, other, TWQ_STOP_IF_ZERO, 7, 9);
        check_counts(&l, f->queue);
        check_refusals(&l);
        check_outside_word(&l);
        twq_graph_destroy(l.graph);
    }
    twq_queue_destroy(other);
}
