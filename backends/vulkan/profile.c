/* Which shaders a device can run. */
#include "backends/vulkan/profile.h"

#include "shader/spirv/spirv.h"

static bool has_matrix2(const VkPhysicalDeviceCooperativeMatrix2FeaturesNV *matrix2) {
    return matrix2->cooperativeMatrixWorkgroupScope && matrix2->cooperativeMatrixFlexibleDimensions &&
           matrix2->cooperativeMatrixReductions && matrix2->cooperativeMatrixConversions &&
           matrix2->cooperativeMatrixPerElementOperations && matrix2->cooperativeMatrixTensorAddressing &&
           matrix2->cooperativeMatrixBlockLoads;
}

bool vulkan_takes_spirv_1_6(const vulkan_physical *physical) {
    return physical->features.api_version >= VK_API_VERSION_1_3;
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
        {TWQ_FEATURE_COOPERATIVE_MATRIX2,
         matrices && has_matrix2(&on->matrix2) && vulkan_takes_spirv_1_6(physical)},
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

static const char *missing_for_declaration(const vulkan_physical *physical, const uint32_t *instruction) {
    for (size_t i = 0; i < COUNT_OF(requirements); i++) {
        const requirement *needed = &requirements[i];
        if (calls_for(instruction, needed) && !*(const VkBool32 *)((const char *)physical + needed->offset)) {
            return needed->name;
        }
    }
    /* These two have no feature to test. */
    const bool *listed = physical->features.listed;
    bool is_capability = (instruction[0] & SpvOpCodeMask) == SpvOpCapability;
    if (is_capability && instruction[1] == SpvCapabilitySubgroupBallotKHR &&
        !listed[EXTENSION_SUBGROUP_BALLOT]) {
        return "VK_EXT_shader_subgroup_ballot";
    }
    if (is_capability && instruction[1] == SpvCapabilitySubgroupVoteKHR && !listed[EXTENSION_SUBGROUP_VOTE]) {
        return "VK_EXT_shader_subgroup_vote";
    }
    return NULL;
}

/* The feature's name if it is off, else NULL. */
#define UNLESS(group, field) ((group).field ? NULL : #field)

static bool is_constant(const spirv_module *module, uint32_t id) {
    uint64_t value = 0;
    return spirv_constant(module, id, &value) || spirv_definition(module, id)->opcode == SpvOpConstantNull;
}

/* The words of the type of a pointer: its storage class is the third, and what it points to the fourth. */
static const uint32_t *pointer_type(const spirv_module *module, uint32_t pointer) {
    return spirv_definition(module, spirv_definition(module, pointer)->type)->words;
}

static const char *missing_for_float_atomic(const vulkan_features *on, const spirv_module *module,
                                            uint32_t pointer) {
    const uint32_t *type = pointer_type(module, pointer);
    bool shared = type[2] == SpvStorageClassWorkgroup;
    switch (spirv_scalar_type(module, type[3])) {
    case TWQ_TYPE_F16:
        return shared ? UNLESS(on->atomic_float2, shaderSharedFloat16Atomics)
                      : UNLESS(on->atomic_float2, shaderBufferFloat16Atomics);
    case TWQ_TYPE_F32:
        return shared ? UNLESS(on->atomic_float, shaderSharedFloat32Atomics)
                      : UNLESS(on->atomic_float, shaderBufferFloat32Atomics);
    case TWQ_TYPE_F64:
        return shared ? UNLESS(on->atomic_float, shaderSharedFloat64Atomics)
                      : UNLESS(on->atomic_float, shaderBufferFloat64Atomics);
    default:
        return NULL;
    }
}

/* glslang declares no capability for an array of buffers that has a variable index. */
static const char *missing_for_access_chain(const vulkan_features *on, const spirv_module *module,
                                            const spirv_instruction *chain) {
    if (chain->use_count < 2 || is_constant(module, chain->uses[1])) {
        return NULL;
    }
    const uint32_t *type = pointer_type(module, chain->uses[0]);
    const spirv_instruction *array = spirv_definition(module, type[3]);
    if (array->opcode != SpvOpTypeArray) {
        return NULL;
    }
    const spirv_id *element = spirv_lookup(module, array->words[2]);
    if (element->is_buffer_block || (element->is_block && type[2] == SpvStorageClassStorageBuffer)) {
        return UNLESS(on->v10.features, shaderStorageBufferArrayDynamicIndexing);
    }
    bool is_uniform = element->is_block && type[2] == SpvStorageClassUniform;
    return is_uniform ? UNLESS(on->v10.features, shaderUniformBufferArrayDynamicIndexing) : NULL;
}

/* The feature that an instruction needs and the device lacks, or NULL. */
static const char *missing_feature(const vulkan_physical *physical, const spirv_module *module,
                                   const spirv_instruction *instruction) {
    const vulkan_features *on = &physical->features;
    switch (instruction->opcode) {
    case SpvOpCapability:
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return missing_for_declaration(physical, instruction->words);
    case SpvOpAtomicLoad:
    case SpvOpAtomicStore:
    case SpvOpAtomicExchange:
        return missing_for_float_atomic(on, module, instruction->uses[0]);
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        return missing_for_access_chain(on, module, instruction);
    case SpvOpGroupNonUniformBroadcast:
    case SpvOpGroupNonUniformQuadBroadcast:
        return is_constant(module, instruction->uses[2]) ? NULL : UNLESS(on->v12, subgroupBroadcastDynamicId);
    default:
        return NULL;
    }
}

twq_status vulkan_refuse_module(const vulkan_physical *physical, const char *feature) {
    return FAIL(TWQ_ERROR_UNSUPPORTED, "the shader needs %s, which %s lacks or was created without", feature,
                physical->v10.deviceName);
}

static twq_status check_instructions(const vulkan_physical *physical, const spirv_module *module) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        const char *missing = missing_feature(physical, module, instruction);
        if (missing) {
            return spirv_locate(vulkan_refuse_module(physical, missing), module, instruction);
        }
    }
    return TWQ_OK;
}

