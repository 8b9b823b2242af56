/* A checked device's reports of buffer memory that nothing has written, and of stray addresses. */
#include "conformance/debug/listener.h"

enum { WORDS = 64, BYTES = WORDS * sizeof(uint32_t) };

#define UNWRITTEN(index, times) "s.comp:3: read of from[" index "], which nothing has written, *; " times "\n"

static twq_kernel *make_reader(listener *l) {
    return make_shader(l, "layout(local_size_x = 64) in; layout(binding = 0) buffer A { uint from[]; }; "
                          "layout(binding = 1) buffer B { uint to[]; };\n"
                          "void main() { uint i = gl_GlobalInvocationID.x; if (i < min(from.length(), "
                          "to.length())) { to[i] = from[i]; } }");
}

static twq_range fresh(listener *l) {
    return twq_whole(make_buffer(&l->f, NULL, BYTES));
}

CHECKED_TEST(what_commands_write_is_written) {
    NEED(&l->f, TWQ_FEATURE_ADDRESSES);
    twq_queue *queue = l->f.queue;
    twq_kernel *reader = make_reader(l);
    const uint32_t words[WORDS] = {0};
    twq_range part = fresh(l);
    OK(twq_write(queue, part.buffer, 0, words, 20));
    OK(twq_fill(queue, twq_part(part.buffer, 24, 104), words, 4));
    OK(twq_copy(queue, twq_part(part.buffer, 128, 128), twq_part(make_zeros(l, BYTES), 0, 128)));
    LAUNCH(queue, reader, 1, part, fresh(l));
    expect_reports(l, "a gap", UNWRITTEN("5", "once"));
    OK(twq_write(queue, part.buffer, 20, words, 4));
    LAUNCH(queue, reader, 1, part, fresh(l));
    expect_reports(l, "the gap filled", "");

    OK(twq_copy(queue, part, fresh(l)));
    LAUNCH(queue, reader, 1, part, fresh(l));
    expect_reports(l, "a copy of nothing", UNWRITTEN("*", "64 times"));

    void *pointer = NULL;
    LAUNCH(queue, reader, 1, twq_whole(make_mapped_buffer(&l->f, TWQ_MEMORY_UPLOAD, BYTES, &pointer)),
           fresh(l));
    expect_reports(l, "mapped memory", "");
}

/* The launches are the same on a queue and in a graph, where the second replay finds the buffer written. */
CHECKED_TEST(what_shaders_write_is_written) {
    NEED(&l->f, TWQ_FEATURE_ADDRESSES);
    twq_kernel *reader = make_reader(l);
    twq_range zeros = twq_whole(make_zeros(l, BYTES));
    twq_buffer *large = make_buffer(&l->f, NULL, 4 * BYTES);
    twq_range middle = twq_part(large, BYTES, BYTES);
    LAUNCH(l->f.queue, reader, 1, twq_part(zeros.buffer, 0, BYTES - 4), twq_part(large, BYTES, 2 * BYTES));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(l->f.device, NULL, &graph, &recorder));
    LAUNCH(recorder, reader, 1, middle, fresh(l));
    LAUNCH(recorder, reader, 1, zeros, middle);
    OK(twq_graph_seal(graph));
    OK(twq_replay(l->f.queue, graph));
    expect_reports(l, "the first replay", UNWRITTEN("63", "once"));
    OK(twq_replay(l->f.queue, graph));
    expect_reports(l, "the second", "");
    twq_graph_destroy(graph);
}

/* Seeded writes by the host and by a shader, against a model of which words have been written. */
CHECKED_TEST(random_writes) {
    NEED(&l->f, TWQ_FEATURE_ADDRESSES);
    enum { LARGE = 4096 };
    twq_kernel *reader = make_reader(l);
    twq_buffer *zeros = make_zeros(l, LARGE * 4);
    twq_buffer *target = make_buffer(&l->f, NULL, LARGE * 4);
    twq_range sink = twq_whole(make_buffer(&l->f, NULL, LARGE * 4));
    const uint64_t unit = l->f.info.binding_alignment / 4;
    bool written[LARGE] = {false};
    uint64_t seed = 7;
    for (int round = 0; round < 60; round++) {
        uint64_t size = 1 + random_below(&seed, 100);
        uint64_t start = random_below(&seed, LARGE - size);
        if (random_below(&seed, 2)) {
            OK(twq_fill(l->f.queue, twq_part(target, start * 4, size * 4), &round, 4));
        } else {
            start -= start % unit;
            LAUNCH(l->f.queue, reader, 2, twq_part(zeros, 0, size * 4),
                   twq_part(target, start * 4, (LARGE - start) * 4));
        }
        memset(written + start, true, size);
        start = random_below(&seed, LARGE / 2 / unit) * unit;
        size_t missing = 0;
        for (uint64_t i = start; i < start + LARGE / 2; i++) {
            missing += !written[i];
        }
        char pattern[128];
        snprintf(pattern, sizeof pattern, UNWRITTEN("*", "%zu times"), missing);
        LAUNCH(l->f.queue, reader, LARGE / 64, twq_part(target, start * 4, LARGE * 2), sink);
        expect_reports(l, "random writes", pattern);
    }
}

