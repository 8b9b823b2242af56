/* Tests the code that stands in for what a device lacks. */
#include "layer/pretend.h"

LAYER_SUITE(emulation);

/* Invocation 6 is idle. The others each write `result` to their word. */
static const struct {
    const char *hidden;
    const char *extension;
    const char *result;
    uint32_t expected[8];
} cases[] = {
    {"VK_KHR_shader_quad_control",
     "EXT_shader_quad_control",
     "uint(subgroupQuadAny(i == 2)) + 2 * uint(subgroupQuadAll(i > 0 && i != 6))",
     {1, 1, 1, 1, 2, 2, 0, 2}},
    {"VK_EXT_shader_subgroup_ballot",
     "ARB_shader_ballot",
     "uint(ballotARB(i % 4 == 1)) % 16 + readInvocationARB(i % 4 * 10, 3) + readFirstInvocationARB(i % 4 + "
     "100)",
     {132, 132, 132, 132, 132, 132, 0, 132}},
    {"VK_EXT_shader_subgroup_vote",
     "ARB_shader_group_vote",
     "uint(anyInvocationARB(i % 4 == 1)) + 2 * uint(allInvocationsARB(i % 4 == 1)) +"
     "4 * uint(allInvocationsEqualARB(i != 6))",
     {5, 5, 5, 5, 5, 5, 0, 5}},
};

static size_t current;

static void run_case(fixture *f) {
    char glsl[1024];
    snprintf(glsl, sizeof glsl,
             "#version 450\n#extension GL_%s : require\n#extension GL_ARB_gpu_shader_int64 : require\n"
             "#extension GL_KHR_shader_subgroup_vote : require\n"
             "layout(local_size_x = 8) in; layout(binding = 0) buffer B { uint y[]; };"
             "void main() { uint i = gl_LocalInvocationIndex; if (i != 6) { y[i] = %s; } }",
             cases[current].extension, cases[current].result);
    uint32_t words[8] = {0};
    twq_range range = twq_whole(make_buffer(f, words, sizeof words));
    OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = glsl)), twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1)));
    OK(twq_read(f->queue, words, range.buffer, 0, sizeof words));
    cr_expect_arr_eq(words, cases[current].expected, sizeof words, "%s", cases[current].extension);
}

Test(emulation, listed_subgroup_features_need_no_extension) {
    for (current = 0; current < COUNT(cases); current++) {
        script.hidden_extension = cases[current].hidden;
        pretend_run(run_case);
    }
}

static void edit_partitions(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceVulkan11Properties *properties = EDITED(VULKAN_1_1_PROPERTIES);
    VkPhysicalDeviceSubgroupProperties *subgroups = EDITED(SUBGROUP_PROPERTIES);
    if (properties) {
        properties->subgroupSupportedOperations |= VK_SUBGROUP_FEATURE_PARTITIONED_BIT_NV;
    } else if (subgroups) {
        subgroups->supportedOperations |= VK_SUBGROUP_FEATURE_PARTITIONED_BIT_NV;
    }
}

/* lavapipe has no partition of its own, so it runs this only if twinq has replaced it. */
static void partition_zeros(fixture *f) {
    static const char glsl[] = "#version 450\n#extension GL_NV_shader_subgroup_partitioned : require\n"
                               "layout(local_size_x = 4) in; layout(binding = 0) buffer B { uint y[]; };"
                               "void main() { uint i = gl_LocalInvocationIndex;"
                               "y[i] = subgroupPartitionNV(uintBitsToFloat(y[i])).x; }";
    uint32_t words[] = {0, 0x7fc00000, 0x80000000, 0x7fc00000};
    const uint32_t expected[] = {5, 2, 5, 8};
    twq_range range = twq_whole(make_buffer(f, words, sizeof words));
    OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = glsl)), twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1)));
    OK(twq_read(f->queue, words, range.buffer, 0, sizeof words));
    cr_expect_arr_eq(words, expected, sizeof words);
}

