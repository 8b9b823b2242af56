/* Tests what GLSL leaves undefined and twinq defines. integers_test.c covers division, shifts and
 * saturation. */
#include <math.h>

#include "conformance/shaders/table.h"

#define TYPES "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
#define INTRINSICS "#extension GL_EXT_spirv_intrinsics : require\n"

/* A multiple of 0.5 from -3 to 3, or NaN. */
static uint64_t small_float(uint64_t *random, twq_type type) {
    (void)type;
    uint64_t choice = random_below(random, 14);
    return float_bits(choice == 13 ? NAN : ((float)choice - 6) / 2);
}

static const char *const function_declarations =
    TYPES INTRINSICS "spirv_instruction(id = 140) F remainder(F, F);\n"
                     "layout(constant_id = 0) const float REAL = 0.5;\n"
                     "layout(constant_id = 1) const int WHOLE = 2;\n"
                     "F raise(F x, F y) { return pow(x, y); }\n";

static void approximate_power_row(rows *r, const char *glsl, double x, double y, double close) {
    real_row(r, glsl, pow(x, y), close);
    /* The profile leaves the powers that are NaN undefined. Old lavapipe takes a NaN base for 0, and
     * SwiftShader gives a number for all of them. The other devices are held to NaN. */
    bool gives_number =
        (isnan(x) && probe_on_old_lavapipe(r->t)) || (isnan(pow(x, y)) && probe_on_swiftshader(r->t));
    defined_if(r, !isnan(y) && !gives_number);
}

static void power_rows(rows *r, double a, double b, double close) {
    real_row(r, "pow(a, F(2))", a * a, 0);
    real_row(r, "pow(a, F(3))", a * a * a, 0);
    real_row(r, "pow(a, F(6))", pow(a, 6), close);
    real_row(r, "pow(a, F(1))", a, 0);
    real_row(r, "pow(a, F(0))", 1, 0);
    real_row(r, "pow(a, F(-3))", pow(a, -3), close);
    approximate_power_row(r, "pow(a, F(2.5))", a, 2.5, close);
    approximate_power_row(r, "pow(a, F(-0.5))", a, -0.5, close);
    real_row(r, "pow(clamp(a, F(-1), F(1)), F(1001))", pow(fmin(fmax(a, -1), 1), 1001), close);
    real_row(r, "pow(clamp(a, F(-1), F(1)), F(6e4))", pow(fmin(fmax(a, -1), 1), 6e4), close);
    real_row(r, "pow(V2(b, a), V2(3)).y", a * a * a, 0);
    approximate_power_row(r, "pow(V2(b, a), V2(2.5, 3)).y", a, 3, close);
    real_row(r, "pow(a, F(REAL))", a * a * a, 0);
    real_row(r, "pow(V2(a), V2(-F(WHOLE + 1))).x", a * a, 0);
    approximate_power_row(r, "raise(a, F(5))", a, 5, close);
    approximate_power_row(r, "pow(a, b)", a, b, close);
    real_row(r, "pow(F(-1), F(id))", r->invocation % 2 ? -1 : 1, close);
}

