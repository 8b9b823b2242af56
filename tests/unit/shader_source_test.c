/* From source to finished SPIR-V: files, messages, constants, the profile and the limits. */
#include <math.h>
#include <stdio.h>

#include "shader/limits.h"
#include "shader/spirv/spirv.h"
#include "shader_helpers.h"
#include "support/folder.h"

#define VERSION "#version 450\n"
#define OUTPUT "layout(binding = 0) buffer Out { float y[]; };\n"
#define ALL_TYPES "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"

static shader built;

static void leave(void) {
    shader_free(&built);
    folder_leave();
}

TestSuite(shader_source, .init = folder_enter, .fini = leave);

static twq_status build(const twq_kernel_desc *desc) {
    shader_free(&built);
    return build_shader(desc, false, &built);
}

#define BUILD(...) build(TWQ_DESC(twq_kernel_desc, __VA_ARGS__))

static twq_status build_assembly(const char *assembly, const char *entry) {
    bytes words = assemble(SPV_ENV_UNIVERSAL_1_6, assembly);
    twq_status status = BUILD(.spirv = words.data, .spirv_size = words.size, .entry = entry);
    free(words.data);
    return status;
}

Test(shader_source, files_from_windows_compile_as_clean_ones) {
    folder_write("größe/main.comp", "\xef\xbb\xbf// größer\r\n/* two\r\nlines */ #version 450 // 日本語\r\n"
                                    "#include \"parts/a.glsl\"\r\n#define SUM A + \\\r\n B + C\r\n"
                                    "layout(local_size_x = SUM) in; void main() {}");
    folder_write("größe/parts/a.glsl", "\xef\xbb\xbf#include \"b.glsl\"\r\n#include <c.glsl>\r\n#define A 1");
    folder_write("größe/parts/b.glsl", "#define B 20 // beside its includer");
    folder_write("библиотека/b.glsl", "#error hidden by the one beside the includer");
    folder_write("библиотека/c.glsl", "#define C (TIMES(100) * ONE)\r\n");
    const char *directories[] = {"missing", "библиотека"};
    const char *defines[] = {"ONE", "TIMES(x)=3 * x"};
    OK(BUILD(.path = "größe/main.comp", .defines = defines, .define_count = 2,
             .include_directories = directories, .include_directory_count = 2));
    cr_assert_eq(built.interface.workgroup_size.x, 321);

    folder_write_bytes("wide.comp", "\xff\xfe#\0v\0", 6);
    FAILS(BUILD(.path = "wide.comp"), TWQ_ERROR_COMPILE, "UTF-8");
}

Test(shader_source, pragma_once_holds_by_every_path) {
    folder_write("lib/a.glsl", "\xef\xbb\xbf// first\r\n #  pragma  once // note\r\n#include \"b.glsl\"\r\n"
                               "const int A = __LINE__;");
    folder_write("lib/b.glsl", "#pragma once\n#include \"../lib/a.glsl\"\nconst int B = 20;\n");
    folder_write("again.glsl", "/*\n#pragma once\n*/\n#if 0\n#pragma once\n#endif\n+ 100\n");
    OK(BUILD(.glsl = VERSION "#include \"lib/a.glsl\"\n#include \"./lib/b.glsl\"\nconst int SUM = A + B\n"
                             "#include \"again.glsl\"\n#include \"again.glsl\"\n"
                             "; layout(local_size_x = SUM) in; void main() {}"));
    cr_assert_eq(built.interface.workgroup_size.x, 224);

    folder_write("bad.glsl", "#pragma once\n\nint f() { return oops; }\n");
    FAILS(BUILD(.glsl = VERSION "#include \"bad.glsl\"\nvoid main() {}"), TWQ_ERROR_COMPILE,
          "bad.glsl:3: 'oops'");
}

Test(shader_source, glsl_is_spirv_1_6_only_if_it_must_be) {
    OK(BUILD(.glsl = VERSION "void main() {}"));
    cr_expect_eq(built.words[SPIRV_VERSION_WORD], SPIRV_VERSION_1_5);
    OK(BUILD(.glsl = VERSION "#extension GL_NV_cooperative_matrix2 : require\n"
                             "void main() { tensorLayoutNV<2> plan = createTensorLayoutNV(2); }"));
    cr_expect_eq(built.words[SPIRV_VERSION_WORD], SPIRV_VERSION_1_6);
}

