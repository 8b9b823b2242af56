/* Tests GEMMs that are fused with an epilogue of the program's own. */
#include <math.h>

#include "conformance/gemm_trial.h"

enum { BARE_BINDINGS = 4 };

/* A device with only the bindings that Vulkan promises has none to spare. */
#define NEED_EPILOGUES(f)         \
    NEED(f, TWQ_FEATURE_SHADERS); \
    SKIP_UNLESS(f, (f)->info.max_bindings > BARE_BINDINGS, "the device has no binding left for an epilogue")

static trial_desc fused(twq_kernel *epilogue, twq_type type, twq_shape shape, unsigned layout) {
    return (trial_desc){.shape = shape,
                        .type = type,
                        .layout = layout,
                        .rows = ROWS_ALIGNED,
                        .alpha = type == TWQ_TYPE_I8 ? 0x1p-11 : 0.5,
                        .epilogue = epilogue,
                        .seed = shape.m + layout};
}

/* Every kernel must be compiled for the epilogue. So each test forces the cubins of one type and layout, and
 * the shaders with one prefix. */
static void force_fused(fixture *f, trial_desc setup, const char *shaders) {
    setup.epilogue = create_epilogue(f, NULL);
    trial_desc full = setup;
    full.beta = -2;
    full.separate_c = full.bias = full.wide = true;
    full.activation = TWQ_ACTIVATION_GELU;
    full.batches[0] = full.batches[1] = 2;
    trials_force(f, (forced_trial[]){{setup, shaders}, {full, shaders}}, 2);
    twq_kernel_destroy(setup.epilogue);
}

DEVICE_TEST(gemm_epilogue, f16) {
    NEED_EPILOGUES(f);
    twq_shape shape = is_gpu(f) ? twq_mnk(300, 523, 1100) : twq_mnk(70, 75, 300);
    force_fused(f, fused(NULL, TWQ_TYPE_F16, shape, TRANSPOSE_B),
                has_matrix_units(f, TWQ_TYPE_F16) ? "khr_small" : "tiled_wide");
}

DEVICE_TEST(gemm_epilogue, f32) {
    NEED_EPILOGUES(f);
    force_fused(f, fused(NULL, TWQ_TYPE_F32, twq_mnk(3, 141, 700), 0), "gemv_4");
}

DEVICE_TEST(gemm_epilogue, i8) {
    NEED_EPILOGUES(f);
    trial_desc setup = fused(NULL, TWQ_TYPE_I8, twq_mnk(7, 150, 300), TRANSPOSE_B);
    force_fused(f, setup, f->info.backend == TWQ_BACKEND_CUDA ? "tiled_wide" : "bound");
}

/* The kernel that each of these gets by itself. Whole tiles take another path than those at an edge. */
DEVICE_TEST(gemm_epilogue, chosen_kernels) {
    NEED_EPILOGUES(f);
    twq_kernel *epilogue = create_epilogue(f, NULL);
    trial_desc setups[] = {
        fused(epilogue, TWQ_TYPE_BF16, is_gpu(f) ? twq_mnk(2304, 4096, 64) : twq_mnk(128, 128, 64), 0),
        fused(epilogue, TWQ_TYPE_F16, twq_mnk(1, 90, 256), TRANSPOSE_B),
        fused(epilogue, TWQ_TYPE_F16, twq_mnk(140, 90, 256), TRANSPOSE_B),
        fused(epilogue, TWQ_TYPE_F16, twq_mnk(33, 47, 0), 0),
    };
    setups[1].weights = TWQ_TYPE_I4;
    setups[2].weights = TWQ_TYPE_I8;
    setups[1].group_size = setups[2].group_size = 64;
    setups[3].rows = ROWS_ODD;
    trials_run(f, setups, COUNT(setups));
    twq_kernel_destroy(epilogue);
}

/* A fused kernel may be compiled for one type and layout, and must not be taken for another's. */
DEVICE_TEST(gemm_epilogue, one_epilogue_serves_every_type_and_layout) {
    NEED_CUBINS(f);
    NEED_EPILOGUES(f);
    twq_kernel *epilogue = create_epilogue(f, NULL);
    trial_desc setups[LAYOUT_COUNT + COUNT(gemm_types) - 1];
    for (unsigned index = 0; index < COUNT(setups); index++) {
        bool is_f16 = index < LAYOUT_COUNT;
        twq_type type = is_f16 ? TWQ_TYPE_F16 : gemm_types[index - LAYOUT_COUNT + 1];
        setups[index] = fused(epilogue, type, twq_mnk(256, 256, 256), is_f16 ? index : TRANSPOSE_B);
        setups[index].flags = TWQ_GEMM_ALLOW_TF32 | TWQ_GEMM_NO_SCRATCH;
    }
    trials_run(f, setups, COUNT(setups));
    twq_kernel_destroy(epilogue);
}

