/* Which shaders a device can run. */
#include "vulkan/profile.h"

#include <spirv/unified1/spirv.h>

enum { SPIRV_VERSION_WORD = 1, SPIRV_HEADER_WORDS = 5, SPIRV_1_6 = 0x10600 };

static bool has_matrix2(const VkPhysicalDeviceCooperativeMatrix2FeaturesNV *matrix2) {
    return matrix2->cooperativeMatrixWorkgroupScope && matrix2->cooperativeMatrixFlexibleDimensions &&
           matrix2->cooperativeMatrixReductions && matrix2->cooperativeMatrixConversions &&
           matrix2->cooperativeMatrixPerElementOperations && matrix2->cooperativeMatrixTensorAddressing &&
           matrix2->cooperativeMatrixBlockLoads;
}

twq_features vulkan_shader_features(const vulkan_physical *physical) {
    const vulkan_features *on = &physical->features;
    const VkPhysicalDeviceShaderAtomicFloatFeaturesEXT *atomic = &on->atomic_float;
    const VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT *atomic2 = &on->atomic_float2;
    VkSubgroupFeatureFlags subgroup = physical->v11.subgroupSupportedOperations;
    bool matrices = physical->described.info.matrix_shape_count > 0;
    const struct {
        twq_features bit;
        bool present;
    } parts[] = {
        {TWQ_FEATURE_FLOAT16, on->v12.shaderFloat16},
        {TWQ_FEATURE_BFLOAT16, on->bfloat16.shaderBFloat16Type},
        {TWQ_FEATURE_FLOAT64, on->v10.features.shaderFloat64},
        {TWQ_FEATURE_INT8, on->v12.shaderInt8},
        {TWQ_FEATURE_INT16, on->v10.features.shaderInt16},
        {TWQ_FEATURE_INT64, on->v10.features.shaderInt64},
        {TWQ_FEATURE_STORAGE8, on->v12.storageBuffer8BitAccess},
        {TWQ_FEATURE_STORAGE16, on->v11.storageBuffer16BitAccess},
        {TWQ_FEATURE_SCALAR_LAYOUT, on->v12.scalarBlockLayout},
        {TWQ_FEATURE_ADDRESSES, on->v12.bufferDeviceAddress},
        {TWQ_FEATURE_MEMORY_MODEL, on->v12.vulkanMemoryModel && on->v12.vulkanMemoryModelDeviceScope},
        {TWQ_FEATURE_INTEGER_DOT, on->integer_dot.shaderIntegerDotProduct},
        {TWQ_FEATURE_ATOMIC_INT64, on->v12.shaderBufferInt64Atomics && on->v12.shaderSharedInt64Atomics},
        {TWQ_FEATURE_ATOMIC_FLOAT32_ADD,
         atomic->shaderBufferFloat32AtomicAdd && atomic->shaderSharedFloat32AtomicAdd},
        {TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX,
         atomic2->shaderBufferFloat32AtomicMinMax && atomic2->shaderSharedFloat32AtomicMinMax},
        {TWQ_FEATURE_ATOMIC_FLOAT64_ADD,
         atomic->shaderBufferFloat64AtomicAdd && atomic->shaderSharedFloat64AtomicAdd},
        {TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX,
         atomic2->shaderBufferFloat64AtomicMinMax && atomic2->shaderSharedFloat64AtomicMinMax},
        {TWQ_FEATURE_ATOMIC_FLOAT16_ADD,
         atomic2->shaderBufferFloat16AtomicAdd && atomic2->shaderSharedFloat16AtomicAdd},
        {TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX,
         atomic2->shaderBufferFloat16AtomicMinMax && atomic2->shaderSharedFloat16AtomicMinMax},
        {TWQ_FEATURE_SUBGROUP_VOTE, subgroup & VK_SUBGROUP_FEATURE_VOTE_BIT},
        {TWQ_FEATURE_SUBGROUP_ARITHMETIC, subgroup & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT},
        {TWQ_FEATURE_SUBGROUP_BALLOT, subgroup & VK_SUBGROUP_FEATURE_BALLOT_BIT},
        {TWQ_FEATURE_SUBGROUP_SHUFFLE, subgroup & VK_SUBGROUP_FEATURE_SHUFFLE_BIT},
        {TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE, subgroup & VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT},
        {TWQ_FEATURE_SUBGROUP_CLUSTERED, subgroup & VK_SUBGROUP_FEATURE_CLUSTERED_BIT},
        {TWQ_FEATURE_SUBGROUP_QUAD, subgroup & VK_SUBGROUP_FEATURE_QUAD_BIT},
        {TWQ_FEATURE_SUBGROUP_ROTATE,
         on->subgroup_rotate.shaderSubgroupRotate && on->subgroup_rotate.shaderSubgroupRotateClustered},
        {TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES, on->v12.shaderSubgroupExtendedTypes},
        {TWQ_FEATURE_MAXIMAL_RECONVERGENCE, on->reconvergence.shaderMaximalReconvergence},
        {TWQ_FEATURE_ZEROED_SHARED_MEMORY, on->zeroed_shared.shaderZeroInitializeWorkgroupMemory},
        {TWQ_FEATURE_ALIASED_SHARED_MEMORY, on->shared_layout.workgroupMemoryExplicitLayout},
        {TWQ_FEATURE_COOPERATIVE_MATRIX, matrices},
        {TWQ_FEATURE_COOPERATIVE_MATRIX2, matrices && has_matrix2(&on->matrix2)},
        {TWQ_FEATURE_CLOCK, on->clock.shaderDeviceClock && on->clock.shaderSubgroupClock},
        {TWQ_FEATURE_SM_IDS, on->sm_builtins.shaderSMBuiltins},
    };
    twq_features features = TWQ_FEATURE_SHADERS;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        features |= parts[i].present ? parts[i].bit : 0;
    }
    return features;
}