Test(shader_source, a_layout_that_cannot_be_told_is_not_guessed) {
    FAILS(BUILD(.glsl = VERSION "#extension GL_EXT_scalar_block_layout : require\n"
                                "layout(constant_id = 0) const int N = 1;"
                                "layout(binding = 0) buffer B { uvec3 head; uint a[N * 2]; uvec4 tail; };"
                                "void main() { tail.x = a[1]; }"),
          TWQ_ERROR_UNSUPPORTED, "the block \"B\" has an array that specialization constants size");
}

Test(shader_source, messages_give_file_and_line) {
    const char *defines[] = {"A=1", "B=2"};
    FAILS(BUILD(.glsl = "\r\n#version 450\r\nvoid main() {\r\n oops; }", .path = "né.comp",
                .defines = defines, .define_count = 2),
          TWQ_ERROR_COMPILE, "né.comp:4: 'oops'");
    folder_write("lib/bad.glsl", "\n\nint f() { return oops; }\n");
    folder_write("lib/good.glsl", "\n\n\n\n\n");
    FAILS(BUILD(.glsl = VERSION "#include \"lib/bad.glsl\"\n"), TWQ_ERROR_COMPILE, "lib/bad.glsl:3: 'oops'");
    FAILS(BUILD(.glsl = VERSION "#include \"good.glsl\"\nint x = oops;", .path = "lib/a.comp"),
          TWQ_ERROR_COMPILE, "lib/a.comp:3: 'oops'");
    FAILS(BUILD(.glsl = VERSION "\n#include \"absent.glsl\"\n", .path = "a.comp"), TWQ_ERROR_COMPILE,
          "a.comp:3");
    cr_assert_not_null(strstr(twq_last_error(), "absent.glsl"));
    FAILS(BUILD(.glsl = VERSION "oops", .path = "a\"b.comp"), TWQ_ERROR_COMPILE, "a_b.comp:");
    FAILS(BUILD(.glsl = "\nvoid main() {}"), TWQ_ERROR_COMPILE, ":2: a shader must begin with");
    FAILS(BUILD(.glsl = VERSION "void other() {}"), TWQ_ERROR_COMPILE, "entry point");
    FAILS(BUILD(.path = "absent.comp"), TWQ_ERROR_FILE, "absent.comp");
}

Test(shader_source, a_wrong_desc_is_refused) {
    const char *glsl = VERSION "void main() {}";
    const char *const wrong_defines[] = {"", "1A", "A B", "A=1\n#error", "A=\\"};
    for (size_t i = 0; i < COUNT(wrong_defines); i++) {
        FAILS(BUILD(.glsl = glsl, .defines = &wrong_defines[i], .define_count = 1), TWQ_ERROR_INVALID,
              "define");
    }
    FAILS(BUILD(.glsl = glsl, .define_count = 1), TWQ_ERROR_INVALID, "defines is NULL");
    FAILS(BUILD(.glsl = glsl, .constant_count = 1), TWQ_ERROR_INVALID, "constants is NULL");
    FAILS(BUILD(.glsl = glsl, .spirv = glsl), TWQ_ERROR_INVALID, "only one of");
    FAILS(BUILD(.glsl = glsl, .flags = 4), TWQ_ERROR_INVALID, "flags");
    FAILS(BUILD(.glsl = glsl, .entry = "other"), TWQ_ERROR_INVALID, "\"other\"; it has \"main\"");
    const twq_constant twice[] = {twq_integer_constant(3, 1), twq_integer_constant(3, 2)};
    FAILS(BUILD(.glsl = glsl, .constants = twice, .constant_count = 2), TWQ_ERROR_INVALID,
          "3 is given twice");
}

