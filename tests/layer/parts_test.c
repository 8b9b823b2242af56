/* Tests devices that have a part of a feature, such as float atomics in buffers but not in shared memory. The
 * validation layer checks each module that reaches the driver against the pretended device. The shaders do
 * not run. */
#include "layer/forms.h"
#include "unit/shader_helpers.h"

LAYER_SUITE(parts);

/* The code of each shader begins on line 100. */
#define USE(extension) "#extension GL_" #extension " : require\n"
#define GLSL(extensions, code)                                                                            \
    "#version 450\n" USE(EXT_shader_explicit_arithmetic_types) USE(KHR_memory_scope_semantics) extensions \
        "layout(local_size_x = 8) in; layout(binding = 0) buffer B { uint x, y; };\n#line 100\n" code

#define ATOMIC_EXTENSIONS \
    USE(EXT_shader_atomic_int64) USE(EXT_shader_atomic_float) USE(EXT_shader_atomic_float2)
#define IN_BUFFER(type, call) \
    GLSL(ATOMIC_EXTENSIONS,   \
         "layout(binding = 1) buffer A { " type " a; }; void main() {\n" call "(a, " type "(x)); }")
#define IN_SHARED(type, call) \
    GLSL(ATOMIC_EXTENSIONS, "shared " type " a; void main() {\n" call "(a, " type "(x)); y = uint(a); }")

/* clang-format off */
#define MATRIX2(capability, instruction) \
    "OpCapability Shader OpCapability Float16 OpCapability VulkanMemoryModel OpCapability CooperativeMatrixKHR " \
    "OpCapability " capability " OpExtension \"SPV_KHR_cooperative_matrix\" " \
    "OpExtension \"SPV_NV_cooperative_matrix2\" OpMemoryModel Logical Vulkan OpEntryPoint GLCompute %main \"main\" " \
    "OpExecutionMode %main LocalSize 8 1 1 %file = OpString \"<glsl>\" " ASSEMBLY_TYPES \
    "%half = OpTypeFloat 16 %use_a = OpConstant %uint 0 %use_c = OpConstant %uint 2 %scope = OpConstant %uint 3 " \
    "%side = OpConstant %uint 8 %a = OpTypeCooperativeMatrixKHR %half %scope %side %side %use_a " \
    "%c = OpTypeCooperativeMatrixKHR %half %scope %side %side %use_c %sums = OpConstantNull %c " \
    "%binary = OpTypeFunction %half %half %half " ASSEMBLY_MAIN "OpLine %file 101 0 %made = " instruction \
    ASSEMBLY_END " %add = OpFunction %half None %binary %left = OpFunctionParameter %half " \
    "%right = OpFunctionParameter %half %body = OpLabel %sum = OpFAdd %half %left %right OpReturnValue %sum " \
    "OpFunctionEnd"
/* clang-format on */

/* One Vulkan feature, and a shader that uses it on line 101. */
typedef struct part {
    const char *name;
    VkStructureType type; /* of the struct that holds it */
    size_t offset;
    const char *code; /* GLSL or SPIR-V assembly */
} part;

