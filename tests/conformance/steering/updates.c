/* The numbers of a graph's commands, updates of their params and bindings, and the calls that shorten a
 * launch. */
#include "conformance/steering/kernels.h"

enum { WORD = sizeof(uint32_t), PART_BYTES = 256, PART_WORDS = PART_BYTES / WORD, PARTS = 6, LAUNCHES = 70 };

/* A launch of `mix` from a part of one array to a part of the other, as the host's model has it. */
typedef struct model_launch {
    size_t command;
    size_t to, from; /* the parts */
    size_t words;
    mix_params params;
} model_launch;

typedef struct model {
    uint32_t arrays[2][PARTS * PART_WORDS];
    twq_buffer *buffers[2];
    model_launch launches[LAUNCHES];
} model;

static void replay_model(model *m) {
    for (size_t i = 0; i < LAUNCHES; i++) {
        const model_launch *launch = &m->launches[i];
        uint32_t *to = &m->arrays[i % 2][launch->to * PART_WORDS];
        const uint32_t *from = &m->arrays[1 - i % 2][launch->from * PART_WORDS];
        for (size_t word = 0; word < launch->words; word++) {
            to[word] = to[word] * launch->params.factor + from[word] + launch->params.addend;
        }
    }
}

static void update_at_random(model *m, twq_graph *graph, uint64_t *seed) {
    size_t i = random_below(seed, LAUNCHES);
    model_launch *launch = &m->launches[i];
    switch (random_below(seed, 3)) {
    case 0:
        launch->params = (mix_params){(uint32_t)random_next(seed) | 1, (uint32_t)random_next(seed)};
        OK(twq_graph_update_params(graph, launch->command, &launch->params, sizeof launch->params));
        break;
    case 1:
        launch->to = random_below(seed, PARTS);
        launch->words = 1 + random_below(seed, PART_WORDS);
        OK(twq_graph_update_binding(
            graph, launch->command, 0,
            twq_part(m->buffers[i % 2], launch->to * PART_BYTES, launch->words * WORD)));
        break;
    default:
        launch->from = random_below(seed, PARTS);
        OK(twq_graph_update_binding(graph, launch->command, 1,
                                    twq_part(m->buffers[1 - i % 2], launch->from * PART_BYTES, PART_BYTES)));
    }
}

DEVICE_TEST(steering, updates_follow_a_model) {
    NEED(f, TWQ_FEATURE_SHADERS);
    static model m;
    uint64_t seed = 16;
    random_bytes(&seed, m.arrays, sizeof m.arrays);
    twq_kernel *mix = make_mix(f);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < 2; i++) {
        m.buffers[i] = make_buffer(f, m.arrays[i], sizeof m.arrays[i]);
    }
    for (size_t i = 0; i < LAUNCHES; i++) {
        model_launch *launch = &m.launches[i];
        *launch = (model_launch){.words = PART_WORDS, .params = {3, (uint32_t)i}};
        OK(TWQ_LAUNCH(recorder, mix, twq_grid(mix, PART_WORDS, 1, 1), &launch->params, sizeof launch->params,
                      m.buffers[i % 2], m.buffers[1 - i % 2]));
        OK(twq_get_last_command(recorder, &launch->command));
        cr_expect_eq(launch->command, i);
    }
    OK(twq_graph_seal(graph));

    /* Nothing waits between the replays, so each must keep the values that it was enqueued with. */
    launch_slow_store(f, f->queue, make_buffer(f, NULL, WORD), 1);
    for (size_t replay = 0; replay < 60; replay++) {
        for (uint64_t updates = random_below(&seed, 12); updates > 0; updates--) {
            update_at_random(&m, graph, &seed);
        }
        OK(twq_replay(f->queue, graph));
        replay_model(&m);
    }
    twq_graph_destroy(graph);
    for (size_t i = 0; i < 2; i++) {
        uint32_t got[PARTS * PART_WORDS];
        OK(twq_read(f->queue, got, m.buffers[i], 0, sizeof got));
        cr_expect_arr_eq(got, m.arrays[i], sizeof got);
    }
}

