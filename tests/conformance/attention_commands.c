/* Tests attention as a command: graphs, repeatability, traces, far-flung operands, and what it refuses. */
#include <math.h>
#include <stdlib.h>

#include "support/attention_trial.h"
#include "support/folder.h"

static twq_choice choice_at(const attention_trial *trial, const twq_attention_desc *desc, size_t index) {
    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_attention_get_choice(trial->f->device, trial->given.shape, desc, index, &choice));
    return choice;
}

static twq_attention_desc forcing(twq_attention_desc desc, const twq_choice *choice) {
    desc.kernel = choice->name;
    desc.kernel_set = choice->kernel_set;
    return desc;
}

/* A CPU is slow to compile, and the tests of results force every choice there. So here it runs only the
 * default. */
static size_t choices_to_try(const attention_trial *trial, const twq_attention_desc *desc) {
    return trial->f->info.type == TWQ_DEVICE_CPU ? 1 : choice_at(trial, desc, 0).choice_count;
}

static uint64_t test_depth(const fixture *f) {
    return f->info.type == TWQ_DEVICE_CPU ? 64 : 128;
}

/* The graph first copies the lengths into place, so the attention must also be ordered after that. */
static void replay_with_new_lengths(fixture *f) {
    static const uint32_t lengths[][3] = {{900, 1, 333}, {0, 901, 64}, {2000, 65, 899}};
    attention_trial trial =
        attention_trial_open(f, (attention_case){.shape = {3, 8, 2, 1, 1000, test_depth(f)},
                                                 .type = TWQ_TYPE_F16,
                                                 .causal = true,
                                                 .layout = ATTENTION_CACHE,
                                                 .lengths = lengths[0]});
    twq_buffer *source = make_buffer(f, NULL, sizeof lengths[0]);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_copy(recorder, trial.desc.key_lengths, twq_whole(source)));
    OK(twq_attention(recorder, trial.given.shape, &trial.desc));
    OK(twq_graph_seal(graph));
    for (size_t turn = 0; turn < COUNT(lengths); turn++) {
        attention_trial_set_lengths(&trial, lengths[turn]);
        OK(twq_fill(f->queue, trial.desc.key_lengths, &(uint32_t){7}, sizeof(uint32_t)));
        OK(twq_write(f->queue, source, 0, lengths[turn], sizeof lengths[turn]));
        OK(twq_replay(f->queue, graph));
        attention_trial_check(&trial, "a replay");
    }
    twq_graph_destroy(graph);
    attention_trial_close(&trial);
}

static void repeat_each_choice(fixture *f) {
    bool is_small = f->info.type == TWQ_DEVICE_CPU;
    attention_trial trial = attention_trial_open(
        f, (attention_case){.shape = {1, 4, 2, is_small ? 20 : 200, is_small ? 150 : 700, test_depth(f)},
                            .type = TWQ_TYPE_F16,
                            .causal = true});
    uint16_t *first = malloc(trial.size * sizeof *first);
    cr_assert(first);
    size_t count = choices_to_try(&trial, &trial.desc);
    for (size_t index = 0; index < count; index++) {
        twq_choice choice = choice_at(&trial, &trial.desc, index);
        twq_attention_desc desc = forcing(trial.desc, &choice);
        for (int turn = 0; turn < 3; turn++) {
            attention_trial_reset(&trial);
            OK(twq_attention(f->queue, trial.given.shape, &desc));
            attention_trial_check(&trial, choice.name);
            if (turn == 0) {
                memcpy(first, trial.after, trial.size * sizeof *first);
            }
            cr_assert(memcmp(first, trial.after, trial.size * sizeof *first) == 0, "%s", choice.name);
        }
    }
    free(first);
    attention_trial_close(&trial);
}

/* Copies a dense operand of one head, row by row, to a place with other strides. */
static void spread(const attention_trial *trial, twq_range from, const twq_attention_operand *to) {
    const twq_attention_shape *shape = &trial->given.shape;
    uint64_t row_bytes = shape->depth * sizeof(uint16_t);
    for (uint64_t row = 0; row < shape->batch * shape->keys; row++) {
        uint64_t start = row / shape->keys * to->batch_stride + row % shape->keys * to->row_stride;
        OK(twq_copy(trial->f->queue,
                    twq_part(to->range.buffer, to->range.offset + start * sizeof(uint16_t), row_bytes),
                    twq_part(from.buffer, from.offset + row * row_bytes, row_bytes)));
    }
}

/* K has its sequences far apart, and V its rows. Where a buffer can be that large, the batch stride does not
 * fit 32 bits. */