static void function_rows(rows *r) {
    double a = bits_float((uint32_t)r->in.a);
    double b = bits_float((uint32_t)r->in.b);
    double c = bits_float((uint32_t)r->in.c);
    double close = r->of->type == TWQ_TYPE_F16 ? 3e-2 : 1e-5;
    double ramp = fmin(fmax((c - a) / (b - a), 0), 1);
    power_rows(r, a, b, close);
    real_row(r, "atan(a, b)", atan2(a, b), fmax(close, 1e-3));
    defined_if(r, !isnan(a + b));
    real_row(r, "min(a, b)", fmin(a, b), 0);
    real_row(r, "max(V2(a), V2(c, b)).y", fmax(a, b), 0);
    real_row(r, "clamp(a, b, c)", fmin(fmax(a, b), c), 0);
    real_row(r, "clamp(a, F(0), F(1))", fmin(fmax(a, 0), 1), 0);
    row(r, "clamp(int(a), int(id % 5), 2)",
        r->invocation % 5 > 2 ? 2 : (int)fmin(fmax(a, (double)(r->invocation % 5)), 2));
    real_row(r, "smoothstep(a, b, c)", ramp * ramp * (3 - 2 * ramp), close);
    defined_if(r, !isnan(a + b + c) && a != b);
    real_row(r, "tanh(a * F(2000))", tanh(a * 2000), 0);
    real_row(r, "mod(F(id + 1) * F(int(id % 5) - 2), F(id + 1))", 0, 0);
    real_row(r, "remainder(F(int(id) - 123), F(-41))", fmod((double)r->invocation - 123, 41), 0);
    real_row(r, "mod(F(id), F(-47))", -(double)((470 - r->invocation) % 47), 0);
    real_row(r, "mod(F(int(id) - 123), F(41))", (double)(r->invocation % 41), 0);
    real_row(r, "ldexp(a, (int(id % 3) - 1) * 1000000)",
             (float)ldexp(a, ((int)(r->invocation % 3) - 1) * 1000000), 0);
    defined_if(r, !isnan(a));
    row(r, "int(a * F(16384))", isnan(a) ? 0 : (int64_t)(a * 16384));
    row(r, "uint(a * F(6e4) * F(6e4) * F(6e4))", a > 0 ? UINT32_MAX : 0);
}

SHADER_TEST(defined_functions) {
    static const struct {
        twq_type type;
        twq_features needs;
        const char *scalar, *vector;
    } widths[] = {{TWQ_TYPE_F32, 0, "F=float", "V2=vec2"},
                  {TWQ_TYPE_F16, TWQ_FEATURE_FLOAT16, "F=float16_t", "V2=f16vec2"}};
    for (size_t i = 0; i < COUNT(widths); i++) {
        table_run(
            t, &(table){.shader = {twq_type_name(widths[i].type), function_declarations,
                                   .needs = widths[i].needs, .defines = {widths[i].scalar, widths[i].vector},
                                   .constants = {twq_real_constant(0, 3), twq_integer_constant(1, -3)},
                                   .constant_count = 2},
                        .setup = "F a = F(uintBitsToFloat(in_a.x)), b = F(uintBitsToFloat(in_b.x)),"
                                 "c = F(uintBitsToFloat(in_c.x));",
                        .type = widths[i].type,
                        .operand = small_float,
                        .list = function_rows});
    }
}

static const char *const constant_declarations =
    TYPES "layout(constant_id = 0) const S MINUS_ONE = S(5);\n"
          "layout(constant_id = 1) const S SIZE = S(1);\n"
          "layout(constant_id = 2) const S ZERO = S(1);\n"
          "layout(constant_id = 3) const S LEAST = S(1);\n"
          "const S2 PAIR = S2(MINUS_ONE, SIZE) % S2(SIZE, -7);\n"
          "const S2 QUOTIENTS = S2(SIZE, LEAST) / S2(ZERO, MINUS_ONE);\n";

static void constant_rows(rows *r) {
    unsigned width = (unsigned)twq_type_size(r->of->type) * 8;
    row(r, "MINUS_ONE % SIZE", 95);
    row(r, "(MINUS_ONE * S(3)) % (SIZE + S(4))", 97);
    row(r, "MINUS_ONE % S(64)", 63);
    row(r, "SIZE % S(-7)", -2);
    row(r, "SIZE / ZERO", 96);
    row(r, "SIZE % ZERO", 0);
    row(r, "U(SIZE) / U(ZERO)", 96);
    row(r, "LEAST / MINUS_ONE", UINT64_C(1) << (width - 1));
    row(r, "LEAST % MINUS_ONE", 0);
    row(r, "S(3) << (SIZE + S(33))", 6);
    row(r, "LEAST >> MINUS_ONE", -1);
    row(r, "PAIR.x", 95);
    row(r, "PAIR.y", -2);
    row(r, "QUOTIENTS.x", 96);
    row(r, "QUOTIENTS.y", UINT64_C(1) << (width - 1));
    row(r, "(S(id % 100) - S(96)) % SIZE", r->invocation % 100 % 96);
}

