/* Runs convolutions on pretended devices: a bare Vulkan 1.2 one, one with little memory, and an Intel GPU,
 * whose few registers call for the lean kernels. All keep lavapipe's subgroup size, so the kernels really
 * run. */
#include "conformance/convolution_trial.h"
#include "layer/pretend.h"
#include "shader/sdk.h"

LAYER_SUITE(convolution);

enum { SMALL_BINDING_BYTES = 16384 };

/* A real device binds at least 128 MiB. This limit cuts convolutions that a test can afford. */
static void edit_small_bindings(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.limits.maxStorageBufferRange = SMALL_BINDING_BYTES;
        all->properties.limits.maxPerStageDescriptorStorageBuffers = 8; /* room for an epilogue's buffers */
    }
}

/* With a bias too, C has to be copied to the output first. */
static convolution_setup ragged(twq_convolution_shape shape, twq_type type, uint64_t groups) {
    return (convolution_setup){shape,
                               type,
                               .padding = {1, 2, 0, 1},
                               .groups = groups,
                               .rows = ROWS_ODD,
                               .alpha = 0.5,
                               .beta = -1,
                               .separate_c = true,
                               .bias = true,
                               .activation = TWQ_ACTIVATION_RELU};
}

static void check_bare(fixture *f) {
    cr_assert(runs_only_bound_shaders(f));
    convolution_setup dense = ragged((twq_convolution_shape){2, 5, 7, 38, 18, 3, 3}, TWQ_TYPE_F16, 2);
    convolution_run(f, &dense, "bound");
    convolution_run(f, &dense, "bound+split");

    convolution_setup depthwise = ragged((twq_convolution_shape){2, 5, 7, 12, 12, 3, 1}, TWQ_TYPE_BF16, 12);
    depthwise.rows = ROWS_ALIGNED;
    convolution_run(f, &depthwise, "direct_bound");
}

static void check_parts(fixture *f) {
    convolution_setup setup = ragged((twq_convolution_shape){7, 6, 9, 39, 12, 3, 3}, TWQ_TYPE_F16, 1);
    convolution_run(f, &setup, "bound");

    /* Each image is cut into bands, of which the first and the last see only padding. */
    setup.shape.batch = 2;
    setup.shape.height = 41;
    setup.stride[0] = 2;
    setup.dilation[0] = 3;
    setup.padding[0] = setup.padding[1] = 27;
    convolution_run(f, &setup, "bound");

    convolution_trial test;
    setup.shape.width = SMALL_BINDING_BYTES / 100;
    convolution_open(f, &setup, &test);
    FAILS(convolution_enqueue(&test, f->queue), TWQ_ERROR_LIMIT, "bytes in one row of the output");
    convolution_close(&test);
}

/* The program's epilogue shows whether each part knows the number of its first pixel. */
static void check_rows_of_parts(fixture *f) {
    twq_convolution_shape shape = {3, 50, 9, 24, 24, 3, 1};
    convolution_setup setup = {shape, TWQ_TYPE_F32, .groups = 24, .alpha = 1,
                               .epilogue = create_convolution_epilogue(f)};
    convolution_run(f, &setup, "direct_bound");
    twq_kernel_destroy(setup.epilogue);
}

/* These share a test because they share its kernels. */
static void check_bindings(fixture *f) {
    check_bare(f);
    check_parts(f);
    check_rows_of_parts(f);
}

Test(convolution, runs_on_a_bare_device_and_in_parts_that_can_be_bound) {
    script.bare = true;
    script.edit = edit_small_bindings;
    pretend_run(check_bindings);
}

enum { SMALL_HEAP_BYTES = 32 << 20 };

static void edit_small_heap(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceMemoryProperties2 *memory = EDITED(MEMORY_PROPERTIES_2);
    if (memory) {
        memory->memoryProperties.memoryHeaps[0].size = SMALL_HEAP_BYTES;
    }
}

/* A command's scratch memory is a sixteenth of the device's, which here holds less than one padded image. */
static void check_padded_parts(fixture *f) {
    convolution_setup setup = ragged((twq_convolution_shape){2, 400, 340, 1, 2, 3, 2}, TWQ_TYPE_F32, 1);
    setup.rows = ROWS_DENSE;
    setup.stride[0] = 2;
    setup.stride[1] = 9;
    convolution_trial test;
    convolution_open(f, &setup, &test);
    test.desc.kernel = "tiled_medium+pad";
    cr_assert_leq(convolution_choice(&test, 0).scratch_bytes, SMALL_HEAP_BYTES / 16);
    OK(convolution_enqueue(&test, f->queue));
    convolution_check_result(&test);
    convolution_close(&test);
}

Test(convolution, is_padded_in_parts_that_fit_the_scratch_memory) {
    script.edit = edit_small_heap;
    pretend_run_unvalidated(check_padded_parts);
}

static void edit_intel(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.vendorID = 0x8086;
    }
    VkPhysicalDeviceShaderMixedFloatDotProductFeaturesVALVE *dot =
        EDITED(SHADER_MIXED_FLOAT_DOT_PRODUCT_FEATURES_VALVE);
    if (dot) {
        dot->shaderMixedFloatDotProductFloat16AccFloat32 = VK_TRUE;
    }
}

/* Runs the first choice, whose name must begin with `expected`. */
static void check_first_choice(fixture *f, twq_type type, const char *expected) {
    convolution_setup setup = ragged((twq_convolution_shape){2, 9, 8, 24, 70, 3, 3}, type, 1);
    setup.rows = ROWS_ALIGNED;
    setup.flags = TWQ_GEMM_NO_SCRATCH;
    convolution_trial test;
    convolution_open(f, &setup, &test);
    twq_choice choice = convolution_choice(&test, 0);
    cr_assert(strncmp(choice.name, expected, strlen(expected)) == 0, "%s", choice.name);
    OK(convolution_enqueue(&test, f->queue));
    convolution_check_result(&test);
    convolution_close(&test);
}

static void check_lean(fixture *f) {
    check_first_choice(f, TWQ_TYPE_F32, "lean_tiled");
    NEED(f, TWQ_FEATURE_COOPERATIVE_MATRIX);
    check_first_choice(f, TWQ_TYPE_F16, "lean_khr");
}

Test(convolution, lean_kernels_rank_first_with_few_registers_and_are_right) {
    script.edit = edit_intel;
    pretend_run(check_lean);
}

/* lavapipe lacks the instruction, so CMakeLists.txt replaces the module by one that does it in two steps. */
static void check_dot_products(fixture *f) {
    NEED(f, TWQ_FEATURE_FLOAT16);
    check_first_choice(f, TWQ_TYPE_F16, "dot");
}

Test(convolution, f16_dot_product_kernel_is_right_but_for_the_instruction) {
    static const char *const extensions[] = {"VK_VALVE_shader_mixed_float_dot_product", NULL};
    if (!sdk_has_float_dot()) {
        cr_skip_test("this build's SPIRV-Tools lacks the f16 dot product");
    }
    script.edit = edit_intel;
    script.extensions = extensions;
    script.hidden_extension = "VK_KHR_cooperative_matrix";
    pretend_run_unvalidated(check_dot_products);
}
