/* The core instructions on numbers: arithmetic, bits, comparisons, conversions and linear algebra.
 *
 * The generated code holds all integers as unsigned, so that they wrap. A signed instruction uses $A and $B
 * in its pattern. */
#include <string.h>

#include "backends/cuda/translate/formula.h"

static const formula formulas[] = {
    {SpvOpIAdd, .pattern = "$a + $b"},
    {SpvOpISub, .pattern = "$a - $b"},
    {SpvOpIMul, .pattern = "$a * $b"},
    {SpvOpSNegate, .pattern = "0u - $a"},
    {SpvOpUDiv, .pattern = "$a / $b"},
    {SpvOpSDiv, .pattern = "$A / $B"},
    {SpvOpUMod, .pattern = "$a % $b"},
    {SpvOpSRem, .pattern = "$A % $B"},
    {SpvOpSMod, "floored_remainder($A, $B)", .helper = HELPER_INTEGER},

    {SpvOpFAdd, "$a + $b", .strict = "add<$R>($a, $b)", .on_halves = "half_add"},
    {SpvOpFSub, "$a - $b", .strict = "add<$R>($a, -$b)", .on_halves = "half_subtract"},
    {SpvOpFMul, "$a * $b", .strict = "multiply<$R>($a, $b)", .on_halves = "half_multiply"},
    {SpvOpVectorTimesScalar, "$a * $b", .strict = "multiply<$R>($a, $b)", .on_halves = "half_multiply"},
    {SpvOpFmaKHR, "fuse<$R>($a, $b, $c)", .helper = HELPER_MATH, .flags = FORMULA_ROUNDS_ONCE,
     .on_halves = "half_fma"},
    {SpvOpFNegate, "-$a", .on_halves = "half_negate"},
    {SpvOpFDiv, "divide($a, $b)", .helper = HELPER_MATH, .strict = "divide<$R>($a, $b)"},
    {SpvOpFRem, .pattern = "fmod($a, $b)"},
    {SpvOpFMod, "floored_modulus($a, $b)", .helper = HELPER_MATH},

    /* The count is masked, because C lets the compiler drop code that shifts by the width or more. */
    {SpvOpShiftLeftLogical, .pattern = "$a << ($b & $M)"},
    {SpvOpShiftRightLogical, .pattern = "$a >> ($b & $M)"},
    {SpvOpShiftRightArithmetic, .pattern = "$A >> ($b & $M)"},
    {SpvOpBitwiseAnd, .pattern = "$a & $b"},
    {SpvOpBitwiseOr, .pattern = "$a | $b"},
    {SpvOpBitwiseXor, .pattern = "$a ^ $b"},
    {SpvOpNot, .pattern = "~$a"},
    {SpvOpBitFieldInsert, "insert_bits($a, $b, $c, $d)", .helper = HELPER_INTEGER},
    {SpvOpBitFieldUExtract, "extract_bits($a, $b, $c)", .helper = HELPER_INTEGER},
    {SpvOpBitFieldSExtract, "extract_bits($A, $b, $c)", .helper = HELPER_INTEGER},
    {SpvOpBitReverse, "reverse_bits<$W>($a)", .helper = HELPER_INTEGER},
    {SpvOpBitCount, "count_bits($a)", .helper = HELPER_INTEGER},

    {SpvOpIEqual, .pattern = "$a == $b"},
    {SpvOpINotEqual, .pattern = "$a != $b"},
    {SpvOpULessThan, .pattern = "$a < $b"},
    {SpvOpULessThanEqual, .pattern = "$a <= $b"},
    {SpvOpUGreaterThan, .pattern = "$a > $b"},
    {SpvOpUGreaterThanEqual, .pattern = "$a >= $b"},
    {SpvOpSLessThan, .pattern = "$A < $B"},
    {SpvOpSLessThanEqual, .pattern = "$A <= $B"},
    {SpvOpSGreaterThan, .pattern = "$A > $B"},
    {SpvOpSGreaterThanEqual, .pattern = "$A >= $B"},
    {SpvOpFOrdEqual, .pattern = "$a == $b"},
    {SpvOpFOrdNotEqual, .pattern = "$a < $b || $a > $b"},
    {SpvOpFOrdLessThan, .pattern = "$a < $b"},
    {SpvOpFOrdLessThanEqual, .pattern = "$a <= $b"},
    {SpvOpFOrdGreaterThan, .pattern = "$a > $b"},
    {SpvOpFOrdGreaterThanEqual, .pattern = "$a >= $b"},
    {SpvOpFUnordEqual, .pattern = "!($a < $b || $a > $b)"},
    {SpvOpFUnordNotEqual, .pattern = "$a != $b"},
    {SpvOpFUnordLessThan, .pattern = "!($a >= $b)"},
    {SpvOpFUnordLessThanEqual, .pattern = "!($a > $b)"},
    {SpvOpFUnordGreaterThan, .pattern = "!($a <= $b)"},
    {SpvOpFUnordGreaterThanEqual, .pattern = "!($a < $b)"},
    {SpvOpIsNan, .pattern = "(bool)isnan($a)"},
    {SpvOpIsInf, .pattern = "(bool)isinf($a)"},

    {SpvOpLogicalAnd, .pattern = "$a && $b"},
    {SpvOpLogicalOr, .pattern = "$a || $b"},
    {SpvOpLogicalEqual, .pattern = "$a == $b"},
    {SpvOpLogicalNotEqual, .pattern = "$a != $b"},
    {SpvOpLogicalNot, .pattern = "!$a"},
    {SpvOpAny, "any_of($a)", .flags = FORMULA_WHOLE},
    {SpvOpAll, "all_of($a)", .flags = FORMULA_WHOLE},
    {SpvOpSelect, "$a ? $b : $c", .flags = FORMULA_MOVES},

    {SpvOpUConvert, .pattern = "$a"},
    {SpvOpSConvert, .pattern = "$A"},
    {SpvOpConvertUToF, "($F)$a", .strict = "convert<$F, $R>($a)"},
    {SpvOpConvertSToF, "($F)$A", .strict = "convert<$F, $R>($A)"},
    {SpvOpConvertFToU, .pattern = "to_unsigned<$T>($a)"},
    {SpvOpConvertFToS, .pattern = "to_signed<$T>($a)"},
    {SpvOpFConvert, "($F)$a", .strict = "convert<$F, $R>($a)"},
    {SpvOpQuantizeToF16, "quantize_to_half($a)", .helper = HELPER_ROUNDING},
    {SpvOpConvertPtrToU, "($T)$a", .flags = FORMULA_MOVES},
    {SpvOpConvertUToPtr, "(u64)$a", .flags = FORMULA_MOVES},
    {SpvOpBitcast, "bit_cast<$T>($a)", .flags = FORMULA_WHOLE | FORMULA_MOVES},
    /* Types that match logically have the same layout in C. */
    {SpvOpCopyLogical, "bit_cast<$T>($a)", .flags = FORMULA_WHOLE | FORMULA_MOVES},
    {SpvOpCopyObject, "$a", .flags = FORMULA_WHOLE | FORMULA_MOVES},
    {SpvOpExpectKHR, "$a", .flags = FORMULA_WHOLE | FORMULA_MOVES},

    {SpvOpDot, "dot<$R>($a, $b)", .helper = HELPER_LINEAR, .flags = FORMULA_WHOLE, .on_halves = "half_dot"},
    {SpvOpMatrixTimesScalar, "scale<$R>($a, $b)", .helper = HELPER_LINEAR, .flags = FORMULA_WHOLE},
    {SpvOpMatrixTimesVector, "matrix_times_vector<$R>($a, $b)", .helper = HELPER_LINEAR,
     .flags = FORMULA_WHOLE},
    {SpvOpVectorTimesMatrix, "matrix_times_vector<$R>(transpose($b), $a)", .helper = HELPER_LINEAR,
     .flags = FORMULA_WHOLE},
    {SpvOpMatrixTimesMatrix, "matrix_times_matrix<$R>($a, $b)", .helper = HELPER_LINEAR,
     .flags = FORMULA_WHOLE},
    {SpvOpOuterProduct, "outer_product<$R>($a, $b)", .helper = HELPER_LINEAR, .flags = FORMULA_WHOLE},
    {SpvOpTranspose, "transpose($a)", .helper = HELPER_LINEAR, .flags = FORMULA_WHOLE | FORMULA_MOVES},
};

