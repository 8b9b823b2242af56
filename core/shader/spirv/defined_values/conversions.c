/* The rules for conversions from and to floats. */
#include <math.h>

#include "shader/spirv/defined_values/rules.h"
#include "shader/spirv/rewrite/float_bits.h"
#include "shader/spirv/rewrite/matrix_map.h"

enum { F32_DIGITS = 24, BF16_DIGITS = 8 };

/* A conversion to an integer saturates, and gives 0 for NaN. */
void define_to_integer(site *at) {
    twq_type scalar = site_operand_scalar(at, 0);
    uint32_t x = at->operands[0];
    /* An f16 cannot hold the bounds, and a bf16 has no comparisons, so both are widened. */
    if (spirv_type_width(scalar) < 32) {
        scalar = TWQ_TYPE_F32;
        x = EMIT(at, FConvert, site_type(at, scalar), x);
    }
    bool is_signed = at->code == SpvOpConvertFToS;
    int digits = (int)spirv_type_width(at->scalar) - is_signed;
    double limit = ldexp(1, digits);
    /* The distance from the limit to the next whole float below it. */
    double gap = fmax(ldexp(1, digits - 1 - float_fraction_bits(scalar)), 1);
    uint32_t least = site_float(at, scalar, is_signed ? -limit : 0);
    uint32_t clamped = CALL(at, NClamp, site_type(at, scalar), x, least, site_float(at, scalar, limit - gap));
    uint32_t whole = site_emit(at, at->code, at->type, WORDS(clamped));
    if (gap > 1) {
        uint32_t overflows = TEST(at, FOrdGreaterThanEqual, x, site_float(at, scalar, limit));
        whole = EMIT(at, Select, at->type, overflows,
                     site_integer(at, at->scalar, UINT64_MAX >> (64 - digits)), whole);
    }
    /* NClamp has turned a NaN into the least value, which is 0 only for an unsigned type. */
    if (is_signed) {
        uint32_t is_nan = TEST(at, IsNan, x);
        EMIT(at, Select, at->type, is_nan, site_integer(at, at->scalar, 0), whole);
    }
}

/* Hides a narrowed value from the driver's optimiser. Drivers skip a narrowing whose result is widened again,
 * even a precise one. They cannot see through this minimum of the result's bits, which changes nothing but
 * one NaN into another. `shape` is as for edit_constant. */
static uint32_t hide_words(site *at, uint32_t words, uint32_t shape) {
    uint32_t type = edit_shaped_type(at->editor, edit_number_type(at->editor, TWQ_TYPE_U32), shape);
    return CALL(at, UMin, type, words, edit_constant(at->editor, TWQ_TYPE_U32, shape, UINT32_MAX - 1));
}

void define_packed_halves(site *at) {
    uint32_t packed = CALL(at, PackHalf2x16, site_type(at, TWQ_TYPE_U32), at->operands[0]);
    EMIT(at, Bitcast, at->type, hide_words(at, packed, 0));
}

static uint32_t double_to_float(site *at) {
    uint32_t floats = site_type(at, TWQ_TYPE_F32);
    uint32_t bits =
        EMIT(at, Bitcast, site_type(at, TWQ_TYPE_U32), EMIT(at, FConvert, floats, at->operands[0]));
    return EMIT(at, Bitcast, floats, hide_words(at, bits, at->type));
}

/* The module may have no 16-bit integers, so the halves are hidden two to a word. */
static void define_to_half(site *at) {
    uint32_t half = edit_number_type(at->editor, TWQ_TYPE_F16);
    uint32_t pair = edit_declare(at->editor, SpvOpTypeVector, 0, WORDS(half, 2));
    uint32_t word = edit_number_type(at->editor, TWQ_TYPE_U32);
    uint32_t halves = EMIT(at, FConvert, at->type, at->operands[0]);
    uint32_t pairs[2] = {0};
    for (uint32_t i = 0; i < at->count; i += 2) {
        uint32_t both = at->count == 1 ? EMIT(at, CompositeConstruct, pair, halves, halves)
                                       : EMIT(at, VectorShuffle, pair, halves, halves, i, i + 1);
        pairs[i / 2] = EMIT(at, Bitcast, pair, hide_words(at, EMIT(at, Bitcast, word, both), 0));
    }
    if (at->count == 1) {
        EMIT(at, CompositeExtract, half, pairs[0], 0);
    } else if (at->count > 2) {
        const uint32_t operands[] = {pairs[0], pairs[1], 0, 1, 2, 3};
        site_emit(at, SpvOpVectorShuffle, at->type, operands, 2 + at->count);
    }
}

