/* Tests integer arithmetic at every width. */
#include <math.h>
#include <stdio.h>

#include "conformance/shaders/table.h"

#define TYPES "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"

/* Declares the SPIR-V instructions that GLSL cannot spell: the signed remainder, and operations whose
 * signedness differs from their operands'. */
#define INTRINSICS                                            \
    "#extension GL_EXT_spirv_intrinsics : require\n"          \
    "spirv_instruction(id = 138) S signed_remainder(S, S);\n" \
    "spirv_instruction(id = 135) U signed_divide(U, U);\n"    \
    "spirv_instruction(id = 176) bool unsigned_less(S, S);\n" \
    "spirv_instruction(id = 195) U arithmetic_shift(U, U);\n"

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    value = value < low ? low : value;
    return value > high ? high : value;
}

/* A divisor of 0 counts as 1, and the least integer divided by -1 wraps. */
static void signed_division_rows(rows *r, const char *divisor_glsl, int64_t divisor) {
    int64_t sa = sign_extend(r->in.a, (unsigned)twq_type_size(r->of->type) * 8);
    int64_t safe = divisor == 0 || divisor == -1 ? 1 : divisor;
    int64_t remainder = sa % safe;
    const struct {
        const char *start;
        uint64_t value;
    } forms[] = {
        {"sa / ", divisor == -1 ? -r->in.a : (uint64_t)(sa / safe)},
        {"sa % ", remainder != 0 && (remainder < 0) != (safe < 0) ? remainder + safe : remainder},
        {"signed_remainder(sa, ", remainder},
    };
    for (size_t i = 0; i < COUNT(forms); i++) {
        char glsl[64];
        snprintf(glsl, sizeof glsl, "%s%s%s", forms[i].start, divisor_glsl,
                 strchr(forms[i].start, '(') ? ")" : "");
        row(r, glsl, forms[i].value);
    }
}

static void division_rows(rows *r, unsigned width) {
    uint64_t a = r->in.a, b = r->in.b;
    int64_t sa = sign_extend(a, width);
    row(r, "a / b", b ? a / b : a);
    row(r, "a % b", b ? a % b : 0);
    row(r, "(U4(a) / U4(3, 0, 1, 2)).y", a);
    row(r, "signed_divide(a, U(-3))", sa / -3);
    row(r, "(S4(1, 2, sa, 4) % S4(sb, sc, 96, 0)).z", (sa % 96 + 96) % 96);
    row(r, "(S4(1, sa, 3, 4) % S4(2, 64, 8, 1)).y", a % 64);
    signed_division_rows(r, "sb", sign_extend(b, width));
    signed_division_rows(r, "S(96)", 96);
    signed_division_rows(r, "S(16)", 16);
    signed_division_rows(r, "S(-7)", -7);
    signed_division_rows(r, "S(-1)", -1);
    signed_division_rows(r, "S(0)", 0);
}

/* The count is taken modulo the width. */
static void shift_rows(rows *r, unsigned width) {
    uint64_t a = r->in.a, count = r->in.b % width;
    row(r, "a << b", a << count);
    row(r, "sa << in_b.x", a << count);
    row(r, "a >> sb", a >> count);
    row(r, "sa >> in_b.x", sign_extend(a, width) >> count);
    row(r, "arithmetic_shift(a, b)", sign_extend(a, width) >> count);
    row(r, "(a << b) >> b", low_bits(a << count, width) >> count);
    row(r, "a >> 100u", a >> 100 % width);
    row(r, "(U4(a) << U4(1, WIDTH, 2, 3)).y", a);
}

