#include "backends/vulkan/profile.h"

#include "shader/spirv/spirv.h"

static bool has_matrix2(const VkPhysicalDeviceCooperativeMatrix2FeaturesNV *matrix2) {
    return matrix2->cooperativeMatrixWorkgroupScope && matrix2->cooperativeMatrixFlexibleDimensions &&
           matrix2->cooperativeMatrixReductions && matrix2->cooperativeMatrixConversions &&
           matrix2->cooperativeMatrixPerElementOperations && matrix2->cooperativeMatrixTensorAddressing &&
           matrix2->cooperativeMatrixBlockLoads;
}

bool vulkan_accepts_spirv_1_6(const vulkan_physical *physical) {
    return physical->features.api_version >= VK_API_VERSION_1_3;
}

twq_features vulkan_shader_features(const vulkan_physical *physical) {
    const vulkan_features *enabled = &physical->features;
    const VkPhysicalDeviceShaderAtomicFloatFeaturesEXT *atomic = &enabled->atomic_float;
    const VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT *atomic2 = &enabled->atomic_float2;
    VkSubgroupFeatureFlags subgroup = physical->v11.subgroupSupportedOperations;
    bool matrices = physical->described.info.matrix_shape_count > 0;
    const struct {
        twq_features bit;
        bool present;
    } parts[] = {
        {TWQ_FEATURE_FLOAT16, enabled->v12.shaderFloat16},
        {TWQ_FEATURE_BFLOAT16, enabled->bfloat16.shaderBFloat16Type},
        {TWQ_FEATURE_FLOAT64, enabled->v10.features.shaderFloat64},
        {TWQ_FEATURE_INT8, enabled->v12.shaderInt8},
        {TWQ_FEATURE_INT16, enabled->v10.features.shaderInt16},
        {TWQ_FEATURE_INT64, enabled->v10.features.shaderInt64},
        {TWQ_FEATURE_STORAGE8, enabled->v12.storageBuffer8BitAccess},
        {TWQ_FEATURE_STORAGE16, enabled->v11.storageBuffer16BitAccess},
        {TWQ_FEATURE_SCALAR_LAYOUT, enabled->v12.scalarBlockLayout},
        {TWQ_FEATURE_ADDRESSES, enabled->v12.bufferDeviceAddress},
        {TWQ_FEATURE_MEMORY_MODEL,
         enabled->v12.vulkanMemoryModel && enabled->v12.vulkanMemoryModelDeviceScope},
        {TWQ_FEATURE_INTEGER_DOT, enabled->integer_dot.shaderIntegerDotProduct},
        {TWQ_FEATURE_ATOMIC_INT64,
         enabled->v12.shaderBufferInt64Atomics && enabled->v12.shaderSharedInt64Atomics},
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
        {TWQ_FEATURE_SUBGROUP_ROTATE, enabled->subgroup_rotate.shaderSubgroupRotate &&
                                          enabled->subgroup_rotate.shaderSubgroupRotateClustered},
        {TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES, enabled->v12.shaderSubgroupExtendedTypes},
        {TWQ_FEATURE_MAXIMAL_RECONVERGENCE, enabled->reconvergence.shaderMaximalReconvergence},
        {TWQ_FEATURE_ZEROED_SHARED_MEMORY, enabled->zeroed_shared.shaderZeroInitializeWorkgroupMemory},
        {TWQ_FEATURE_ALIASED_SHARED_MEMORY, enabled->shared_layout.workgroupMemoryExplicitLayout},
        {TWQ_FEATURE_COOPERATIVE_MATRIX, matrices},
        {TWQ_FEATURE_COOPERATIVE_MATRIX2,
         matrices && has_matrix2(&enabled->matrix2) && vulkan_accepts_spirv_1_6(physical)},
        {TWQ_FEATURE_CLOCK, enabled->clock.shaderDeviceClock && enabled->clock.shaderSubgroupClock},
        {TWQ_FEATURE_SM_IDS, enabled->sm_builtins.shaderSMBuiltins},
    };
    twq_features features = TWQ_FEATURE_SHADERS;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        features |= parts[i].present ? parts[i].bit : 0;
    }
    return features;
}

