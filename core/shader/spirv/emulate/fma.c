/* A fused multiply-add that rounds once, for a device without OpFmaKHR.
 *
 * In a type of twice the width the product is exact. The sum is not, and rounding it to nearest and then
 * again to the narrow type would go wrong where the first rounding lands on a tie of the second. So the sum
 * is rounded to odd: toward zero, with its last bit set if it is inexact. */
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/spirv/emulate/instructions.h"

/* Emits arithmetic that the driver may neither fuse nor reorder. */
static uint32_t exactly(spirv_editor *editor, SpvOp opcode, uint32_t type, uint32_t a, uint32_t b) {
    uint32_t result = EDIT_VALUE(editor, opcode, type, a, b);
    spirv_emit(&editor->added[EDIT_DECORATIONS], SpvOpDecorate, WORDS(result, SpvDecorationNoContraction));
    return result;
}

static uint32_t word_constant(spirv_editor *editor, uint32_t value) {
    return edit_constant(editor, TWQ_TYPE_U32, 0, value);
}

static uint32_t one_if(spirv_editor *editor, uint32_t condition) {
    return EDIT_VALUE(editor, SpvOpSelect, edit_number_type(editor, TWQ_TYPE_U32), condition,
                      word_constant(editor, 1), word_constant(editor, 0));
}

/* `error` is what the sum lacks. It is NaN if the sum is not finite, and then the sum stays as it is. */
static uint32_t round_to_odd(spirv_editor *editor, twq_type wide, uint32_t sum, uint32_t error) {
    uint32_t type = edit_number_type(editor, wide);
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t truth = edit_bool_type(editor);
    uint32_t zero = edit_constant(editor, wide, 0, 0);
    uint32_t is_inexact = EDIT_VALUE(editor, SpvOpFOrdNotEqual, truth, error, zero);
    uint32_t signs_differ = EDIT_VALUE(editor, SpvOpLogicalNotEqual, truth,
                                       EDIT_VALUE(editor, SpvOpFOrdLessThan, truth, error, zero),
                                       EDIT_VALUE(editor, SpvOpFOrdLessThan, truth, sum, zero));
    uint32_t overshot = one_if(editor, EDIT_VALUE(editor, SpvOpLogicalAnd, truth, is_inexact, signs_differ));

    /* A double's bits are two words, since the device may have no 64-bit integers. */
    bool is_double = wide == TWQ_TYPE_F64;
    uint32_t bits_type = is_double ? edit_declare(editor, SpvOpTypeVector, 0, WORDS(word, 2)) : word;
    uint32_t bits = EDIT_VALUE(editor, SpvOpBitcast, bits_type, sum);
    uint32_t low = is_double ? EDIT_VALUE(editor, SpvOpCompositeExtract, word, bits, 0) : bits;
    uint32_t odd = EDIT_VALUE(editor, SpvOpISub, word, low, overshot);
    odd = EDIT_VALUE(editor, SpvOpBitwiseOr, word, odd, one_if(editor, is_inexact));
    if (is_double) {
        uint32_t borrow = one_if(editor, EDIT_VALUE(editor, SpvOpULessThan, truth, low, overshot));
        uint32_t high = EDIT_VALUE(editor, SpvOpCompositeExtract, word, bits, 1);
        odd = EDIT_VALUE(editor, SpvOpCompositeConstruct, bits_type, odd,
                         EDIT_VALUE(editor, SpvOpISub, word, high, borrow));
    }
    return EDIT_VALUE(editor, SpvOpBitcast, type, odd);
}

/* Drivers skip a narrowing whose result is widened again, as the next multiply-add would. They cannot see
 * through this minimum of the result's bits, which changes nothing but one NaN into another. */
