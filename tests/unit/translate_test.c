/* The translator: what it refuses, and what the source that it generates says. The conformance suite compiles
 * and runs that source. */
#include <locale.h>
#include <stdio.h>

#include "backends/cuda/translate/translate.h"
#include "base/text.h"
#include "shader_helpers.h"

#define PREAMBLE                                                     \
    "#version 450\n"                                                 \
    "#extension GL_KHR_shader_subgroup_arithmetic : require\n"       \
    "#extension GL_EXT_control_flow_attributes : require\n"          \
    "#extension GL_EXT_shader_explicit_arithmetic_types : require\n" \
    "#extension GL_KHR_cooperative_matrix : require\n"               \
    "#extension GL_KHR_memory_scope_semantics : require\n"           \
    "layout(local_size_x = 64) in;\n"                                \
    "layout(push_constant) uniform P { uint n; };\n"                 \
    "layout(binding = 0) buffer Out { uint y[]; };\n"                \
    "#define ID gl_LocalInvocationIndex\n"                           \
    "#line 1\n"

static translate_options options = {.architecture = 90};
static bytes result;

static void forget(void) {
    free(result.data);
    result = (bytes){0};
}

TestSuite(translate, .fini = forget);

static twq_status translate_desc(const twq_kernel_desc *desc) {
    shader module;
    OK(build_shader(desc, false, &module));
    forget();
    twq_status status = translate_shader(&module, &options, &result);
    shader_free(&module);
    return status;
}

#define GLSL(code) translate_desc(TWQ_DESC(twq_kernel_desc, .glsl = PREAMBLE code, .path = "case.comp"))

static twq_status translate_valid(const char *assembly) {
    bytes words = assemble(SPV_ENV_UNIVERSAL_1_3, assembly);
    twq_status status =
        translate_desc(TWQ_DESC(twq_kernel_desc, .spirv = words.data, .spirv_size = words.size));
    free(words.data);
    return status;
}

/* Skips the validator and the profile, which would refuse the module before the translator saw it. */
static twq_status translate_unchecked(const char *assembly) {
    bytes words = assemble(SPV_ENV_UNIVERSAL_1_3, assembly);
    const shader module = {.words = words.data,
                           .word_count = words.size / sizeof(uint32_t),
                           .interface.workgroup_size = {1, 1, 1}};
    forget();
    twq_status status = translate_shader(&module, &options, &result);
    free(words.data);
    return status;
}

static size_t count_in(const char *haystack, const char *words) {
    size_t count = 0;
    for (const char *at = strstr(haystack, words); at; at = strstr(at + 1, words)) {
        count++;
    }
    return count;
}

static const char *kernel_text(void) {
    return strstr(result.data, TRANSLATED_ENTRY);
}

#define KERNEL_HAS(words, times) \
    cr_expect_eq(count_in(kernel_text(), words), times, "%s in\n%s", words, kernel_text())

