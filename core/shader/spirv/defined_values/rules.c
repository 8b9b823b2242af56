#include "shader/spirv/defined_values/rules.h"

#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/rewrite/float_bits.h"
#include "shader/spirv/rewrite/rewrite.h"

/* Every module that the rules have changed gets this as an OpSourceExtension. Raise its number when a rule is
 * added, so that modules in older packages are rewritten again. */
static const char mark[24] = "twinq defined values 2";

typedef struct rule {
    void (*define)(site *at);
    uint32_t code; /* the opcode, or the number in GLSL.std.450 */
    /* If `define` is NULL, the instruction of GLSL.std.450 that replaces this one, with the same operands. */
    uint32_t replacement;
} rule;

static const rule core_rules[] = {
    {define_unsigned_division, .code = SpvOpUDiv},
    {define_unsigned_division, .code = SpvOpUMod},
    {define_signed_division, .code = SpvOpSDiv},
    {define_remainder, .code = SpvOpSRem},
    {define_remainder, .code = SpvOpSMod},
    {define_shift, .code = SpvOpShiftLeftLogical},
    {define_shift, .code = SpvOpShiftRightLogical},
    {define_shift, .code = SpvOpShiftRightArithmetic},
    {define_bit_field, .code = SpvOpBitFieldInsert},
    {define_bit_field, .code = SpvOpBitFieldSExtract},
    {define_bit_field, .code = SpvOpBitFieldUExtract},
    {define_modulus, .code = SpvOpFMod},
    {define_modulus, .code = SpvOpFRem},
    {define_to_integer, .code = SpvOpConvertFToS},
    {define_to_integer, .code = SpvOpConvertFToU},
    {define_to_float, .code = SpvOpFConvert},
    {define_to_float, .code = SpvOpConvertSToF},
    {define_to_float, .code = SpvOpConvertUToF},
    {define_dot, .code = SpvOpDot},
};

static const rule extended_rules[] = {
    {define_power, .code = GLSLstd450Pow},
    {define_atan2, .code = GLSLstd450Atan2},
    {define_tanh, .code = GLSLstd450Tanh},
    {define_ldexp, .code = GLSLstd450Ldexp},
    {define_packed_halves, .code = GLSLstd450PackHalf2x16},
    /* These replacements define what happens to a tie or a NaN, and cost nothing more on a GPU. */
    {.code = GLSLstd450Round, .replacement = GLSLstd450RoundEven},
    {.code = GLSLstd450FMin, .replacement = GLSLstd450NMin},
    {.code = GLSLstd450FMax, .replacement = GLSLstd450NMax},
    {.code = GLSLstd450FClamp, .replacement = GLSLstd450NClamp},
};

uint32_t site_emit(site *at, SpvOp opcode, uint32_t type, const uint32_t *operands, uint32_t operand_count) {
    enum { RESULT_WORD = 2, MAX_CONSTANT_OPERANDS = 3 };
    at->last_result = at->editor->out.size + RESULT_WORD * sizeof(uint32_t);
    if (at->instruction->in_function || opcode == SpvOpConstant || opcode == SpvOpConstantComposite) {
        return edit_emit(at->editor, opcode, type, 0, operands, operand_count);
    }
    uint32_t words[1 + MAX_CONSTANT_OPERANDS] = {opcode};
    memcpy(words + 1, operands, operand_count * sizeof *operands);
    return edit_emit(at->editor, SpvOpSpecConstantOp, type, 0, words, 1 + operand_count);
}

uint32_t site_bool_type(const site *at) {
    return edit_shaped_type(at->editor, edit_bool_type(at->editor), at->type);
}

uint32_t site_type(const site *at, twq_type scalar) {
    return edit_shaped_type(at->editor, edit_number_type(at->editor, scalar), at->type);
}

uint32_t site_integer(const site *at, twq_type scalar, uint64_t bits) {
    return edit_constant(at->editor, scalar, at->type, bits);
}

uint32_t site_float(const site *at, twq_type scalar, double value) {
    return site_integer(at, scalar, float_encode(value, scalar));
}

uint32_t site_operand_type(const site *at, uint32_t operand) {
    return spirv_definition(at->editor->module, at->operands[operand])->type;
}

twq_type site_operand_scalar(const site *at, uint32_t operand) {
    return spirv_scalar_type(at->editor->module, site_operand_type(at, operand));
}

uint32_t site_component(const site *at, uint32_t id, uint32_t component) {
    const spirv_instruction *whole = spirv_definition(at->editor->module, id);
    switch (whole->opcode) {
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
    case SpvOpCompositeConstruct:
        return whole->use_count == at->count ? whole->uses[component] : id;
    case SpvOpConstantCompositeReplicateEXT:
    case SpvOpCompositeConstructReplicateEXT:
        return whole->uses[0];
    default:
        return id;
    }
}

