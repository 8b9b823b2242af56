/* Tests floating point: GLSL.std.450 at every width, matrices, special values, packing and bf16. */
#include <math.h>

#include "conformance/shaders/table.h"

#define TYPES "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
#define INTRINSICS "#extension GL_EXT_spirv_intrinsics : require\n"
#define FLOAT_OPERANDS \
    "F a = F(uintBitsToFloat(in_a.x)), b = F(uintBitsToFloat(in_b.x)), c = F(uintBitsToFloat(in_c.x));"

/* A multiple of 1/8 between -4 and 4, other than 0. These are exact in every type, as are their sums and
 * products. */
static uint64_t eighths(uint64_t *random, twq_type type) {
    (void)type;
    float magnitude = (float)(random_below(random, 31) + 1) / 8;
    return float_bits(random_below(random, 2) ? magnitude : -magnitude);
}

#define READ_FLOATS(r)                                                               \
    double a = bits_float((uint32_t)(r)->in.a), b = bits_float((uint32_t)(r)->in.b), \
           c = bits_float((uint32_t)(r)->in.c)

/* The tolerance of a result that is rounded a few times. Vulkan lets doubles be as inexact as floats, but the
 * translator does not. */
static double tolerance_for(const rows *r) {
    if (r->of->type == TWQ_TYPE_F64 && probe_on_cuda(r->t)) {
        return 1e-13;
    }
    return r->of->type == TWQ_TYPE_F16 ? 3e-2 : 1e-5;
}

/* Whether the device rounds ties wrongly. lavapipe does so in vectors that are wider than the CPU's, as a
 * subgroup of doubles is without AVX-512. */
static bool misrounds_ties(const rows *r) {
    bool is_too_wide = r->of->type == TWQ_TYPE_F64;
#ifdef __x86_64__
    is_too_wide &= !__builtin_cpu_supports("avx512f");
#endif
    return is_too_wide && strstr(r->t->f->info.driver, "llvmpipe");
}

static void common_rows(rows *r) {
    READ_FLOATS(r);
    double close = tolerance_for(r);
    int exponent = 0;
    double fraction = frexp(a, &exponent);
    double ramp = fmin(fmax((a + 1) / 4, 0), 1);
    bool is_tie = a - floor(a) == 0.5;
    real_row(r, "-a + b - c", -a + b - c, 0);
    real_row(r, "fma(a, b, c)", a * b + c, 0);
    real_row(r, "a / b", a / b, close);
    real_row(r, "mod(a + F(0.0625), b)", a + 0.0625 - b * floor((a + 0.0625) / b), close);
    real_row(r, "remainder(a + F(0.0625), b)", fmod(a + 0.0625, b), close);
    real_row(r, "roundEven(a)", rint(a), 0);
    defined_if(r, !is_tie || !misrounds_ties(r));
    real_row(r, "round(a)", rint(a), 0);
    defined_if(r, !is_tie || !misrounds_ties(r));
    real_row(r, "trunc(a)", trunc(a), 0);
    real_row(r, "floor(a)", floor(a), 0);
    real_row(r, "ceil(a)", ceil(a), 0);
    real_row(r, "fract(a)", a - floor(a), 0);
    real_row(r, "abs(a) * sign(b - c)", fabs(a) * ((b > c) - (b < c)), 0);
    real_row(r, "min(a, b) + max(b, c)", fmin(a, b) + fmax(b, c), 0);
    real_row(r, "clamp(a, F(-1), F(2))", fmin(fmax(a, -1), 2), 0);
    real_row(r, "mix(a, b, c / F(4))", a + (b - a) * c / 4, close);
    real_row(r, "step(a, b)", b >= a, 0);
    real_row(r, "smoothstep(F(-1), F(3), a)", ramp * ramp * (3 - 2 * ramp), close);
    real_row(r, "modf(a, whole) + F(8) * whole", a - trunc(a) + 8 * trunc(a), 0);
    real_row(r, "frexp(a, exponent)", fraction, 0);
    row(r, "exponent", (uint64_t)exponent);
    real_row(r, "ldexp(a, int(b))", ldexp(a, (int)b), 0);
    real_row(r, "sqrt(abs(a))", sqrt(fabs(a)), close);
    real_row(r, "inversesqrt(abs(a))", 1 / sqrt(fabs(a)), close);
    row(r, "int(a * b)", (uint64_t)(int)(a * b));
    row(r, "uint(abs(a * b))", (uint64_t)fabs(a * b));
    real_row(r, "F(int(id) - 100) + F(id)", 2 * (double)r->invocation - 100, 0);
    row(r, "int(a < b) + 2 * int(a <= c) + 4 * int(b == c) + 8 * int(a != b)",
        (a < b) + 2 * (a <= c) + 4 * (b == c) + 8 * (a != b));
}

