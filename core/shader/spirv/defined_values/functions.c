/* The rules for functions of floats: pow, mod, atan, tanh and ldexp. */
#include <math.h>

#include "shader/spirv/defined_values/rules.h"
#include "shader/spirv/rewrite/float_bits.h"

/* Past this, repeated products take longer than a logarithm and an exponential. */
enum { MAX_MULTIPLIED_EXPONENT = 32 };

/* A component's value if it is a constant, and otherwise NaN. This looks through the conversions and
 * negations that glslang leaves around a specialization constant. It does not round as they would, which
 * makes no difference to small whole numbers. */
static double constant_value(const site *at, uint32_t id, uint32_t component) {
    enum { MAX_DEPTH = 4 };
    const spirv_module *module = at->editor->module;
    double sign = 1;
    bool is_signed = false;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        id = site_component(at, id, component);
        const spirv_instruction *source = spirv_definition(module, id);
        twq_type scalar = spirv_scalar_type(module, source->type);
        uint64_t bits = 0;
        if (scalar && spirv_constant(module, id, &bits)) {
            double integer = is_signed ? (double)spirv_sign_extend(bits, scalar) : (double)bits;
            return sign * (spirv_type_is_float(scalar) ? float_decode(bits, scalar) : integer);
        }
        SpvOp opcode = source->opcode;
        if (opcode != SpvOpFNegate && opcode != SpvOpFConvert && opcode != SpvOpConvertSToF &&
            opcode != SpvOpConvertUToF) {
            break;
        }
        sign = opcode == SpvOpFNegate ? -sign : sign;
        is_signed = opcode == SpvOpConvertSToF;
        id = source->uses[0];
    }
    return NAN;
}

/* Raises the base to a constant whole exponent, by repeated squaring. */
static void emit_whole_power(site *at, int exponent) {
    uint32_t one = site_float(at, at->scalar, 1);
    uint32_t square = exponent < 0 ? EMIT(at, FDiv, at->type, one, at->operands[0]) : at->operands[0];
    uint32_t product = 0;
    for (int left = abs(exponent); left > 0; left /= 2) {
        if (left % 2) {
            product = product ? EMIT(at, FMul, at->type, product, square) : square;
        }
        if (left > 1) {
            square = EMIT(at, FMul, at->type, square, square);
        }
    }
    if (!at->last_result) {
        EMIT(at, FMul, at->type, product ? product : one, one);
    }
}

/* Wraps Pow with the cases that it leaves undefined: a negative base, a base of 0 and an exponent of 0. */
static void emit_any_power(site *at) {
    uint32_t type = at->type;
    uint32_t x = at->operands[0];
    uint32_t y = at->operands[1];
    uint32_t zero = site_float(at, at->scalar, 0);
    uint32_t half = site_float(at, at->scalar, 0.5);
    uint32_t parity = CALL(at, Fract, type, EMIT(at, FMul, type, CALL(at, FAbs, type, y), half));
    uint32_t is_odd = TEST(at, FOrdEqual, parity, half);
    uint32_t is_whole = TEST(at, LogicalOr, is_odd, TEST(at, FOrdEqual, parity, zero));
    uint32_t power = CALL(at, Pow, type, EMIT(at, Select, type, is_whole, CALL(at, FAbs, type, x), x), y);
    uint32_t is_negative = TEST(at, LogicalAnd, is_odd, TEST(at, FOrdLessThan, x, zero));
    power = EMIT(at, Select, type, is_negative, EMIT(at, FNegate, type, power), power);
    uint32_t is_inverse = TEST(at, FOrdLessThan, y, zero);
    uint32_t is_infinite = TEST(at, LogicalAnd, is_inverse, TEST(at, FOrdEqual, x, zero));
    power = EMIT(at, Select, type, is_infinite, site_float(at, at->scalar, INFINITY), power);
    EMIT(at, Select, type, TEST(at, FOrdEqual, y, zero), site_float(at, at->scalar, 1), power);
}

static bool is_positive(uint64_t bits, twq_type scalar) {
    double value = float_decode(bits, scalar);
    return value > 0 && isfinite(value);
}

static bool is_positive_fraction(uint64_t bits, twq_type scalar) {
    double value = float_decode(bits, scalar);
    return value > 0 && value != trunc(value);
}