Test(translate, what_is_unknown_is_refused_by_name) {
    FAILS(translate_unchecked(ASSEMBLY_HEAD "%file = OpString \"odd.comp\" " ASSEMBLY_TYPES ASSEMBLY_MAIN
                                            "OpLine %file 7 0 %slope = OpDPdx %uint %one" ASSEMBLY_END),
          TWQ_ERROR_UNSUPPORTED, "odd.comp:7: the CUDA backend does not support the instruction OpDPdx");
    FAILS(translate_unchecked(
              ASSEMBLY_HEAD
              "OpExecutionMode %main DerivativeGroupQuadsKHR " ASSEMBLY_TYPES ASSEMBLY_MAIN ASSEMBLY_END),
          TWQ_ERROR_UNSUPPORTED, "the execution mode DerivativeGroupQuads");
    FAILS(translate_unchecked(
              ASSEMBLY_HEAD "OpDecorate %one SaturatedConversion " ASSEMBLY_TYPES ASSEMBLY_MAIN ASSEMBLY_END),
          TWQ_ERROR_UNSUPPORTED, "the decoration SaturatedConversion");
    FAILS(translate_unchecked(
              ASSEMBLY_HEAD
              "OpDecorate %in BuiltIn ViewIndex " ASSEMBLY_TYPES
              "%pointer = OpTypePointer Input %uint %in = OpVariable %pointer Input " ASSEMBLY_MAIN
              "%view = OpLoad %uint %in" ASSEMBLY_END),
          TWQ_ERROR_UNSUPPORTED, "the built-in variable ViewIndex");
    FAILS(translate_unchecked(ASSEMBLY_HEAD ASSEMBLY_TYPES
                              "%pointer = OpTypePointer UniformConstant %uint "
                              "%in = OpVariable %pointer UniformConstant " ASSEMBLY_MAIN
                              "%loaded = OpLoad %uint %in" ASSEMBLY_END),
          TWQ_ERROR_UNSUPPORTED, "neither blocks, images nor samplers");
    FAILS(translate_unchecked(ASSEMBLY_HEAD ASSEMBLY_TYPES ASSEMBLY_MAIN "OpBranch %start OpFunctionEnd"),
          TWQ_ERROR_UNSUPPORTED, "control flow that is not structured");
    cr_expect_null(result.data);
}

#define PRODUCT(type, scope, side)                                                              \
    "void main() {\n"                                                                           \
    "coopmat<float, " scope ", " side ", " side ", gl_MatrixUseAccumulator> c = coopMatMulAdd(" \
    "coopmat<" type ", " scope ", " side ", " side ", gl_MatrixUseA>(1.0), "                    \
    "coopmat<" type ", " scope ", " side ", " side ", gl_MatrixUseB>(1.0), "                    \
    "coopmat<float, " scope ", " side ", " side ", gl_MatrixUseAccumulator>(0));\ny[0] = uint(c[0]); }"

Test(translate, only_the_listed_matrix_shapes_are_taken) {
    OK(GLSL(PRODUCT("float16_t", "gl_ScopeSubgroup", "16")));
    KERNEL_HAS("multiply_add<half, 16, 16>", 1);
    FAILS(GLSL(PRODUCT("float16_t", "gl_ScopeSubgroup", "8")), TWQ_ERROR_UNSUPPORTED,
          "case.comp:2: the CUDA backend does not support the cooperative-matrix shape 8x8x8 with f16");
    FAILS(GLSL(PRODUCT("float", "gl_ScopeSubgroup", "16")), TWQ_ERROR_UNSUPPORTED, "16x16x16 with f32");
    FAILS(GLSL(PRODUCT("float16_t", "gl_ScopeWorkgroup", "16")), TWQ_ERROR_UNSUPPORTED, "workgroup scope");

    twq_matrix_shape shapes[16];
    cr_expect_eq(translate_matrix_shapes(80, shapes, 2), 2);
    size_t on_turing = translate_matrix_shapes(75, shapes, COUNT(shapes));
    cr_expect_eq(translate_matrix_shapes(80, shapes, COUNT(shapes)), on_turing + TWINQ_WITH_BFLOAT16);
    cr_expect_eq(translate_features(80) ^ translate_features(75),
                 TWINQ_WITH_BFLOAT16 ? TWQ_FEATURE_BFLOAT16 : 0);
}

Test(translate, a_trimmed_shader_keeps_its_arguments) {
    shader module;
    shader trimmed;
    OK(build_shader(TWQ_DESC(twq_kernel_desc,
                             .glsl = PREAMBLE
                             "#pragma use_vulkan_memory_model\n"
                             "layout(constant_id = 0) const bool TILED = false;"
                             "layout(binding = 1) buffer Plain { uint z; };"
                             "void main() { if (TILED) {"
                             "y[n] = uint(coopmat<float, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseA>(n)[0]);"
                             "} else { z = 1; } }"),
                    false, &module));
    FAILS(translate_shader(&module, &options, &result), TWQ_ERROR_UNSUPPORTED, "cooperative_matrix2");
    OK(shader_trim(&module, &trimmed));
    OK(translate_shader(&trimmed, &options, &result));
    cr_expect_not_null(strstr(result.data, "binding bindings[2];\n    __align__(16) char params[16];"));
    KERNEL_HAS("arguments.bindings[0]", 0);
    KERNEL_HAS("arguments.bindings[1]", 1);
    shader_free(&trimmed);
    shader_free(&module);
}

