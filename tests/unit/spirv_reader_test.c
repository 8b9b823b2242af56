/* The SPIR-V reader, on the points where a second reader could easily give another answer. */
#include "backends/cuda/translate/translate.h"
#include "shader/limits.h"
#include "shader/spirv/bounds_checks/bounds_checks.h"
#include "shader/spirv/spirv.h"
#include "shader_helpers.h"

static bytes words;
static spirv_module module;
static shader built;

static void forget(void) {
    spirv_free(&module);
    shader_free(&built);
    free(words.data);
    module = (spirv_module){0};
    built = (shader){0};
    words = (bytes){0};
}

TestSuite(spirv_reader, .fini = forget);

static twq_status parse_again(void) {
    spirv_free(&module);
    return spirv_parse(words, &module);
}

static void parse(const char *assembly) {
    forget();
    words = assemble(SPV_ENV_UNIVERSAL_1_3, assembly);
    OK(parse_again());
}

static twq_status build(const char *assembly, const twq_constant *constant) {
    parse(assembly);
    return build_shader(TWQ_DESC(twq_kernel_desc, .spirv = words.data, .spirv_size = words.size,
                                 .constants = constant, .constant_count = constant != NULL),
                        false, &built);
}

/* Translates the words as they are, with no validation. */
static twq_status translate(void) {
    const shader unchecked = {.words = words.data, .word_count = words.size / sizeof(uint32_t)};
    bytes source = {0};
    twq_status status = translate_shader(&unchecked, &(translate_options){.architecture = 90}, &source);
    free(source.data);
    return status;
}

static uint64_t constant(uint32_t id) {
    uint64_t value = 0;
    cr_assert(spirv_constant(&module, id, &value), "%%%u is no constant", id);
    return value;
}

Test(spirv_reader, a_decoration_group_applies_to_ids_and_members) {
    parse(ASSEMBLY_HEAD
          "OpDecorate %group NonWritable OpDecorate %group Volatile OpDecorate %group Binding 7 "
          "%group = OpDecorationGroup OpDecorate %layout Offset 12 OpDecorate %layout RowMajor "
          "%layout = OpDecorationGroup OpGroupDecorate %group %40 %41 "
          "OpGroupMemberDecorate %layout %50 1 %50 9 OpGroupMemberDecorate %group %50 0 " ASSEMBLY_TYPES
          "%40 = OpUndef %uint %41 = OpUndef %uint %50 = OpTypeStruct %uint %uint");
    for (uint32_t id = 40; id <= 41; id++) {
        cr_expect_eq(spirv_lookup(&module, id)->binding, 7);
        cr_expect_eq(spirv_lookup(&module, id)->forbidden, TWQ_ACCESS_WRITE);
        cr_expect(spirv_lookup(&module, id)->is_coherent);
    }
    const spirv_member *members = spirv_lookup(&module, 50)->members;
    cr_expect(members[0].is_coherent && members[0].forbidden == TWQ_ACCESS_WRITE && !members[0].has_offset);
    cr_expect(members[1].offset == 12 && members[1].row_major && !members[1].is_coherent);
}

Test(spirv_reader, a_constant_whose_spec_id_comes_from_a_group_is_set) {
    const twq_constant side = twq_integer_constant(3, 48);
    OK(build(ASSEMBLY_HEAD "OpExecutionModeId %main LocalSizeId %side %one %one OpDecorate %group SpecId 3 "
                           "%group = OpDecorationGroup OpGroupDecorate %group %side " ASSEMBLY_TYPES
                           "%side = OpSpecConstant %uint 5 " ASSEMBLY_MAIN ASSEMBLY_END,
             &side));
    cr_expect_eq(built.interface.workgroup_size.x, 48);
}

