/* Tests a device that has no more than Vulkan 1.2 demands. The validation layer holds the backend to its
 * limits. */
#include <stdlib.h>

#include "conformance/gemm_trial.h"
#include "layer/pretend.h"

LAYER_SUITE(bare);

#define BARE_TEST(name)           \
    static void name(fixture *f); \
    Test(bare, name) {            \
        script.bare = true;       \
        pretend_run(name);        \
    }                             \
    static void name(fixture *f)

static void assert_refused(fixture *f, const char *glsl, twq_status status, const char *words) {
    twq_kernel *kernel = NULL;
    long objects = seen.objects;
    FAILS(twq_kernel_create(f->device, TWQ_DESC(twq_kernel_desc, .glsl = glsl), &kernel), status, words);
    cr_assert_eq(seen.objects, objects);
}

BARE_TEST(reports_little_and_refuses_the_rest) {
    twq_features always = TWQ_FEATURE_SHADERS | TWQ_FEATURE_TIMING | TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES;
    cr_assert_eq(f->info.features, always);
    cr_assert(f->info.binding_alignment == 256 && f->info.max_params_bytes == 128 &&
              f->info.max_bindings == 4);
    cr_assert(f->info.matrix_shape_count == 0 && f->info.sm_count.origin == TWQ_ORIGIN_UNAVAILABLE);
    twq_figure free_bytes;
    OK(twq_device_get_free_memory(f->device, &free_bytes));
    cr_assert(free_bytes.origin == TWQ_ORIGIN_COMPUTED && free_bytes.value > 0);

    assert_refused(f,
                   "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                   "layout(binding = 0) buffer B { float x; }; void main() { x = float(sin(float16_t(x))); }",
                   TWQ_ERROR_UNSUPPORTED, "float16");
    assert_refused(f,
                   "#version 450\n layout(binding = 0) buffer B { float x; };"
                   "layout(push_constant) uniform P { float k[33]; }; void main() { x = k[32]; }",
                   TWQ_ERROR_LIMIT, "128");
    assert_refused(
        f, "#version 450\n layout(set = 4, binding = 0) buffer B { float x; }; void main() { x = 1; }",
        TWQ_ERROR_LIMIT, "5 descriptor sets");
    assert_refused(f,
                   "#version 450\n#extension GL_EXT_nonuniform_qualifier : require\n"
                   "layout(binding = 0) buffer B { float x; } b[2];"
                   "void main() { b[nonuniformEXT(gl_LocalInvocationIndex)].x = 1; }",
                   TWQ_ERROR_UNSUPPORTED, "shaderStorageBufferArray");

    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    FAILS(launch_add(f->queue, add, twq_part(make_buffer(f, NULL, 512), 16, 4), 1), TWQ_ERROR_INVALID, "256");
}

BARE_TEST(binds_from_descriptor_pools) {
    enum { LAUNCHES = 1500, TOTALS = 7, STRIDE = 256 };
    twq_kernel *kernel = make_kernel(
        f, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\n"
                                             "layout(binding = 0) buffer Total { uint total; };"
                                             "layout(binding = 1) buffer Empty { uint empty[]; };"
                                             "layout(set = 2, binding = 0) uniform Amount { uint amount; };"
                                             "void main() { total += amount + empty.length(); }"));
    twq_buffer *totals = make_buffer(f, (uint8_t[TOTALS * STRIDE]){0}, TOTALS * STRIDE);
    twq_buffer *amount = make_buffer(f, (uint32_t[4]){3}, sizeof(uint32_t[4]));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (unsigned i = 0; i < 2 * LAUNCHES; i++) {
        twq_range bindings[] = {twq_part(totals, i % TOTALS * STRIDE, 4), twq_part(totals, 0, 0),
                                twq_whole(amount)};
        OK(twq_launch(i < LAUNCHES ? f->queue : recorder, kernel, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = COUNT(bindings))));
    }
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    for (unsigned i = 0; i < TOTALS; i++) {
        cr_assert_eq(read_word(f->queue, totals, i * STRIDE), 3 * ((2 * LAUNCHES + TOTALS - 1 - i) / TOTALS));
    }
}

BARE_TEST(holds_50000_small_buffers) {
    enum { BUFFERS = 50000, SAMPLE = 997 };
    twq_buffer **buffers = calloc(BUFFERS, sizeof(twq_buffer *));
    uint64_t seed = 4096;
    for (uint32_t i = 0; i < BUFFERS; i++) {
        OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = 4 + random_below(&seed, 2000)),
                             &buffers[i]));
    }
    cr_assert_lt(seen.allocations, 100);
    /* Each of the first buffers, and a sample of the rest, must keep a value of its own. */
    for (uint32_t i = 0; i < BUFFERS; i += i < SAMPLE ? 1 : SAMPLE) {
        OK(twq_fill(f->queue, twq_whole(buffers[i]), &(uint32_t){i + 1}, sizeof i));
    }
    for (uint32_t i = 0; i < BUFFERS; i += i < SAMPLE ? 1 : SAMPLE) {
        cr_assert_eq(read_word(f->queue, buffers[i], 0), i + 1);
    }
    for (uint32_t i = 0; i < BUFFERS; i++) {
        twq_buffer_destroy(buffers[i]);
    }
    free((void *)buffers);
    cr_assert_lt(seen.allocations, 16, "empty slabs were kept");
}