CHECKED_TEST(a_gemm_of_nothing) {
    twq_matrix matrices[3];
    for (size_t i = 0; i < COUNT(matrices); i++) {
        matrices[i] =
            (twq_matrix){.range = i == 0 ? twq_whole(make_zeros(l, BYTES)) : fresh(l), .type = TWQ_TYPE_F32};
    }
    const twq_shape shape = {8, 8, 8};
    OK(twq_gemm(l->f.queue, shape, 1, 0,
                TWQ_DESC(twq_gemm_desc, .a = matrices[0], .b = matrices[1], .out = matrices[2])));
    expect_reports(l, "an unwritten B",
                   "gemm \"gemm\" reads bytes 0 to 255 of buffer \"unnamed\", which nothing has written\n");
    LAUNCH(l->f.queue, make_reader(l), 1, matrices[2].range, fresh(l));
    expect_reports(l, "its output", "");
}

typedef struct move {
    uint64_t to;
    uint64_t from;
} move;

static void launch_move(listener *l, twq_kernel *kernel, move given, const twq_reach *reaches, size_t count) {
    OK(twq_launch(l->f.queue, kernel, (twq_size3){1, 1, 1},
                  TWQ_DESC(twq_launch_desc, .params = &given, .params_size = sizeof given, .reaches = reaches,
                           .reach_count = count)));
}

static uint64_t address_of(twq_buffer *buffer) {
    uint64_t address = 0;
    OK(twq_buffer_get_address(buffer, &address));
    return address;
}

CHECKED_TEST(addresses) {
    NEED(&l->f, TWQ_FEATURE_ADDRESSES);
    twq_kernel *kernel = make_shader(
        l, "#extension GL_EXT_buffer_reference : require\n"
           "layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint x; };\n"
           "layout(push_constant) uniform P { Word to, from; }; void main() { to.x = from.x + 1; }");
    twq_buffer *a = make_zeros(l, BYTES);
    twq_buffer *b = make_buffer(&l->f, NULL, BYTES);
    uint64_t at_a = address_of(a), at_b = address_of(b);

    launch_move(l, kernel, (move){at_b + 8, at_a}, NULL, 0);
    launch_move(l, kernel, (move){at_a + BYTES - 4, at_b + 8}, NULL, 0);
    expect_reports(l, "good addresses", "");
    launch_move(l, kernel, (move){at_a, at_b + 12}, NULL, 0);
    expect_reports(l, "unwritten memory", "s.comp:4: read of Word.x, which nothing has written, *\n");
    launch_move(l, kernel, (move){0, 0xdead0000beef0}, NULL, 0);
    expect_reports(l, "wild addresses",
                   "s.comp:4: read of Word.x at address 0xdead0000beef0, which is outside every buffer, *\n"
                   "s.comp:4: write of Word.x at address 0x0, which is outside every buffer, *\n");
    launch_move(l, kernel, (move){at_a, at_a + 2}, NULL, 0);
    expect_reports(l, "a misaligned address",
                   "* (offset 2 of the 256-byte buffer \"unnamed\"), which is not a multiple of 4, *\n");

    const twq_reach reaches[] = {{twq_part(a, 0, 16), TWQ_ACCESS_READ, 0},
                                 {twq_part(a, 8, 16), TWQ_ACCESS_READ_WRITE, 0}};
    launch_move(l, kernel, (move){at_a + 20, at_a + 4}, reaches, COUNT(reaches));
    expect_reports(l, "within the reaches", "");
    launch_move(l, kernel, (move){at_a + 4, at_a + 24}, reaches, COUNT(reaches));
    expect_reports(l, "outside them",
                   "* read of * (offset 24 of *), which is outside the launch's reaches, *\n"
                   "* write of * (offset 4 of *), which is outside the launch's reaches for writing, *\n");
    uint32_t words[WORDS];
    OK(twq_read(l->f.queue, words, a, 0, BYTES));
    cr_expect_arr_eq(words, ((uint32_t[WORDS]){[0] = 1, [5] = 1, [WORDS - 1] = 2}), BYTES);

    twq_buffer *gone = NULL;
    OK(twq_buffer_create(l->f.device, TWQ_DESC(twq_buffer_desc, .size = BYTES), &gone));
    uint64_t at_gone = address_of(gone);
    launch_move(l, kernel, (move){at_gone, at_a}, NULL, 0);
    twq_buffer_destroy(gone);
    launch_move(l, kernel, (move){at_gone, at_a}, NULL, 0);
    expect_reports(l, "a destroyed buffer",
                   "s.comp:4: write of Word.x at address *, which is outside every buffer, *\n");
}
