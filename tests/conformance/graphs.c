/* Tests that a graph's replay equals its commands in order, and the dependencies that sealing finds. */
#include <stdlib.h>

#include "support/kernels.h"

enum { CELL_BYTES = 256, CELL_WORDS = CELL_BYTES / 4, CELL_COUNT = 24, BUFFER_COUNT = 3 };
enum { BUFFER_BYTES = CELL_COUNT * CELL_BYTES };

/* A random command, which can be enqueued and also carried out on a model of the buffers. */
typedef struct command {
    enum { MIX, COPY, FILL } kind;
    size_t to, from;
    uint64_t to_offset, from_offset, size;
    uint32_t groups;
    mix_params params;
} command;

typedef struct modelled_buffers {
    twq_kernel *mix;
    twq_buffer *buffers[BUFFER_COUNT];
    uint32_t models[BUFFER_COUNT][BUFFER_BYTES / 4];
} modelled_buffers;

static command random_command(uint64_t *seed) {
    command made = {.kind = random_below(seed, 3), .to = random_below(seed, BUFFER_COUNT)};
    made.from = (made.to + 1 + random_below(seed, BUFFER_COUNT - 1)) % BUFFER_COUNT;
    made.params.factor = (uint32_t)random_next(seed) | 1;
    made.params.addend = (uint32_t)random_next(seed);
    uint64_t unit = made.kind == MIX ? CELL_BYTES : 1;
    made.size = unit * random_below(seed, UINT64_C(3) * CELL_BYTES / unit + 1);
    made.to_offset = unit * random_below(seed, (BUFFER_BYTES - made.size) / unit + 1);
    made.from_offset = unit * random_below(seed, (BUFFER_BYTES - made.size) / unit + 1);
    made.groups = (uint32_t)(made.size / CELL_BYTES);
    return made;
}

static void enqueue(twq_queue *queue, const modelled_buffers *state, const command *next) {
    twq_range to = twq_part(state->buffers[next->to], next->to_offset, next->size);
    twq_range from = twq_part(state->buffers[next->from], next->from_offset, next->size);
    if (next->kind == MIX) {
        OK(launch_mix(queue, state->mix, to, from, next->params));
    } else if (next->kind == COPY) {
        OK(twq_copy(queue, to, from));
    } else {
        OK(twq_fill(queue, to, &next->params.addend, 1));
    }
}

static void apply_to_model(modelled_buffers *state, const command *next) {
    if (next->kind == MIX) {
        uint32_t *to = state->models[next->to] + next->to_offset / 4;
        const uint32_t *from = state->models[next->from] + next->from_offset / 4;
        for (size_t i = 0; i < (size_t)next->groups * CELL_WORDS; i++) {
            to[i] = to[i] * next->params.factor + from[i] + next->params.addend;
        }
    } else if (next->kind == COPY) {
        memcpy((char *)state->models[next->to] + next->to_offset,
               (char *)state->models[next->from] + next->from_offset, next->size);
    } else {
        memset((char *)state->models[next->to] + next->to_offset, (uint8_t)next->params.addend, next->size);
    }
}

static void update_some(twq_graph *graph, command *commands, size_t count, uint64_t *seed) {
    bool change_grids = random_below(seed, 2);
    for (size_t i = 0; i < count; i++) {
        command *next = &commands[i];
        if (next->kind == MIX && random_below(seed, 4) == 0) {
            next->params.addend++;
            if (change_grids) {
                next->groups = (uint32_t)random_below(seed, next->size / CELL_BYTES + 1);
            }
            OK(twq_graph_update_launch(graph, i, twq_groups(next->groups, 1, 1), &next->params,
                                       sizeof next->params));
        }
    }
}

/* Replays alternate between two queues, with updates in between and no wait. */
static void check_random_graph(fixture *f, modelled_buffers *state, twq_queue *second, size_t count,
                               uint64_t *seed) {
    command *commands = calloc(count + 1, sizeof *commands);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < count; i++) {
        commands[i] = random_command(seed);
        enqueue(recorder, state, &commands[i]);
    }
    OK(twq_graph_seal(graph));
    for (int round = 0; round < 4; round++) {
        OK(twq_replay(round % 2 ? f->queue : second, graph));
        for (size_t i = 0; i < count; i++) {
            apply_to_model(state, &commands[i]);
        }
        update_some(graph, commands, count, seed);
    }
    twq_graph_destroy(graph);
    free(commands);
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        uint32_t got[BUFFER_BYTES / 4];
        OK(twq_read(f->queue, got, state->buffers[i], 0, sizeof got));
        cr_assert_eq(memcmp(got, state->models[i], sizeof got), 0, "buffer %zu differs after %zu commands", i,
                     count);
    }
}