static void transcendental_rows(rows *r) {
    READ_FLOATS(r);
    (void)c;
    double close = tolerance_for(r), loose = fmax(close, 1e-3);
    real_row(r, "radians(a)", a * M_PI / 180, close);
    real_row(r, "degrees(a)", a * 180 / M_PI, close);
    real_row(r, "sin(a * F(0.75))", sin(a * 0.75), loose);
    real_row(r, "cos(a * F(0.75))", cos(a * 0.75), loose);
    real_row(r, "tan(a * F(0.25))", tan(a / 4), loose);
    real_row(r, "asin(a * F(0.25))", asin(a / 4), loose);
    real_row(r, "acos(a * F(0.25))", acos(a / 4), loose);
    real_row(r, "atan(a)", atan(a), loose);
    real_row(r, "atan(a, b)", atan2(a, b), loose);
    real_row(r, "sinh(a)", sinh(a), close);
    real_row(r, "cosh(a)", cosh(a), close);
    real_row(r, "tanh(a)", tanh(a), close);
    real_row(r, "asinh(a)", asinh(a), close);
    real_row(r, "acosh(abs(a) + F(1))", acosh(fabs(a) + 1), close);
    real_row(r, "atanh(a * F(0.25))", atanh(a / 4), close);
    real_row(r, "pow(abs(a), b)", pow(fabs(a), b), close);
    real_row(r, "exp(a)", exp(a), close);
    real_row(r, "exp2(a)", exp2(a), close);
    real_row(r, "log(abs(a))", log(fabs(a)), close);
    real_row(r, "log2(abs(a))", log2(fabs(a)), close);
}

/* u is (a, b, c), v is (c, 1, a) and n is (0, 0.6, 0.8). */
static void geometric_rows(rows *r) {
    READ_FLOATS(r);
    double close = tolerance_for(r), length = sqrt(a * a + b * b + c * c);
    double along = (0.6 * b + 0.8 * c) / length, bent = 1 - 1.5 * 1.5 * (1 - along * along);
    real_row(r, "dot(u, v)", a * c + b + c * a, close);
    real_row(r, "length(u) + length(a)", length + fabs(a), close);
    real_row(r, "distance(u, v)", sqrt(2 * (a - c) * (a - c) + (b - 1) * (b - 1)), close);
    real_row(r, "dot(cross(u, v), V3(1, 0.5, 0.25))", b * a - c + (c * c - a * a) / 2 + (a - b * c) / 4,
             close);
    real_row(r, "normalize(u).y", b / length, close);
    real_row(r, "faceforward(u, v, V3(1, 0, 0)).y", c < 0 ? b : -b, 0);
    real_row(r, "reflect(u, n).z", c - 2 * along * length * 0.8, close);
    real_row(r, "refract(normalize(u), n, F(1.5)).y",
             bent < 0 ? 0 : 1.5 * b / length - (1.5 * along + sqrt(bent)) * 0.6, close);
    defined_if(r, fabs(bent) > 0.1);
    real_row(r, "(u[id % 3] = F(9), u.x + u.z)", (double[]){9 + c, a + c, a + 9}[r->invocation % 3], 0);
}

/* Expands the determinant by cofactors, from `column` on. `used_rows` has a bit for each row that is struck
 * out. */
static double determinant(const double columns[4][4], int size, int column, unsigned used_rows) {
    double sum = column == size;
    double sign = 1;
    for (int i = 0; column < size && i < size; i++) {
        if (!(used_rows >> i & 1)) {
            sum += sign * columns[column][i] * determinant(columns, size, column + 1, used_rows | 1U << i);
            sign = -sign;
        }
    }
    return sum;
}

#define MATRICES                                                                            \
    "V3 u = V3(a, b, c), v = V3(c, 1, a), n = V3(0, 3, 4) / F(5); M23 m = M23(u, 1, 2, a);" \
    "M4 square = M4(9, a, b, 1, b, 8, 1, c, c, 0, 10, a, 1, b, 0, 7);"