/* As in C, a whole exponent takes a base of any sign, and an exponent of 0 gives 1. */
void define_power(site *at) {
    double exponent = constant_value(at, at->operands[1], 0);
    bool multiplies = exponent == trunc(exponent) && fabs(exponent) <= MAX_MULTIPLIED_EXPONENT;
    for (uint32_t i = 1; i < at->count; i++) {
        multiplies &= constant_value(at, at->operands[1], i) == exponent;
    }
    if (multiplies) {
        emit_whole_power(at, (int)exponent);
    } else if (!site_constant_is(at, 0, is_positive) && !site_constant_is(at, 1, is_positive_fraction)) {
        emit_any_power(at);
    }
}

/* Division is exact if the divisor is a power of two. */
static bool divides_exactly(uint64_t bits, twq_type scalar) {
    int exponent = 0;
    return fabs(frexp(float_decode(bits, scalar), &exponent)) == 0.5;
}

/* A driver may take the quotient from an approximate reciprocal, which can leave the result one divisor off:
 * NVIDIA's gives 41 for mod(41, 41). This brings it back between 0 and the divisor. */
void define_modulus(site *at) {
    if (site_constant_is(at, 1, divides_exactly)) {
        return;
    }
    uint32_t type = at->type;
    uint32_t zero = site_float(at, at->scalar, 0);
    uint32_t size = CALL(at, FAbs, type, at->operands[1]);
    uint32_t rest = site_emit(at, at->code, type, at->operands, 2);
    uint32_t gives_sign = at->code == SpvOpFMod ? at->operands[1] : at->operands[0];
    uint32_t is_negative = TEST(at, FOrdLessThan, gives_sign, zero);
    rest = EMIT(at, Select, type, is_negative, EMIT(at, FNegate, type, rest), rest);
    uint32_t is_below = TEST(at, FOrdLessThan, rest, zero);
    rest = EMIT(at, Select, type, is_below, EMIT(at, FAdd, type, rest, size), rest);
    uint32_t is_above = TEST(at, FOrdGreaterThanEqual, rest, size);
    rest = EMIT(at, Select, type, is_above, EMIT(at, FSub, type, rest, size), rest);
    EMIT(at, Select, type, is_negative, EMIT(at, FNegate, type, rest), rest);
}

/* atan(0, 0) is 0. */
void define_atan2(site *at) {
    uint32_t zero = site_float(at, at->scalar, 0);
    uint32_t y_is_zero = TEST(at, FOrdEqual, at->operands[0], zero);
    uint32_t at_origin = TEST(at, LogicalAnd, y_is_zero, TEST(at, FOrdEqual, at->operands[1], zero));
    EMIT(at, Select, at->type, at_origin, zero, CALL(at, Atan2, at->type, at->operands[0], at->operands[1]));
}

/* A driver may divide sinh by cosh, which gives NaN once they overflow. Past the limit, the result rounds
 * to 1. */
void define_tanh(site *at) {
    uint32_t x = at->operands[0];
    uint32_t limit = site_float(at, at->scalar, at->scalar == TWQ_TYPE_F16 ? 5 : 10);
    uint32_t is_large = TEST(at, FOrdGreaterThan, CALL(at, FAbs, at->type, x), limit);
    uint32_t sign = CALL(at, FSign, at->type, x);
    EMIT(at, Select, at->type, is_large, sign, CALL(at, Tanh, at->type, x));
}

/* Converts the exponent to the 32 bits that drivers expect. */
void define_ldexp(site *at) {
    enum { LIMIT = 4096 }; /* enough to take any double out of range */
    twq_type scalar = site_operand_scalar(at, 1);
    uint32_t exponent = at->operands[1];
    if (spirv_type_width(scalar) == 64) {
        uint32_t least = site_integer(at, scalar, (uint64_t)-LIMIT);
        exponent =
            CALL(at, SClamp, site_operand_type(at, 1), exponent, least, site_integer(at, scalar, LIMIT));
    }
    if (spirv_type_width(scalar) != 32) {
        CALL(at, Ldexp, at->type, at->operands[0], EMIT(at, SConvert, site_type(at, TWQ_TYPE_I32), exponent));
    }
}