DEVICE_TEST(graphs, replay_equals_in_order_execution) {
    uint64_t seed = 4;
    modelled_buffers state = {.mix = make_mix(f)};
    random_bytes(&seed, state.models, sizeof state.models);
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        state.buffers[i] = make_buffer(f, state.models[i], BUFFER_BYTES);
    }
    OK(twq_queue_finish(f->queue));
    twq_queue *second = NULL;
    OK(twq_queue_create(f->device, NULL, &second));
    for (size_t count = 0; count < 100; count += 7) {
        check_random_graph(f, &state, second, count, &seed);
    }
    /* Sealing compares commands within a window of limited length, and this graph is longer than that. */
    check_random_graph(f, &state, second, 2500, &seed);
    twq_queue_destroy(second);
}

static void expect_shape(twq_graph *graph, size_t commands, size_t dependencies, size_t depth) {
    twq_graph_info info = {.struct_size = sizeof info};
    OK(twq_graph_seal(graph));
    OK(twq_graph_get_info(graph, &info));
    cr_assert(info.command_count == commands && info.dependency_count == dependencies && info.depth == depth,
              "%zu commands, %zu dependencies, depth %zu", info.command_count, info.dependency_count,
              info.depth);
    twq_graph_destroy(graph);
}

static twq_range cell(twq_buffer *buffer, size_t index) {
    return twq_part(buffer, index * CELL_BYTES, CELL_BYTES);
}

DEVICE_TEST(graphs, dependencies_come_from_ranges_and_access) {
    twq_kernel *mix = make_mix(f);
    twq_buffer *cells = make_buffer(f, NULL, BUFFER_BYTES);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    /* Launches that read one range and write neighbouring ones are independent. */
    for (size_t i = 1; i <= 8; i++) {
        OK(launch_mix(recorder, mix, cell(cells, i), cell(cells, 0), (mix_params){0}));
    }
    expect_shape(graph, 8, 0, 1);

    /* A write, two reads and a write form a diamond, with no edge from top to bottom. The empty fill has
     * none. */
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_fill(recorder, cell(cells, 0), "", 1));
    OK(twq_copy(recorder, cell(cells, 1), cell(cells, 0)));
    OK(twq_copy(recorder, cell(cells, 2), cell(cells, 0)));
    OK(twq_fill(recorder, twq_part(cells, CELL_BYTES - 1, 1), "", 1));
    OK(twq_fill(recorder, twq_part(cells, 0, 0), "", 1));
    expect_shape(graph, 5, 4, 3);
}

DEVICE_TEST(graphs, misuse_is_refused) {
    twq_buffer *word = make_buffer(f, &(uint32_t){1}, 4);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    twq_event *event = NULL;
    twq_size3 one = twq_groups(1, 1, 1);
    OK(twq_graph_create(f->device, TWQ_DESC(twq_graph_desc, .label = "step"), &graph, &recorder));
    OK(launch_mix(recorder, make_mix(f), twq_whole(word), twq_whole(word), (mix_params){1, 1}));
    OK(twq_fill(recorder, twq_part(word, 0, 0), "", 1));
    FAILS(twq_write(recorder, word, 0, "x", 1), TWQ_ERROR_INVALID, "mapped buffer");
    FAILS(twq_read(recorder, &(char){0}, word, 0, 1), TWQ_ERROR_INVALID, "mapped buffer");
    FAILS(twq_event_record(recorder, NULL, &event), TWQ_ERROR_INVALID, "recorder cannot record an event");
    FAILS(twq_queue_finish(recorder), TWQ_ERROR_INVALID, "recorder cannot finish");
    FAILS(twq_replay(f->queue, graph), TWQ_ERROR_INVALID, "\"step\" is not sealed");
    FAILS(twq_graph_update_launch(graph, 0, one, NULL, 0), TWQ_ERROR_INVALID, "is not sealed");
    twq_queue_destroy(recorder);
    OK(twq_graph_seal(graph));
    FAILS(twq_graph_seal(graph), TWQ_ERROR_INVALID, "already sealed");
    FAILS(twq_fill(recorder, twq_whole(word), "", 1), TWQ_ERROR_INVALID, "already sealed");
    FAILS(twq_graph_update_launch(graph, 2, one, NULL, 0), TWQ_ERROR_INVALID, "no command 2");
    FAILS(twq_graph_update_launch(graph, 1, one, NULL, 0), TWQ_ERROR_INVALID, "is a fill, not a launch");
    FAILS(twq_graph_update_launch(graph, 0, one, "x", 1), TWQ_ERROR_INVALID, "params_size is 1");
    OK(twq_graph_update_launch(graph, 0, one, NULL, 0));
    OK(twq_replay(f->queue, graph));
    cr_assert_eq(read_word(f->queue, word, 0), 3);
    twq_graph_destroy(graph);
}