static void matrix_rows(rows *r) {
    READ_FLOATS(r);
    const double m[2][3] = {{a, b, c}, {1, 2, a}};
    const double square[4][4] = {{9, a, b, 1}, {b, 8, 1, c}, {c, 0, 10, a}, {1, b, 0, 7}};
    const double vector[] = {a, b, c, 1};
    double close = tolerance_for(r);
    real_row(r, "(m * V2(b, 2)).z", c * b + 2 * a, close);
    real_row(r, "(v * m).y", c + 2 + a * a, close);
    real_row(r, "(m * transpose(m))[2][1]", b * c + 2 * a, close);
    real_row(r, "(m * c - m)[1][2]", a * c - a, close);
    real_row(r, "matrixCompMult(m, m)[0][1]", b * b, 0);
    real_row(r, "outerProduct(v, V2(b, 3))[0][2]", a * b, 0);
    real_row(r, "m[id % 2][id % 3]", m[r->invocation % 2][r->invocation % 3], 0);
    real_row(r, "determinant(M2(square))", determinant(square, 2, 0, 0), close);
    real_row(r, "determinant(M3(square))", determinant(square, 3, 0, 0), close);
    real_row(r, "determinant(square)", determinant(square, 4, 0, 0), close);
    real_row(r, "inverse(M2(square))[0][1]", -a / determinant(square, 2, 0, 0), close);
    real_row(r, "(inverse(M3(square)) * (M3(square) * u))[id % 3]", vector[r->invocation % 3], close);
    real_row(r, "(inverse(square) * (square * V4(u, 1)))[id % 4]", vector[r->invocation % 4], close);
}

static void double_rows(rows *r) {
    READ_FLOATS(r);
    real_row(r, "packDouble2x32(unpackDouble2x32(a) ^ uvec2(1, 1u << 31))", -nextafter(a, 2 * a), 0);
    real_row(r, "double(int64_t(b * 1099511627776.0lf) + 1)", b * 0x1p40 + 1, 0);
    row(r, "floatBitsToUint(float(c + 1e-12lf))", float_bits((float)c));
}

static void function_rows(rows *r) {
    common_rows(r);
    matrix_rows(r);
    geometric_rows(r);
    if (r->of->type != TWQ_TYPE_F64) {
        transcendental_rows(r);
    } else {
        double_rows(r);
    }
}

static uint64_t special_float(uint64_t *random, twq_type type) {
    const float values[] = {NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 1, -1, 2.5F};
    (void)type;
    return float_bits(values[random_below(random, COUNT(values))]);
}

/* Declares the execution mode SignedZeroInfNanPreserve, without which Vulkan may assume that there are no
 * such values, and the instructions that GLSL cannot spell. */
static const char *const keep_special_values = INTRINSICS
    "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [4466], 4461, 32);\n"
    "#define COMPARE(name, code) spirv_instruction(id = code) bool name(float, float);\n"
    "COMPARE(unordered_equal, 181) COMPARE(ordered_unequal, 182) COMPARE(unordered_less, 185)\n"
    "COMPARE(unordered_greater, 187) COMPARE(unordered_at_most, 189) COMPARE(unordered_at_least, 191)\n"
    "spirv_instruction(set = \"GLSL.std.450\", id = 79) float number_min(float, float);\n"
    "spirv_instruction(set = \"GLSL.std.450\", id = 80) float number_max(float, float);\n"
    "spirv_instruction(set = \"GLSL.std.450\", id = 81) float number_clamp(float, float, float);\n";

static void special_rows(rows *r) {
    READ_FLOATS(r);
    row(r, "isnan(a)", isnan(a) != 0);
    row(r, "isinf(a)", isinf(a) != 0);
    row(r, "a == b", a == b);
    row(r, "a != b", a != b);
    row(r, "a < b", a < b);
    row(r, "!(a >= c)", !(a >= c));
    row(r, "unordered_equal(a, b)", !islessgreater(a, b));
    row(r, "ordered_unequal(a, b)", islessgreater(a, b));
    row(r, "unordered_less(a, b)", !(a >= b));
    row(r, "unordered_greater(a, b)", !(a <= b));
    row(r, "unordered_at_most(a, b)", !(a > b));
    row(r, "unordered_at_least(a, b)", !(a < b));
    real_row(r, "number_min(a, b)", fmin(a, b), 0);
    real_row(r, "number_max(a, b)", fmax(a, b), 0);
    real_row(r, "number_clamp(a, -0.5, 2.0)", fmin(fmax(a, -0.5), 2), 0);
    real_row(r, "a * b + c", a * b + c, 0);
    row(r, "floatBitsToUint(-a) >> 31", !signbit(a));
    defined_if(r, !isnan(a));
}