#define PART(type, structure, name, glsl) \
    { #name, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(VkPhysicalDevice##structure, name), glsl }
#define V11(name, glsl) PART(VULKAN_1_1_FEATURES, Vulkan11Features, name, glsl)
#define V12(name, glsl) PART(VULKAN_1_2_FEATURES, Vulkan12Features, name, glsl)
#define FLOAT(name, glsl) PART(SHADER_ATOMIC_FLOAT_FEATURES_EXT, ShaderAtomicFloatFeaturesEXT, name, glsl)
#define FLOAT2(name, glsl) PART(SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, ShaderAtomicFloat2FeaturesEXT, name, glsl)
#define CLOCK(name, glsl) PART(SHADER_CLOCK_FEATURES_KHR, ShaderClockFeaturesKHR, name, glsl)
#define ROTATE(name, glsl) \
    PART(SHADER_SUBGROUP_ROTATE_FEATURES_KHR, ShaderSubgroupRotateFeaturesKHR, name, glsl)
#define NV2(name, glsl) PART(COOPERATIVE_MATRIX_2_FEATURES_NV, CooperativeMatrix2FeaturesNV, name, glsl)

/* A device that has one part of a feature, and lacks another. */
typedef struct split {
    twq_features feature;
    part present;
    part absent;
} split;

/* clang-format off */
#define BOTH_WAYS(feature, a, b) {TWQ_FEATURE_##feature, a, b}, {TWQ_FEATURE_##feature, b, a}
#define ATOMIC(feature, group, name, type, call) \
    BOTH_WAYS(feature, group(shaderBuffer##name, IN_BUFFER(type, call)), group(shaderShared##name, IN_SHARED(type, call)))

static const split splits[] = {
    ATOMIC(ATOMIC_INT64, V12, Int64Atomics, "uint64_t", "atomicAdd"),
    ATOMIC(ATOMIC_FLOAT16_ADD, FLOAT2, Float16AtomicAdd, "float16_t", "atomicAdd"),
    ATOMIC(ATOMIC_FLOAT32_ADD, FLOAT, Float32AtomicAdd, "float", "atomicAdd"),
    ATOMIC(ATOMIC_FLOAT64_ADD, FLOAT, Float64AtomicAdd, "double", "atomicAdd"),
    ATOMIC(ATOMIC_FLOAT16_MIN_MAX, FLOAT2, Float16AtomicMinMax, "float16_t", "atomicMin"),
    ATOMIC(ATOMIC_FLOAT32_MIN_MAX, FLOAT2, Float32AtomicMinMax, "float", "atomicMax"),
    ATOMIC(ATOMIC_FLOAT64_MIN_MAX, FLOAT2, Float64AtomicMinMax, "double", "atomicMin"),
    BOTH_WAYS(CLOCK,
        CLOCK(shaderSubgroupClock, GLSL(USE(ARB_shader_clock), "void main() {\nx = clock2x32ARB().x; }")),
        CLOCK(shaderDeviceClock,
              GLSL(USE(EXT_shader_realtime_clock), "void main() {\nx = clockRealtime2x32EXT().x; }"))),
    BOTH_WAYS(COOPERATIVE_MATRIX2,
        NV2(cooperativeMatrixReductions,
            MATRIX2("CooperativeMatrixReductionsNV", "OpCooperativeMatrixReduceNV %c %sums Row %add")),
        NV2(cooperativeMatrixConversions,
            MATRIX2("CooperativeMatrixConversionsNV", "OpCooperativeMatrixConvertNV %a %sums"))),
    {TWQ_FEATURE_SUBGROUP_ROTATE,
        ROTATE(shaderSubgroupRotate,
               GLSL(USE(KHR_shader_subgroup_rotate), "void main() {\nx = subgroupRotate(x, 1); }")),
        ROTATE(shaderSubgroupRotateClustered,
               GLSL(USE(KHR_shader_subgroup_rotate), "void main() {\nx = subgroupClusteredRotate(x, 1, 4); }"))},
    {TWQ_FEATURE_MEMORY_MODEL,
        V12(vulkanMemoryModel, GLSL("#pragma use_vulkan_memory_model\n",
            "void main() {\natomicAdd(x, 1, gl_ScopeQueueFamily, 0, 0); }")),
        V12(vulkanMemoryModelDeviceScope, GLSL("#pragma use_vulkan_memory_model\n",
            "void main() {\natomicAdd(x, 1, gl_ScopeDevice, 0, 0); }"))},
    {TWQ_FEATURE_STORAGE16,
        V11(storagePushConstant16,
            GLSL("", "layout(push_constant) uniform P { uint16_t p; }; void main() {\nx = p; }")),
        V11(storageBuffer16BitAccess,
            GLSL("", "layout(binding = 1) buffer A { uint16_t a; }; void main() {\nx = a; }"))},
    {TWQ_FEATURE_STORAGE8,
        V12(storagePushConstant8,
            GLSL("", "layout(push_constant) uniform P { uint8_t p; }; void main() {\nx = p; }")),
        V12(storageBuffer8BitAccess,
            GLSL("", "layout(binding = 1) buffer A { uint8_t a; }; void main() {\nx = a; }"))},
};
/* clang-format on */

static const split *current;

static void set_flag(const part *wanted, void *structure, VkStructureType type, VkBool32 value) {
    if (type == wanted->type) {
        memcpy((char *)structure + wanted->offset, &value, sizeof value);
    }
}

static void edit_split(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    set_flag(&current->present, structure, type, VK_TRUE);
    set_flag(&current->absent, structure, type, VK_FALSE);
}

static twq_status create_user(fixture *f, const part *used, shader_form form) {
    if (used->code[0] == '#') {
        return create_in_form(f, TWQ_DESC(twq_kernel_desc, .glsl = used->code), form, NULL);
    }
    bytes words = assemble(SPV_ENV_UNIVERSAL_1_6, used->code);
    twq_status status = create_in_form(
        f, TWQ_DESC(twq_kernel_desc, .spirv = words.data, .spirv_size = words.size), form, NULL);
    free(words.data);
    return status;
}

static void try_split(fixture *f) {
    char refusal[256];
    snprintf(refusal, sizeof refusal, "<glsl>:101: the shader needs %s (part of %s), which",
             current->absent.name, twq_feature_name(current->feature));
    cr_assert_not(f->info.features & current->feature, "%s is listed without %s",
                  twq_feature_name(current->feature), current->absent.name);
    for (shader_form form = 0; form < FORM_COUNT; form++) {
        OK(create_user(f, &current->present, form));
        FAILS(create_user(f, &current->absent, form), TWQ_ERROR_UNSUPPORTED, refusal);
    }
}

static void try_each_split(fixture *whole) {
    static const char *const extensions[] = {"VK_NV_cooperative_matrix2",     "VK_EXT_shader_atomic_float",
                                             "VK_EXT_shader_atomic_float2",   "VK_KHR_shader_clock",
                                             "VK_KHR_shader_subgroup_rotate", NULL};
    bool has_matrices = whole->info.matrix_shape_count > 0;
    script.extensions = has_matrices ? extensions : extensions + 1;
    script.edit = edit_split;
    for (current = splits; current < splits + COUNT(splits); current++) {
        if (current->feature == TWQ_FEATURE_COOPERATIVE_MATRIX2 && !has_matrices) {
            cr_log_info("skipped %s, for the device has no cooperative matrices", current->absent.name);
            continue;
        }
        twq_context *context = test_context_open();
        fixture f = fixture_open(context, "vulkan");
        try_split(&f);
        fixture_close(&f);
        test_context_close(context);
    }
    script.edit = NULL;
}

Test(parts, a_shader_is_refused_only_for_the_part_that_it_uses) {
    script.skips_shaders = true;
    pretend_run(try_each_split);
}

static void edit_uniform_control_flow(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR *maximal =
        EDITED(SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR);
    VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR *uniform =
        EDITED(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR);
    if (maximal) {
        maximal->shaderMaximalReconvergence = VK_FALSE;
    } else if (uniform) {
        uniform->shaderSubgroupUniformControlFlow = VK_TRUE;
    }
}

static void try_reconvergence(fixture *f) {
    const char *uniform = GLSL(USE(EXT_subgroup_uniform_control_flow),
                               "void main() [[subgroup_uniform_control_flow]] { x = 1; }");
    const char *maximal =
        GLSL(USE(EXT_maximal_reconvergence), "void main() [[maximally_reconverges]] { x = 1; }");
    cr_assert_not(f->info.features & TWQ_FEATURE_MAXIMAL_RECONVERGENCE);
    OK(create_in_form(f, TWQ_DESC(twq_kernel_desc, .glsl = uniform), FORM_SOURCE, NULL));
    FAILS(create_in_form(f, TWQ_DESC(twq_kernel_desc, .glsl = maximal), FORM_SOURCE, NULL),
          TWQ_ERROR_UNSUPPORTED, "shaderMaximalReconvergence (part of maximal_reconvergence)");
}

Test(parts, uniform_control_flow_needs_no_maximal_reconvergence) {
    static const char *const extensions[] = {"VK_KHR_shader_subgroup_uniform_control_flow", NULL};
    script.extensions = extensions;
    script.edit = edit_uniform_control_flow;
    script.skips_shaders = true;
    pretend_run(try_reconvergence);
}