static void check_grids(twq_kernel *mix) {
    static const uint64_t cases[][2] = {
        {0, 0}, {1, 1}, {64, 1}, {65, 2}, {UINT64_C(1) << 37, 1U << 31}, {UINT64_MAX, UINT32_MAX}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        twq_size3 grid = twq_grid(mix, cases[i][0], 3, 1);
        cr_expect(grid.x == cases[i][1] && grid.y == 3 && grid.z == 1, "case %zu", i);
    }
    cr_expect_eq(twq_grid(NULL, 1, 1, 1).x, 0);
}

DEVICE_TEST(steering, updates_are_checked) {
    NEED(f, TWQ_FEATURE_SHADERS);
    static const uint32_t zeros[4 * PART_WORDS];
    twq_buffer *to = make_buffer(f, zeros, sizeof zeros);
    twq_buffer *from = make_buffer(f, zeros, sizeof zeros);
    twq_kernel *mix = make_mix(f);
    mix_params params = {1, 5};
    check_grids(mix);
    FAILS(TWQ_LAUNCH(f->queue, mix, twq_groups(1, 1, 1), &params, sizeof params, to), TWQ_ERROR_INVALID,
          "the kernel has 2 bindings");
    FAILS(TWQ_LAUNCH(f->queue, mix, twq_groups(1, 1, 1), &params, sizeof params, to, NULL), TWQ_ERROR_INVALID,
          "binding 1 has no buffer");
    FAILS(TWQ_LAUNCH(f->queue, mix, twq_grid(mix, UINT64_MAX, 1, 1), &params, sizeof params, to, from),
          TWQ_ERROR_LIMIT, "max_groups");

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    size_t launch = 0;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    FAILS(twq_get_last_command(recorder, &launch), TWQ_ERROR_INVALID, "no command yet");
    FAILS(twq_get_last_command(f->queue, &launch), TWQ_ERROR_INVALID, "not a graph's recorder");
    OK(twq_fill(recorder, twq_whole(from), zeros, WORD));
    OK(launch_mix(recorder, mix, twq_part(to, PART_BYTES, 2 * PART_BYTES), twq_whole(from), params));
    OK(twq_get_last_command(recorder, &launch));
    twq_range second = twq_part(to, 2 * PART_BYTES, PART_BYTES);
    FAILS(twq_graph_update_binding(graph, launch, 0, second), TWQ_ERROR_INVALID, "not sealed");
    OK(twq_graph_seal(graph));

    OK(twq_graph_update_binding(graph, launch, 0, second));
    const twq_range outside[] = {twq_part(to, 0, PART_BYTES), twq_part(to, 2 * PART_BYTES, PART_BYTES + WORD),
                                 twq_part(to, PART_BYTES, UINT64_MAX),
                                 twq_part(to, UINT64_MAX - 255, PART_BYTES)};
    for (size_t i = 0; i < COUNT(outside); i++) {
        FAILS(twq_graph_update_binding(graph, launch, 0, outside[i]), TWQ_ERROR_INVALID,
              "must stay within the 512 bytes at offset 256");
    }
    FAILS(twq_graph_update_binding(graph, launch, 0, twq_whole(from)), TWQ_ERROR_INVALID,
          "cannot move to another");
    FAILS(twq_graph_update_binding(graph, launch, 0, twq_part(to, PART_BYTES + 1, WORD)), TWQ_ERROR_INVALID,
          "needs a multiple of");
    FAILS(twq_graph_update_binding(graph, launch, 2, second), TWQ_ERROR_INVALID, "no slot 2");
    FAILS(twq_graph_update_binding(graph, 0, 0, second), TWQ_ERROR_INVALID, "is a fill");
    FAILS(twq_graph_update_params(graph, launch, NULL, 0), TWQ_ERROR_INVALID, "params_size is 0");
    OK(twq_replay(f->queue, graph));

    /* A binding can grow again, and keeps its place through an empty grid. */
    OK(twq_graph_update_binding(graph, launch, 0, twq_part(to, PART_BYTES, 2 * PART_BYTES)));
    OK(twq_graph_update_launch(graph, launch, twq_groups(0, 1, 1), NULL, 0));
    OK(twq_replay(f->queue, graph));
    OK(twq_graph_update_launch(graph, launch, twq_groups(4, 1, 1), NULL, 0));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    static const uint32_t expected[] = {0, 5, 10, 0};
    for (size_t part = 0; part < COUNT(expected); part++) {
        cr_expect_eq(read_word(f->queue, to, part * PART_BYTES), expected[part], "part %zu", part);
    }
}