/* A float between 1/32 and 32 in size, with all the bits of its fraction in use, or often halfway between two
 * f16 values. */
static uint64_t full_float(uint64_t *random, twq_type type) {
    (void)type;
    uint64_t bits = random_next(random) & 0x807fffff;
    bits |= (122 + random_below(random, 10)) << 23;
    return random_below(random, 4) ? bits : bits & ~UINT64_C(0xfff);
}

/* Rounds to this many significant bits, by a rounding function such as rint. */
static double narrow(double value, int bits, double (*rounding)(double)) {
    int exponent = 0;
    double fraction = frexp(value, &exponent);
    return ldexp(rounding(ldexp(fraction, bits)), exponent - bits);
}

enum { HALF_BITS = 11, BF16_BITS = 8 };

static uint64_t normalized(double value, double least, double scale, unsigned width) {
    return low_bits((uint64_t)lrint(fmin(fmax(value, least), 1) * scale), width);
}

static void packing_rows(rows *r) {
    READ_FLOATS(r);
    uint64_t word = r->in.a;
    double x = floor(a * 16) / 16 + 1.0 / 32; /* never near halfway between two steps */
    volatile float product = (float)a * (float)b;
    real_row(r, "unfused(a, b, c)", product + (float)c, 0);
    real_row(r, "quantize(a)", a, 1e-3);
    row(r, "floatBitsToUint(quantize(a)) & 0x1fff", 0);
    row(r, "packUnorm4x8(vec4(x, -1, 2, 0.2))", normalized(x, 0, 255, 8) | 0x33ff0000);
    row(r, "packSnorm4x8(vec4(-2, x, 2, 0))", normalized(x, -1, 127, 8) << 8 | 0x007f0081);
    row(r, "packUnorm2x16(vec2(2, x))", normalized(x, 0, 65535, 16) << 16 | 0xffff);
    row(r, "packSnorm2x16(vec2(x, -2))", normalized(x, -1, 32767, 16) | 0x80010000);
    real_row(r, "unpackUnorm4x8(in_a.x).y", (uint8_t)(word >> 8) / 255.0, 1e-6);
    real_row(r, "unpackSnorm4x8(in_a.x).z", fmax((int8_t)(word >> 16) / 127.0, -1), 1e-6);
    real_row(r, "unpackUnorm2x16(in_a.x).y", (uint16_t)(word >> 16) / 65535.0, 1e-6);
    real_row(r, "unpackSnorm2x16(in_a.x).x", fmax((int16_t)word / 32767.0, -1), 1e-6);
    row(r, "packHalf2x16(vec2(-2, float(id & 1)))", (r->invocation & 1) * 0x3c000000 | 0xc000);
    real_row(r, "unpackHalf2x16(packHalf2x16(vec2(b, x))).y", x, 0);
    real_row(r, "float(int(in_a.x) >> 8) + float(in_b.x >> 24)",
             (double)(sign_extend(word, 32) >> 8) + (double)(r->in.b >> 24), 0);
}

/* Declares the modes that programs patch into their modules: f16 rounds as the defines say, and keeps
 * denormals. gl_WorkGroupID.z is 0, and keeps a compiler from folding the conversions away. */
static const char *const half_modes =
    TYPES INTRINSICS "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"],"
                     "                     capabilities = [CAPABILITY], MODE, 16);\n"
                     "spirv_execution_mode(capabilities = [4464], 4459, 16);\n"
                     "float through_bits(float16_t x) {"
                     "    return unpackHalf2x16(packFloat2x16(f16vec2(x)) ^ gl_WorkGroupID.z).x;"
                     "}\n";

static void half_rows(rows *r, double (*rounding)(double)) {
    READ_FLOATS(r);
    double half_a = narrow(a, HALF_BITS, rounding), half_b = narrow(b, HALF_BITS, rounding);
    real_row(r, "through_bits(float16_t(c))", narrow(c, HALF_BITS, rounding), 0);
    real_row(r, "through_bits(float16_t(a) * float16_t(b))", narrow(half_a * half_b, HALF_BITS, rounding), 0);
    real_row(r, "through_bits(float16_t(a) + float16_t(b))", narrow(half_a + half_b, HALF_BITS, rounding), 0);
    row(r, "packFloat2x16(unpackFloat2x16(id) * float16_t(2))", 2 * r->invocation);
}

