/* The rules for integer division, remainders, shifts and bit fields. All but the last also apply to
 * expressions of constants, so they use only what an OpSpecConstantOp may hold. */
#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/defined_values/rules.h"

static bool is_not_zero(uint64_t bits, twq_type scalar) {
    return spirv_sign_extend(bits, scalar) != 0;
}

static bool is_safe_signed_divisor(uint64_t bits, twq_type scalar) {
    return spirv_sign_extend(bits, scalar) > 0 || spirv_sign_extend(bits, scalar) < -1;
}

static bool is_power_of_two(uint64_t bits, twq_type scalar) {
    return spirv_sign_extend(bits, scalar) > 0 && (bits & (bits - 1)) == 0;
}

/* A constant of the second operand's type, whose signedness need not be the result's. */
static uint32_t like_second(const site *at, uint64_t bits) {
    return site_integer(at, site_operand_scalar(at, 1), bits);
}

/* A divisor of 0 counts as 1. */
void define_unsigned_division(site *at) {
    uint32_t divisor = at->operands[1];
    if (!site_constant_is(at, 1, is_not_zero)) {
        uint32_t is_zero = TEST(at, IEqual, divisor, like_second(at, 0));
        divisor = EMIT(at, Select, at->type, is_zero, like_second(at, 1), divisor);
        site_emit(at, at->code, at->type, WORDS(at->operands[0], divisor));
    }
}

/* Returns the divisor with 1 in place of 0 and of -1, by which the least integer would overflow. It does not
 * depend on the dividend, so a compiler can still hoist its reciprocal out of a loop. */
static uint32_t safe_signed_divisor(site *at) {
    uint32_t divisor = at->operands[1];
    if (site_constant_is(at, 1, is_safe_signed_divisor)) {
        return divisor;
    }
    uint32_t type = site_operand_type(at, 1);
    uint32_t one = like_second(at, 1);
    uint32_t is_unsafe = TEST(at, ULessThanEqual, EMIT(at, IAdd, type, divisor, one), one);
    return EMIT(at, Select, type, is_unsafe, one, divisor);
}

void define_signed_division(site *at) {
    uint32_t divisor = safe_signed_divisor(at);
    if (divisor != at->operands[1]) {
        uint32_t quotient = EMIT(at, SDiv, at->type, at->operands[0], divisor);
        uint32_t negated = EMIT(at, SNegate, at->type, quotient);
        EMIT(at, Select, at->type, TEST(at, IEqual, at->operands[1], like_second(at, UINT64_MAX)), negated,
             quotient);
    }
}

/* Vulkan defines signed division for negative operands, but neither remainder. OpSRem has the sign of the
 * dividend. OpSMod, which is GLSL's %, has the sign of the divisor. */
void define_remainder(site *at) {
    uint32_t type = at->type;
    uint32_t dividend = at->operands[0];
    if (at->code == SpvOpSMod && site_constant_is(at, 1, is_power_of_two)) {
        EMIT(at, BitwiseAnd, type, dividend, EMIT(at, ISub, type, at->operands[1], like_second(at, 1)));
        return;
    }
    uint32_t divisor = safe_signed_divisor(at);
    uint32_t multiple = EMIT(at, IMul, type, EMIT(at, SDiv, type, dividend, divisor), divisor);
    uint32_t remainder = EMIT(at, ISub, type, dividend, multiple);
    if (at->code == SpvOpSMod) {
        uint32_t zero = site_integer(at, at->scalar, 0);
        uint32_t signs_differ = TEST(at, SLessThan, EMIT(at, BitwiseXor, type, remainder, divisor), zero);
        uint32_t wraps = TEST(at, LogicalAnd, signs_differ, TEST(at, INotEqual, remainder, zero));
        EMIT(at, Select, type, wraps, EMIT(at, IAdd, type, remainder, divisor), remainder);
    }
}

/* The count is taken modulo the width. */
void define_shift(site *at) {
    uint32_t width = spirv_type_width(at->scalar);
    bool is_safe = true;
    for (uint32_t i = 0; i < at->count && is_safe; i++) {
        uint64_t count = 0;
        is_safe = spirv_constant(at->editor->module, site_component(at, at->operands[1], i), &count) &&
                  count < width;
    }
    if (!is_safe) {
        uint32_t count =
            EMIT(at, BitwiseAnd, site_operand_type(at, 1), at->operands[1], like_second(at, width - 1));
        site_emit(at, at->code, at->type, WORDS(at->operands[0], count));
    }
}

/* A bit field is cut off at the integer's last bit. The offset and the count are scalars, even
 * for a vector. */
void define_bit_field(site *at) {
    uint32_t width = spirv_type_width(at->scalar);
    uint32_t first = at->code == SpvOpBitFieldInsert ? 2 : 1;
    uint32_t operands[4];
    memcpy(operands, at->operands, (first + 2) * sizeof *operands);
    uint64_t offset = 0;
    uint64_t count = 0;
    if (spirv_constant(at->editor->module, operands[first], &offset) &&
        spirv_constant(at->editor->module, operands[first + 1], &count) && span_fits(offset, count, width)) {
        return;
    }
    uint32_t offset_type = site_operand_type(at, first);
    uint32_t count_type = site_operand_type(at, first + 1);
    twq_type offset_scalar = site_operand_scalar(at, first);
    uint32_t end = edit_constant(at->editor, offset_scalar, 0, width);
    operands[first] = CALL(at, UMin, offset_type, operands[first], end);
    uint32_t room = EMIT(at, ISub, offset_type, end, operands[first]);
    if (twq_type_size(offset_scalar) != twq_type_size(site_operand_scalar(at, first + 1))) {
        room = EMIT(at, SConvert, count_type, room);
    }
    operands[first + 1] = CALL(at, UMin, count_type, operands[first + 1], room);
    site_emit(at, at->code, at->type, operands, first + 2);
}