/* An instruction that a module may hold only if one of the device's VkBool32 is set. */
typedef struct requirement {
    SpvOp opcode;
    uint32_t value; /* the capability or execution mode */
    uint32_t width; /* of the floats that a mode is about; else 0 */
    size_t offset;  /* in vulkan_physical */
    const char *name;
} requirement;

#define CAPABILITY(value, group, field) \
    { SpvOpCapability, SpvCapability##value, 0, offsetof(vulkan_physical, features.group.field), #field }
#define MODE(opcode, value, group, field) \
    { opcode, SpvExecutionMode##value, 0, offsetof(vulkan_physical, features.group.field), #field }
#define FLOAT_MODE(value, width)                                                                       \
    {                                                                                                  \
        SpvOpExecutionMode, SpvExecutionMode##value, width,                                            \
            offsetof(vulkan_physical, v12.shader##value##Float##width), "shader" #value "Float" #width \
    }
#define FLOAT_MODES(value) FLOAT_MODE(value, 16), FLOAT_MODE(value, 32), FLOAT_MODE(value, 64)

static const requirement requirements[] = {
    CAPABILITY(UniformAndStorageBuffer16BitAccess, v11, uniformAndStorageBuffer16BitAccess),
    CAPABILITY(StoragePushConstant16, v11, storagePushConstant16),
    CAPABILITY(UniformAndStorageBuffer8BitAccess, v12, uniformAndStorageBuffer8BitAccess),
    CAPABILITY(StoragePushConstant8, v12, storagePushConstant8),
    CAPABILITY(VariablePointersStorageBuffer, v11, variablePointersStorageBuffer),
    CAPABILITY(VariablePointers, v11, variablePointers),
    CAPABILITY(UniformBufferArrayDynamicIndexing, v10.features, shaderUniformBufferArrayDynamicIndexing),
    CAPABILITY(StorageBufferArrayDynamicIndexing, v10.features, shaderStorageBufferArrayDynamicIndexing),
    CAPABILITY(UniformBufferArrayNonUniformIndexing, v12, shaderUniformBufferArrayNonUniformIndexing),
    CAPABILITY(StorageBufferArrayNonUniformIndexing, v12, shaderStorageBufferArrayNonUniformIndexing),
    CAPABILITY(WorkgroupMemoryExplicitLayout8BitAccessKHR, shared_layout,
               workgroupMemoryExplicitLayout8BitAccess),
    CAPABILITY(WorkgroupMemoryExplicitLayout16BitAccessKHR, shared_layout,
               workgroupMemoryExplicitLayout16BitAccess),
    CAPABILITY(BFloat16DotProductKHR, bfloat16, shaderBFloat16DotProduct),
    CAPABILITY(BFloat16CooperativeMatrixKHR, bfloat16, shaderBFloat16CooperativeMatrix),
    CAPABILITY(ExpectAssumeKHR, expect_assume, shaderExpectAssume),
    CAPABILITY(FloatControls2, float_controls2, shaderFloatControls2),
    CAPABILITY(QuadControlKHR, quad_control, shaderQuadControl),
    CAPABILITY(ReplicatedCompositesEXT, replicated_composites, shaderReplicatedComposites),
    MODE(SpvOpExecutionModeId, LocalSizeId, maintenance4, maintenance4),
    MODE(SpvOpExecutionMode, SubgroupUniformControlFlowKHR, uniform_control_flow,
         shaderSubgroupUniformControlFlow),
    FLOAT_MODES(DenormPreserve),
    FLOAT_MODES(DenormFlushToZero),
    FLOAT_MODES(SignedZeroInfNanPreserve),
    FLOAT_MODES(RoundingModeRTE),
    FLOAT_MODES(RoundingModeRTZ),
};

static bool calls_for(const uint32_t *instruction, const requirement *needed) {
    if ((instruction[0] & SpvOpCodeMask) != (uint32_t)needed->opcode) {
        return false;
    }
    /* An execution mode follows its entry point. */
    const uint32_t *operands = instruction + (needed->opcode == SpvOpCapability ? 1 : 2);
    return operands[0] == needed->value && (needed->width == 0 || operands[1] == needed->width);
}

/* These two have no feature to test. */
static bool lacks_older_subgroup_extension(const vulkan_physical *physical, const uint32_t *instruction) {
    const bool *listed = physical->features.listed;
    return (instruction[0] & SpvOpCodeMask) == SpvOpCapability &&
           ((instruction[1] == SpvCapabilitySubgroupBallotKHR && !listed[EXTENSION_SUBGROUP_BALLOT]) ||
            (instruction[1] == SpvCapabilitySubgroupVoteKHR && !listed[EXTENSION_SUBGROUP_VOTE]));
}

twq_status vulkan_check_module(const vulkan_physical *physical, const shader *module) {
    const char *device = physical->v10.deviceName;
    if (module->words[SPIRV_VERSION_WORD] >= SPIRV_1_6 &&
        physical->features.api_version < VK_API_VERSION_1_3) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "SPIR-V 1.6 needs Vulkan 1.3, but %s has 1.2", device);
    }
    const uint32_t *end = module->words + module->word_count;
    for (const uint32_t *at = module->words + SPIRV_HEADER_WORDS;
         at < end && (*at & SpvOpCodeMask) != SpvOpFunction; at += *at >> SpvWordCountShift) {
        if (lacks_older_subgroup_extension(physical, at)) {
            return FAIL(TWQ_ERROR_UNSUPPORTED,
                        "the shader needs VK_EXT_shader_subgroup_ballot or VK_EXT_shader_subgroup_vote, "
                        "which %s lacks",
                        device);
        }
        for (size_t i = 0; i < COUNT_OF(requirements); i++) {
            const requirement *needed = &requirements[i];
            if (calls_for(at, needed) && !*(const VkBool32 *)((const char *)physical + needed->offset)) {
                return FAIL(TWQ_ERROR_UNSUPPORTED, "the shader needs %s, which %s lacks", needed->name,
                            device);
            }
        }
    }
    return TWQ_OK;
}
