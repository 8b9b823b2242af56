/* Tests shaders that twinq has to repair: modules that only a recent validator refuses, blocks that the
 * compiler laid out too small, and shaders that declare what twinq does not have. */
#include "conformance/shaders/probe.h"

EMBEDDED_TEXT(laid_out_variables_text);

SHADER_TEST(layouts_and_semantics_as_naga_writes_them) {
    static const char *const versions[][2] = {{"1.0", ""}, {"1.5", "%buffer %shared %private"}};
    for (size_t i = 0; i < COUNT(versions); i++) {
        char assembly[8192];
        snprintf(assembly, sizeof assembly,
                 "; Version: %s\nOpCapability Shader OpExtension \"SPV_KHR_storage_buffer_storage_class\" "
                 "OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %%main \"main\" %%index %s\n%s",
                 versions[i][0], versions[i][1], laid_out_variables_text);
        /* A record is three words, at 0, 2 and 4. */
        uint32_t words[32] = {10, 0, 20, 0, 30, [30] = float_bits(1.5F)};
        const uint32_t expected[32] = {10,
                                       0,
                                       20,
                                       0,
                                       30,
                                       [8] = 10,
                                       0,
                                       20,
                                       0,
                                       38,
                                       [16] = 2,
                                       0,
                                       3,
                                       0,
                                       4,
                                       [24] = float_bits(1.5F) + 1,
                                       [30] = float_bits(1.5F)};
        if (probe_run(t, &(probe_shader){versions[i][0], .assembly = assembly},
                      &(probe_launch){{1, 1, 1}, .buffers = {HOST(words)}})) {
            probe_expect_words(t, versions[i][0], words, expected, sizeof words);
        }
    }
}

/* The shader writes 1 to the last element of an array that constant 0 sizes, and 2 to what follows it. */
typedef struct sized_block {
    const char *layout;
    const char *members;
    const char *last;
    const char *tail;
    int given;          /* the constant's value, or 0 for its default, which is 2 */
    uint32_t places[2]; /* the words that get 1 and 2 */
} sized_block;

static const sized_block sized_blocks[] = {
    {"std430", "uint a[N * 2]; uint t;", "a[N * 2 - 1]", "t", 0, {3, 4}},
    {"std430", "uint a[N * 2]; uint t;", "a[N * 2 - 1]", "t", 3, {5, 6}},
    {"std430", "uint a[N * 2]; uint t;", "a[N * 2 - 1]", "t", 1, {1, 4}},
    {"std430", "uint a[N]; uvec4 t;", "a[N - 1]", "t.x", 5, {4, 8}},
    {"std430", "uint a[N]; uint t;", "a[N - 1]", "t", 1, {0, 2}},
    {"std140", "uint a[N + 1]; uint t;", "a[N]", "t", 0, {8, 12}},
    {"scalar", "uint a[N + 1]; uvec3 t;", "a[N]", "t.x", 4, {4, 5}},
    {"std430", "Row rows[2]; mat2 m; uint t[];", "rows[1].a[N]", "t[1]", 0, {8, 17}},
    {"std430", "uint a[N + 1][4]; uint t;", "a[N][3]", "t", 0, {11, 12}},
    {"std430", "uint a[N * 2]; layout(offset = 80) uint t;", "a[N * 2 - 1]", "t", 3, {5, 20}},
    {"std430", "uint a[gl_WorkGroupSize.y * 3]; uint t;", "a[2]", "t", 0, {2, 3}},
};

SHADER_TEST(blocks_sized_by_constants) {
    for (const sized_block *block = sized_blocks; block < sized_blocks + COUNT(sized_blocks); block++) {
        char glsl[1024];
        bool is_scalar = strcmp(block->layout, "scalar") == 0;
        snprintf(glsl, sizeof glsl,
                 "#version 450\n%s\nlayout(local_size_y_id = 1) in; layout(constant_id = 0) const int N = 2;"
                 "struct Row { uint a[N + 1]; uvec2 b; }; layout(binding = 0, %s) buffer B { %s };"
                 "void main() { %s = 1; %s = 2; }",
                 is_scalar ? "#extension GL_EXT_scalar_block_layout : require" : "", block->layout,
                 block->members, block->last, block->tail);
        const probe_shader shader = {
            block->members, .glsl = glsl, .needs = is_scalar ? TWQ_FEATURE_SCALAR_LAYOUT : 0,
            .constants = {twq_integer_constant(0, block->given)}, .constant_count = block->given != 0};
        uint32_t words[24] = {0};
        uint32_t expected[24] = {0};
        expected[block->places[0]] = 1;
        expected[block->places[1]] = 2;
        /* The layouts are the same in the optimised module. */
        if (!t->optimized && probe_run(t, &shader, &(probe_launch){{1, 1, 1}, .buffers = {HOST(words)}})) {
            probe_expect_words(t, block->members, words, expected, sizeof words);
        }
    }
}

SHADER_TEST(unused_samplers_and_images) {
    static const char glsl[] = "#version 450\n#extension GL_EXT_nonuniform_qualifier : require\n"
                               "layout(constant_id = 0) const bool TEXTURED = false;"
                               "layout(binding = 0) uniform sampler2D spare;"
                               "layout(binding = 1) buffer Unused { uint never; };"
                               "layout(binding = 2) buffer Out { uint y; };"
                               "layout(binding = 3, rg16f) uniform image1D pictures[];"
                               "uint size(sampler2D of) { return textureSize(of, 0).x; }"
                               "void uncalled() { y = imageSize(pictures[y]); }"
                               "void main() { y = 7; if (TEXTURED) { y = size(spare); } }";
    uint32_t words[3] = {0};
    if (probe_run(t, &(probe_shader){"unused samplers", .glsl = glsl},
                  &(probe_launch){{1, 1, 1}, .buffers = {HOST(words[0]), HOST(words[1]), HOST(words[2])}})) {
        probe_expect_words(t, "unused samplers", words, (uint32_t[]){0, 0, 7}, sizeof words);
    }
}