Test(translate, images_add_to_the_end_of_the_arguments) {
    OK(GLSL("void main() { y[0] = n; }"));
    cr_expect_not_null(strstr(result.data, "    __align__(16) char params[16];\n};"));
    cr_expect_null(strstr(result.data, "image_slot"));
    OK(GLSL("layout(binding = 1) uniform utexture2D pair[2]; layout(binding = 2) uniform sampler how;"
            "layout(binding = 3) uniform usampler2D combined;"
            "void main() { y[0] = texture(usampler2D(pair[n], how), vec2(0)).x + texture(combined, "
            "vec2(0)).x; }"));
    cr_expect_not_null(strstr(result.data, "char params[16];\n    struct texel_locks *locks;\n"
                                           "    image_slot images[5];\n    u64 pairs[2][1];\n};"));
    FAILS(
        GLSL(
            "layout(binding = 1) uniform utexture2D images[64]; layout(binding = 2) uniform sampler hows[32];"
            "void main() { y[0] = texture(usampler2D(images[n], hows[n]), vec2(0)).x; }"),
        TWQ_ERROR_LIMIT, "64 images paired with each of 32 samplers");
}

#define IMAGES "layout(binding = 1, r32ui) uniform uimage2D a; layout(binding = 2, r32ui) uniform uimage2D b;"

Test(translate, images_take_the_cheapest_access_that_is_right) {
    OK(GLSL(IMAGES
            "layout(binding = 3, r32ui) coherent uniform uimage2D c;"
            "void main() { ivec2 at = ivec2(ID); imageStore(b, at, imageLoad(a, at) + imageLoad(c, at)); }"));
    KERNEL_HAS("arguments.images[1], 0, 0, unchanging)", 1);
    KERNEL_HAS("arguments.images[2], 0, 0, plain)", 1);
    KERNEL_HAS("arguments.images[3], 0, 0, coherent)", 1);
    OK(GLSL(IMAGES "void main() { imageAtomicAdd(a, ivec2(0), 1); y[0] = imageAtomicAdd(b, ivec2(0), 1); }"));
    KERNEL_HAS("reduce_texel<plane, update::add>", 1);
    KERNEL_HAS("is_among<2>", 1);
    KERNEL_HAS("update_texel<plane, update::add>", 1);
}

Test(translate, names_and_paths_stay_harmless) {
    OK(translate_valid(ASSEMBLY_HEAD ASSEMBLY_SIZE
                       "%file = OpString \"*/\n#include <evil>\\\"\\\\\té\" OpName %a \"x; evil() /*\" "
                       "OpName %b \"__größe\" "
                       "OpName %c \"while\" OpName %d \"9\" " ASSEMBLY_TYPES
                       "%pointer = OpTypePointer Function %uint " ASSEMBLY_MAIN
                       "%a = OpVariable %pointer Function %b = OpVariable %pointer Function "
                       "%c = OpVariable %pointer Function %d = OpVariable %pointer Function OpLine %file 3 0 "
                       "OpStore %a %one OpStore %b %one OpStore %c %one OpStore %d %one" ASSEMBLY_END));
    KERNEL_HAS("u32 x_evil_", 1);
    KERNEL_HAS("u32 gr_e_", 1);
    KERNEL_HAS("u32 while_", 1);
    KERNEL_HAS("u32 variable", 1);
    KERNEL_HAS("#line 3 \"*/_#include <evil>___\\303\\251\"\n", 1);
    KERNEL_HAS("#line 3\n", 3);
    cr_expect_null(strstr(result.data, "\n#include"));
}

