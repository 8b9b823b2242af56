/* Tests that a device with no optional feature runs the shaders that declare features and do not use them. */
#include "layer/forms.h"
#include "unit/shader_helpers.h"

LAYER_SUITE(unused);

/* A statement that needs a feature, with its extension and its declarations, and the words of its refusal. */
typedef struct optional_code {
    const char *extension;
    const char *declarations;
    const char *statement;
    const char *refusal;
} optional_code;

#define TYPES "EXT_shader_explicit_arithmetic_types"
#define EXTRA(members) "layout(binding = 0) buffer Extra { " members " };"

static const optional_code optional[] = {
    {TYPES, "#line 7\nuint third(uint v) { return uint(double(v) / 3); }", "x = third(x);", "lacks float64"},
    {TYPES, "", "uint64_t wide = x; x = uint(wide * x >> 32);", "lacks int64"},
    {TYPES, "", "float16_t h = float16_t(x); x = uint(h * h);", "lacks float16"},
    {TYPES, "", "x = uint(int8_t(x) * int8_t(x));", "lacks int8"},
    {TYPES, "", "x = uint(int16_t(x) * int16_t(x));", "lacks int16"},
    {"EXT_shader_16bit_storage", EXTRA("uint16_t e;"), "x = uint(e);", "(part of storage16)"},
    {"EXT_shader_8bit_storage", EXTRA("uint8_t e;"), "x = uint(e);", "(part of storage8)"},
    {"EXT_shader_atomic_float", EXTRA("float e;"), "atomicAdd(e, 1.0);", "(part of atomic_float32_add)"},
    {"EXT_shader_atomic_float2", "shared float s;", "atomicMin(s, 1.0);", "(part of atomic_float32_min_max)"},
    {"ARB_shader_clock", "", "x = clock2x32ARB().x;", "(part of clock)"},
    {"KHR_shader_subgroup_vote", "", "x = uint(subgroupAny(x > 1));", "lacks subgroup_vote"},
    {"KHR_shader_subgroup_arithmetic", "", "x = subgroupAdd(x);", "lacks subgroup_arithmetic"},
    {"KHR_shader_subgroup_ballot", "", "x = gl_SubgroupLtMask.x;", "lacks subgroup_ballot"},
    {"KHR_shader_subgroup_shuffle", "", "x = subgroupShuffleXor(x, 1);", "lacks subgroup_shuffle"},
    {"KHR_shader_subgroup_shuffle_relative", "", "x = subgroupShuffleUp(x, 1);",
     "lacks subgroup_shuffle_relative"},
    {"KHR_shader_subgroup_clustered", "", "x = subgroupClusteredAdd(x, 2);", "subgroup_clustered"},
    {"KHR_shader_subgroup_quad", "", "x = subgroupQuadSwapVertical(x);", "lacks subgroup_quad"},
    {"KHR_shader_subgroup_rotate", "", "x = subgroupRotate(x, 1);", "(part of subgroup_rotate)"},
    {"NV_shader_sm_builtins", "", "x = gl_SMIDNV;", "lacks sm_ids"},
    {"EXT_buffer_reference_uvec2", "layout(buffer_reference) buffer Link { uint value; };",
     "x = Link(uvec2(x)).value;", "lacks addresses"},
    {"EXT_nonuniform_qualifier", "layout(binding = 0) buffer Many { uint e; } many[1];",
     "x = many[nonuniformEXT(x)].e;", "shaderStorageBufferArrayNonUniformIndexing"},
};

/* Launches a kernel whose slot 1 holds 40, and returns what it leaves there. */
static uint32_t run(fixture *f, twq_kernel *kernel) {
    const twq_range bindings[] = {twq_whole(make_buffer(f, NULL, 16)),
                                  twq_whole(make_buffer(f, &(uint32_t){40}, sizeof(uint32_t)))};
    OK(twq_launch(f->queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = COUNT(bindings))));
    twq_kernel_destroy(kernel);
    return read_word(f->queue, bindings[1].buffer, 0);
}

