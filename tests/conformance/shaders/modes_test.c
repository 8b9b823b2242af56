/* Tests the execution modes for rounding and denormals, in the instructions where the translator could easily
 * miss them. */
#include <float.h>

#include "conformance/shaders/table.h"

/* Declares an execution mode by its SPIR-V numbers. glslang keeps only one width for each mode, so each width
 * has a shader of its own. */
#define MODE(capability, mode, width)                                                              \
    "#extension GL_EXT_spirv_intrinsics : require\n"                                               \
    "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [" #capability \
    "], " #mode ", " #width ");"
#define TOWARD_ZERO(width) MODE(4468, 4463, width)
#define FLUSHED(width) MODE(4465, 4460, width)

static void toward_zero_rows(rows *r) {
    row(r, "floatBitsToUint(fract(-1e-9 * one))", float_bits(1) - 1);
    row(r, "floatBitsToUint(ldexp(one, 200))", float_bits(FLT_MAX));
    row(r, "floatBitsToUint(ldexp(one * 3, -3))", float_bits(0.375F));
}

static void halves_toward_zero_rows(rows *r) {
    row(r, "packHalf2x16(vec2(1.00073 * one, 1e6 * one))", 0x7bff3c00);
}

static void flushed_half_rows(rows *r) {
    row(r, "floatBitsToUint(unpackHalf2x16(0x04000001 * uint(one)).x)", 0);
    row(r, "floatBitsToUint(unpackHalf2x16(0x04000001 * uint(one)).y)", float_bits(0x1p-14F));
}

static void flushed_double_rows(rows *r) {
    row(r, "unpackDouble2x32(packDouble2x32(uvec2(one, 0))).x", 0);
}

/* The product is just below 1 and rounds to 1. If it were fused with the subtraction in fract or modf, the
 * fraction would be negative. */
static void fraction_rows(rows *r) {
    row(r, "fract((one + 1.0 / 8192) * (one - 1.0 / 8192)) >= 0", true);
    row(r, "modf((one + 1.0 / 8192) * (one - 1.0 / 8192), whole) >= 0", true);
}

/* On Vulkan the modes are up to the driver, so these shaders run only on CUDA. */
SHADER_TEST(float_modes) {
    const table tables[] = {
        {.shader = {"f32 toward zero", .glsl = TOWARD_ZERO(32)}, .list = toward_zero_rows},
        {.shader = {"f16 toward zero", .glsl = TOWARD_ZERO(16)}, .list = halves_toward_zero_rows},
        {.shader = {"f16 flushed", .glsl = FLUSHED(16)}, .list = flushed_half_rows},
        {.shader = {"f64 flushed", .glsl = FLUSHED(64), .needs = TWQ_FEATURE_FLOAT64},
         .list = flushed_double_rows},
        {.shader = {.name = "fractions"}, .list = fraction_rows},
    };
    for (size_t i = 0; i < COUNT(tables) && probe_on_cuda(t); i++) {
        table description = tables[i];
        description.setup = "float one = float(gl_NumWorkGroups.y), whole;";
        table_run(t, &description);
    }
}
