/* Tests that a feature which a device lists works there, in the parts of it that Vulkan makes optional. */
#include "conformance/shaders/probe.h"

/* A shader of one workgroup of 8, whose invocation 0 must set `y` to `expected`. `x` is 1. */
typedef struct listed_use {
    twq_features features;
    const char *extensions[2];
    const char *code;
    uint32_t expected;
} listed_use;

#define TYPES "EXT_shader_explicit_arithmetic_types"

static const listed_use uses[] = {
    {TWQ_FEATURE_BFLOAT16,
     {"EXT_bfloat16", TYPES},
     /* 16 * 16 + 3 * 1 lies between two values of bf16, and rounds to the even one above. */
     "uint f() { return uint(dot(bf16vec2(vec2(16 * x, 3 * x)), bf16vec2(vec2(16, x)))); } void main() {",
     260},
    {TWQ_FEATURE_MAXIMAL_RECONVERGENCE,
     {"EXT_subgroup_uniform_control_flow", TYPES},
     "uint f() { return x + 1; } void main() [[subgroup_uniform_control_flow]] {",
     2},
    {TWQ_FEATURE_MAXIMAL_RECONVERGENCE,
     {"EXT_subgroup_uniform_control_flow", "EXT_maximal_reconvergence"},
     "uint f() { return x + 2; } void main() [[subgroup_uniform_control_flow, maximally_reconverges]] {",
     3},
    {TWQ_FEATURE_SUBGROUP_QUAD,
     {"EXT_shader_quad_control", "KHR_shader_subgroup_vote"},
     "uint f() { return uint(subgroupQuadAny(I == 3 * x)) + 2 * uint(subgroupQuadAny(I == 4 * x)) +"
     "4 * uint(subgroupQuadAll(I < 4 * x)) + 8 * uint(subgroupQuadAll(I != 2 * x)); } void main() {",
     5},
    {TWQ_FEATURE_SUBGROUP_BALLOT | TWQ_FEATURE_INT64,
     {"ARB_shader_ballot", "ARB_gpu_shader_int64"},
     "uint f() { return uint(ballotARB(I < 3 * x)) + readInvocationARB(I * 8, x) + readFirstInvocationARB(I "
     "+ 16); }"
     "void main() {",
     31},
    {TWQ_FEATURE_SUBGROUP_VOTE,
     {"ARB_shader_group_vote", TYPES},
     "uint f() { return uint(anyInvocationARB(I == x)) + 2 * uint(allInvocationsARB(I != x)) +"
     "4 * uint(allInvocationsEqualARB(x == 1)); } void main() {",
     5},
    {TWQ_FEATURE_ALIASED_SHARED_MEMORY | TWQ_FEATURE_SCALAR_LAYOUT | TWQ_FEATURE_INT8 | TWQ_FEATURE_INT16,
     {"EXT_shared_memory_block", TYPES},
     "#extension GL_EXT_scalar_block_layout : require\n"
     "layout(scalar) shared S { uint8_t b; uint16_t h; uvec4 v; };"
     "uint f() { if (I == 0) { b = uint8_t(x); h = uint16_t(x); v.w = x; } barrier(); return b + h + v.w; }"
     "void main() {",
     3},
};

SHADER_TEST(listed_features_work) {
    for (const listed_use *use = uses; use < uses + COUNT(uses); use++) {
        char glsl[1024];
        snprintf(glsl, sizeof glsl,
                 "#version 450\n#extension GL_%s : require\n#extension GL_%s : require\n"
                 "#define I gl_LocalInvocationIndex\n"
                 "layout(local_size_x = 8) in; layout(binding = 0) buffer B { uint x, y; };\n"
                 "%s uint result = f(); if (I == 0) { y = result; } }",
                 use->extensions[0], use->extensions[1], use->code);
        uint32_t words[] = {1, 0};
        if (probe_run(t, &(probe_shader){use->extensions[0], .glsl = glsl, .needs = use->features},
                      &(probe_launch){{1, 1, 1}, .buffers = {HOST(words)}})) {
            probe_expect_words(t, use->extensions[0], words + 1, &use->expected, sizeof use->expected);
        }
    }
}