/* No capability declares a layout: a module needs one if it is valid only with it. */
static twq_status check_layout(const vulkan_physical *physical, const shader *module, spirv_layouts others,
                               const char *feature) {
    twq_status status = spirv_validate_layouts(shader_words(module), others);
    return status == TWQ_ERROR_COMPILE ? vulkan_refuse_module(physical, feature) : status;
}

static twq_status check_layouts(const vulkan_physical *physical, const shader *module) {
    const vulkan_features *on = &physical->features;
    const shader_interface *interface = &module->interface;
    bool has_uniforms = false;
    for (size_t i = 0; i < interface->slot_count; i++) {
        has_uniforms |= interface->slots[i].info.uniform;
    }
    if (has_uniforms && !on->v12.uniformBufferStandardLayout && !on->v12.scalarBlockLayout) {
        TRY(check_layout(physical, module, (spirv_layouts){.shared_scalar = true},
                         "uniformBufferStandardLayout"));
    }
    if (interface->features & TWQ_FEATURE_ALIASED_SHARED_MEMORY &&
        !on->shared_layout.workgroupMemoryExplicitLayoutScalarBlockLayout) {
        return check_layout(physical, module, (spirv_layouts){.uniform_standard = true, .scalar = true},
                            "workgroupMemoryExplicitLayoutScalarBlockLayout");
    }
    return TWQ_OK;
}

twq_status vulkan_check_module(const vulkan_physical *physical, const shader *module) {
    if (module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_6 && !vulkan_takes_spirv_1_6(physical)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "SPIR-V 1.6 needs Vulkan 1.3, but %s has 1.2",
                    physical->v10.deviceName);
    }
    spirv_module parsed;
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = check_instructions(physical, &parsed);
    }
    spirv_free(&parsed);
    return status == TWQ_OK ? check_layouts(physical, module) : status;
}