static void try_branch(fixture *f, const optional_code *code) {
    char glsl[1024];
    snprintf(glsl, sizeof glsl,
             "#version 450\n#extension GL_%s : require\n#extension GL_KHR_shader_subgroup_basic : require\n"
             "layout(constant_id = 0) const int MODE = 0; layout(binding = 1) buffer B { uint x; };\n"
             "%s\n"
             "void main() { if (MODE > 0) {\n%s\n} else { x += subgroupElect() ? 2 : 0; } }",
             code->extension, code->declarations, code->statement);
    for (shader_form form = 0; form < FORM_COUNT; form++) {
        twq_constant mode = twq_integer_constant(0, 0);
        const twq_kernel_desc *desc =
            TWQ_DESC(twq_kernel_desc, .glsl = glsl, .constants = &mode, .constant_count = 1);
        twq_kernel *kernel = NULL;
        twq_kernel_info info = {.struct_size = sizeof info};
        OK(create_in_form(f, desc, form, &kernel));
        OK(twq_kernel_get_info(kernel, &info));
        cr_assert_eq(info.features & ~f->info.features, 0, "%s", code->statement);
        cr_assert_eq(run(f, kernel), 42, "%s", code->statement);

        mode = twq_integer_constant(0, 1);
        FAILS(create_in_form(f, desc, form, NULL), TWQ_ERROR_UNSUPPORTED, code->refusal);
        cr_assert_not_null(strstr(twq_last_error(), "<glsl>:7: "), "%s", twq_last_error());
    }
}

static void try_each_branch(fixture *f) {
    for (size_t i = 0; i < COUNT(optional); i++) {
        try_branch(f, &optional[i]);
    }
}

Test(unused, a_branch_that_a_constant_rules_out_needs_nothing) {
    script.bare = true;
    pretend_run(try_each_branch);
}

/* The second line is outside twinq's profile, and the shader has no doubles for its mode to apply to. */
static const char lavish_assembly[] =
    "OpCapability Shader OpCapability Int64Atomics OpCapability Float64 OpCapability VariablePointers "
    "OpCapability ImageQuery OpCapability Geometry OpCapability GroupNonUniformPartitionedNV "
    "OpCapability UniformAndStorageBuffer16BitAccess OpCapability GroupNonUniformArithmetic "
    "OpCapability ShaderClockKHR OpCapability AtomicFloat32AddEXT OpCapability DenormFlushToZero "
    "OpCapability PhysicalStorageBufferAddresses "
    "OpExtension \"SPV_KHR_shader_clock\" OpExtension \"SPV_EXT_shader_atomic_float_add\" "
    "OpExtension \"SPV_NV_shader_subgroup_partitioned\" "
    "OpMemoryModel PhysicalStorageBuffer64 GLSL450 OpEntryPoint GLCompute %main \"main\" "
    "%buffer " ASSEMBLY_SIZE
    "OpExecutionMode %main DenormFlushToZero 64 OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 "
    "OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 1 " ASSEMBLY_TYPES
    "%double = OpTypeFloat 64 %zero = OpConstant %uint 0 %block = OpTypeStruct %uint "
    "%to_block = OpTypePointer StorageBuffer %block %to_word = OpTypePointer StorageBuffer %uint "
    "%buffer = OpVariable %to_block StorageBuffer " ASSEMBLY_MAIN
    "%word = OpAccessChain %to_word %buffer %zero %old = OpAtomicIAdd %uint %word %one %zero "
    "%one" ASSEMBLY_END;

static void try_lavish_module(fixture *f) {
    bytes words = assemble(SPV_ENV_UNIVERSAL_1_5, lavish_assembly);
    for (shader_form form = 0; form < FORM_COUNT; form++) {
        twq_kernel *kernel = NULL;
        OK(create_in_form(f, TWQ_DESC(twq_kernel_desc, .spirv = words.data, .spirv_size = words.size), form,
                          &kernel));
        cr_assert_eq(run(f, kernel), 41);
    }
    free(words.data);
}

Test(unused, capabilities_that_are_only_declared_need_nothing) {
    script.bare = true;
    pretend_run(try_lavish_module);
}