/* A capability or an execution mode that a module may declare only if one of the device's flags is set. */
typedef struct requirement {
    SpvOp opcode;
    uint32_t value;   /* the capability or the execution mode */
    uint32_t width;   /* the width of the floats that a mode applies to, or 0 */
    size_t offset;    /* where the flag, a VkBool32, is in vulkan_physical */
    const char *name; /* the flag's name in the Vulkan specification */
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

static bool matches(const spirv_instruction *instruction, const requirement *needed) {
    if (instruction->opcode != needed->opcode) {
        return false;
    }
    /* The first operand of an execution mode is its entry point. */
    const uint32_t *operands = instruction->operands + (spirv_is_mode(instruction) ? 1 : 0);
    return operands[0] == needed->value && (needed->width == 0 || operands[1] == needed->width);
}

static const char *missing_for_declaration(const vulkan_physical *physical,
                                           const spirv_instruction *instruction) {
    for (size_t i = 0; i < COUNT_OF(requirements); i++) {
        const requirement *needed = &requirements[i];
        if (matches(instruction, needed) && !*(const VkBool32 *)((const char *)physical + needed->offset)) {
            return needed->name;
        }
    }
    /* These two capabilities have no feature flag, only an extension. */
    const bool *listed = physical->features.listed;
    bool is_capability = instruction->opcode == SpvOpCapability;
    uint32_t capability = instruction->operands[0];
    if (is_capability && capability == SpvCapabilitySubgroupBallotKHR && !listed[EXTENSION_SUBGROUP_BALLOT]) {
        return "VK_EXT_shader_subgroup_ballot";
    }
    if (is_capability && capability == SpvCapabilitySubgroupVoteKHR && !listed[EXTENSION_SUBGROUP_VOTE]) {
        return "VK_EXT_shader_subgroup_vote";
    }
    return NULL;
}

/* Evaluates to the feature's name if it is off, and to NULL if it is on. */
#define NAME_IF_OFF(group, field) ((group).field ? NULL : #field)

static bool is_constant(const spirv_module *module, uint32_t id) {
    uint64_t value = 0;
    return spirv_constant(module, id, &value);
}

typedef struct pointer_type {
    SpvStorageClass storage;
    uint32_t pointee; /* the id of the type that it points to */
} pointer_type;

static pointer_type type_of_pointer(const spirv_module *module, uint32_t pointer) {
    const spirv_instruction *type = spirv_definition(module, spirv_definition(module, pointer)->type);
    return (pointer_type){.storage = (SpvStorageClass)type->operands[0], .pointee = type->operands[1]};
}

static const char *missing_for_float_atomic(const vulkan_features *enabled, const spirv_module *module,
                                            uint32_t pointer) {
    pointer_type type = type_of_pointer(module, pointer);
    bool shared = type.storage == SpvStorageClassWorkgroup;
    switch (spirv_scalar_type(module, type.pointee)) {
    case TWQ_TYPE_F16:
        return shared ? NAME_IF_OFF(enabled->atomic_float2, shaderSharedFloat16Atomics)
                      : NAME_IF_OFF(enabled->atomic_float2, shaderBufferFloat16Atomics);
    case TWQ_TYPE_F32:
        return shared ? NAME_IF_OFF(enabled->atomic_float, shaderSharedFloat32Atomics)
                      : NAME_IF_OFF(enabled->atomic_float, shaderBufferFloat32Atomics);
    case TWQ_TYPE_F64:
        return shared ? NAME_IF_OFF(enabled->atomic_float, shaderSharedFloat64Atomics)
                      : NAME_IF_OFF(enabled->atomic_float, shaderBufferFloat64Atomics);
    default:
        return NULL;
    }
}

/* Indexing an array of buffers with a variable needs a feature, but glslang declares no capability for it. */
static const char *missing_for_access_chain(const vulkan_features *enabled, const spirv_module *module,
                                            const spirv_instruction *chain) {
    if (chain->use_count < 2 || is_constant(module, chain->uses[1])) {
        return NULL;
    }
    pointer_type type = type_of_pointer(module, chain->uses[0]);
    const spirv_instruction *array = spirv_definition(module, type.pointee);
    if (array->opcode != SpvOpTypeArray) {
        return NULL;
    }
    const spirv_id *element = spirv_lookup(module, array->operands[0]);
    if (element->is_buffer_block || (element->is_block && type.storage == SpvStorageClassStorageBuffer)) {
        return NAME_IF_OFF(enabled->v10.features, shaderStorageBufferArrayDynamicIndexing);
    }
    bool is_uniform = element->is_block && type.storage == SpvStorageClassUniform;
    return is_uniform ? NAME_IF_OFF(enabled->v10.features, shaderUniformBufferArrayDynamicIndexing) : NULL;
}

/* Returns the name of a feature that the instruction needs and the device lacks, or NULL. */
static const char *missing_feature(const vulkan_physical *physical, const spirv_module *module,
                                   const spirv_instruction *instruction) {
    const vulkan_features *enabled = &physical->features;
    switch (instruction->opcode) {
    case SpvOpCapability:
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return missing_for_declaration(physical, instruction);
    case SpvOpAtomicLoad:
    case SpvOpAtomicStore:
    case SpvOpAtomicExchange:
        return missing_for_float_atomic(enabled, module, instruction->uses[0]);
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        return missing_for_access_chain(enabled, module, instruction);
    case SpvOpGroupNonUniformBroadcast:
    case SpvOpGroupNonUniformQuadBroadcast:
        return is_constant(module, instruction->uses[2])
                   ? NULL
                   : NAME_IF_OFF(enabled->v12, subgroupBroadcastDynamicId);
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

/* No capability declares a block layout. So to find out whether a module needs the layout that `feature`
 * enables, this validates it with only the other layouts allowed. */
static twq_status check_layout(const vulkan_physical *physical, const shader *module, spirv_layouts allowed,
                               const char *feature) {
    twq_status status = spirv_validate_layouts(shader_words(module), allowed);
    return status == TWQ_ERROR_COMPILE ? vulkan_refuse_module(physical, feature) : status;
}

static twq_status check_layouts(const vulkan_physical *physical, const shader *module) {
    const vulkan_features *enabled = &physical->features;
    const shader_interface *interface = &module->interface;
    bool has_uniforms = false;
    for (size_t i = 0; i < interface->slot_count; i++) {
        has_uniforms |= interface->slots[i].info.uniform;
    }
    if (has_uniforms && !enabled->v12.uniformBufferStandardLayout && !enabled->v12.scalarBlockLayout) {
        TRY(check_layout(physical, module, (spirv_layouts){.shared_scalar = true},
                         "uniformBufferStandardLayout"));
    }
    if ((interface->features & TWQ_FEATURE_ALIASED_SHARED_MEMORY) &&
        !enabled->shared_layout.workgroupMemoryExplicitLayoutScalarBlockLayout) {
        return check_layout(physical, module, (spirv_layouts){.uniform_standard = true, .scalar = true},
                            "workgroupMemoryExplicitLayoutScalarBlockLayout");
    }
    return TWQ_OK;
}

twq_status vulkan_check_module(const vulkan_physical *physical, const shader *module) {
    if (module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_6 && !vulkan_accepts_spirv_1_6(physical)) {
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