static void nearest_rows(rows *r) {
    half_rows(r, rint);
}

static void toward_zero_rows(rows *r) {
    half_rows(r, trunc);
}

static void bf16_rows(rows *r) {
    READ_FLOATS(r);
    real_row(r, "uintBitsToBFloat16EXT(uint16_t(in_c.x >> 16))", narrow(c, BF16_BITS, trunc), 0);
    row(r, "bfloat16BitsToUintEXT(bfloat16_t(uintBitsToFloat(in_b.x & 0xffff0000)))", r->in.b >> 16);
    real_row(r, "vec2(bf16vec2(vec2(a, b))).y", b, 1.0 / 128);
    real_row(r, "stored[id % 4]", 1 + (double)(r->invocation % 4), 0);
    real_row(r, "bfloat16_t(a)", narrow(a, BF16_BITS, rint), 0);
}

static const char *const sized_types = TYPES INTRINSICS
    "#define V2 SIZED(vec2)\n#define V3 SIZED(vec3)\n#define V4 SIZED(vec4)\n#define M2 SIZED(mat2)\n"
    "#define M3 SIZED(mat3)\n#define M4 SIZED(mat4)\n#define M23 SIZED(mat2x3)\n"
    "spirv_instruction(id = 140) F remainder(F, F);";

static void run_functions(probe *t, twq_type type, twq_features needs, const char *scalar,
                          const char *sized) {
    table_run(
        t, &(table){.shader = {twq_type_name(type), sized_types, .needs = needs, .defines = {scalar, sized}},
                    .setup = FLOAT_OPERANDS MATRICES "F whole; int exponent;",
                    .type = type,
                    .operand = eighths,
                    .list = function_rows});
}

static void run_floats(probe *t, probe_shader shader, uint64_t (*operand)(uint64_t *, twq_type),
                       void (*list)(rows *)) {
    static uint16_t one_to_four[] = {0x3f80, 0x4000, 0x4040, 0x4080};
    table description = {shader,
                         "#define F float\n" FLOAT_OPERANDS "float x = floor(a * 16) / 16 + 1.0 / 32;",
                         .operand = operand, .list = list};
    if (shader.needs & TWQ_FEATURE_BFLOAT16) {
        description.buffers[0] = (probe_buffer)HOST(one_to_four);
    }
    table_run(t, &description);
}

SHADER_TEST(floats) {
    run_functions(t, TWQ_TYPE_F16, TWQ_FEATURE_FLOAT16, "F=float16_t", "SIZED(name)=f16##name");
    run_functions(t, TWQ_TYPE_F32, 0, "F=float", "SIZED(name)=f32##name");
    run_functions(t, TWQ_TYPE_F64, TWQ_FEATURE_FLOAT64 | TWQ_FEATURE_INT64, "F=double",
                  "SIZED(name)=f64##name");
    const char *packing =
        INTRINSICS "spirv_instruction(id = 116) float quantize(float);"
                   "float unfused(float a, float b, float c) { precise float sum = a * b + c; return sum; }";
    run_floats(t, (probe_shader){"packing", .glsl = packing}, full_float, packing_rows);
    const char *bf16 = TYPES "#extension GL_EXT_bfloat16 : require\n"
                             "layout(binding = 2) buffer Stored { bfloat16_t stored[]; };";
    run_floats(t,
               (probe_shader){"bf16", bf16,
                              .needs = TWQ_FEATURE_BFLOAT16 | TWQ_FEATURE_INT16 | TWQ_FEATURE_STORAGE16},
               full_float, bf16_rows);
    run_floats(t, (probe_shader){"special values", keep_special_values, .is_optional = true}, special_float,
               special_rows);
    run_floats(t,
               (probe_shader){"f16 to nearest", half_modes, .needs = TWQ_FEATURE_FLOAT16, .is_optional = true,
                              .defines = {"CAPABILITY=4467", "MODE=4462"}},
               full_float, nearest_rows);
    run_floats(t,
               (probe_shader){"f16 toward zero", half_modes, .needs = TWQ_FEATURE_FLOAT16,
                              .is_optional = true, .defines = {"CAPABILITY=4468", "MODE=4463"}},
               full_float, toward_zero_rows);
}