Test(spirv_reader, every_form_of_decoration_is_listed_once) {
    parse(ASSEMBLY_HEAD
          "OpDecorateId %one AlignmentId %one OpDecorateString %one UserSemantic \"a\" "
          "OpMemberDecorateString %pair 0 UserTypeGOOGLE \"b\" OpMemberDecorate %pair 0 Offset 0 "
          "OpMemberDecorate %pair 1 Offset 4 " ASSEMBLY_TYPES "%pair = OpTypeStruct %uint %uint");
    const SpvDecoration expected[] = {SpvDecorationAlignmentId, SpvDecorationUserSemantic,
                                      SpvDecorationUserTypeGOOGLE, SpvDecorationOffset};
    cr_assert_eq(module.decorations.count, COUNT(expected));
    cr_expect_arr_eq(module.decorations.items, expected, sizeof expected);
}

Test(spirv_reader, the_last_name_counts_for_members_as_for_ids) {
    parse(ASSEMBLY_HEAD "OpName %40 \"old\" OpName %40 \"new\" OpMemberName %40 0 \"old\" "
                        "OpMemberName %40 0 \"new\" OpMemberName %40 1 \"absent\" " ASSEMBLY_TYPES
                        "%40 = OpTypeStruct %uint");
    cr_expect_str_eq(spirv_lookup(&module, 40)->name, "new");
    cr_expect_str_eq(spirv_lookup(&module, 40)->members[0].name, "new");
}

Test(spirv_reader, a_line_lasts_to_the_end_of_its_block) {
    parse(ASSEMBLY_HEAD "%file = OpString \"a.comp\" " ASSEMBLY_TYPES "OpLine %file 1 0 " ASSEMBLY_MAIN
                        "%40 = OpUndef %uint OpLine %file 2 0 %41 = OpUndef %uint OpBranch %second "
                        "%second = OpLabel %42 = OpUndef %uint OpBranch %third "
                        "OpLine %file 3 0 %third = OpLabel %43 = OpUndef %uint OpNoLine %44 = OpUndef %uint "
                        "OpLine %file 4 0 OpReturn OpFunctionEnd %45 = OpFunction %void None %signature");
    const uint32_t lines[] = {1, 2, 0, 3, 0, 0};
    for (uint32_t i = 0; i < COUNT(lines); i++) {
        cr_expect_eq(spirv_definition(&module, 40 + i)->line, lines[i], "%%%u", 40 + i);
    }
}