/* Rounding twice goes wrong when the first rounding lands on a tie of the second. So the next two functions
 * round to odd on the way to an f32: they cut off the low bits, and set the last bit that is left if any of
 * those was set. */

static uint32_t double_to_odd_float(site *at) {
    uint32_t x = at->operands[0];
    uint32_t wide = site_operand_type(at, 0);
    uint32_t floats = site_type(at, TWQ_TYPE_F32);
    uint32_t words = site_type(at, TWQ_TYPE_U32);
    uint32_t one = site_integer(at, TWQ_TYPE_U32, 1);
    uint32_t neighbour = double_to_float(at);
    uint32_t kept = CALL(at, FAbs, wide, EMIT(at, FConvert, wide, neighbour));
    uint32_t magnitude = CALL(at, FAbs, wide, x);
    uint32_t bits = EMIT(at, Bitcast, words, neighbour);
    uint32_t overshot = TEST(at, FOrdGreaterThan, kept, magnitude);
    bits = EMIT(at, Select, words, overshot, EMIT(at, ISub, words, bits, one), bits);
    uint32_t is_inexact = TEST(at, FOrdNotEqual, kept, magnitude);
    return EMIT(at, Bitcast, floats,
                EMIT(at, Select, words, is_inexact, EMIT(at, BitwiseOr, words, bits, one), bits));
}

/* The larger the integer is, the more low bits are cut off. It always keeps at least two bits more than a
 * bf16 has, and then fits an f32 exactly. */
static uint32_t integer_to_odd_float(site *at) {
    enum { KEPT_DIGITS = BF16_DIGITS + 2 };
    twq_type scalar = site_operand_scalar(at, 0);
    uint32_t type = site_operand_type(at, 0);
    uint32_t floats = site_type(at, TWQ_TYPE_F32);
    uint32_t x = at->operands[0];
    uint32_t magnitude = CALL(at, FAbs, floats, site_emit(at, at->code, floats, WORDS(x)));
    for (int digits = F32_DIGITS; digits < (int)spirv_type_width(scalar);
         digits += F32_DIGITS - KEPT_DIGITS) {
        uint64_t cut_bits = (UINT64_C(1) << (digits - KEPT_DIGITS)) - 1;
        uint32_t cut = site_integer(at, scalar, cut_bits);
        uint32_t carry = EMIT(at, IAdd, type, EMIT(at, BitwiseAnd, type, x, cut), cut);
        uint32_t odd = EMIT(at, BitwiseOr, type, x, carry);
        odd = EMIT(at, BitwiseAnd, type, odd, site_integer(at, scalar, ~cut_bits));
        uint32_t is_large =
            TEST(at, FOrdGreaterThanEqual, magnitude, site_float(at, TWQ_TYPE_F32, ldexp(1, digits)));
        x = EMIT(at, Select, type, is_large, odd, x);
    }
    return site_emit(at, at->code, floats, WORDS(x));
}

/* Rounds an f32 to the nearest value that a bf16 can hold, with ties to even. Converting that to bf16 is
 * exact on any driver. */
static uint32_t round_as_bf16(site *at, uint32_t x) {
    enum {
        DROPPED = F32_DIGITS - BF16_DIGITS,
        BELOW_HALF = (1 << (DROPPED - 1)) - 1,
        QUIET_NAN = 0x7fff0000
    };
    uint32_t words = site_type(at, TWQ_TYPE_U32);
    uint32_t bits = EMIT(at, Bitcast, words, x);
    uint32_t kept = EMIT(at, ShiftRightLogical, words, bits, site_integer(at, TWQ_TYPE_U32, DROPPED));
    uint32_t is_odd = EMIT(at, BitwiseAnd, words, kept, site_integer(at, TWQ_TYPE_U32, 1));
    bits = EMIT(at, IAdd, words, EMIT(at, IAdd, words, bits, site_integer(at, TWQ_TYPE_U32, BELOW_HALF)),
                is_odd);
    bits = EMIT(at, BitwiseAnd, words, bits, site_integer(at, TWQ_TYPE_U32, UINT32_MAX << DROPPED));
    uint32_t is_nan = TEST(at, IsNan, x);
    bits = EMIT(at, Select, words, is_nan, site_integer(at, TWQ_TYPE_U32, QUIET_NAN), bits);
    return EMIT(at, Bitcast, site_type(at, TWQ_TYPE_F32), bits);
}