DEVICE_TEST(gemm_epilogue, groups_and_graphs_keep_their_arguments) {
    NEED_EPILOGUES(f);
    twq_kernel *epilogue = create_epilogue(f, NULL);
    trial tests[2];
    for (size_t index = 0; index < COUNT(tests); index++) {
        trial_desc setup = fused(epilogue, TWQ_TYPE_F32, twq_mnk(20 + index, 30, 16), 0);
        trial_open(f, &setup, &tests[index]);
    }
    trials_run_grouped(tests, COUNT(tests), NULL);

    twq_graph *graph;
    twq_queue *recorder;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    trial_enqueue(tests, recorder);
    OK(twq_graph_seal(graph));
    tests->own_params.offset += 100;
    tests->own_bindings[0] = (twq_range){0};
    twq_kernel_destroy(epilogue);
    OK(twq_replay(f->queue, graph));
    trial_check(tests);

    tests->own_params.offset -= 100;
    OK(twq_graph_update_gemm(graph, 0, twq_mnk(17, 30, 8), 2, 0));
    trial_reshape(tests, twq_mnk(17, 30, 8), 2, 0);
    OK(twq_replay(f->queue, graph));
    tests->desc.epilogue = NULL;
    trial_check(tests);
    twq_graph_destroy(graph);
    trial_close(&tests[0]);
    trial_close(&tests[1]);
}

enum { SIDE = 20, CELLS = SIDE * SIDE };

/* Runs an epilogue on a square of zeros, and returns the call's status. */
static twq_status run_on_zeros(fixture *f, twq_gemm_desc desc, float result[CELLS]) {
    const float zeros[CELLS] = {0};
    twq_buffer *out = make_buffer(f, zeros, sizeof zeros);
    desc.struct_size = sizeof desc;
    desc.a = desc.b = (twq_matrix){twq_whole(make_buffer(f, zeros, sizeof zeros)), TWQ_TYPE_F32, 0, 0};
    desc.out = (twq_matrix){twq_whole(out), TWQ_TYPE_F32, 0, 0};
    twq_status status = twq_gemm(f->queue, twq_mnk(SIDE, SIDE, SIDE), 1, 0, &desc);
    return status == TWQ_OK ? twq_read(f->queue, result, out, 0, sizeof zeros) : status;
}

#define FUNCTION "float epilogue(float value, uint row, uint column, uint batch)"

DEVICE_TEST(gemm_epilogue, is_ordinary_glsl) {
    NEED_EPILOGUES(f);
    const char *source =
        "#version 450\n"
        "layout(constant_id = 3) const float gain = 1;\n"
        "layout(set = 1, binding = 0) uniform Table { vec4 table[2]; };\n"
        "layout(binding = 0) buffer Terms { float terms[]; };\n"
        "const int steps[3] = {100, 200, 300};\n"
        "float calls = 0;\n"
        "float pick(uint index) { calls++; return table[index / 4 % 2][index % 4]; }\n" FUNCTION " {\n"
        "    for (uint i = 0; i <= row % 2; i++) value += pick(column + i);\n"
        "    return gain * value + steps[row % 3] + calls + terms[column] + terms.length();\n"
        "} // no newline follows";
    const float table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    const float terms[SIDE] = {1000, 2000, 3000, 4000, 5000};
    twq_kernel *epilogue;
    twq_constant gain = twq_real_constant(3, 2);
    OK(twq_gemm_create_epilogue(
        f->device, TWQ_DESC(twq_kernel_desc, .glsl = source, .constants = &gain, .constant_count = 1),
        &epilogue));
    /* The function reads past the end of `terms`, and must get zeros there. */
    twq_range bindings[] = {twq_part(make_buffer(f, terms, sizeof terms), 0, 4 * sizeof(float)),
                            twq_whole(make_buffer(f, table, sizeof table))};
    float result[CELLS];
    OK(run_on_zeros(
        f, (twq_gemm_desc){.epilogue = epilogue, .epilogue_bindings = bindings, .epilogue_binding_count = 2},
        result));
    for (unsigned cell = 0; cell < CELLS; cell++) {
        unsigned row = cell / SIDE, column = cell % SIDE;
        float picked = table[column % 8] + (row % 2 ? table[(column + 1) % 8] : 0);
        float expected = 2 * picked + (float)(100 * (row % 3 + 1) + row % 2 + 1 + 4);
        expected += column < 4 ? terms[column] : 0;
        cr_assert(result[cell] == expected, "%g at %u, %u is not %g", result[cell], row, column, expected);
    }
    twq_kernel_destroy(epilogue);
}

