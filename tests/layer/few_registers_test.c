/* Runs GEMM on a pretended Intel GPU, whose few registers call for the lean kernels. It keeps lavapipe's
 * subgroup size and matrix shapes, so the kernels really run, and their results are checked. */
#include "conformance/gemm_trial.h"
#include "layer/pretend.h"
#include "shader/sdk.h"

LAYER_SUITE(few_registers);

static void edit_intel(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.vendorID = 0x8086;
    }
}

/* The layouts and the alignments take turns, so few kernels are compiled but each pairing occurs. */
static trial_desc ragged(twq_type type, unsigned turn) {
    return (trial_desc){.shape = {141, 139, 171},
                        .type = type,
                        .wide = turn % 2,
                        .layout = turn % LAYOUT_COUNT,
                        .rows = ROWS_ALIGNED + turn % 3,
                        .alpha = type == TWQ_TYPE_I8 && turn % 2 == 0 ? 0x1p-11 : 1,
                        .beta = -2,
                        .separate_c = turn % 5 < 3,
                        .bias = true,
                        .activation = turn / 2 % 4,
                        .batches = {2},
                        .seed = turn};
}

static void check_forced(fixture *f, trial_desc setup, const char *kernel) {
    trial test;
    trial_open(f, &setup, &test);
    test.desc.kernel = kernel;
    trial_enqueue(&test, f->queue);
    trial_check(&test);
    trial_close(&test);
}

static void check_split(fixture *f, trial_desc setup, const char *kernel) {
    setup.shape = twq_mnk(9, 14, 1101);
    check_forced(f, setup, kernel);
}

static void check_group(fixture *f, trial_desc setup, const char *kernel) {
    const twq_shape shapes[] = {{70, 33, 90}, {5, 131, 0}, {17, 8, 300}};
    trial tests[COUNT(shapes)];
    twq_gemm_problem problems[COUNT(shapes)];
    setup.batches[0] = 0;
    for (size_t i = 0; i < COUNT(shapes); i++) {
        setup.shape = shapes[i];
        trial_open(f, &setup, &tests[i]);
        tests[i].desc.kernel = kernel;
        problems[i] = tests[i].problem;
    }
    OK(twq_gemm_grouped(f->queue, problems, COUNT(problems)));
    for (size_t i = 0; i < COUNT(shapes); i++) {
        trial_check(&tests[i]);
        trial_close(&tests[i]);
    }
}

static void check_matrix_units(fixture *f) {
    NEED(f, TWQ_FEATURE_COOPERATIVE_MATRIX);
    check_forced(f, ragged(TWQ_TYPE_F16, 0), "lean_khr_large");
    check_forced(f, ragged(TWQ_TYPE_I8, 1), "lean_khr_large");
    check_forced(f, ragged(TWQ_TYPE_F16, 2), "lean_khr_medium");
    check_forced(f, ragged(TWQ_TYPE_I8, 3), "lean_khr_small");
    check_forced(f, ragged(TWQ_TYPE_F16, 7), "lean_khr_wide");
    check_split(f, ragged(TWQ_TYPE_F16, 7), "lean_khr_wide+split");
    check_group(f, ragged(TWQ_TYPE_F16, 5), "lean_khr_small");
}

static void check_ordinary_cores(fixture *f) {
    check_forced(f, ragged(TWQ_TYPE_F32, 0), "lean_tiled_large");
    check_forced(f, ragged(TWQ_TYPE_F32, 5), "lean_tiled_large");
    check_forced(f, ragged(TWQ_TYPE_BF16, 2), "lean_tiled_medium");
    check_forced(f, ragged(TWQ_TYPE_I8, 3), "lean_tiled_medium");
    check_forced(f, ragged(TWQ_TYPE_F16, 1), "lean_tiled_wide");
    check_split(f, ragged(TWQ_TYPE_F16, 1), "lean_tiled_wide+split");
    check_group(f, ragged(TWQ_TYPE_F32, 4), "lean_tiled_wide");
    check_forced(f, ragged(TWQ_TYPE_F16, 8), "lean_bound");
    /* A kernel that does not fit the registers still runs when it is asked for by name. */
    check_forced(f, ragged(TWQ_TYPE_F32, 0), "tiled_wide");
}

static trial_desc quantized(twq_type type, twq_type weights, unsigned turn) {
    trial_desc setup = ragged(type, turn);
    setup.shape.k = 288;
    setup.layout = TRANSPOSE_B;
    setup.weights = weights;
    setup.group_size = 96;
    return setup;
}