static void reach_far(fixture *f) {
    enum { KEYS = 40, ROOM = 1 << 16, MEMORY_SHARE = 8 };
    uint64_t size = UINT64_C(9) << 30;
    size = size < f->info.max_buffer_bytes ? size : f->info.max_buffer_bytes;
    if (f->info.type == TWQ_DEVICE_CPU || size > f->info.device_local_bytes / MEMORY_SHARE) {
        size = 16 << 20;
    }
    attention_trial trial = attention_trial_open(
        f, (attention_case){.shape = {2, 4, 1, 40, KEYS, test_depth(f)}, .type = TWQ_TYPE_F16});
    twq_buffer *far = make_buffer(f, NULL, size);
    uint64_t reach = (size / sizeof(uint16_t) - ROOM) / ROOM * ROOM;
    twq_attention_desc desc = trial.desc;
    desc.k = (twq_attention_operand){twq_whole(far), .batch_stride = reach, .row_stride = test_depth(f)};
    desc.v = (twq_attention_operand){twq_part(far, ROOM, size - ROOM), .batch_stride = test_depth(f),
                                     .row_stride = reach / KEYS / 8 * 8};
    spread(&trial, trial.desc.k.range, &desc.k);
    spread(&trial, trial.desc.v.range, &desc.v);
    size_t count = choices_to_try(&trial, &desc);
    for (size_t index = 0; index < count; index++) {
        twq_choice choice = choice_at(&trial, &desc, index);
        twq_attention_desc forced = forcing(desc, &choice);
        attention_trial_reset(&trial);
        OK(twq_attention(f->queue, trial.given.shape, &forced));
        attention_trial_check(&trial, choice.name);
    }
    attention_trial_close(&trial);
}

static void expect_in_trace(const char *trace, const char *words) {
    cr_expect(strstr(trace, words), "the trace lacks %s", words);
}

static void show_in_a_trace(fixture *f) {
    attention_trial trial = attention_trial_open(
        f, (attention_case){
               .shape = {1, 4, 2, 9, 50, test_depth(f)}, .type = TWQ_TYPE_F16, .causal = true, .window = 33});
    trial.desc.label = "layer 7";
    folder_enter();
    OK(twq_trace_begin(f->context));
    OK(twq_attention(f->queue, trial.given.shape, &trial.desc));
    attention_trial_check(&trial, "a traced run");
    OK(twq_trace_end(f->context, "trace.json"));
    char trace[1 << 14] = "";
    FILE *file = fopen("trace.json", "r");
    cr_assert(file && fread(trace, 1, sizeof trace - 1, file) > 0 && fclose(file) == 0);
    folder_leave();
    expect_in_trace(trace, "\"layer 7\"");
    expect_in_trace(trace, "\"1x4x2x9x50x");
    expect_in_trace(trace, "\"causal\"");
    expect_in_trace(trace, "\"window\"");
    expect_in_trace(trace, choice_at(&trial, &trial.desc, 0).name);
    attention_trial_close(&trial);
}

/* These share a test because they share their kernels, which take longer to compile than to run. */
DEVICE_TEST(attention, replays_repeats_reaches_far_and_is_traced) {
    replay_with_new_lengths(f);
    repeat_each_choice(f);
    reach_far(f);
    NEED(f, TWQ_FEATURE_TIMING);
    show_in_a_trace(f);
}

/* Calls with a copy of the trial's `shape` and `desc`, after `change` has been made to it. */
#define REFUSES(trial, change, status, words)                                 \
    do {                                                                      \
        twq_attention_shape shape = (trial)->given.shape;                     \
        twq_attention_desc desc = (trial)->desc;                              \
        (change);                                                             \
        FAILS(twq_attention((trial)->f->queue, shape, &desc), status, words); \
    } while (0)

static void refuse_options(const attention_trial *trial) {
    REFUSES(trial, shape.depth = 0, TWQ_ERROR_INVALID, "depth is 0");
    REFUSES(trial, shape.depth = 257, TWQ_ERROR_LIMIT, "depth is 257");
    REFUSES(trial, shape.keys = (1 << 30) + 1, TWQ_ERROR_LIMIT, "keys is 1073741825");
    REFUSES(trial, shape.batch = UINT64_MAX, TWQ_ERROR_LIMIT, "batch is");
    REFUSES(trial, shape.key_heads = 0, TWQ_ERROR_INVALID, "key_heads is 0");
    REFUSES(trial, shape.key_heads = 3, TWQ_ERROR_INVALID, "does not divide the 4 heads");
    REFUSES(trial, desc.type = TWQ_TYPE_F32, TWQ_ERROR_INVALID, "f16 or bf16");
    REFUSES(trial, desc.flags = 2, TWQ_ERROR_INVALID, "flags");
    REFUSES(trial, desc.scale = -1, TWQ_ERROR_INVALID, "scale is -1");
    REFUSES(trial, desc.scale = NAN, TWQ_ERROR_INVALID, "scale is");
    REFUSES(trial, desc.scale = 1e30, TWQ_ERROR_INVALID, "scale is 1e+30");
    REFUSES(trial, desc.kernel = "fastest", TWQ_ERROR_UNSUPPORTED, "the choices are");
    REFUSES(trial, desc.kernel_set = 3, TWQ_ERROR_INVALID, "kernel_set is 3");
    REFUSES(trial, (desc.label = "layer 7", shape.depth = 0), TWQ_ERROR_INVALID, "layer 7");
    FAILS(twq_attention(trial->f->queue, trial->given.shape, NULL), TWQ_ERROR_INVALID, "desc");
}