SHADER_TEST(defined_constants) {
    static const struct {
        twq_type type;
        twq_features needs;
        int64_t least;
        const char *defines[3];
    } widths[] = {
        {TWQ_TYPE_U16, TWQ_FEATURE_INT16, INT16_MIN, {"S=int16_t", "U=uint16_t", "S2=i16vec2"}},
        {TWQ_TYPE_U32, 0, INT32_MIN, {"S=int", "U=uint", "S2=ivec2"}},
        {TWQ_TYPE_U64, TWQ_FEATURE_INT64, INT64_MIN, {"S=int64_t", "U=uint64_t", "S2=i64vec2"}},
    };
    for (size_t i = 0; i < COUNT(widths); i++) {
        table constants = {
            .shader = {twq_type_name(widths[i].type), constant_declarations, .needs = widths[i].needs,
                       .constants = {twq_integer_constant(0, -1), twq_integer_constant(1, 96),
                                     twq_integer_constant(2, 0), twq_integer_constant(3, widths[i].least)},
                       .constant_count = 4},
            .type = widths[i].type,
            .list = constant_rows};
        memcpy(constants.shader.defines, widths[i].defines, sizeof widths[i].defines);
        table_run(t, &constants);
    }
}

static void wide_rows(rows *r) {
    int64_t exponent = (int64_t)(r->invocation % 3 - 1) * (INT64_C(1) << 32) + 1;
    double to_half = 2048 + 2 * rint((double)r->invocation / 8);
    double far = exponent < 0 ? 0 : INFINITY;
    real_row(r, "scale(3.0, exponent)", exponent == 1 ? 6 : far, 0);
    real_row(r, "scale(dvec2(1, 3), i64vec2(exponent)).y", exponent == 1 ? 6 : far, 0);
    real_row(r, "scale(3.0, int16_t(id % 5) - 2s)", ldexp(3, (int)(r->invocation % 5) - 2), 0);
    real_row(r, "scale(tiny, 200l + id % 2)", ldexp(1, 100 + (int)(r->invocation % 2)), 0);
    row(r, "int(double(exponent))", exponent == 1 ? 1 : (exponent < 0 ? INT32_MIN : INT32_MAX));
    row(r, "double(float(1.0lf + double(id) * 1e-12lf)) == 1.0lf", true);
    real_row(r, "float(float16_t(2048.0 + float(id) / 4))", to_half, 0);
    real_row(r, "unpackHalf2x16(packHalf2x16(vec2(2048.0 + float(id) / 4))).y", to_half, 0);
    real_row(r, "vec3(f16vec3(vec3(1, 2, 2048.0 + float(id) / 4))).z", to_half, 0);
    real_row(r, "vec4(f16vec4(vec4(1, 2, 3, 2048.0 + float(id) / 4))).w", to_half, 0);
    real_row(r, "vec2(f16vec2(vec2(1, 2048.0 + float(id) / 4))).y", to_half, 0);
    real_row(r, "float16_t(THIRD)", 0x1.558p-2, 0);
    real_row(r, "f16vec2(vec2(1, THIRD)).y", 0x1.558p-2, 0);
}

SHADER_TEST(defined_widths) {
    const char *declarations =
        TYPES INTRINSICS "#define LDEXP spirv_instruction(set = \"GLSL.std.450\", id = 53)\n"
                         "LDEXP float scale(float, int64_t);\n"
                         "LDEXP dvec2 scale(dvec2, i64vec2);\n"
                         "LDEXP float scale(float, int16_t);\n"
                         "layout(constant_id = 0) const float THIRD = 0.33345;\n";
    table_run(t, &(table){.shader = {"other widths", declarations,
                                     .needs = TWQ_FEATURE_INT16 | TWQ_FEATURE_INT64 | TWQ_FEATURE_FLOAT16 |
                                              TWQ_FEATURE_FLOAT64},
                          .setup = "int64_t exponent = (int64_t(id % 3) - 1 << 32) + 1;"
                                   "float tiny = uintBitsToFloat(27 << 23 | gl_WorkGroupID.y);",
                          .list = wide_rows});
}