Test(spirv_reader, both_backends_spell_a_source_position_alike) {
#define REFUSED_AT(file, line)                                           \
    ASSEMBLY_HEAD file ASSEMBLY_TYPES ASSEMBLY_MAIN "OpLine %file " line \
                                                    " 0 %40 = OpDPdx %uint %one" ASSEMBLY_END
    const struct {
        const char *assembly;
        const char *start;
    } cases[] = {
        {REFUSED_AT("%file = OpString \"a.comp\" OpName %file \"alias\" ", "7"), "a.comp:7: the"},
        {REFUSED_AT("%file = OpString \"\" ", "7"), "line 7: the"},
        {REFUSED_AT("%file = OpString \"a.comp\" ", "0"), "the"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        size_t length = strlen(cases[i].start);
        parse(cases[i].assembly);
        spirv_locate(FAIL(TWQ_ERROR_UNSUPPORTED, "the reason"), &module, spirv_definition(&module, 40));
        cr_expect_eq(strncmp(twq_last_error(), cases[i].start, length), 0, "%s", twq_last_error());
        FAILS(translate(), TWQ_ERROR_UNSUPPORTED, "OpDPdx");
        cr_expect_eq(strncmp(twq_last_error(), cases[i].start, length), 0, "%s", twq_last_error());
    }
}

Test(spirv_reader, a_constant_has_the_bits_of_its_type_and_no_more) {
    parse(ASSEMBLY_HEAD ASSEMBLY_TYPES
          "%i8 = OpTypeInt 8 1 %i16 = OpTypeInt 16 1 %i64 = OpTypeInt 64 1 %bool = OpTypeBool "
          "%40 = OpConstant %i8 -1 %41 = OpConstant %i16 -2 %42 = OpConstant %i64 -3 %43 = OpConstantTrue "
          "%bool "
          "%44 = OpConstantFalse %bool %45 = OpConstantNull %uint %46 = OpSpecConstant %uint 9 "
          "%47 = OpSpecConstantTrue %bool %48 = OpUndef %uint");
    const uint64_t expected[] = {0xff, 0xfffe, UINT64_MAX - 2, 1, 0, 0};
    for (uint32_t i = 0; i < COUNT(expected); i++) {
        cr_expect_eq(constant(40 + i), expected[i], "%%%u", 40 + i);
    }
    for (uint32_t id = 46; id <= 48; id++) {
        uint64_t value = 0;
        cr_expect_not(spirv_constant(&module, id, &value), "%%%u", id);
    }
}

/* Whether a store to one of 300 buffers, chosen by a constant 8-bit index, gets a bounds check. */
#define BUFFER_INDEX(index)                                                                               \
    "OpCapability Int8 " ASSEMBLY_HEAD ASSEMBLY_SIZE "OpDecorate %block Block OpMemberDecorate %block 0 " \
    "Offset 0 OpDecorate %all DescriptorSet 0 OpDecorate %all Binding 0 " ASSEMBLY_TYPES                  \
    "%i8 = OpTypeInt 8 1 %index = OpConstant %i8 " index " %zero = OpConstant %uint 0 "                   \
    "%count = OpConstant %uint 300 %block = OpTypeStruct %uint %blocks = OpTypeArray %block %count "      \
    "%to_all = OpTypePointer StorageBuffer %blocks %to_word = OpTypePointer StorageBuffer %uint "         \
    "%all = OpVariable %to_all StorageBuffer " ASSEMBLY_MAIN                                              \
    "%word = OpAccessChain %to_word %all %index %zero OpStore %word %one" ASSEMBLY_END

static bool gets_a_check(const char *assembly) {
    parse(assembly);
    const shader unchecked = {.words = words.data, .word_count = words.size / sizeof(uint32_t)};
    bytes checked = {0};
    bool is_complete = false;
    OK(shader_add_bounds_checks(&unchecked, (bounds_check_request){.least_subgroup_size = 1}, &checked,
                                &is_complete));
    free(checked.data);
    return checked.size > 0;
}

Test(spirv_reader, a_narrow_negative_index_is_not_taken_for_a_small_one) {
    cr_expect_not(gets_a_check(BUFFER_INDEX("127")));
    cr_expect(gets_a_check(BUFFER_INDEX("-1")));
}

Test(spirv_reader, the_workgroup_size_belongs_to_one_compute_entry_point) {
    parse("OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %40 \"main\" "
          "OpEntryPoint GLCompute %41 \"other\" OpEntryPoint Vertex %42 \"main\" "
          "OpExecutionMode %40 LocalSize 2 3 4 OpExecutionModeId %41 LocalSizeId %five %one "
          "%one " ASSEMBLY_TYPES "%five = OpConstant %uint 5");
    spirv_entry_point entry;
    twq_size3 size;
    OK(spirv_find_entry_point(&module, NULL, &entry));
    OK(spirv_workgroup_size(&module, &entry, &size));
    cr_expect(entry.function == 40 && size.x == 2 && size.y == 3 && size.z == 4);
    OK(spirv_find_entry_point(&module, "other", &entry));
    OK(spirv_workgroup_size(&module, &entry, &size));
    cr_expect(entry.function == 41 && size.x == 5 && size.y == 1);
}

Test(spirv_reader, the_workgroup_size_built_in_overrides_the_mode) {
    OK(build(ASSEMBLY_HEAD ASSEMBLY_SIZE
             "OpDecorate %size BuiltIn WorkgroupSize " ASSEMBLY_TYPES "%triple = OpTypeVector %uint 3 "
             "%six = OpConstant %uint 6 %size = OpConstantComposite %triple %one %six %one " ASSEMBLY_MAIN
                 ASSEMBLY_END,
             NULL));
    cr_expect_eq(built.interface.workgroup_size.y, 6);
}

static void expect_refusal(twq_status status, const char *reason) {
    FAILS(parse_again(), status, reason);
    FAILS(translate(), status, reason);
}

Test(spirv_reader, every_id_lies_below_the_bound) {
    const char *const assemblies[] = {
        ASSEMBLY_HEAD ASSEMBLY_TYPES "%90 = OpUndef %uint",
        ASSEMBLY_HEAD ASSEMBLY_TYPES "%value = OpUndef %90",
        ASSEMBLY_HEAD ASSEMBLY_TYPES ASSEMBLY_MAIN "%value = OpLoad %uint %90" ASSEMBLY_END,
        ASSEMBLY_HEAD "OpDecorate %90 Block",
    };
    for (size_t i = 0; i < COUNT(assemblies); i++) {
        parse(assemblies[i]);
        ((uint32_t *)words.data)[SPIRV_BOUND_WORD] = 90;
        expect_refusal(TWQ_ERROR_COMPILE, "id 90 is past the bound of 90");
    }
}

Test(spirv_reader, a_module_that_would_crash_the_validator_is_refused) {
    FAILS(build(ASSEMBLY_HEAD ASSEMBLY_SIZE "%file = OpString \"a.comp\" " ASSEMBLY_TYPES ASSEMBLY_MAIN
                                            "%length = OpArrayLength %uint %file 0" ASSEMBLY_END,
                NULL),
          TWQ_ERROR_COMPILE, "OpArrayLength is not a pointer");
}

Test(spirv_reader, the_header_is_checked_for_every_caller) {
    parse(ASSEMBLY_HEAD ASSEMBLY_TYPES ASSEMBLY_MAIN ASSEMBLY_END);
    uint32_t *header = words.data;
    OK(translate());
    header[SPIRV_BOUND_WORD] = SHADER_MAX_IDS + 1;
    expect_refusal(TWQ_ERROR_LIMIT, "ids, past the limit");
    header[SPIRV_VERSION_WORD] = SPIRV_VERSION_1_6 + 0x100;
    expect_refusal(TWQ_ERROR_UNSUPPORTED, "1.7 is newer");
    header[0] = __builtin_bswap32(SpvMagicNumber);
    expect_refusal(TWQ_ERROR_COMPILE, "byte order");
    words.size = 2 * sizeof(uint32_t);
    expect_refusal(TWQ_ERROR_COMPILE, "cut short");
    header[0] = 0;
    expect_refusal(TWQ_ERROR_COMPILE, "magic number");
}

Test(spirv_reader, only_the_semantic_parse_leaves_instructions_out) {
    parse("%debug = OpExtInstImport \"NonSemantic.Anything\" %file = OpString \"a.comp\" " ASSEMBLY_TYPES
          "OpLine %file 3 0 OpNop %note = OpExtInst %void %debug 1 %40 = OpUndef %uint OpNoLine");
    size_t count = module.instructions.count;
    spirv_free(&module);
    OK(spirv_parse_semantic(words, &module));
    cr_expect_eq(module.instructions.count, count - 4);
    cr_expect_eq(spirv_definition(&module, 40)->line, 3);
}

/* SPIR-V leaves the layout of plain shared variables to the implementation. Reflection reports the least that
 * they can take. The translator aligns vectors for wide accesses, and the CUDA backend reports that size. */
Test(spirv_reader, reflection_packs_shared_memory_and_the_translator_aligns_it) {
    OK(build_shader(TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nstruct S { float a; vec4 b; };"
                                                      "shared S s[10]; void main() { s[1].a = 1; }"),
                    false, &built));
    cr_expect_eq(built.interface.shared_bytes, 10 * 20);
    bytes source = {0};
    OK(translate_shader(&built, &(translate_options){.architecture = 90}, &source));
    cr_expect_not_null(strstr(source.data, "_bytes[320]"));
    free(source.data);
}