/* Floats become integers by saturation, and NaN becomes 0. */
static void saturation_rows(rows *r, unsigned width) {
    uint64_t greatest = low_bits(UINT64_MAX, width);
    double x = ldexp((double)(r->invocation % 15) - 5, (int)width - 3);
    uint64_t as_signed = x < 0 ? -(uint64_t)fmin(-x, ldexp(1, (int)width - 1)) : 0;
    uint64_t as_unsigned = x < ldexp(1, (int)width) ? (uint64_t)fmax(x, 0) : greatest;
    as_signed |= as_unsigned < greatest / 2 ? as_unsigned : greatest / 2;
    row(r, "S(x)", as_signed);
    row(r, "U4(vec4(1, x, 2, 3)).y", as_unsigned);
    const uint64_t special = r->invocation % 3;
    row(r, "S(special)", (uint64_t[]){0, greatest / 2, greatest / 2 + 1}[special]);
    row(r, "U(special)", special == 1 ? greatest : 0);
}

static void wrapping_rows(rows *r, unsigned width) {
    uint64_t a = r->in.a, b = r->in.b, c = r->in.c;
    int64_t sa = sign_extend(a, width);
    row(r, "a + b", a + b);
    row(r, "sa - sb", a - b);
    row(r, "sa * sb + sc", a * b + c);
    row(r, "-sa", -a);
    row(r, "sa + S(1) > sa", sign_extend(a + 1, width) > sa);
    row(r, "sa * S(2) / S(2)", sign_extend(a * 2, width) / 2);
    row(r, "(a * b) >> 3", low_bits(a * b, width) >> 3);
    row(r, "S(a * a) < S(0)", sign_extend(a * a, width) < 0);
    row(r, "(a - b) / U(3)", low_bits(a - b, width) / 3);
    row(r, "~a > b", low_bits(~a, width) > b);
    row(r, "abs(sa)", sa < 0 ? -a : a);
    defined_if(r, low_bits(-a, width) != a);
}

static void arithmetic_rows(rows *r) {
    unsigned width = (unsigned)twq_type_size(r->of->type) * 8;
    uint64_t a = r->in.a, b = r->in.b, c = r->in.c;
    int64_t sa = sign_extend(a, width), sb = sign_extend(b, width), sc = sign_extend(c, width);
    wrapping_rows(r, width);
    division_rows(r, width);
    shift_rows(r, width);
    saturation_rows(r, width);
    row(r, "(a & b) ^ (b | c)", (a & b) ^ (b | c));
    row(r, "int(a < b) + 2 * int(a <= c) + 4 * int(b > c) + 8 * int(b >= a)",
        (a < b) + 2 * (a <= c) + 4 * (b > c) + 8 * (b >= a));
    row(r, "int(sa < sb) + 2 * int(sa <= sc) + 4 * int(sb > sc) + 8 * int(sb >= sa)",
        (sa < sb) + 2 * (sa <= sc) + 4 * (sb > sc) + 8 * (sb >= sa));
    row(r, "unsigned_less(sa, sb)", a < b);
    row(r, "(a == b) ^^ (b != c)", (a == b) != (b != c));
    row(r, "sign(sa)", (sa > 0) - (sa < 0));
    row(r, "min(a, b) - max(b, c)", (a < b ? a : b) - (b > c ? b : c));
    row(r, "min(sa, sb) ^ max(sb, sc)", (sa < sb ? sa : sb) ^ (sb > sc ? sb : sc));
    row(r, "clamp(sa, S(-100), S(50))", clamp(sa, -100, 50));
    row(r, "clamp(a, U(2), U(200))", a > 200 ? 200 : clamp((int64_t)a, 2, 200));
    row(r, "(U4(a, b, c, 1) * U4(c, a, b, 2) + U(5)).zyx[in_c.x % 3u]",
        (uint64_t[]){c * b, b * a, a * c}[(uint32_t)c % 3] + 5);
    row(r, "mix(U4(a), U4(b), lessThan(U4(a, b, c, 0), U4(c))).y", b < c ? b : a);
    row(r, "int(any(equal(U4(a, b, c, 1), U4(0)))) + 2 * int(all(not(equal(U4(a, b, c, 7), U4(1)))))",
        (!a || !b || !c) + 2 * (a != 1 && b != 1 && c != 1));
    row(r, "int(sa) >> 9", sign_extend((uint64_t)sa, 32) >> 9);
    row(r, "uint(a) >> 4", (uint32_t)a >> 4);
    row(r, "S(int(in_b.x))", sign_extend(b, 32));
    row(r, "S(float(sa >> (WIDTH - 8)) * 0.75)", (int64_t)((double)(sa >> (width - 8)) * 0.75));
    row(r, "U(float(a >> (WIDTH - 8)) * 0.75)", (uint64_t)((double)(a >> (width - 8)) * 0.75));
}