static uint32_t narrow_for_good(spirv_editor *editor, twq_type narrow, uint32_t value) {
    uint32_t type = edit_number_type(editor, narrow);
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    bool is_half = narrow == TWQ_TYPE_F16;
    uint32_t word_of_floats = is_half ? edit_declare(editor, SpvOpTypeVector, 0, WORDS(type, 2)) : type;
    value = EDIT_VALUE(editor, SpvOpFConvert, type, value);
    value = is_half ? EDIT_VALUE(editor, SpvOpCompositeConstruct, word_of_floats, value, value) : value;
    uint32_t bits = EDIT_VALUE(editor, SpvOpBitcast, word, value);
    bits = EDIT_VALUE(editor, SpvOpExtInst, word, edit_extended_set(editor), GLSLstd450UMin, bits,
                      word_constant(editor, UINT32_MAX - 1));
    value = EDIT_VALUE(editor, SpvOpBitcast, word_of_floats, bits);
    return is_half ? EDIT_VALUE(editor, SpvOpCompositeExtract, type, value, 0) : value;
}

static uint32_t widened_fma(spirv_editor *editor, twq_type narrow, const uint32_t *operands) {
    twq_type wide = narrow == TWQ_TYPE_F16 ? TWQ_TYPE_F32 : TWQ_TYPE_F64;
    uint32_t type = edit_number_type(editor, wide);
    uint32_t a = EDIT_VALUE(editor, SpvOpFConvert, type, operands[0]);
    uint32_t b = EDIT_VALUE(editor, SpvOpFConvert, type, operands[1]);
    uint32_t c = EDIT_VALUE(editor, SpvOpFConvert, type, operands[2]);
    uint32_t product = exactly(editor, SpvOpFMul, type, a, b);
    uint32_t sum = exactly(editor, SpvOpFAdd, type, product, c);
    /* Knuth's two-sum gives the exact error of the sum. */
    uint32_t kept_of_c = exactly(editor, SpvOpFSub, type, sum, product);
    uint32_t kept_of_product = exactly(editor, SpvOpFSub, type, sum, kept_of_c);
    uint32_t lost_of_product = exactly(editor, SpvOpFSub, type, product, kept_of_product);
    uint32_t lost_of_c = exactly(editor, SpvOpFSub, type, c, kept_of_c);
    uint32_t error = exactly(editor, SpvOpFAdd, type, lost_of_product, lost_of_c);
    return narrow_for_good(editor, narrow, round_to_odd(editor, wide, sum, error));
}

void emulate_fma(spirv_editor *editor, const spirv_instruction *fma, fma_method method) {
    if (method == FMA_OF_GLSL) {
        uint32_t fused = EDIT_VALUE(editor, SpvOpExtInst, fma->type, edit_extended_set(editor), GLSLstd450Fma,
                                    fma->uses[0], fma->uses[1], fma->uses[2]);
        spirv_emit(&editor->added[EDIT_DECORATIONS], SpvOpDecorate, WORDS(fused, SpvDecorationNoContraction));
        edit_emit(editor, SpvOpCopyObject, fma->type, fma->result, WORDS(fused));
        return;
    }
    twq_type scalar = spirv_scalar_type(editor->module, fma->type);
    if (scalar == TWQ_TYPE_F32) {
        spirv_emit(&editor->added[EDIT_CAPABILITIES], SpvOpCapability, WORDS(SpvCapabilityFloat64));
    }
    const spirv_instruction *vector = spirv_definition(editor->module, fma->type);
    if (vector->opcode != SpvOpTypeVector) {
        edit_emit(editor, SpvOpCopyObject, fma->type, fma->result,
                  WORDS(widened_fma(editor, scalar, fma->uses)));
        return;
    }
    uint32_t components[EDIT_MAX_COMPONENTS];
    for (uint32_t i = 0; i < vector->operands[1]; i++) {
        uint32_t operands[3];
        for (uint32_t which = 0; which < 3; which++) {
            operands[which] =
                EDIT_VALUE(editor, SpvOpCompositeExtract, vector->operands[0], fma->uses[which], i);
        }
        components[i] = widened_fma(editor, scalar, operands);
    }
    edit_emit(editor, SpvOpCompositeConstruct, fma->type, fma->result, components, vector->operands[1]);
}
