/* Tests OpFmaKHR, on operands for which rounding twice gives another result than rounding once. */
#include <math.h>

#include "conformance/shaders/probe.h"

enum { CASES = 256 };

/* Each invocation computes a * b + c as a scalar and in a vector, and then uses the result in another. */
static const char glsl[] =
    "#version 450\n#extension GL_EXT_spirv_intrinsics : require\n"
    "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
    "#define FUSED spirv_instruction(extensions = [\"SPV_KHR_fma\"], capabilities = [6030], id = 4427)\n"
    "FUSED T fused(T a, T b, T c); FUSED V fused(V a, V b, V c);"
    "layout(local_size_x = 64) in; struct Case { T a, b, c, scalar, component, chained; };"
    "layout(binding = 0) buffer Cases { Case cases[]; };"
    "void main() {"
    "    uint i = gl_GlobalInvocationID.x; T a = cases[i].a, b = cases[i].b, c = cases[i].c;"
    "    T once = fused(a, b, c); cases[i].scalar = once;"
    "    cases[i].component = fused(V(c, a, b), V(a, b, c), V(b, c, a)).y;"
    "    cases[i].chained = fused(-a, b, once);"
    "}";

enum { A, B, C, SCALAR, COMPONENT, CHAINED, FIELDS };

typedef struct width {
    twq_type type;
    int digits;
    const char *defines[2];
    twq_features needs;
} width;

static double round_to(double value, int digits) {
    int exponent = 0;
    double fraction = frexp(value, &exponent);
    return ldexp(nearbyint(ldexp(fraction, digits)), exponent - digits);
}

/* A double holds the exact result for the f16 operands of this test. */
static double fused(const width *of, double a, double b, double c) {
    if (of->type == TWQ_TYPE_F32) {
        return fmaf((float)a, (float)b, (float)c);
    }
    return round_to(fma(a, b, c), of->digits);
}

/* An f16 here is zero or normal. */
static void put(const width *of, void *cases, size_t index, double value) {
    uint32_t bits = float_bits((float)value);
    if (of->type == TWQ_TYPE_F64) {
        ((double *)cases)[index] = value;
    } else if (of->type == TWQ_TYPE_F32) {
        ((uint32_t *)cases)[index] = bits;
    } else {
        uint32_t magnitude = value == 0 ? 0 : ((bits & INT32_MAX) - ((127 - 15) << 23)) >> 13;
        ((uint16_t *)cases)[index] = (uint16_t)((bits >> 16 & 0x8000) | magnitude);
    }
}

static void try_width(probe *t, const width *of) {
    static double cases[CASES * FIELDS], expected[CASES * FIELDS];
    uint64_t random = 1;
    double unit = ldexp(1, 1 - of->digits);
    for (size_t i = 0; i < CASES; i++) {
        /* An odd number of units times 1.5 is a tie, which an addend far below it has to break. */
        bool is_tie = i % 2;
        double steps = (double)random_below(&random, UINT64_C(1) << (of->digits - 4));
        double a = (1 + (2 * steps + 1) * unit) * (i & 2 ? -1024 : 1024);
        double b = is_tie ? 24 : 16 + steps * 48 * unit;
        double c = is_tie ? ldexp(i & 4 ? -1 : 1, of->digits > 11 ? -70 : -13) : -round_to(a * b, of->digits);
        double once = fused(of, a, b, c);
        const double values[FIELDS] = {a, b, c, once, once, fused(of, -a, b, once)};
        for (size_t field = 0; field < FIELDS; field++) {
            put(of, cases, i * FIELDS + field, field < SCALAR ? values[field] : 0);
            put(of, expected, i * FIELDS + field, values[field]);
        }
    }
    size_t size = twq_type_size(of->type) * CASES * FIELDS;
    /* A device without the whole feature may still have it for this type, and all have it for f16. */
    const probe_shader shader = {of->defines[0], .glsl = glsl, .defines = {of->defines[0], of->defines[1]},
                                 .needs = of->needs,
                                 .is_optional = !probe_has(t, TWQ_FEATURE_FMA) && of->type == TWQ_TYPE_F64};
    if (probe_run(t, &shader, &(probe_launch){{CASES / 64, 1, 1}, .buffers = {{cases, size}}})) {
        probe_expect_words(t, shader.name, cases, expected, size);
    }
}

SHADER_TEST(fma_rounds_once) {
    const width widths[] = {
        {TWQ_TYPE_F16, 11, {"T=float16_t", "V=f16vec3"}, TWQ_FEATURE_FLOAT16 | TWQ_FEATURE_STORAGE16},
        {TWQ_TYPE_F32, 24, {"T=float", "V=vec3"}, probe_has(t, TWQ_FEATURE_FMA) ? 0 : TWQ_FEATURE_FLOAT64},
        {TWQ_TYPE_F64, 53, {"T=double", "V=dvec3"}, TWQ_FEATURE_FLOAT64},
    };
    snprintf(t->lacking, sizeof t->lacking, "this build's SDK lacks SPV_KHR_fma");
    for (size_t i = 0; i < COUNT(widths) && GLSLANG_IS_AT_LEAST(16, 1); i++) {
        try_width(t, &widths[i]);
    }
}