Test(shader_source, spirv_is_read_at_any_alignment_and_byte_order) {
    OK(BUILD(.glsl = VERSION OUTPUT "layout(local_size_x = 7) in; void main() { y[0] = 1; }"));
    size_t size = shader_words(&built).size;
    char *swapped = malloc(size + 1);
    for (size_t i = 0; i < size; i++) {
        swapped[1 + i] = ((const char *)built.words)[i ^ 3];
    }
    OK(BUILD(.spirv = swapped + 1, .spirv_size = size));
    cr_assert_eq(built.interface.workgroup_size.x, 7);
    for (size_t cut = 0; cut < size; cut += 3) {
        cr_assert_neq(BUILD(.spirv = swapped + 1, .spirv_size = cut), TWQ_OK);
    }
    FAILS(BUILD(.spirv = "not a module at all, only text", .spirv_size = 28), TWQ_ERROR_COMPILE, "magic");
    free(swapped);
}

/* The bits of the constant named `value`. A narrow one gives its whole word, which a driver
 * needs to be sign-extended. */
static uint64_t constant_bits(void) {
    spirv_module module;
    OK(spirv_parse(shader_words(&built), &module));
    uint64_t bits = 0;
    FOR_EACH_INSTRUCTION(instruction, &module) {
        const char *name = spirv_lookup(&module, instruction->result)->name;
        if (name && strcmp(name, "value") == 0) {
            cr_assert(spirv_constant(&module, instruction->result, &bits));
            bits = instruction->operand_count == 1 ? instruction->operands[0] : bits;
        }
    }
    spirv_free(&module);
    return bits;
}

static twq_status build_with_constant(const char *type, twq_constant constant) {
    char glsl[512];
    snprintf(glsl, sizeof glsl,
             VERSION ALL_TYPES "#extension GL_EXT_bfloat16 : enable\n" OUTPUT
                               "layout(constant_id = 5) const %s value = %s(1);"
                               "void main() { %s copy = value; y[0] = float(copy); }",
             type, type, type);
    return BUILD(.glsl = glsl, .constants = &constant, .constant_count = 1);
}

#define INTEGER(value) twq_integer_constant(5, value)
#define REAL(value) twq_real_constant(5, value)
#define BITS(value) ((twq_constant){5, TWQ_CONSTANT_BITS, {.bits = (value)}})

Test(shader_source, constants_get_exactly_their_values) {
    const struct {
        const char *type;
        twq_constant constant;
        uint64_t bits;
    } cases[] = {
        {"bool", INTEGER(0), 0},
        {"int8_t", INTEGER(-128), 0xffffff80},
        {"int16_t", BITS(0x8001), 0xffff8001},
        {"uint16_t", INTEGER(65535), 0xffff},
        {"int", INTEGER(INT32_MIN), 0x80000000},
        {"uint", INTEGER(UINT32_MAX), 0xffffffff},
        {"uint", twq_integer_constant(6, 9), 1},
        {"int64_t", INTEGER(INT64_MIN), UINT64_C(1) << 63},
        {"uint64_t", BITS(UINT64_MAX), UINT64_MAX},
        {"float", INTEGER(-3), 0xc0400000},
        {"float", REAL(0.1), 0x3dcccccd},
        {"float", REAL(-0.0), 0x80000000},
        {"float", REAL(1e-45), 1},
        {"float", REAL(INFINITY), 0x7f800000},
        {"float", BITS(0x7fc00123), 0x7fc00123},
        {"double", REAL(0.1), 0x3fb999999999999a},
        {"float16_t", REAL(2049), 0x6800},
        {"float16_t", REAL(2049.0000001), 0x6801},
        {"float16_t", REAL(65520), 0x7c00},
        {"float16_t", REAL(NAN), 0x7e00},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        OK(build_with_constant(cases[i].type, cases[i].constant));
        cr_expect_eq(constant_bits(), cases[i].bits, "case %zu gives %#lx", i, constant_bits());
    }
    FAILS(build_with_constant("int8_t", INTEGER(128)), TWQ_ERROR_INVALID,
          "5, value: 128 does not fit its type, i8");
    FAILS(build_with_constant("uint", INTEGER(-1)), TWQ_ERROR_INVALID, "does not fit");
    FAILS(build_with_constant("bool", INTEGER(2)), TWQ_ERROR_INVALID, "bool");
    FAILS(build_with_constant("int", REAL(1.5)), TWQ_ERROR_INVALID, "real number");
    FAILS(build_with_constant("float16_t", BITS(0x10000)), TWQ_ERROR_INVALID, "more bits");
}