static uint32_t round_element(spirv_editor *editor, const uint32_t *elements, void *at) {
    (void)editor;
    return round_as_bf16(at, elements[0]);
}

static void define_matrix_to_bf16(site *at) {
    const matrix_map rounding = {
        site_operand_type(at, 0), site_type(at, TWQ_TYPE_F32), {at->operands[0]}, 1, round_element, at};
    EMIT(at, FConvert, at->type, edit_map_matrix(at->editor, &rounding));
}

/* Vulkan lets a conversion to bf16 give either neighbour, and NVIDIA's driver truncates. */
static void define_to_bf16(site *at, twq_type from) {
    uint32_t x = at->operands[0];
    if (from == TWQ_TYPE_F64) {
        x = double_to_odd_float(at);
    } else if (spirv_type_width(from) < 32) {
        x = site_emit(at, at->code, site_type(at, TWQ_TYPE_F32), WORDS(x));
    } else if (from != TWQ_TYPE_F32) {
        x = integer_to_odd_float(at);
    }
    EMIT(at, FConvert, at->type, round_as_bf16(at, x));
}

/* A dot product of bf16 is computed in f32 and rounded once. Few drivers have one of their own. */
void define_dot(site *at) {
    if (at->scalar != TWQ_TYPE_BF16) {
        return;
    }
    uint32_t single = site_type(at, TWQ_TYPE_F32);
    uint32_t floats = edit_shaped_type(at->editor, single, site_operand_type(at, 0));
    uint32_t a = EMIT(at, FConvert, floats, at->operands[0]);
    uint32_t b = EMIT(at, FConvert, floats, at->operands[1]);
    EMIT(at, FConvert, at->type, round_as_bf16(at, EMIT(at, Dot, single, a, b)));
}

/* An OpSpecConstantOp cannot hold the code above, so the conversion of a constant is worked out here. */
static void convert_constant(site *at, twq_type from) {
    uint64_t bits[EDIT_MAX_COMPONENTS] = {0};
    for (uint32_t i = 0; i < at->count; i++) {
        if (!spirv_constant(at->editor->module, site_component(at, at->operands[0], i), &bits[i])) {
            return;
        }
        bits[i] = float_encode(float_decode(bits[i], from), at->scalar);
    }
    if (at->count == 1) {
        const uint32_t halves[] = {(uint32_t)bits[0], (uint32_t)(bits[0] >> 32)};
        site_emit(at, SpvOpConstant, at->type, halves, at->scalar == TWQ_TYPE_F64 ? 2 : 1);
        return;
    }
    uint32_t components[EDIT_MAX_COMPONENTS] = {0};
    for (uint32_t i = 0; i < at->count; i++) {
        components[i] = edit_constant(at->editor, at->scalar, 0, bits[i]);
    }
    site_emit(at, SpvOpConstantComposite, at->type, components, at->count);
}

void define_to_float(site *at) {
    twq_type from = site_operand_scalar(at, 0);
    bool to_bf16 = at->scalar == TWQ_TYPE_BF16;
    if (spirv_lookup(at->editor->module, at->instruction->result)->has_rounding_mode) {
        return;
    }
    if (at->count == 0) {
        if (to_bf16 && from == TWQ_TYPE_F32 && at->instruction->in_function) {
            define_matrix_to_bf16(at);
        }
    } else if (!at->instruction->in_function) {
        if (to_bf16 || !at->sets_rounding) {
            convert_constant(at, from);
        }
    } else if (to_bf16) {
        define_to_bf16(at, from);
    } else if (at->scalar == TWQ_TYPE_F16 && from >= TWQ_TYPE_F32 && at->has_float16) {
        define_to_half(at);
    } else if (at->scalar == TWQ_TYPE_F32 && from == TWQ_TYPE_F64) {
        double_to_float(at);
    }
}
