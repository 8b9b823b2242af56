/* Random graphs of direct and indirect launches, copies and fills, which are updated, replayed and repeated,
 * beside a model on the host. */
#include <stdlib.h>
#include <unistd.h>

#include "conformance/gemm_trial.h"
#include "conformance/steering/kernels.h"

enum { WORD = sizeof(uint32_t), PART_WORDS = 2 * MIX_WORKGROUP_SIZE, PART_BYTES = PART_WORDS * WORD };
enum { PARTS = 12, GRID_COUNT = 4, COMMANDS = 24, GRAPHS = 8, ROUNDS = 6 };

/* The contents of the one buffer. */
typedef struct memory {
    uint32_t parts[PARTS][PART_WORDS];
    uint32_t unused; /* it leaves the words below aligned to no more than 4 bytes */
    uint32_t left;
    twq_size3 grids[GRID_COUNT];
} memory;

/* Binding 0 is the end of the memory, from `unused` on. */
static const char count_source[] = "#version 450\n"
                                   "layout(binding = 0) buffer End { uint unused, left, first_grid_x; };\n"
                                   "void main() { left--; first_grid_x = left % 3; }\n";

typedef enum command_kind { DIRECT, INDIRECT, COPY, FILL, COPY_GRID, COUNT_DOWN } command_kind;

typedef struct command {
    command_kind kind;
    uint64_t to, from, size; /* in bytes */
    uint32_t grid;           /* a direct launch's number of groups, or the index of an indirect one's grid */
    mix_params params;       /* or a fill's pattern */
} command;

typedef struct model {
    memory expected;
    twq_buffer *buffer;
    twq_kernel *mix, *count;
    command commands[COMMANDS];
    uint64_t seed;
} model;

static uint64_t grid_offset(uint64_t index) {
    return offsetof(memory, grids) + index * GRID_BYTES;
}

/* The ranges of copies and fills are multiples of `granule`. */
static command random_command(uint64_t *seed, uint64_t granule) {
    uint64_t to = random_below(seed, PARTS);
    uint64_t from = (to + 1 + random_below(seed, PARTS - 1)) % PARTS;
    command made = {.kind = (command_kind)random_below(seed, COUNT_DOWN),
                    .to = to * PART_BYTES,
                    .from = from * PART_BYTES,
                    .size = PART_BYTES,
                    .params = {(uint32_t)random_next(seed) | 1, (uint32_t)random_next(seed)}};
    made.grid = (uint32_t)(made.kind == DIRECT ? 1 + random_below(seed, 2) : random_below(seed, GRID_COUNT));
    if (made.kind == COPY || made.kind == FILL) {
        made.to += granule * random_below(seed, 6);
        made.from += granule * random_below(seed, 6);
        made.size = granule * (1 + random_below(seed, PART_BYTES / granule - 6));
    } else if (made.kind == COPY_GRID) {
        made.to = grid_offset(made.grid);
        made.from = grid_offset((made.grid + 1) % GRID_COUNT);
        made.size = GRID_BYTES;
    }
    return made;
}

static twq_status record_command(const model *m, const command *c, twq_queue *recorder) {
    twq_range ranges[] = {twq_part(m->buffer, c->to, c->size), twq_part(m->buffer, c->from, c->size)};
    twq_launch_desc desc = *TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = 2,
                                     .params = &c->params, .params_size = sizeof c->params);
    switch (c->kind) {
    case DIRECT:
        return twq_launch(recorder, m->mix, twq_groups(c->grid, 1, 1), &desc);
    case INDIRECT:
        return twq_launch_indirect(recorder, m->mix, twq_part(m->buffer, grid_offset(c->grid), GRID_BYTES),
                                   &desc);
    case COPY:
    case COPY_GRID:
        return twq_copy(recorder, ranges[0], ranges[1]);
    case FILL:
        return twq_fill(recorder, ranges[0], &c->params, sizeof c->params);
    case COUNT_DOWN:
        break;
    }
    ranges[0] = twq_part(m->buffer, offsetof(memory, unused), 3 * WORD);
    return twq_launch(recorder, m->count, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = 1));
}

static void run_command(memory *state, const command *c) {
    unsigned char *bytes = (unsigned char *)state;
    if (c->kind == DIRECT || c->kind == INDIRECT) {
        twq_size3 grid = c->kind == DIRECT ? twq_groups(c->grid, 1, 1) : state->grids[c->grid];
        uint32_t *to = state->parts[c->to / PART_BYTES];
        for (size_t i = 0; grid.y == 1 && i < grid.x * MIX_WORKGROUP_SIZE; i++) {
            to[i] = to[i] * c->params.factor + state->parts[c->from / PART_BYTES][i] + c->params.addend;
        }
    } else if (c->kind == FILL) {
        for (size_t i = 0; i < c->size; i++) {
            bytes[c->to + i] = ((const unsigned char *)&c->params)[i % sizeof c->params];
        }
    } else if (c->kind == COUNT_DOWN) {
        state->grids[0].x = --state->left % 3;
    } else {
        memcpy(bytes + c->to, bytes + c->from, c->size);
    }
}