Test(translate, float_constants_are_exact_in_any_locale) {
    setlocale(LC_NUMERIC, "de_DE.UTF-8"); /* has no effect if that locale is not installed */
    OK(GLSL("void main() { float x = n; y[0] = uint(x * 0.1 + 3e20); y[1] = uint(x * 16777215.0 - 1e-40);"
            "y[2] = uint(min(x, 1.0 / 0.0)); y[3] = uint(x * 0.1lf); }"));
    KERNEL_HAS("* 0.1f) + 3.0e+20f", 1);
    KERNEL_HAS("16777215.0f", 1);
    KERNEL_HAS("(float, 0x7f800000u)", 1);
    KERNEL_HAS("* 0.1,", 1);
}

Test(translate, only_divergent_subgroup_code_keeps_lane_masks) {
    OK(GLSL("void main() { if (ID > 3) { return; } for (uint i = ID; i < n; i++) { y[i] = i; } }"));
    KERNEL_HAS("lanes", 0);
    cr_expect_null(strstr(result.data, "__shfl"), "helpers come only as they are needed");

    OK(GLSL("uint twice(uint x) { return subgroupAdd(2 * x); } void main() { uint sum = 0;"
            "if (gl_WorkGroupID.x > n) { return; } for (uint i = ID; i < n; i += 64) { sum += y[i]; }"
            "for (uint i = 0; i < n; i++) { if (gl_SubgroupID == i) { sum = twice(sum); } } y[ID] = sum; }"));
    KERNEL_HAS("lanes = ", 1);

    OK(GLSL("void main() { uint sum = ID; if (ID > 3) {"
            "[[unroll]] for (uint i = 0; i < 4; i++) { sum = subgroupAdd(sum); } } y[ID] = sum; }"));
    KERNEL_HAS("lanes_that_agree", 1);
    KERNEL_HAS("leaving", 0);
    KERNEL_HAS("#pragma unroll\n", 1);

    OK(GLSL("void main() { uint i = 0; while (i < ID) { i++; } if (i > 3) { y[ID] = subgroupAdd(1); } }"));
    KERNEL_HAS("lanes_that_agree", 1);
    OK(GLSL("uint flag = 0; void raise() { flag = 1; }"
            "void main() { if (ID > 3) { raise(); } if (flag == 1) { y[ID] = subgroupAdd(1); } }"));
    KERNEL_HAS("lanes_that_agree", 1);
    OK(GLSL("void main() { if (ID > 3) { return; } y[ID] = subgroupAdd(1); }"));
    KERNEL_HAS("!leaving", 1);

    /* Lanes that return from within a uniform construct leave the mask too, or one of them may be elected. */
    OK(GLSL("void main() { if (gl_WorkGroupID.x > 0) { if (ID < 3) { return; } }"
            "y[ID] = uint(subgroupElect()); }"));
    KERNEL_HAS("!leaving", 1);
    OK(GLSL("void main() { for (uint i = 0; i < gl_WorkGroupID.x; i++) { if (ID == i) { return; } }"
            "y[ID] = uint(subgroupElect()); }"));
    KERNEL_HAS("!leaving", 1);

    /* All the lanes get the same reduction, unless only some of them took part. */
    OK(GLSL("void main() { if (subgroupMin(ID) > 3) { y[ID] = subgroupAdd(1); } }"));
    KERNEL_HAS("lanes_that_agree", 0);
    OK(GLSL("void main() { if (subgroupInclusiveMin(ID) > 3) { y[ID] = subgroupAdd(1); } }"));
    KERNEL_HAS("lanes_that_agree", 1);
    OK(GLSL("void main() { uint least = 0; if (ID > 3) { least = subgroupMin(ID); }"
            "if (least > 3) { y[ID] = subgroupAdd(1); } }"));
    KERNEL_HAS("lanes_that_agree", 2);
}

