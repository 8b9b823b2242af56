/* Tests forms that only other compilers than glslang write, and a float mode that a program may patch into a
 * module. */
#include "conformance/shaders/probe.h"

EMBEDDED_TEXT(rare_text);
EMBEDDED_TEXT(aliased_blocks_text);

/* Halves two floats under the execution mode DenormFlushToZero. */
static const char flushing[] =
    "OpCapability Shader OpCapability DenormFlushToZero OpExtension \"SPV_KHR_float_controls\" "
    "OpExtension \"SPV_KHR_storage_buffer_storage_class\" OpMemoryModel Logical GLSL450 "
    "OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1 "
    "OpExecutionMode %main DenormFlushToZero 32 OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 "
    "OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0 "
    "%void = OpTypeVoid %signature = OpTypeFunction %void %float = OpTypeFloat 32 %uint = OpTypeInt 32 0 "
    "%vec2 = OpTypeVector %float 2 %zero = OpConstant %uint 0 %half = OpConstant %float 0.5 "
    "%block = OpTypeStruct %vec2 %block_pointer = OpTypePointer StorageBuffer %block "
    "%pointer = OpTypePointer StorageBuffer %vec2 %buffer = OpVariable %block_pointer StorageBuffer "
    "%main = OpFunction %void None %signature %start = OpLabel %place = OpAccessChain %pointer %buffer %zero "
    "%loaded = OpLoad %vec2 %place %halved = OpVectorTimesScalar %vec2 %loaded %half OpStore %place %halved "
    "OpReturn OpFunctionEnd";

static void try_rare(probe *t, uint32_t integer, uint32_t met, uint32_t merged) {
    uint32_t words[14] = {integer, float_bits(-6.5F), float_bits(1.0F + 0x1p-10F), 1};
    if (!probe_run(t,
                   &(probe_shader){"rare instructions", .assembly = rare_text, .needs = TWQ_FEATURE_FLOAT64},
                   &(probe_launch){{1, 1, 1}, .buffers = {HOST(words)}})) {
        return;
    }
    const uint32_t numbers[] = {integer % 4, float_bits(-2.5F), words[2], float_bits(1.5F)};
    probe_expect_words(t, "rare arithmetic", words + 4, numbers, sizeof numbers);
    probe_expect_words(t, "run-time components", words + 12, (uint32_t[]){7, integer}, 2 * sizeof integer);
    /* lavapipe and the optimiser both get this wrong. */
    if (probe_on_cuda(t) && !t->optimized) {
        probe_expect_words(t, "an early join", words + 8, (uint32_t[]){met, merged}, 2 * sizeof met);
    }
}

SHADER_TEST(rare_forms) {
    /* Old lavapipe cannot compile the early join in rare.spvasm. */
    if (!probe_on_old_lavapipe(t)) {
        try_rare(t, 11, 5, 3);
        try_rare(t, 14, 0, 2);
    }

    float numbers[] = {0x1p-126F, 0x1p-125F};
    const float expected[] = {0, 0x1p-126F};
    if (probe_run(t, &(probe_shader){"flushed denormals", .assembly = flushing, .is_optional = true},
                  &(probe_launch){{1, 1, 1}, .buffers = {HOST(numbers)}})) {
        probe_expect_words(t, "flushed denormals", numbers, expected, sizeof numbers);
    }
}

SHADER_TEST(one_zeroed_block_zeroes_its_aliases) {
    const probe_shader shader = {
        "aliased blocks", .assembly = aliased_blocks_text,
        .needs = TWQ_FEATURE_ZEROED_SHARED_MEMORY | TWQ_FEATURE_ALIASED_SHARED_MEMORY, .ptx_has = "bar.sync"};
    uint32_t found = 0;
    if (probe_run(t, &shader, &(probe_launch){{16384, 1, 1}, .buffers = {HOST(found)}})) {
        cr_expect_eq(found, 1, "%s: found %#x", probe_describe(t), found);
    }
}
