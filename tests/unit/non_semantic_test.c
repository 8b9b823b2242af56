/* What a built shader keeps of the instructions that have no effect: its calls of printf, and its lines. */
#include "shader/spirv/spirv.h"
#include "shader_helpers.h"

static shader built;
static spirv_module module;

static void leave(void) {
    spirv_free(&module);
    shader_free(&built);
}

TestSuite(non_semantic, .fini = leave);

static void build(const twq_kernel_desc *desc) {
    OK(build_shader(desc, false, &built));
    OK(spirv_parse(shader_words(&built), &module));
}

static void build_assembly(const char *assembly) {
    bytes words = assemble(SPV_ENV_UNIVERSAL_1_6, assembly);
    build(TWQ_DESC(twq_kernel_desc, .spirv = words.data, .spirv_size = words.size));
    free(words.data);
}

static const spirv_instruction *only(SpvOp opcode) {
    const spirv_instruction *found = NULL;
    FOR_EACH_INSTRUCTION(instruction, &module) {
        if (instruction->opcode == opcode) {
            cr_assert_null(found, "there are several of Op%s", spirv_opcode_name(opcode));
            found = instruction;
        }
    }
    cr_assert_not_null(found, "there is no Op%s", spirv_opcode_name(opcode));
    return found;
}

static const char *string_of(uint32_t id) {
    return spirv_string(spirv_definition(&module, id), 2);
}

Test(non_semantic, printf_stays_and_counts_as_a_use_of_its_buffer) {
    build(TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\n#extension GL_EXT_debug_printf : require\n"
                                            "layout(binding = 0) buffer In { int x; };\n"
                                            "void main() { debugPrintfEXT(\"x is %d\", x); }"));
    const spirv_instruction *call = only(SpvOpExtInst);
    cr_assert(spirv_is_printf(&module, call));
    cr_expect_str_eq(string_of(call->operands[2]), "x is %d");
    cr_expect_eq(call->line, 4);
    cr_expect_eq(built.interface.slots[0].info.access, TWQ_ACCESS_READ);
}

Test(non_semantic, printf_outlasts_other_sets_other_entry_points_and_spirv_1_6) {
    build_assembly(
        "OpCapability Shader %print = OpExtInstImport \"NonSemantic.DebugPrintf\" "
        "%other = OpExtInstImport \"NonSemantic.Other\" OpMemoryModel Logical GLSL450 "
        "OpEntryPoint GLCompute %main \"main\" OpEntryPoint GLCompute %main \"again\" " ASSEMBLY_SIZE
        "%format = OpString \"%u\" OpName %note \"note\" " ASSEMBLY_TYPES
        "%note = OpExtInst %void %other 1 %one " ASSEMBLY_MAIN
        "%call = OpExtInst %void %print 1 %format %one" ASSEMBLY_END);
    cr_expect(spirv_is_printf(&module, only(SpvOpExtInst)));
    cr_expect(spirv_imports_printf(only(SpvOpExtInstImport)));
    cr_expect_str_eq(spirv_string(only(SpvOpExtension), 1), "SPV_KHR_non_semantic_info");
}

Test(non_semantic, debug_information_leaves_its_lines) {
    build_assembly("OpCapability Shader %debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\" "
                   "OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\" " ASSEMBLY_SIZE
                   "%file = OpString \"sum.slang\" " ASSEMBLY_TYPES "%seven = OpConstant %uint 7 "
                   "%source = OpExtInst %void %debug DebugSource %file " ASSEMBLY_MAIN
                   "%a = OpExtInst %void %debug DebugLine %source %seven %seven %one %one "
                   "%sum = OpIAdd %uint %one %one %b = OpExtInst %void %debug DebugNoLine "
                   "%product = OpIMul %uint %one %one" ASSEMBLY_END);
    cr_expect_eq(only(SpvOpIAdd)->line, 7);
    cr_expect_str_eq(string_of(only(SpvOpIAdd)->file), "sum.slang");
    cr_expect_eq(only(SpvOpIMul)->line, 0);
    FOR_EACH_INSTRUCTION(instruction, &module) {
        cr_expect(instruction->opcode != SpvOpExtInst && instruction->opcode != SpvOpExtInstImport);
    }
}
