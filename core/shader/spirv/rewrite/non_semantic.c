/* The rewrite that takes away what compilers add to a module for other tools: debug information and HLSL's
 * reflection. Two things of that kind matter to twinq and stay: source lines, and calls of printf. */
#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>
#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/extensions.h"
#include "shader/spirv/rewrite/rewrite.h"

#define NON_SEMANTIC_EXTENSION "SPV_KHR_non_semantic_info"

/* The operands of an OpExtInst. */
enum { SET, NUMBER, FIRST_ARGUMENT };

static bool imports(const spirv_instruction *instruction, const char *prefix) {
    return instruction->opcode == SpvOpExtInstImport &&
           strncmp(spirv_string(instruction, 2), prefix, strlen(prefix)) == 0;
}

static bool is_from_set(const spirv_module *module, const spirv_instruction *instruction,
                        const char *prefix) {
    return (instruction->opcode == SpvOpExtInst || instruction->opcode == SpvOpExtInstWithForwardRefsKHR) &&
           imports(spirv_definition(module, instruction->operands[SET]), prefix);
}

static bool is_debug_info(const spirv_module *module, const spirv_instruction *instruction, uint32_t number) {
    return is_from_set(module, instruction, "NonSemantic.Shader.DebugInfo.") &&
           instruction->operands[NUMBER] == number;
}

/* Whether the instruction is, or imports, one that has no effect. */
static bool is_non_semantic(const spirv_module *module, const spirv_instruction *instruction) {
    static const char *const sets[] = {"NonSemantic.", "OpenCL.DebugInfo.100"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        found |= imports(instruction, sets[i]) || is_from_set(module, instruction, sets[i]);
    }
    return found;
}

static bool is_reflection(SpvDecoration decoration) {
    return decoration == SpvDecorationUserSemantic || decoration == SpvDecorationUserTypeGOOGLE ||
           decoration == SpvDecorationCounterBuffer;
}

static bool is_dropped(const spirv_module *module, const spirv_instruction *instruction) {
    switch (instruction->opcode) {
    case SpvOpExtension:
        return spirv_is_extension(instruction, NON_SEMANTIC_EXTENSION) ||
               spirv_is_extension(instruction, "SPV_KHR_relaxed_extended_instruction") ||
               spirv_is_extension(instruction, "SPV_GOOGLE_decorate_string") ||
               spirv_is_extension(instruction, "SPV_GOOGLE_hlsl_functionality1") ||
               spirv_is_extension(instruction, "SPV_GOOGLE_user_type");
    case SpvOpName:
        return is_non_semantic(module, spirv_definition(module, instruction->operands[0]));
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
        return is_reflection(instruction->operands[1]) ||
               is_non_semantic(module, spirv_definition(module, instruction->operands[0]));
    case SpvOpMemberDecorateString:
        return is_reflection(instruction->operands[2]);
    default:
        return is_non_semantic(module, instruction);
    }
}

/* Emits the OpLine that says the same as a DebugLine, whose arguments are a DebugSource and the constants for
 * its first and last lines and columns. */
static void emit_line(const spirv_module *module, const spirv_instruction *line, text *out) {
    if (line->operand_count <= FIRST_ARGUMENT + 1) {
        return;
    }
    const spirv_instruction *source = spirv_definition(module, line->operands[FIRST_ARGUMENT]);
    uint64_t number = 0;
    if (is_debug_info(module, source, NonSemanticShaderDebugInfo100DebugSource) &&
        source->operand_count > FIRST_ARGUMENT &&
        spirv_constant(module, line->operands[FIRST_ARGUMENT + 1], &number)) {
        spirv_emit(out, SpvOpLine, WORDS(source->operands[FIRST_ARGUMENT], (uint32_t)number, 0));
    }
}

static bool strip(spirv_editor *editor, const spirv_instruction *instruction, void *prints) {
    const spirv_module *module = editor->module;
    if (*(const bool *)prints && spirv_imports_printf(instruction)) {
        /* A module of SPIR-V 1.6 does not have the extension, but needs it once it is lowered. */
        if (editor->added[EDIT_EXTENSIONS].size == 0) {
            spirv_emit_extension(&editor->added[EDIT_EXTENSIONS], NON_SEMANTIC_EXTENSION);
        }
        return false;
    }
    if (is_debug_info(module, instruction, NonSemanticShaderDebugInfo100DebugLine)) {
        emit_line(module, instruction, &editor->out);
    } else if (is_debug_info(module, instruction, NonSemanticShaderDebugInfo100DebugNoLine)) {
        spirv_emit(&editor->out, SpvOpNoLine, NULL, 0);
    }
    return !spirv_is_printf(module, instruction) && is_dropped(module, instruction);
}

twq_status rewrite_strip_non_semantic(const spirv_module *module, bytes *words) {
    bool prints = false;
    FOR_EACH_INSTRUCTION(instruction, module) {
        prints |= spirv_is_printf(module, instruction);
    }
    return spirv_edit(module, strip, &prints, words);
}