Test(emulation, floats_are_partitioned_by_value_even_with_the_extension) {
    static const char *const extensions[] = {"VK_NV_shader_subgroup_partitioned", NULL};
    script.extensions = extensions;
    script.edit = edit_partitions;
    pretend_run(partition_zeros);
}

static void edit_bfloat16(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceShaderBfloat16FeaturesKHR *bfloat16 = EDITED(SHADER_BFLOAT16_FEATURES_KHR);
    if (bfloat16) {
        bfloat16->shaderBFloat16Type = VK_TRUE;
        bfloat16->shaderBFloat16CooperativeMatrix = VK_TRUE;
    }
}

/* Once its accumulators are carried in f16, this shader has no value of bf16, and so lavapipe can run it. */
static const char swapping_sums[] =
    "#version 450\n#extension GL_KHR_cooperative_matrix : require\n#extension GL_EXT_bfloat16 : require\n"
    "#extension GL_KHR_memory_scope_semantics : require\n"
    "#define SUMS(type) coopmat<type, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>\n"
    "layout(local_size_x = 8) in; layout(binding = 0) buffer B { uint words[]; };"
    "void main() {"
    /* Never run. Synchronization validation reports false hazards on a buffer that only matrices touch. */
    "    if (gl_WorkGroupID.x > 0) { words[0]++; }"
    "    SUMS(float) wide; SUMS(bfloat16_t) narrow;"
    "    coopMatLoad(wide, words, 0, 8, 0); coopMatLoad(narrow, words, 64, 4, 0);"
    "    coopMatStore(SUMS(float)(narrow), words, 0, 8, 0); coopMatStore(SUMS(bfloat16_t)(wide), words, 64, "
    "4, 0);"
    "    coopMatStore(SUMS(bfloat16_t)(bfloat16_t(1.5)), words, 96, 4, 0);"
    "}";

static void swap_sums(fixture *f) {
    NEED(f, TWQ_FEATURE_COOPERATIVE_MATRIX);
    enum { AREA = 64 };
    struct {
        uint32_t wide[AREA];
        uint16_t narrow[AREA], filled[AREA];
    } data = {0}, expected;
    for (uint32_t i = 0; i < AREA; i++) {
        /* As f16, some of these bits would be NaN and some denormal. */
        uint16_t bits = (uint16_t)((i % 2 << 15) + 0x80 + i * 0x1ff);
        data.wide[i] = ((uint32_t)bits << 16) + (i % 3 ? 0x7fff : 0x8001);
        expected.narrow[i] = (uint16_t)(bits + (i % 3 == 0));
        data.narrow[i] = bits;
        expected.wide[i] = (uint32_t)bits << 16;
        expected.filled[i] = 0x3fc0;
    }
    twq_range range = twq_whole(make_buffer(f, &data, sizeof data));
    OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = swapping_sums)),
                  twq_groups(1, 1, 1), TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1)));
    OK(twq_read(f->queue, &data, range.buffer, 0, sizeof data));
    cr_expect_arr_eq(&data, &expected, sizeof data);
}

#define SHAPE(input, sum)                                                                           \
    {                                                                                               \
        VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR, NULL, 8, 8, 8, input, input, sum, sum, \
            VK_FALSE, VK_SCOPE_SUBGROUP_KHR                                                         \
    }

Test(emulation, accumulators_of_bf16_need_no_shape_of_their_own) {
    static const char *const extensions[] = {"VK_KHR_shader_bfloat16", NULL};
    static const VkCooperativeMatrixPropertiesKHR shapes[] = {
        SHAPE(VK_COMPONENT_TYPE_BFLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR),
        SHAPE(VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT16_KHR),
        {0},
    };
    script.extensions = extensions;
    script.shapes = shapes;
    script.edit = edit_bfloat16;
    pretend_run(swap_sums);
}