static double nearest_bf16(long double value) {
    int exponent = 0;
    long double fraction = frexpl(value, &exponent);
    return (float)ldexpl(rintl(ldexpl(fraction, 8)), exponent - 8);
}

/* An integer of any magnitude that is often halfway between two bf16 values, or 1 away from that. */
static uint64_t near_a_tie(uint64_t *random, twq_type type) {
    (void)type;
    uint64_t value =
        ((256 + random_below(random, 256)) << random_below(random, 55)) + random_below(random, 3) - 1;
    return random_below(random, 2) ? value : -value;
}

static void bf16_rows(rows *r) {
    uint64_t a = r->in.a;
    int64_t sa = (int64_t)a;
    const float edges[] = {NAN, INFINITY, -INFINITY, INFINITY, NAN};
    real_row(r, "bfloat16_t(float(sa))", nearest_bf16((float)sa), 0);
    real_row(r, "bf16vec3(vec3(1, float(sa), 2)).y", nearest_bf16((float)sa), 0);
    real_row(r, "bfloat16_t(double(sa))", nearest_bf16((double)sa), 0);
    real_row(r, "bfloat16_t(float16_t(id + 900))", nearest_bf16(r->invocation + 900), 0);
    real_row(r, "from_integer(sa)", nearest_bf16(sa), 0);
    real_row(r, "from_integer(uint64_t(sa))", nearest_bf16(a), 0);
    real_row(r, "from_integer(int(sa))", nearest_bf16((int32_t)a), 0);
    real_row(r, "from_integer(int16_t(sa))", nearest_bf16((int16_t)a), 0);
    real_row(r, "bfloat16_t(uintBitsToFloat(EDGES[id % 5]))", edges[r->invocation % 5], 0);
    real_row(r, "bfloat16_t(GIVEN)", 1.0078125, 0);
    row(r, "uint(bfloat16_t(float(sa)))", (uint64_t)fmin(fmax(nearest_bf16((float)sa), 0), UINT32_MAX));
}

SHADER_TEST(defined_bf16) {
    const char *declarations = TYPES INTRINSICS
        "#extension GL_EXT_bfloat16 : require\n"
        "#define FROM(type, code) spirv_instruction(id = code) bfloat16_t from_integer(type);\n"
        "FROM(int64_t, 111) FROM(uint64_t, 112) FROM(int, 111) FROM(int16_t, 111)\n"
        "const uint EDGES[] = {0x7f800001, 0x7f800000, 0xff800000, 0x7f7fffff, 0xffffffff};\n"
        "layout(constant_id = 0) const float GIVEN = 1.005859375;\n";
    table_run(t, &(table){.shader = {"rounding to bf16", declarations,
                                     .needs = TWQ_FEATURE_BFLOAT16 | TWQ_FEATURE_INT16 | TWQ_FEATURE_INT64 |
                                              TWQ_FEATURE_FLOAT16 | TWQ_FEATURE_FLOAT64},
                          .setup = "int64_t sa = int64_t(packUint2x32(in_a));",
                          .operand = near_a_tie,
                          .list = bf16_rows});
}

EMBEDDED_TEXT(bfloat_matrix_text);

SHADER_TEST(defined_bf16_matrix) {
    float wide[256];
    uint16_t narrow[COUNT(wide)], expected[COUNT(wide)];
    for (size_t i = 0; i < COUNT(wide); i++) {
        wide[i] = i == 0 ? -INFINITY : 1000 + (float)i;
        expected[i] = (uint16_t)(float_bits((float)nearest_bf16(wide[i])) >> 16);
    }
    const probe_shader shader = {"a matrix of bf16", .glsl = bfloat_matrix_text,
                                 .needs = TWQ_FEATURE_BFLOAT16 | TWQ_FEATURE_COOPERATIVE_MATRIX2};
    if (probe_run(t, &shader, &(probe_launch){{1, 1, 1}, .buffers = {HOST(wide), HOST(narrow)}})) {
        probe_expect_words(t, shader.name, narrow, expected, sizeof narrow);
    }
}