Test(shader_source, a_bf16_constant_gets_exactly_its_value) {
    SKIP_WITHOUT_BFLOAT16();
    OK(build_with_constant("bfloat16_t", REAL(-3.14159)));
    cr_expect_eq(constant_bits(), 0xc049);
}

Test(shader_source, constants_fold_into_sizes) {
    const char *glsl = VERSION ALL_TYPES OUTPUT
        "layout(local_size_x_id = 0, local_size_y = 2) in;"
        "layout(constant_id = 1) const uint64_t wide = 1; layout(constant_id = 2) const int16_t narrow = 1s;"
        "const uvec2 pair = uvec2(gl_WorkGroupSize.x, 3) * 2;"
        "shared float a[pair.x + pair.y], b[uint(wide * 3ul)], c[int(narrow) > 2 ? int(narrow) % 4 : 1], "
        "unused[9];"
        "void main() { y[0] = a[0] + b[0] + c[0]; }";
    twq_constant constants[] = {twq_integer_constant(2, 7), twq_integer_constant(0, 100),
                                twq_integer_constant(1, 10)};
    OK(BUILD(.glsl = glsl, .constants = constants, .constant_count = 3));
    cr_assert_eq(built.interface.workgroup_size.x, 100);
    cr_assert_eq(built.interface.workgroup_size.y, 2);
    cr_assert_eq(built.interface.shared_bytes, (206 + 30 + 3) * sizeof(float));

    constants[0].value.integer = 8;
    FAILS(BUILD(.glsl = glsl, .constants = constants, .constant_count = 3), TWQ_ERROR_COMPILE,
          "constants applied");
    constants[1].value.integer = 0;
    FAILS(BUILD(.glsl = glsl, .constants = &constants[1], .constant_count = 1), TWQ_ERROR_INVALID,
          "0 x 2 x 1");
}

Test(shader_source, one_entry_point_is_kept_and_lowered_for_vulkan_1_2) {
    const char *assembly =
        "OpCapability Shader OpCapability Float64 "
        "OpCapability DotProduct OpCapability DotProductInput4x8BitPacked OpMemoryModel Logical GLSL450 "
        "OpEntryPoint GLCompute %first \"first\" OpEntryPoint GLCompute %second \"second\" %image %big "
        "OpExecutionModeId %first LocalSizeId %five %one %one OpExecutionMode %second LocalSize 2 1 1 "
        "OpDecorate %image DescriptorSet 0 OpDecorate %image Binding 0 "
        "%void = OpTypeVoid %function = OpTypeFunction %void %uint = OpTypeInt 32 0 %double = OpTypeFloat 64 "
        "%one = OpConstant %uint 1 %five = OpSpecConstant %uint 5 "
        "%texels = OpTypeImage %uint 2D 0 0 0 2 R32ui %pair = OpTypeVector %uint 2 "
        "%to_image = OpTypePointer UniformConstant %texels %image = OpVariable %to_image UniformConstant "
        "%to_double = OpTypePointer Workgroup %double %big = OpVariable %to_double Workgroup "
        "%first = OpFunction %void None %function %1 = OpLabel OpReturn OpFunctionEnd "
        "%second = OpFunction %void None %function %2 = OpLabel %3 = OpLoad %texels %image "
        "%4 = OpCompositeConstruct %pair %one %one OpImageWrite %3 %4 %one OpReturn OpFunctionEnd";
    OK(build_assembly(assembly, "first"));
    cr_assert_str_eq(built.entry, "first");
    cr_assert_eq(built.interface.workgroup_size.x, 5);
    cr_assert_eq(built.interface.features & TWQ_FEATURE_FLOAT64, 0);
    spv_context vulkan = spvContextCreate(SPV_ENV_VULKAN_1_2);
    cr_assert_eq(spvValidateBinary(vulkan, built.words, built.word_count, NULL), SPV_SUCCESS);
    spvContextDestroy(vulkan);
    OK(build_assembly(assembly, "second"));
    cr_assert_eq(built.interface.slots[0].info.kind, TWQ_SLOT_STORAGE_IMAGE);
    FAILS(build_assembly(assembly, NULL), TWQ_ERROR_INVALID, "it has \"first\" \"second\"");
}