/* These instructions give a struct of two members, and have a formula for each. */
static const formula pairs[][2] = {
    {{SpvOpIAddCarry, .pattern = "$a + $b"}, {.pattern = "($T)(($T)($a + $b) < $a)"}},
    {{SpvOpISubBorrow, .pattern = "$a - $b"}, {.pattern = "($T)($a < $b)"}},
    {{SpvOpUMulExtended, .pattern = "$a * $b"},
     {.pattern = "high_product<$W>($a, $b)", .helper = HELPER_INTEGER}},
    {{SpvOpSMulExtended, .pattern = "$a * $b"},
     {.pattern = "high_product<$W>($A, $B)", .helper = HELPER_INTEGER}},
};

/* Returns a simpler or more exact formula that suits these particular operands, or NULL. */
static const formula *special_case(translator *t, const spirv_instruction *in) {
    static const formula as_it_is = {.pattern = "$a"};
    static const formula same_bits = {.pattern = "$a", .flags = FORMULA_WHOLE | FORMULA_MOVES};
    static const formula by_constant = {
        .pattern = "divide_by_constant($a, $b)", .helper = HELPER_MATH, .strict = "divide<$R>($a, $b)"};
    type *result = type_of_id(t, in->type);
    switch (in->opcode) {
    /* Narrowing to 16 bits must round once, so a double does not pass through a float. */
    case SpvOpFConvert:
        return type_is_narrow(type_scalar(result)) ? &as_it_is : NULL;
    case SpvOpFDiv:
        return constant_is(t, operand_word(t, in, 1)) ? &by_constant : NULL;
    case SpvOpMatrixTimesScalar:
        if (result->kind != TYPE_COOPERATIVE) {
            return NULL;
        }
        return formula_find(formulas, COUNT_OF(formulas),
                            result->element->kind == TYPE_FLOAT ? SpvOpFMul : SpvOpIMul);
    case SpvOpBitcast:
        return strcmp(type_name(t, result), type_name(t, type_of_value(t, operand_word(t, in, 0)))) == 0
                   ? &same_bits
                   : NULL;
    default:
        return NULL;
    }
}

bool emit_arithmetic(translator *t, const spirv_instruction *in) {
    const formula *found = formula_find(formulas, COUNT_OF(formulas), in->opcode);
    if (found) {
        const formula *special = special_case(t, in);
        formula_emit(t, in, special ? special : found, 0);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i][0].code == in->opcode) {
            formula_emit_pair(t, in, pairs[i], 0);
            return true;
        }
    }
    /* An assumption is only a hint, and needs no code. */
    return in->opcode == SpvOpAssumeTrueKHR;
}