static void update_some(model *m, twq_graph *graph) {
    for (size_t i = 0; i < COMMANDS; i++) {
        command *c = &m->commands[i];
        if (c->kind > INDIRECT || random_below(&m->seed, 6) > 0) {
            continue;
        }
        c->params.addend++;
        if (c->kind == DIRECT) {
            c->grid = 3 - c->grid;
            OK(twq_graph_update_launch(graph, i, twq_groups(c->grid, 1, 1), &c->params, sizeof c->params));
        } else {
            OK(twq_graph_update_params(graph, i, &c->params, sizeof c->params));
        }
    }
}

/* Nothing here waits, unless a repeat does. */
static void run_round(model *m, twq_queue *queue, twq_graph *graph) {
    uint32_t most = 1 + (uint32_t)random_below(&m->seed, 5);
    twq_range left = twq_part(m->buffer, offsetof(memory, left), WORD);
    m->expected.left = 1 + (uint32_t)random_below(&m->seed, 4);
    OK(twq_fill(queue, left, &m->expected.left, WORD));
    OK(twq_replay_until(queue, graph, left, TWQ_STOP_IF_ZERO, most));
    for (uint32_t pass = 0; pass < most && m->expected.left > 0; pass++) {
        for (size_t i = 0; i < COMMANDS; i++) {
            run_command(&m->expected, &m->commands[i]);
        }
    }
}

static void check_random_graph(fixture *f, model *m, twq_buffer *buffer, uint64_t granule) {
    const twq_size3 grids[GRID_COUNT] = {{1, 1, 1}, {2, 1, 1}, {2, UINT32_MAX, 1}, {2, 1, 1}};
    random_bytes(&m->seed, &m->expected, sizeof m->expected);
    memcpy(m->expected.grids, grids, sizeof grids);
    m->buffer = buffer;
    OK(twq_write(f->queue, buffer, 0, &m->expected, sizeof m->expected));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    size_t counter = random_below(&m->seed, COMMANDS);
    for (size_t i = 0; i < COMMANDS; i++) {
        m->commands[i] = i == counter ? (command){.kind = COUNT_DOWN} : random_command(&m->seed, granule);
        OK(record_command(m, &m->commands[i], recorder));
    }
    OK(twq_graph_seal(graph));
    for (size_t round = 0; round < ROUNDS; round++) {
        run_round(m, f->queue, graph);
        update_some(m, graph);
    }
    twq_graph_destroy(graph);
    memory got;
    OK(twq_read(f->queue, &got, m->buffer, 0, sizeof got));
    cr_expect_arr_eq(&got, &m->expected, sizeof got);
}

static void check_host_memory(fixture *f, model *m) {
    uint64_t alignment = f->info.host_memory_alignment;
    uint64_t size = (sizeof(memory) / alignment + 1) * alignment;
    void *pages = aligned_alloc(alignment, size);
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size, .host_memory = pages), &buffer));
    check_random_graph(f, m, buffer, WORD);
    twq_buffer_destroy(buffer);
    OK(twq_queue_finish(f->queue));
    free(pages);
}

/* One product of three is updated, and the others keep their sizes. On Hopper these are cubins. */
static void check_products(fixture *f) {
    const twq_shape full = {256, 128, 64};
    trial products[3];
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    twq_buffer *word = make_buffer(f, &(uint32_t){0}, WORD);
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < COUNT(products); i++) {
        trial_open(f, &(trial_desc){full, TWQ_TYPE_F16, .rows = ROWS_ALIGNED, .alpha = 1, .seed = i},
                   &products[i]);
        trial_enqueue(&products[i], recorder);
    }
    OK(twq_fill(recorder, twq_whole(word), &(uint32_t){1}, WORD));
    OK(twq_graph_seal(graph));
    for (uint32_t round = 1; round <= 3; round++) {
        twq_shape shape = {full.m - 8 * round, full.n, full.k};
        OK(twq_graph_update_gemm(graph, 1, shape, round, 0));
        trial_reshape(&products[1], shape, round, 0);
        OK(twq_replay_until(f->queue, graph, twq_whole(word), TWQ_STOP_IF_NONZERO, round));
        for (size_t i = 0; i < COUNT(products); i++) {
            trial_check(&products[i]);
        }
    }
    twq_graph_destroy(graph);
    for (size_t i = 0; i < COUNT(products); i++) {
        trial_close(&products[i]);
    }
}

DEVICE_TEST(steering, random_graphs) {
    NEED(f, TWQ_FEATURE_SHADERS);
    allow_reports();
    static model m;
    m.seed = 7;
    m.mix = make_mix(f);
    m.count = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = count_source));
    twq_buffer *buffer = make_buffer(f, NULL, sizeof(memory));
    for (size_t i = 0; i < GRAPHS; i++) {
        check_random_graph(f, &m, buffer, WORD);
    }
    if (f->info.features & TWQ_FEATURE_HOST_MEMORY) {
        check_host_memory(f, &m);
    }

    /* Transfers of odd bytes keep Vulkan from repeating on the device, so its passes are timed replays. */
    char path[] = "/tmp/twinq-trace-XXXXXX";
    close(mkstemp(path));
    OK(twq_trace_begin(f->context));
    check_random_graph(f, &m, buffer, 1);
    OK(twq_trace_end(f->context, path));
    unlink(path);
    check_products(f);
}