Test(translate, hints_become_a_wait_and_launch_bounds) {
    OK(GLSL("void main() { y[ID] = n; }"));
    KERNEL_HAS("follow_previous_launch", 0);
    options.overlaps_launch = true;
    options.resident_groups = 3;
    OK(GLSL("void main() { y[ID] = n; }"));
    KERNEL_HAS("follow_previous_launch", 1);
    cr_assert_not_null(strstr(result.data, "__launch_bounds__(size_x * size_y * size_z, 3)"));
}

Test(translate, accesses_are_as_wide_as_their_proven_alignment) {
    const char *const copy = PREAMBLE "#extension GL_EXT_scalar_block_layout : require\n"
                                      "layout(binding = 1, scalar) buffer B { LEAD; vec4 v[]; };"
                                      "void main() { v[ID] = v[n]; }";
    const struct {
        const char *lead;
        const char *load;
        size_t times;
    } cases[] = {{"LEAD=vec4 lead", "unpacked<vec<float, 4>>", 1},
                 {"LEAD=vec2 lead", "unpacked<vec<float, 2>>", 2},
                 {"LEAD=float lead", "unpacked<float>", 2}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        OK(translate_desc(
            TWQ_DESC(twq_kernel_desc, .glsl = copy, .defines = &cases[i].lead, .define_count = 1)));
        KERNEL_HAS(cases[i].load, cases[i].times);
    }
    OK(GLSL(
        "layout(binding = 1) readonly buffer A { uint a; }; layout(binding = 2) readonly restrict buffer B "
        "{ uint b; }; layout(binding = 3) coherent buffer C { uint c; }; void main() { y[0] = a + b + c; }"));
    KERNEL_HAS("place<u32>(a_", 1);
    KERNEL_HAS("load<u32, unchanging>(b_", 1);
    KERNEL_HAS("place<u32, coherent>(c_", 1);
}

Test(translate, lookup_tables_are_global_and_large_shared_memory_is_dynamic) {
    OK(GLSL("const uint primes[] = {2, 3, 5, 7}; shared uint s[12288];"
            "void main() { s[ID] = primes[n]; barrier(); y[ID] = s[n]; }"));
    KERNEL_HAS("array<u32, 4>", 0);
    cr_expect_not_null(strstr(result.data, "array<u32, 4>{{2u, 3u, 5u, 7u}}"));
    cr_expect_null(strstr(result.data, TRANSLATED_SHARED_SYMBOL));
    OK(GLSL("shared uint s[12289]; void main() { s[ID] = n; barrier(); y[ID] = s[n]; }"));
    cr_expect_not_null(strstr(result.data, TRANSLATED_SHARED_SYMBOL " = 49156"));
}

Test(translate, unroll_hints_are_passed_on_unless_they_may_cost_minutes) {
    OK(GLSL("void fill(uint count) { uint a[8]; [[unroll]] for (uint i = 0; i < count; i++) { a[i] = y[i]; }"
            "[[dont_unroll]] for (uint i = 0; i < 4; i++) { y[i] = a[1]; } } void main() { fill(8); }"));
    KERNEL_HAS("#pragma unroll\n", 1);
    KERNEL_HAS("#pragma unroll 1\n", 1);
    OK(GLSL("void fill(uint count) { [[unroll]] for (uint i = 0; i < count; i++) { y[i] = ID; } }"
            "void main() { fill(4096); [[unroll]] for (uint i = 0; i < 4096; i++) { y[i]++; } }"));
    KERNEL_HAS("#pragma unroll", 0);
}

Test(translate, what_every_launch_must_bind_needs_no_bounds_check) {
    options.checks = CHECK_BUFFERS;
    OK(GLSL("layout(binding = 1) buffer In { uint lead, pair[2], x[]; };"
            "void main() { y[ID] = lead + pair[1] + pair[n] + x[0]; }"));
    KERNEL_HAS("(raw(", 2);
}