static int highest_bit(uint32_t value) {
    return value ? 31 - __builtin_clz(value) : -1;
}

static uint32_t reverse(uint32_t value) {
    uint32_t reversed = 0;
    for (int bit = 0; bit < 32; bit++) {
        reversed |= (value >> bit & 1) << (31 - bit);
    }
    return reversed;
}

static void bit_rows(rows *r) {
    uint64_t a = r->in.a, b = r->in.b;
    int64_t sa = sign_extend(a, 32), sb = sign_extend(b, 32);
    unsigned bits = r->invocation % 33, offset = r->in.c % (33 - bits);
    uint64_t field = low_bits(UINT64_MAX, bits) << offset;
    row(r, "bitfieldExtract(a, offset, bits)", low_bits(a >> offset, bits));
    row(r, "bitfieldExtract(int(a), offset, bits)", bits ? sign_extend(a >> offset, bits) : 0);
    row(r, "bitfieldInsert(a, b, offset, bits)", (a & ~field) | (b << offset & field));
    row(r, "bitfieldExtract(uvec2(b, a), 0, 32).y + bitfieldExtract(a, 32, 0)", a);
    row(r, "bitfieldInsert(a, b, 0, 32) + bitfieldInsert(a, b, 7, 0)", a + b);
    row(r, "bitfieldExtract(a, bits + 7, 8)", (a >> (bits + 7)) % 256);
    row(r, "bitfieldExtract(ivec2(a), 20, bits + 12).y", sa >> 20);
    row(r, "bitfieldInsert(a, b, 28, 8)", low_bits(a, 28) | b << 28);
    row(r, "bitfieldReverse(a)", reverse((uint32_t)a));
    row(r, "bitCount(a)", __builtin_popcountll(a));
    row(r, "findLSB(a)", __builtin_ffsll((long long)a) - 1);
    row(r, "findMSB(a)", highest_bit((uint32_t)a));
    row(r, "findMSB(int(a))", highest_bit((uint32_t)(sa < 0 ? ~a : a)));
    row(r, "uaddCarry(a, b, high) + 2 * high", a + b + 2 * ((a + b) >> 32));
    row(r, "usubBorrow(a, b, high) + 2 * high", a - b + 2 * (a < b));
    row(r, "(umulExtended(a, b, high, low), high ^ low)", (a * b >> 32) ^ (a * b));
    row(r, "(imulExtended(ivec2(a), ivec2(1, b), highs, lows), highs.y ^ lows.y)",
        (sa * sb >> 32) ^ (sa * sb));
}

static int64_t dot_bytes(uint64_t a, bool a_signed, uint64_t b, bool b_signed) {
    int64_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        sum += (a_signed ? (int8_t)(a >> shift) : (uint8_t)(a >> shift)) *
               (b_signed ? (int8_t)(b >> shift) : (uint8_t)(b >> shift));
    }
    return sum;
}