static void refuse_ranges(const attention_trial *trial) {
    REFUSES(trial, desc.q.range.size -= 2, TWQ_ERROR_INVALID, "Q needs");
    REFUSES(trial, shape.keys++, TWQ_ERROR_INVALID, "K needs");
    REFUSES(trial, desc.v.range = (twq_range){0}, TWQ_ERROR_INVALID, "V has no buffer");
    REFUSES(trial, desc.out.range.size = UINT64_MAX, TWQ_ERROR_INVALID, "the output");
    REFUSES(trial, desc.k.range.offset++, TWQ_ERROR_INVALID, "multiple of 2");
    REFUSES(trial, desc.k.row_stride = shape.depth - 1, TWQ_ERROR_INVALID, "K has row stride 15");
    REFUSES(trial, desc.k.row_stride = 0, TWQ_ERROR_INVALID, "K has row stride 0");
    REFUSES(trial, desc.v.head_stride = UINT64_MAX / 2, TWQ_ERROR_INVALID, "overflow");
    REFUSES(trial, desc.key_lengths.size--, TWQ_ERROR_INVALID, "key_lengths needs 8 bytes");
    REFUSES(trial, desc.key_lengths.offset -= 2, TWQ_ERROR_INVALID, "multiple of 4");
    REFUSES(trial, desc.key_lengths.buffer = NULL, TWQ_ERROR_INVALID, "key_lengths");
}

/* The trial's operands are packed, so all their ranges interleave. */
static void refuse_overlaps(const attention_trial *trial) {
    REFUSES(trial, desc.out = desc.q, TWQ_ERROR_INVALID, "the output overlaps Q");
    REFUSES(trial, desc.out.range.offset -= 2, TWQ_ERROR_INVALID, "the output overlaps V");
    REFUSES(trial, desc.out.range.offset += 2, TWQ_ERROR_INVALID, "the output overlaps Q");
    REFUSES(trial, desc.out.row_stride -= 8, TWQ_ERROR_INVALID, "the output overlaps");
    REFUSES(trial, desc.out.head_stride--, TWQ_ERROR_INVALID, "overlap each other");
    REFUSES(trial, desc.out.batch_stride = 0, TWQ_ERROR_INVALID, "overlap each other");
    REFUSES(trial, desc.out.batch_stride = desc.out.row_stride, TWQ_ERROR_INVALID, "overlap each other");
    REFUSES(trial, desc.key_lengths = desc.out.range, TWQ_ERROR_INVALID, "overlaps key_lengths");
}

static void do_nothing_when_empty(const attention_trial *trial) {
    const twq_attention_shape shapes[] = {{0, 4, 2, 5, 7, 16}, {2, 0, 0, 5, 7, 16}, {2, 4, 2, 0, 7, 16}};
    for (size_t index = 0; index < COUNT(shapes); index++) {
        OK(twq_attention(trial->f->queue, shapes[index], &trial->desc));
        twq_choice choice = {.struct_size = sizeof choice};
        OK(twq_attention_get_choice(trial->f->device, shapes[index], &trial->desc, 0, &choice));
        cr_assert_str_eq(choice.name, "empty");
        FAILS(twq_attention_get_choice(trial->f->device, shapes[index], &trial->desc, 1, &choice),
              TWQ_ERROR_INVALID, "index is 1");
    }
}

DEVICE_TEST(attention, refused_and_empty_calls_change_nothing) {
    attention_trial trial = attention_trial_open(f, (attention_case){.shape = {2, 4, 2, 5, 7, 16},
                                                                     .type = TWQ_TYPE_F16,
                                                                     .layout = ATTENTION_PACKED,
                                                                     .lengths = (uint32_t[]){3, 7}});
    refuse_options(&trial);
    refuse_ranges(&trial);
    refuse_overlaps(&trial);
    do_nothing_when_empty(&trial);
    OK(twq_read(f->queue, trial.after, trial.buffer, 0, trial.size * sizeof(uint16_t)));
    cr_assert(memcmp(trial.before, trial.after, trial.size * sizeof(uint16_t)) == 0);
    attention_trial_close(&trial);
}