static void assert_copies(fixture *f, const uint8_t *data, twq_range from, uint64_t to_offset) {
    enum { GUARD = 512, POISON = 0xa5 };
    uint64_t size = to_offset + from.size + GUARD;
    twq_buffer *to = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size), &to));
    OK(twq_fill(f->queue, twq_whole(to), &(uint8_t){POISON}, 1));
    OK(twq_queue_finish(f->queue));
    seen.command_count = 0;
    OK(twq_copy(f->queue, twq_part(to, to_offset, from.size), from));
    OK(twq_queue_finish(f->queue));
    cr_assert_not_null(strchr(seen.commands, COMMAND_DISPATCH), "the copy shader did not run");
    uint8_t *got = malloc(size);
    OK(twq_read(f->queue, got, to, 0, size));
    cr_assert_eq(memcmp(got + to_offset, data + from.offset, from.size), 0);
    for (uint64_t i = 0; i < to_offset + GUARD; i++) {
        cr_assert_eq(got[i < to_offset ? i : i + from.size], POISON);
    }
    free(got);
    twq_buffer_destroy(to);
}

BARE_TEST(copies_by_shader_at_any_offset_and_past_the_binding_limit) {
    uint64_t size = f->info.max_binding_bytes + MIB;
    uint64_t seed = 256;
    uint8_t *data = malloc(size);
    random_bytes(&seed, data, size);
    twq_buffer *source = make_buffer(f, data, size);
    /* Each pair is the offset of the source and that of the destination. */
    static const uint64_t offsets[][2] = {
        {0, 0}, {3, 259}, {1, 0}, {0, 2}, {4, 0}, {16, 0}, {255, 0}, {7, 300},
    };
    for (size_t i = 0; i < COUNT(offsets); i++) {
        assert_copies(f, data, twq_part(source, offsets[i][0], 64 * KIB + random_below(&seed, 9000)),
                      offsets[i][1]);
    }
    assert_copies(f, data, twq_part(source, 251, size - 251), 2);
    free(data);
}

BARE_TEST(multiplies_every_type) {
    static const trial_desc trials[] = {
        {.shape = {17, 33, 65},
         .type = TWQ_TYPE_F16,
         .rows = ROWS_ODD,
         .alpha = 2,
         .beta = 1,
         .separate_c = true,
         .bias = true},
        {.shape = {70, 9, 40},
         .type = TWQ_TYPE_BF16,
         .wide = true,
         .layout = TRANSPOSE_A,
         .alpha = 1,
         .batches = {3, 2}},
        {.shape = {33, 70, 19},
         .type = TWQ_TYPE_F32,
         .layout = TRANSPOSE_B,
         .rows = ROWS_ALIGNED,
         .alpha = 1,
         .beta = -1},
        {.shape = {5, 7, 130},
         .type = TWQ_TYPE_I8,
         .layout = TRANSPOSE_A | TRANSPOSE_B,
         .rows = ROWS_ODD,
         .alpha = 1},
        {.shape = {19, 21, 37},
         .type = TWQ_TYPE_F64,
         .rows = ROWS_ODD,
         .alpha = 0.1,
         .beta = -0.3,
         .separate_c = true,
         .bias = true,
         .activation = TWQ_ACTIVATION_GELU,
         .batches = {2, 2}},
        {.shape = {3, 5, 700}, .type = TWQ_TYPE_F64, .rows = ROWS_ALIGNED, .alpha = 0.1, .bias = true},
    };
    trials_run(f, trials, COUNT(trials));
    trial test;
    const trial_desc demanding = {
        .shape = {16, 16, 16}, .type = TWQ_TYPE_F16, .alpha = 1, .units = TWQ_UNITS_MATRIX};
    trial_open(f, &demanding, &test);
    FAILS(twq_gemm(f->queue, test.problem.shape, 1, 0, &test.desc), TWQ_ERROR_UNSUPPORTED, "matrix");
    trial_close(&test);
}

BARE_TEST(widens_quantized_weights_in_scratch_memory) {
    trial_desc setup = {.shape = {5, 37, 192},
                        .type = TWQ_TYPE_F16,
                        .weights = TWQ_TYPE_I4,
                        .group_size = 96,
                        .layout = TRANSPOSE_B,
                        .rows = ROWS_ODD,
                        .alpha = 2,
                        .beta = 1,
                        .separate_c = true,
                        .bias = true,
                        .batches = {2, 2}};
    trials_force(f, &(forced_trial){setup, ALL_SHADERS}, 1);
    setup.weights = TWQ_TYPE_I8;
    setup.shared_b = 1;
    trials_run(f, &setup, 1);

    trial test;
    setup.flags = TWQ_GEMM_NO_SCRATCH;
    trial_open(f, &setup, &test);
    FAILS(twq_gemm(f->queue, setup.shape, 1, 0, &test.desc), TWQ_ERROR_LIMIT, "weights must be widened");
    trial_close(&test);
}