static void dot_rows(rows *r) {
    uint64_t a = r->in.a, b = r->in.b, c = r->in.c;
    int64_t sc = sign_extend(c, 32);
    int64_t both_signed = dot_bytes(a, true, b, true);
    int64_t mixed = dot_bytes(a, true, b, false);
    int64_t neither = dot_bytes(a, false, b, false);
    row(r, "dotPacked4x8EXT(int(a), int(b))", both_signed);
    row(r, "dotPacked4x8EXT(a, b)", neither);
    row(r, "dotPacked4x8EXT(int(a), b)", mixed);
    row(r, "dotEXT(unpack8(int(a)), unpack8(int(b)))", both_signed);
    row(r, "dotEXT(unpack8(a), unpack8(b))", neither);
    row(r, "dotEXT(unpack8(int(a)), unpack8(b))", mixed);
    row(r, "dotEXT(ivec3(a, b, c), ivec3(b, c, 3))", a * b + b * c + c * 3);
    row(r, "dotPacked4x8AccSatEXT(int(a), int(b), int(c))", clamp(both_signed + sc, INT32_MIN, INT32_MAX));
    row(r, "dotPacked4x8AccSatEXT(a, b, c)", clamp(neither + (int64_t)c, 0, UINT32_MAX));
    row(r, "dotAccSatEXT(unpack8(int(a)), unpack8(b), int(c))", clamp(mixed + sc, INT32_MIN, INT32_MAX));
    row(r, "pack32(unpack8(a).wzyx)", __builtin_bswap32((uint32_t)a));
}

SHADER_TEST(integers) {
    static const struct {
        twq_type type;
        twq_features needs;
        const char *defines[5];
    } widths[] = {
        {TWQ_TYPE_U8, TWQ_FEATURE_INT8, {"U=uint8_t", "S=int8_t", "U4=u8vec4", "S4=i8vec4", "WIDTH=8"}},
        {TWQ_TYPE_U16,
         TWQ_FEATURE_INT16,
         {"U=uint16_t", "S=int16_t", "U4=u16vec4", "S4=i16vec4", "WIDTH=16"}},
        {TWQ_TYPE_U32, 0, {"U=uint", "S=int", "U4=uvec4", "S4=ivec4", "WIDTH=32"}},
        {TWQ_TYPE_U64,
         TWQ_FEATURE_INT64,
         {"U=uint64_t", "S=int64_t", "U4=u64vec4", "S4=i64vec4", "WIDTH=64"}},
    };
    for (size_t i = 0; i < COUNT(widths); i++) {
        table arithmetic = {
            .shader = {twq_type_name(widths[i].type), TYPES INTRINSICS, .needs = widths[i].needs},
            .setup = "#if WIDTH == 64\n"
                     "U a = packUint2x32(in_a), b = packUint2x32(in_b), c = packUint2x32(in_c);\n"
                     "#else\n U a = U(in_a.x), b = U(in_b.x), c = U(in_c.x);\n#endif\n"
                     "S sa = S(a), sb = S(b), sc = S(c);"
                     "float x = ldexp(float(id % 15) - 5, WIDTH - 3);"
                     "float special = uintBitsToFloat(uvec3(0x7fc00000, 0x7f800000, 0xff800000)[id % 3]);",
            .type = widths[i].type,
            .list = arithmetic_rows,
        };
        memcpy(arithmetic.shader.defines, widths[i].defines, sizeof widths[i].defines);
        table_run(t, &arithmetic);
    }
    table_run(t, &(table){.shader = {.name = "bits"},
                          .setup = "uint a = in_a.x, b = in_b.x, high, low; ivec2 highs, lows;"
                                   "int bits = int(id % 33), offset = int(in_c.x % (33 - id % 33));",
                          .list = bit_rows});
    if (!GLSLANG_IS_AT_LEAST(15, 2)) {
        cr_log_info("integer dot: skipped, for this build's glslang lacks it");
        return;
    }
    table_run(t, &(table){.shader = {"integer dot", TYPES "#extension GL_EXT_integer_dot_product : require\n",
                                     .needs = TWQ_FEATURE_INTEGER_DOT | TWQ_FEATURE_INT8},
                          .setup = "uint a = in_a.x, b = in_b.x, c = in_c.x;",
                          .list = dot_rows});
}