bool site_constant_is(const site *at, uint32_t operand, bool (*test)(uint64_t bits, twq_type scalar)) {
    for (uint32_t i = 0; i < at->count; i++) {
        uint64_t bits = 0;
        if (!spirv_constant(at->editor->module, site_component(at, at->operands[operand], i), &bits) ||
            !test(bits, site_operand_scalar(at, operand))) {
            return false;
        }
    }
    return true;
}

static const rule *find_rule(const rule *rules, size_t count, uint32_t code) {
    for (size_t i = 0; i < count; i++) {
        if (rules[i].code == code) {
            return &rules[i];
        }
    }
    return NULL;
}

/* Reads the instruction's code and operands into the site. Returns its rule, or NULL if it has none. */
static const rule *read_site(site *at) {
    const spirv_instruction *instruction = at->instruction;
    at->code = instruction->opcode == SpvOpSpecConstantOp ? instruction->words[3] : instruction->opcode;
    at->operands = instruction->uses;
    if (instruction->opcode == SpvOpExtInst &&
        spirv_imports_glsl(spirv_definition(at->editor->module, instruction->uses[0]))) {
        at->code = instruction->words[4];
        at->operands++;
        return find_rule(extended_rules, COUNT_OF(extended_rules), at->code);
    }
    return find_rule(core_rules, COUNT_OF(core_rules), at->code);
}

static void replace_extended(site *at, uint32_t replacement) {
    enum { MAX_OPERANDS = 3 };
    uint32_t words[2 + MAX_OPERANDS] = {at->instruction->uses[0], replacement};
    uint32_t count = at->instruction->use_count - 1;
    memcpy(words + 2, at->operands, count * sizeof *words);
    site_emit(at, SpvOpExtInst, at->type, words, 2 + count);
}

typedef struct pass {
    site blank; /* the fields that are the same for every site in the module */
    bool only_constants;
    bool skips; /* the module already has the mark, so nothing is changed */
    bool has_marked;
} pass;

static bool apply_rule(spirv_editor *editor, const spirv_instruction *instruction, void *user) {
    pass *state = user;
    if (instruction->opcode == SpvOpCapability &&
        instruction->operands[0] == SpvCapabilityBFloat16DotProductKHR && !state->only_constants &&
        !state->skips) {
        /* define_dot leaves no use of it, only of the capability that it implies. */
        spirv_emit(&editor->out, SpvOpCapability, WORDS(SpvCapabilityBFloat16TypeKHR));
        return true;
    }
    site at = state->blank;
    at.editor = editor;
    at.instruction = instruction;
    at.type = instruction->type;
    const rule *found = read_site(&at);
    if (!found || state->skips || (state->only_constants && instruction->in_function)) {
        return false;
    }
    const spirv_instruction *type = spirv_definition(editor->module, at.type);
    at.scalar = spirv_scalar_type(editor->module, at.type);
    if (type->opcode != SpvOpTypeCooperativeMatrixKHR) {
        at.count = type->opcode == SpvOpTypeVector ? type->words[3] : 1;
    }
    /* Types that twinq does not know are refused by name later. */
    bool is_known = at.scalar && site_operand_scalar(&at, 0) && at.count <= EDIT_MAX_COMPONENTS;
    /* Only define_to_float can handle a cooperative matrix. */
    if (!is_known || (at.count == 0 && found->define != define_to_float)) {
        return false;
    }
    if (found->define) {
        found->define(&at);
    } else {
        replace_extended(&at, found->replacement);
    }
    if (!at.last_result || editor->out.failed) {
        return false;
    }
    memcpy(editor->out.data + at.last_result, &instruction->result, sizeof instruction->result);
    if (!state->only_constants && !state->has_marked) {
        uint32_t words[sizeof mark / sizeof(uint32_t)];
        memcpy(words, mark, sizeof mark);
        spirv_emit(&editor->added[EDIT_SOURCES], SpvOpSourceExtension, words, COUNT_OF(words));
        state->has_marked = true;
    }
    return true;
}

static twq_status run_pass(const spirv_module *module, bool only_constants, bytes *words) {
    pass state = {.only_constants = only_constants};
    state.blank.has_float16 = spirv_has_capability(module, SpvCapabilityFloat16, SpvCapabilityFloat16);
    state.blank.sets_rounding =
        spirv_has_capability(module, SpvCapabilityRoundingModeRTZ, SpvCapabilityRoundingModeRTZ) ||
        spirv_has_capability(module, SpvCapabilityDenormFlushToZero, SpvCapabilityDenormFlushToZero);
    FOR_EACH_INSTRUCTION(instruction, module) {
        state.skips |=
            instruction->opcode == SpvOpSourceExtension && strcmp(spirv_string(instruction, 1), mark) == 0;
    }
    return spirv_edit(module, apply_rule, &state, words);
}

twq_status rewrite_define_constants(const spirv_module *module, bytes *words) {
    return run_pass(module, true, words);
}

twq_status rewrite_define_values(const spirv_module *module, bytes *words) {
    return run_pass(module, false, words);
}