static void check_quantized_weights(fixture *f) {
    check_forced(f, quantized(TWQ_TYPE_BF16, TWQ_TYPE_I4, 2), "lean_tiled_medium");
    check_forced(f, quantized(TWQ_TYPE_F16, TWQ_TYPE_I8, 8), "lean_bound+pack");
    check_forced(f, quantized(TWQ_TYPE_F16, TWQ_TYPE_I4, 0), "gemv_8");
    NEED(f, TWQ_FEATURE_COOPERATIVE_MATRIX);
    check_forced(f, quantized(TWQ_TYPE_F16, TWQ_TYPE_I8, 1), "lean_khr_medium");
}

/* With so few registers, an invocation has half as many loads in flight. */
static void check_few_rows(fixture *f) {
    trial_desc setup = ragged(TWQ_TYPE_F16, 0);
    setup.shape.m = 7;
    check_forced(f, setup, "gemv_8");
    setup.type = TWQ_TYPE_I8;
    setup.wide = true;
    check_forced(f, setup, "gemv_8");
}

static void check_dot_products(fixture *f) {
    NEED(f, TWQ_FEATURE_INTEGER_DOT);
    const char *const kernels[] = {"dot_large", "dot_medium", "dot_wide"};
    for (unsigned turn = 0; turn < 6; turn++) {
        check_forced(f, ragged(TWQ_TYPE_I8, turn), kernels[turn / 2]);
    }
    check_split(f, ragged(TWQ_TYPE_I8, 4), "dot_wide+split");
    check_group(f, ragged(TWQ_TYPE_I8, 6), "dot_medium");
}

/* lavapipe lacks the instruction, so CMakeLists.txt replaces the module by one that does it in two steps. */
static void check_f16_dot_products(fixture *f) {
    NEED(f, TWQ_FEATURE_FLOAT16);
    const char *const kernels[] = {"dot_large", "dot_medium", "dot_wide", "dot_medium"};
    for (unsigned turn = 0; turn < COUNT(kernels); turn++) {
        check_forced(f, ragged(TWQ_TYPE_F16, turn), kernels[turn]);
    }
}

static void edit_f16_dot(uint32_t device, void *structure, VkStructureType type) {
    edit_intel(device, structure, type);
    VkPhysicalDeviceShaderMixedFloatDotProductFeaturesVALVE *dot =
        EDITED(SHADER_MIXED_FLOAT_DOT_PRODUCT_FEATURES_VALVE);
    if (dot) {
        dot->shaderMixedFloatDotProductFloat16AccFloat32 = VK_TRUE;
    }
}

Test(few_registers, f16_dot_product_kernels_are_right_but_for_the_instruction) {
    static const char *const extensions[] = {"VK_VALVE_shader_mixed_float_dot_product", NULL};
    if (!sdk_has_float_dot()) {
        cr_skip_test("this build's SPIRV-Tools lacks the f16 dot product");
    }
    script.edit = edit_f16_dot;
    script.extensions = extensions;
    script.hidden_extension = "VK_KHR_cooperative_matrix";
    pretend_run_unvalidated(check_f16_dot_products);
}

static void check_first_choice(fixture *f, twq_type type, twq_units units, const char *expected) {
    twq_buffer *inputs = make_buffer(f, NULL, 16 * MIB);
    twq_buffer *output = make_buffer(f, NULL, 16 * MIB);
    twq_matrix input = {.range = twq_whole(inputs), .type = type};
    twq_gemm_desc desc = {.struct_size = sizeof desc, .a = input, .b = input, .out = input, .units = units};
    desc.b.transposed = 1;
    desc.out.range = twq_whole(output);
    twq_gemm_problem problem = {twq_mnk(2048, 2048, 2048), 1, 0, &desc};
    cr_assert_str_eq(choice_of(f, &problem, 0).name, expected);
}

static void check_ranks(fixture *f) {
    check_first_choice(f, TWQ_TYPE_F32, TWQ_UNITS_ORDINARY, "lean_tiled_large");
    NEED(f, TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_INTEGER_DOT);
    check_first_choice(f, TWQ_TYPE_F16, TWQ_UNITS_MATRIX, "lean_khr_large");
    check_first_choice(f, TWQ_TYPE_I8, TWQ_UNITS_ORDINARY, "dot_large");
}

#define INTEL_TEST(name, body)    \
    Test(few_registers, name) {   \
        script.edit = edit_intel; \
        pretend_run(body);        \
    }

INTEL_TEST(lean_kernels_on_the_matrix_units_are_right, check_matrix_units)
INTEL_TEST(lean_kernels_on_the_ordinary_cores_are_right, check_ordinary_cores)
INTEL_TEST(lean_kernels_widen_quantized_weights, check_quantized_weights)
INTEL_TEST(matrix_vector_kernels_are_right, check_few_rows)
INTEL_TEST(dot_product_kernels_are_right, check_dot_products)
INTEL_TEST(lean_kernels_rank_first, check_ranks)