Test(shader_source, features_are_found) {
    const struct {
        const char *extension, *declarations, *statement;
        twq_features features;
    } cases[] = {
        {"GL_EXT_debug_printf", "", "debugPrintfEXT(\"kept\")", 0},
        {"GL_EXT_scalar_block_layout", "layout(binding = 1, scalar) buffer S { vec4 v; };", "y[0] = v.x", 0},
        {"GL_EXT_scalar_block_layout", "layout(binding = 1, scalar) buffer S { vec2 u; vec4 v; };",
         "y[0] = v.x", TWQ_FEATURE_SCALAR_LAYOUT},
        {"GL_EXT_null_initializer", "shared float s = {};", "y[0] = s", TWQ_FEATURE_ZEROED_SHARED_MEMORY},
        {"GL_EXT_shader_atomic_float", "", "atomicAdd(y[0], 1.0)", TWQ_FEATURE_ATOMIC_FLOAT32_ADD},
        {"GL_KHR_shader_subgroup_arithmetic", "", "y[0] = float(subgroupAdd(double(y[1])))",
         TWQ_FEATURE_SUBGROUP_ARITHMETIC | TWQ_FEATURE_FLOAT64},
        {"GL_KHR_shader_subgroup_shuffle",
         ALL_TYPES "#extension GL_EXT_shader_subgroup_extended_types_int64 : require\n",
         "y[0] = float(subgroupShuffle(int64_t(y[1]), 0))",
         TWQ_FEATURE_SUBGROUP_SHUFFLE | TWQ_FEATURE_INT64 | TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char glsl[1024];
        snprintf(glsl, sizeof glsl, VERSION "#extension %s : require\n%s\n" OUTPUT "void main() { %s; }",
                 cases[i].extension, cases[i].declarations, cases[i].statement);
        OK(BUILD(.glsl = glsl));
        cr_expect_eq(built.interface.features, cases[i].features, "%s", glsl);
    }
}

Test(shader_source, what_is_outside_the_profile_is_refused_by_name) {
    FAILS(BUILD(.path = "a.comp", .glsl =
                                      VERSION "layout(binding = 0, r32f) uniform imageCube picture;\n"
                                              "void main() {\n imageStore(picture, ivec3(0), vec4(1)); }"),
          TWQ_ERROR_UNSUPPORTED, "a.comp:4: \"picture\": cube images");
    FAILS(BUILD(.glsl = VERSION OUTPUT "layout(binding = 1) uniform sampler2DShadow maps[2];"
                                       "void main() { y[0] = textureLod(maps[1], vec3(0), 0); }"),
          TWQ_ERROR_UNSUPPORTED, "depth comparison");
    FAILS(BUILD(.glsl = VERSION "#extension GL_AMD_shader_trinary_minmax : require\n" OUTPUT
                                "void main() { y[0] = min3(y[1], y[2], y[3]); }"),
          TWQ_ERROR_UNSUPPORTED, "SPV_AMD_shader_trinary_minmax");
}

Test(shader_source, fp8_is_refused_by_name) {
    if (!GLSLANG_IS_AT_LEAST(15, 4)) {
        cr_skip_test("this build's glslang lacks fp8");
    }
    FAILS(BUILD(.glsl = VERSION "#extension GL_EXT_float_e4m3 : require\n" OUTPUT
                                "void main() { floate4m3_t x = floate4m3_t(y[0]); y[1] = float(x); }"),
          TWQ_ERROR_UNSUPPORTED, "Float8EXT");
}

#define BFLOAT16(behaviour)                                       \
    VERSION "#extension GL_EXT_bfloat16 : " behaviour "\n" OUTPUT \
            "void main() { y[0] = float(bfloat16_t(y[1])); }"

/* Each shader must build if the SDK is new enough for it, and otherwise be refused with the version that it
 * needs. */
Test(shader_source, what_the_build_lacks_is_refused_as_that) {
    const twq_status with_bfloat16 = TWINQ_WITH_BFLOAT16 ? TWQ_OK : TWQ_ERROR_UNSUPPORTED;
    const char *refusal =
        TWINQ_WITH_BFLOAT16 ? NULL : "a.comp:2: the shader needs GL_EXT_bfloat16, which this build";
    FAILS(BUILD(.glsl = BFLOAT16("require"), .path = "a.comp"), with_bfloat16, refusal);
    FAILS(BUILD(.glsl = BFLOAT16("enable"), .path = "a.comp"), with_bfloat16, refusal);

    bool has_dot = GLSLANG_IS_AT_LEAST(15, 2);
    FAILS(BUILD(.glsl = VERSION "#extension GL_EXT_integer_dot_product : require\nvoid main() {}"),
          has_dot ? TWQ_OK : TWQ_ERROR_UNSUPPORTED, has_dot ? NULL : "that takes 15.2 or later");

    /* An old assembler does not know the capability, so it takes the place of the first one. */
    bytes words = assemble(
        SPV_ENV_UNIVERSAL_1_3,
        "OpCapability Matrix OpCapability Shader "
        "OpExtension \"SPV_KHR_bfloat16\" OpMemoryModel Logical GLSL450 "
        "OpEntryPoint GLCompute %main \"main\" " ASSEMBLY_SIZE ASSEMBLY_TYPES ASSEMBLY_MAIN ASSEMBLY_END);
    ((uint32_t *)words.data)[SPIRV_HEADER_WORDS + 1] = SpvCapabilityBFloat16TypeKHR;
    FAILS(BUILD(.spirv = words.data, .spirv_size = words.size), with_bfloat16,
          TWINQ_WITH_BFLOAT16 ? NULL : "needs bfloat16, which this build of twinq lacks");
    free(words.data);
}

/* Builds a shader whose body has `opening` `count` times, then `middle`, then `closing` `count` times. */
static twq_status build_repeated(const char *opening, const char *middle, const char *closing, size_t count) {
    text glsl = {0};
    text_format(&glsl, VERSION OUTPUT "void main() { float x = y[0];\n");
    for (size_t i = 0; i < 2 * count + 1; i++) {
        const char *later = i == count ? middle : closing;
        text_format(&glsl, "%s", i < count ? opening : later);
    }
    text_format(&glsl, "; y[0] = x; }");
    twq_status status = BUILD(.glsl = glsl.data);
    text_free(&glsl);
    return status;
}

Test(shader_source, limits_are_stated) {
    enum { FAR_PAST = 100000 };
    OK(build_repeated("(", "x", ")", SHADER_MAX_NESTING - 1));
    OK(build_repeated("if (x > 0) {", "x++;", "}", SHADER_MAX_NESTING - 2));
    OK(build_repeated("x + ", "x", "", SHADER_MAX_OPERATORS));
    FAILS(build_repeated("(", "x", ")", FAR_PAST), TWQ_ERROR_LIMIT, "limit of 256");
    FAILS(build_repeated("{", "", "}", FAR_PAST), TWQ_ERROR_LIMIT, "limit of 256");
    FAILS(build_repeated("if (x > 0) x++; else ", "", "", SHADER_MAX_NESTING + 1), TWQ_ERROR_LIMIT,
          "limit of 256");
    FAILS(build_repeated("x + ", "x", "", FAR_PAST), TWQ_ERROR_LIMIT, "limit of 2048");
    FAILS(build_repeated("x, ", "x", "", FAR_PAST), TWQ_ERROR_LIMIT, "limit of 2048");
    FAILS(build_repeated("", "x", ".x", FAR_PAST), TWQ_ERROR_LIMIT, "limit of 2048");
    FAILS(build_repeated("                ", "", "", SHADER_MAX_BYTES / 16), TWQ_ERROR_LIMIT,
          "limit of 16777216");

    folder_write("self.glsl", "#include \"self.glsl\"\n#include \"self.glsl\"\n");
    folder_write("empty.glsl", "");
    FAILS(BUILD(.glsl = VERSION "#include \"self.glsl\"\n"), TWQ_ERROR_LIMIT, "self.glsl is included deeper");
    FAILS(build_repeated("#include \"empty.glsl\"\n", "", "", SHADER_MAX_INCLUDES + 1), TWQ_ERROR_LIMIT,
          "4096");
    FAILS(BUILD(.glsl = VERSION "layout(binding = 60000) buffer B { int x; }; void main() { x = 1; }"),
          TWQ_ERROR_LIMIT, "4096 slots");
}
