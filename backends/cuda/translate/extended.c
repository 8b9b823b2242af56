/* The instructions of GLSL.std.450. Each is as exact as Vulkan demands, and is otherwise chosen for speed. */
#include <spirv/unified1/GLSL.std.450.h>

#include "backends/cuda/translate/formula.h"

/* The instruction set and the instruction's number come before the operands proper. */
enum { FIRST_OPERAND = 2 };

enum { GEOMETRIC = FORMULA_WHOLE | FORMULA_VECTORS, PACKS = FORMULA_WHOLE | FORMULA_MOVES };

static const formula formulas[] = {
    {GLSLstd450Round, .pattern = "rint($a)"},
    {GLSLstd450RoundEven, .pattern = "rint($a)"},
    {GLSLstd450Trunc, .pattern = "trunc($a)"},
    {GLSLstd450Floor, .pattern = "floor($a)"},
    {GLSLstd450Ceil, .pattern = "ceil($a)"},
    {GLSLstd450Fract, "above_floor<$R>($a)", .helper = HELPER_MATH},
    {GLSLstd450FAbs, .pattern = "fabs($a)"},
    {GLSLstd450SAbs, .pattern = "$A < 0 ? 0u - $a : $a"},
    {GLSLstd450FSign, .pattern = "($F)(($a > 0) - ($a < 0))"},
    {GLSLstd450SSign, .pattern = "($A > 0) - ($A < 0)"},

    {GLSLstd450FMin, .pattern = "fmin($a, $b)"},
    {GLSLstd450NMin, .pattern = "fmin($a, $b)"},
    {GLSLstd450UMin, .pattern = "min($a, $b)"},
    {GLSLstd450SMin, .pattern = "min($A, $B)"},
    {GLSLstd450FMax, .pattern = "fmax($a, $b)"},
    {GLSLstd450NMax, .pattern = "fmax($a, $b)"},
    {GLSLstd450UMax, .pattern = "max($a, $b)"},
    {GLSLstd450SMax, .pattern = "max($A, $B)"},
    {GLSLstd450FClamp, .pattern = "fmin(fmax($a, $b), $c)"},
    {GLSLstd450NClamp, .pattern = "fmin(fmax($a, $b), $c)"},
    {GLSLstd450UClamp, .pattern = "min(max($a, $b), $c)"},
    {GLSLstd450SClamp, .pattern = "min(max($A, $B), $C)"},
    {GLSLstd450FMix, "mix<$R>($a, $b, $c)", .helper = HELPER_MATH},
    {GLSLstd450Step, .pattern = "($F)!($b < $a)"},
    {GLSLstd450SmoothStep, "smooth_step($a, $b, $c)", .helper = HELPER_MATH},
    {GLSLstd450Fma, "fma($a, $b, $c)", .strict = "fuse<$R>($a, $b, $c)", .on_halves = "half_fma"},
    {GLSLstd450Ldexp, "scale_by_power<$R>($a, $B)", .helper = HELPER_MATH},

    {GLSLstd450Radians, "$a * 0.017453292f", .strict = "multiply<$R>($a, 0.017453292f)"},
    {GLSLstd450Degrees, "$a * 57.29578f", .strict = "multiply<$R>($a, 57.29578f)"},
    {GLSLstd450Sin, "fast_sin($a)", .helper = HELPER_MATH},
    {GLSLstd450Cos, "fast_cos($a)", .helper = HELPER_MATH},
    {GLSLstd450Tan, "divide(fast_sin($a), fast_cos($a))", .helper = HELPER_MATH},
    {GLSLstd450Asin, .pattern = "asinf($a)"},
    {GLSLstd450Acos, .pattern = "acosf($a)"},
    {GLSLstd450Atan, .pattern = "atanf($a)"},
    {GLSLstd450Atan2, .pattern = "atan2f($a, $b)"},
    {GLSLstd450Sinh, .pattern = "sinhf($a)"},
    {GLSLstd450Cosh, .pattern = "coshf($a)"},
    {GLSLstd450Tanh, .pattern = "tanhf($a)"},
    {GLSLstd450Asinh, .pattern = "asinhf($a)"},
    {GLSLstd450Acosh, .pattern = "acoshf($a)"},
    {GLSLstd450Atanh, .pattern = "atanhf($a)"},
    {GLSLstd450Pow, "fast_ex2($b * fast_lg2($a))", .helper = HELPER_MATH},
    {GLSLstd450Exp, "fast_exp($a)", .helper = HELPER_MATH},
    {GLSLstd450Log, "fast_log($a)", .helper = HELPER_MATH},
    {GLSLstd450Exp2, "fast_ex2($a)", .helper = HELPER_MATH},
    {GLSLstd450Log2, "fast_lg2($a)", .helper = HELPER_MATH},
    {GLSLstd450Sqrt, "fast_sqrt($a)", .helper = HELPER_MATH},
    {GLSLstd450InverseSqrt, "fast_rsqrt($a)", .helper = HELPER_MATH},

    {GLSLstd450FindILsb, "lowest_bit($a)", .helper = HELPER_INTEGER},
    {GLSLstd450FindUMsb, "highest_bit($a)", .helper = HELPER_INTEGER},
    {GLSLstd450FindSMsb, "highest_bit($A)", .helper = HELPER_INTEGER},

    {GLSLstd450Length, "length<$R>($a)", .helper = HELPER_LINEAR, .flags = GEOMETRIC},
    {GLSLstd450Distance, "length<$R>(difference<$R>($a, $b))", .helper = HELPER_LINEAR, .flags = GEOMETRIC},
    {GLSLstd450Cross, "cross<$R>($a, $b)", .helper = HELPER_LINEAR, .flags = GEOMETRIC},
    {GLSLstd450Normalize, "normalize<$R>($a)", .helper = HELPER_LINEAR, .flags = GEOMETRIC},
    {GLSLstd450FaceForward, "face_forward<$R>($a, $b, $c)", .helper = HELPER_LINEAR, .flags = GEOMETRIC},
    {GLSLstd450Reflect, "reflect<$R>($a, $b)", .helper = HELPER_LINEAR, .flags = GEOMETRIC},
    {GLSLstd450Refract, "refract<$R>($a, $b, as_scalar($c))", .helper = HELPER_LINEAR, .flags = GEOMETRIC},
    {GLSLstd450Determinant, "determinant($a)", .helper = HELPER_LINEAR, .flags = FORMULA_WHOLE},
    {GLSLstd450MatrixInverse, "inverse($a)", .helper = HELPER_LINEAR, .flags = FORMULA_WHOLE},

    {GLSLstd450PackSnorm4x8, "pack_normalized<i8>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450PackUnorm4x8, "pack_normalized<u8>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450PackSnorm2x16, "pack_normalized<i16>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450PackUnorm2x16, "pack_normalized<u16>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450PackHalf2x16, "bit_cast<u32>(narrow<half>($a))", .helper = HELPER_HALF, .flags = PACKS},
    {GLSLstd450PackDouble2x32, "bit_cast<double>($a)", .flags = PACKS},
    {GLSLstd450UnpackSnorm4x8, "unpack_normalized<i8>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450UnpackUnorm4x8, "unpack_normalized<u8>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450UnpackSnorm2x16, "unpack_normalized<i16>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450UnpackUnorm2x16, "unpack_normalized<u16>($a)", .helper = HELPER_PACKING, .flags = PACKS},
    {GLSLstd450UnpackHalf2x16, "widen(bit_cast<vec<half, 2>>($a))", .helper = HELPER_HALF, .flags = PACKS},
    {GLSLstd450UnpackDouble2x32, "bit_cast<$T>($a)", .flags = PACKS},
};

static const formula fraction_and_whole[2] = {
    {.pattern = "fraction_of($a)", .helper = HELPER_MATH},
    {.pattern = "trunc($a)"},
};
static const formula significand_and_exponent[2] = {
    {.pattern = "significand_of($a)", .helper = HELPER_MATH},
    {.pattern = "exponent_of($a)", .helper = HELPER_MATH},
};

/* Modf and Frexp return the first part of their pair, and store the second through a pointer. */
static void emit_split(translator *t, const spirv_instruction *in, const formula pair[2]) {
    uint32_t pointer_id = operand_word(t, in, FIRST_OPERAND + 1);
    const uint32_t *number = in->operands + FIRST_OPERAND;
    type *second = type_pointee(t, type_of_value(t, pointer_id));
    define_variable(t, in, formula_text(t, in, &pair[0], type_of_id(t, in->type), number, 1));
    memory_store(t, pointer_id, formula_text(t, in, &pair[1], second, number, 1));
}

/* Returns the formula that an execution mode demands in place of the usual one, or NULL. These instructions
 * hold floats as integers, so formula.c cannot tell from their types that a mode applies. */
static const formula *with_float_mode(const translator *t, uint32_t number) {
    static const formula pack_toward_zero = {
        .pattern = "bit_cast<u32>(narrow<half, toward_zero>($a))", .helper = HELPER_HALF, .flags = PACKS};
    static const formula flushed_halves = {
        .pattern = "widen(flush(bit_cast<vec<half, 2>>($a)))", .helper = HELPER_ROUNDING, .flags = PACKS};
    static const formula flushed_double = {
        .pattern = "bit_cast<$T>(flush($a))", .helper = HELPER_ROUNDING, .flags = PACKS};
    switch (number) {
    case GLSLstd450PackHalf2x16:
        return t->float_modes.toward_zero & 16 ? &pack_toward_zero : NULL;
    case GLSLstd450UnpackHalf2x16:
        return t->float_modes.flush_denormals & 16 ? &flushed_halves : NULL;
    case GLSLstd450UnpackDouble2x32:
        return t->float_modes.flush_denormals & 64 ? &flushed_double : NULL;
    default:
        return NULL;
    }
}

bool emit_extended(translator *t, const spirv_instruction *in) {
    if (in->opcode != SpvOpExtInst) {
        return false;
    }
    const spirv_instruction *set = definition_of(t, operand_word(t, in, 0));
    if (!spirv_imports_glsl(set)) {
        /* The parser has made sure that this operand is an OpExtInstImport. */
        refuse_feature(t, phrase(t, "the extended instructions %s", spirv_string(set, 2)));
    }
    uint32_t number = operand_word(t, in, 1);
    const formula *found = formula_find(formulas, COUNT_OF(formulas), number);
    if (found) {
        const formula *special = with_float_mode(t, number);
        formula_emit(t, in, special ? special : found, FIRST_OPERAND);
    } else if (number == GLSLstd450ModfStruct || number == GLSLstd450FrexpStruct) {
        const formula *pair = number == GLSLstd450ModfStruct ? fraction_and_whole : significand_and_exponent;
        formula_emit_pair(t, in, pair, FIRST_OPERAND);
    } else if (number == GLSLstd450Modf || number == GLSLstd450Frexp) {
        emit_split(t, in, number == GLSLstd450Modf ? fraction_and_whole : significand_and_exponent);
    } else {
        refuse_feature(t, phrase(t, "instruction %u of GLSL.std.450", number));
    }
    return true;
}
