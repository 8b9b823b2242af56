/* Tests that float atomics follow the execution modes for denormals. */
#include "conformance/shaders/probe.h"

static const char glsl[] =
    "#version 450\n#extension GL_EXT_shader_atomic_float : require\n"
    "#extension GL_EXT_shader_atomic_float2 : require\n#extension GL_EXT_spirv_intrinsics : require\n"
    "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [CAPABILITY], MODE, 32);"
    "layout(binding = 0) buffer B { float sum, shared_sum, x; }; shared float cell;"
    "void main() { cell = sum; OPERATION(cell, x); shared_sum = cell; OPERATION(sum, x); }";

/* SPIR-V's numbers for the capability and the execution mode: DenormPreserve, and DenormFlushToZero. */
#define PRESERVE "CAPABILITY=4464", "MODE=4459"
#define FLUSH "CAPABILITY=4465", "MODE=4460"

SHADER_TEST(atomic_modes) {
    static const struct {
        const char *defines[3];
        twq_features needs;
        float start, x, expected;
    } cases[] = {
        {{PRESERVE, "OPERATION=atomicAdd"}, TWQ_FEATURE_ATOMIC_FLOAT32_ADD, 0x1p-140F, 0x1p-140F, 0x1p-139F},
        {{FLUSH, "OPERATION=atomicAdd"}, TWQ_FEATURE_ATOMIC_FLOAT32_ADD, 0x1.8p-126F, -0x1p-126F, 0},
        {{FLUSH, "OPERATION=atomicMax"}, TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX, -1, 0x1p-140F, 0},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        probe_shader shader = {
            .name = cases[i].defines[1],
            .glsl = glsl,
            .needs = cases[i].needs,
            .is_optional = true,
            .ptx_has = ".cas.",
            .ptx_lacks = "global.add.f32",
        };
        memcpy(shader.defines, cases[i].defines, sizeof cases[i].defines);
        float numbers[] = {cases[i].start, -1, cases[i].x};
        const float expected[] = {cases[i].expected, cases[i].expected, cases[i].x};
        if (probe_run(t, &shader, &(probe_launch){{1, 1, 1}, .buffers = {HOST(numbers)}})) {
            probe_expect_words(t, shader.name, numbers, expected, sizeof numbers);
        }
    }
}
