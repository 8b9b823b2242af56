/* Which modules the rewrite of undefined values changes. The conformance suite checks the values. */
#include "shader_helpers.h"

#define SHADER(code)                                                                     \
    "#version 450\nlayout(binding = 0) buffer B { int i; uint u; float x; uvec2 v; };\n" \
    "layout(constant_id = 0) const uint SIZE = 8;\nvoid main() { " code " }"

static shader build(const twq_kernel_desc *desc, bool trusted) {
    shader module;
    OK(build_shader(desc, trusted, &module));
    return module;
}

/* Whether two shaders have the same words. Frees both. */
static bool are_equal(shader a, shader b) {
    bool equal = a.word_count == b.word_count && memcmp(a.words, b.words, shader_words(&a).size) == 0;
    shader_free(&a);
    shader_free(&b);
    return equal;
}

/* Compares a normal build with a trusted one, because trusted shaders are never rewritten. */
static bool is_rewritten(const char *glsl) {
    const twq_kernel_desc *desc = TWQ_DESC(twq_kernel_desc, .glsl = glsl);
    return !are_equal(build(desc, false), build(desc, true));
}

Test(defined_values, safe_constants_cost_nothing) {
    cr_assert_not(
        is_rewritten(SHADER("u = u / 3 + u % SIZE + u / (SIZE / 2) + (u << 31); i = i / -7 >> SIZE;"
                            "v = v / uvec2(2, SIZE) >> uvec2(1, 2); x = pow(x, 2.2) + pow(10.0, x);")));
    cr_assert(is_rewritten(SHADER("u = u / v.x;")));
    cr_assert(is_rewritten(SHADER("v = v >> uvec2(1, 32);")));
}

/* A package is built again from its stored SPIR-V whenever it is opened. */
Test(defined_values, a_second_build_changes_nothing) {
    shader first = build(
        TWQ_DESC(twq_kernel_desc, .glsl = SHADER("i = i % int(x) << u; x = pow(x, x) + u / v.x;")), false);
    shader second = build(
        TWQ_DESC(twq_kernel_desc, .spirv = first.words, .spirv_size = shader_words(&first).size), false);
    cr_assert(are_equal(first, second));
}

/* Only a GPU can run this rewrite, but the build validates its result. */
Test(defined_values, a_matrix_conversion_to_bf16_is_rewritten) {
    SKIP_WITHOUT_BFLOAT16();
    cr_assert(is_rewritten(
        "#version 460\n#extension GL_KHR_cooperative_matrix : require\n"
        "#extension GL_KHR_memory_scope_semantics : require\n#extension GL_EXT_bfloat16 : require\n"
        "#define MATRIX(type) coopmat<type, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>\n"
        "layout(local_size_x = 32) in; MATRIX(float) wide; MATRIX(bfloat16_t) narrow;\n"
        "void main() { narrow = MATRIX(bfloat16_t)(wide); }"));
}