DEVICE_TEST(gemm_epilogue, bad_functions_are_refused_with_their_line) {
    NEED(f, TWQ_FEATURE_SHADERS);
    const struct {
        const char *source;
        twq_status status;
        const char *words;
    } cases[] = {
        {FUNCTION " {\n  return missing;\n}", TWQ_ERROR_COMPILE, ":3:"},
        {"float other(float value) { return value; }", TWQ_ERROR_COMPILE, "must define " FUNCTION},
        {FUNCTION " { return value; }\nvoid main() {}", TWQ_ERROR_COMPILE, "has no main"},
        {FUNCTION " {\n\n  barrier(); return value; }", TWQ_ERROR_UNSUPPORTED,
         ":4: an epilogue cannot use barriers"},
        {"shared float x;\n" FUNCTION " { return x; }", TWQ_ERROR_UNSUPPORTED, "shared memory"},
        {FUNCTION " { return gl_LocalInvocationID.x; }", TWQ_ERROR_UNSUPPORTED, "built-in variables"},
        {"layout(binding = 0) buffer B { float x; };\n" FUNCTION " { return x = value; }",
         TWQ_ERROR_UNSUPPORTED, "writes to slot 0"},
        {"layout(binding = 32) buffer B { float x; };\n" FUNCTION " { return x; }", TWQ_ERROR_LIMIT,
         "33 slots"},
    };
    for (size_t index = 0; index < COUNT(cases); index++) {
        char source[256];
        snprintf(source, sizeof source, "#version 450\n%s", cases[index].source);
        twq_kernel *epilogue;
        FAILS(twq_gemm_create_epilogue(f->device, TWQ_DESC(twq_kernel_desc, .glsl = source), &epilogue),
              cases[index].status, cases[index].words);
        cr_assert_null(epilogue);
    }
}

DEVICE_TEST(gemm_epilogue, bad_calls_are_refused) {
    NEED_EPILOGUES(f);
    float result[CELLS];
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nvoid main() {}"));
    FAILS(run_on_zeros(f, (twq_gemm_desc){.epilogue = kernel}, result), TWQ_ERROR_INVALID, "it is a kernel");
    FAILS(run_on_zeros(f, (twq_gemm_desc){.epilogue_params_size = 4}, result), TWQ_ERROR_INVALID,
          "epilogue is NULL");

    twq_kernel *epilogue = create_epilogue(f, NULL);
    FAILS(twq_launch(f->queue, epilogue, twq_groups(1, 1, 1), NULL), TWQ_ERROR_INVALID, "epilogue");
    trial test;
    trial_desc setup = fused(epilogue, TWQ_TYPE_F32, twq_mnk(8, 8, 8), 0);
    setup.rows = ROWS_DENSE;
    trial_open(f, &setup, &test);
    twq_gemm_desc desc = test.desc;
    desc.epilogue_binding_count = 2;
    FAILS(twq_gemm(f->queue, setup.shape, 1, 0, &desc), TWQ_ERROR_INVALID, "binding_count is 2");
    desc = test.desc;
    desc.epilogue_params_size = 4;
    FAILS(twq_gemm(f->queue, setup.shape, 1, 0, &desc), TWQ_ERROR_INVALID, "params_size is 4");
    desc = test.desc;
    desc.a.type = desc.b.type = desc.out.type = TWQ_TYPE_F64;
    FAILS(twq_gemm(f->queue, twq_mnk(2, 2, 2), 1, 0, &desc), TWQ_ERROR_UNSUPPORTED, "f64");
    test.own_bindings[2] = test.desc.out.range;
    FAILS(twq_gemm(f->queue, setup.shape, 1, 0, &test.desc), TWQ_ERROR_INVALID, "overlaps the output");
    trial_close(&test);
    twq_kernel_destroy(epilogue);
}