Test(translate, arms_may_meet_before_their_merge_block) {
    OK(translate_valid(
        ASSEMBLY_HEAD ASSEMBLY_SIZE ASSEMBLY_TYPES
        "%bool = OpTypeBool %two = OpConstant %uint 2 %pointer = OpTypePointer Workgroup %uint "
        "%cell = OpVariable %pointer Workgroup " ASSEMBLY_MAIN
        "%x = OpLoad %uint %cell %small = OpULessThan %bool %x %two %odd = OpIEqual %bool %x %one "
        "OpSelectionMerge %merge None OpBranchConditional %small %first %second "
        "%first = OpLabel OpBranchConditional %odd %merge %join %second = OpLabel OpBranch %join "
        "%join = OpLabel %met = OpPhi %uint %one %first %two %second OpStore %cell %met "
        "OpBranch %merge %merge = OpLabel" ASSEMBLY_END));
    KERNEL_HAS("= packed<u32>", 1);
    KERNEL_HAS("goto end", 1);
}

/* Each function calls the one before it `calls` times. */
static twq_status translate_call_tree(int depth, int calls) {
    text glsl = {0};
    text_format(&glsl, PREAMBLE "void f0() { y[ID]++; }");
    for (int i = 1; i <= depth; i++) {
        text_format(&glsl, "void f%d() { f%d(); ", i, i - 1);
        text_format(&glsl, calls > 1 ? "f%d(); }" : "}", i - 1);
    }
    text_format(&glsl, "void main() { f%d(); }", depth);
    twq_status status = translate_desc(TWQ_DESC(twq_kernel_desc, .glsl = glsl.data));
    text_free(&glsl);
    return status;
}

Test(translate, what_would_swamp_the_compiler_is_refused) {
    OK(translate_call_tree(200, 1));
    FAILS(translate_call_tree(300, 1), TWQ_ERROR_LIMIT, "calls nest more than 256 deep");
    FAILS(translate_call_tree(40, 2), TWQ_ERROR_LIMIT, "with its calls inlined");
    FAILS(GLSL("void main() { uint big[1 << 20]; big[n] = 1; y[0] = big[ID]; }"), TWQ_ERROR_LIMIT, "scalars");
    FAILS(GLSL("shared uint big[1 << 28]; void main() { y[0] = big[ID]; }"), TWQ_ERROR_LIMIT,
          "shared variable");
}

Test(translate, shared_accesses_stand_in_the_shaders_own_lines) {
    OK(GLSL("shared uint s[64];\n#line 20 \"a.glsl\"\nvoid put() { s[ID] = n; }\n"
            "#line 30 \"b.comp\"\nvoid main() { put();\ny[0] = s[1]; }"));
    const char *store = strstr(result.data, "*place<u32>(s_");
    cr_assert_not_null(store);
    const char *in_function = strstr(result.data, "#line 20 \"a.glsl\"\n");
    const char *in_main = strstr(result.data, "#line 30 \"b.comp\"\n");
    cr_expect(in_function && in_function < store && store < in_main);
    cr_expect_not_null(strstr(strstr(in_main, "#line 31\n"), "unpacked<u32>(*place<u32>(s_"));
}

Test(translate, only_bindings_with_wide_loads_choose_the_careful_copy) {
    const char *glsl = PREAMBLE "struct Pair { float a, b; };"
                                "layout(binding = 1) buffer Vectors { vec4 v[]; };"
                                "layout(binding = 2) buffer Pairs { Pair p[]; };"
                                "void main() { y[ID] += uint(length(v[ID] + v[n]) + p[ID].b); }";
    options.checks = CHECK_BUFFERS;
    OK(translate_desc(TWQ_DESC(twq_kernel_desc, .glsl = glsl)));
    KERNEL_HAS("excess |= ", 2);
    KERNEL_HAS("bindings[1].size % 16", 1);
    KERNEL_HAS("bindings[2].size % 8", 1);
    OK(GLSL("void main() { y[ID]++; }"));
    KERNEL_HAS("excess", 0);
}
