/* The shader profile: each capability, extension and execution mode that twinq accepts, with the device
 * feature that it needs. All others are refused by name. */
#include <string.h>

#include "base/numbers.h"
#include "shader/reflect/reflect.h"

typedef struct profile_row {
    uint32_t value;
    twq_features features;
} profile_row;

static const profile_row capabilities[] = {
    {SpvCapabilityMatrix, 0},
    {SpvCapabilityShader, 0},
    {SpvCapabilityGroupNonUniform, 0},
    {SpvCapabilityUniformBufferArrayDynamicIndexing, 0},
    {SpvCapabilityStorageBufferArrayDynamicIndexing, 0},
    {SpvCapabilityShaderNonUniform, 0},
    {SpvCapabilityUniformBufferArrayNonUniformIndexing, 0},
    {SpvCapabilityStorageBufferArrayNonUniformIndexing, 0},
    {SpvCapabilitySampled1D, 0},
    {SpvCapabilityImage1D, 0},
    {SpvCapabilitySampledBuffer, 0},
    {SpvCapabilityImageBuffer, 0},
    {SpvCapabilityImageQuery, 0},
    {SpvCapabilityImageGatherExtended, 0},
    {SpvCapabilityStorageImageExtendedFormats, 0},
    {SpvCapabilityStorageImageReadWithoutFormat, 0},
    {SpvCapabilityStorageImageWriteWithoutFormat, 0},
    {SpvCapabilitySampledImageArrayDynamicIndexing, 0},
    {SpvCapabilityStorageImageArrayDynamicIndexing, 0},
    {SpvCapabilityUniformTexelBufferArrayDynamicIndexing, 0},
    {SpvCapabilityStorageTexelBufferArrayDynamicIndexing, 0},
    {SpvCapabilitySampledImageArrayNonUniformIndexing, 0},
    {SpvCapabilityStorageImageArrayNonUniformIndexing, 0},
    {SpvCapabilityUniformTexelBufferArrayNonUniformIndexing, 0},
    {SpvCapabilityStorageTexelBufferArrayNonUniformIndexing, 0},
    {SpvCapabilityVariablePointersStorageBuffer, 0},
    {SpvCapabilityVariablePointers, 0},
    {SpvCapabilityDenormPreserve, 0},
    {SpvCapabilityDenormFlushToZero, 0},
    {SpvCapabilitySignedZeroInfNanPreserve, 0},
    {SpvCapabilityRoundingModeRTE, 0},
    {SpvCapabilityRoundingModeRTZ, 0},
    {SpvCapabilityFloatControls2, 0},
    {SpvCapabilityExpectAssumeKHR, 0},
    {SpvCapabilityReplicatedCompositesEXT, 0},
    {SpvCapabilityFloat16, TWQ_FEATURE_FLOAT16},
    {SpvCapabilityBFloat16TypeKHR, TWQ_FEATURE_BFLOAT16},
    {SpvCapabilityBFloat16DotProductKHR, TWQ_FEATURE_BFLOAT16},
    {SpvCapabilityBFloat16CooperativeMatrixKHR, TWQ_FEATURE_BFLOAT16 | TWQ_FEATURE_COOPERATIVE_MATRIX},
    {SpvCapabilityFloat64, TWQ_FEATURE_FLOAT64},
    {SpvCapabilityInt8, TWQ_FEATURE_INT8},
    {SpvCapabilityInt16, TWQ_FEATURE_INT16},
    {SpvCapabilityInt64, TWQ_FEATURE_INT64},
    {SpvCapabilityStorageBuffer8BitAccess, TWQ_FEATURE_STORAGE8},
    {SpvCapabilityUniformAndStorageBuffer8BitAccess, TWQ_FEATURE_STORAGE8},
    {SpvCapabilityStoragePushConstant8, TWQ_FEATURE_STORAGE8},
    {SpvCapabilityStorageBuffer16BitAccess, TWQ_FEATURE_STORAGE16},
    {SpvCapabilityUniformAndStorageBuffer16BitAccess, TWQ_FEATURE_STORAGE16},
    {SpvCapabilityStoragePushConstant16, TWQ_FEATURE_STORAGE16},
    {SpvCapabilityPhysicalStorageBufferAddresses, TWQ_FEATURE_ADDRESSES},
    {SpvCapabilityVulkanMemoryModel, TWQ_FEATURE_MEMORY_MODEL},
    {SpvCapabilityVulkanMemoryModelDeviceScope, TWQ_FEATURE_MEMORY_MODEL},
    {SpvCapabilityDotProduct, TWQ_FEATURE_INTEGER_DOT},
    {SpvCapabilityDotProductInputAll, TWQ_FEATURE_INTEGER_DOT},
    {SpvCapabilityDotProductInput4x8Bit, TWQ_FEATURE_INTEGER_DOT},
    {SpvCapabilityDotProductInput4x8BitPacked, TWQ_FEATURE_INTEGER_DOT},
    {SpvCapabilityInt64Atomics, TWQ_FEATURE_ATOMIC_INT64},
    {SpvCapabilityAtomicFloat16AddEXT, TWQ_FEATURE_ATOMIC_FLOAT16_ADD},
    {SpvCapabilityAtomicFloat32AddEXT, TWQ_FEATURE_ATOMIC_FLOAT32_ADD},
    {SpvCapabilityAtomicFloat64AddEXT, TWQ_FEATURE_ATOMIC_FLOAT64_ADD},
    {SpvCapabilityAtomicFloat16MinMaxEXT, TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX},
    {SpvCapabilityAtomicFloat32MinMaxEXT, TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX},
    {SpvCapabilityAtomicFloat64MinMaxEXT, TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX},
    {SpvCapabilityGroupNonUniformVote, TWQ_FEATURE_SUBGROUP_VOTE},
    {SpvCapabilityGroupNonUniformArithmetic, TWQ_FEATURE_SUBGROUP_ARITHMETIC},
    {SpvCapabilityGroupNonUniformBallot, TWQ_FEATURE_SUBGROUP_BALLOT},
    {SpvCapabilityGroupNonUniformShuffle, TWQ_FEATURE_SUBGROUP_SHUFFLE},
    {SpvCapabilityGroupNonUniformShuffleRelative, TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE},
    {SpvCapabilityGroupNonUniformClustered, TWQ_FEATURE_SUBGROUP_CLUSTERED},
    {SpvCapabilityGroupNonUniformQuad, TWQ_FEATURE_SUBGROUP_QUAD},
    {SpvCapabilityQuadControlKHR, TWQ_FEATURE_SUBGROUP_QUAD},
    {SpvCapabilitySubgroupBallotKHR, TWQ_FEATURE_SUBGROUP_BALLOT},
    {SpvCapabilitySubgroupVoteKHR, TWQ_FEATURE_SUBGROUP_VOTE},
    {SpvCapabilityGroupNonUniformRotateKHR, TWQ_FEATURE_SUBGROUP_ROTATE},
    {SpvCapabilityGroupNonUniformPartitionedNV, TWQ_FEATURE_SUBGROUP_PARTITIONED},
    {SpvCapabilityWorkgroupMemoryExplicitLayoutKHR, TWQ_FEATURE_ALIASED_SHARED_MEMORY},
    {SpvCapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR, TWQ_FEATURE_ALIASED_SHARED_MEMORY},
    {SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR, TWQ_FEATURE_ALIASED_SHARED_MEMORY},
    {SpvCapabilityCooperativeMatrixKHR, TWQ_FEATURE_COOPERATIVE_MATRIX},
    {SpvCapabilityCooperativeMatrixReductionsNV, TWQ_FEATURE_COOPERATIVE_MATRIX2},
    {SpvCapabilityCooperativeMatrixConversionsNV, TWQ_FEATURE_COOPERATIVE_MATRIX2},
    {SpvCapabilityCooperativeMatrixPerElementOperationsNV, TWQ_FEATURE_COOPERATIVE_MATRIX2},
    {SpvCapabilityCooperativeMatrixTensorAddressingNV, TWQ_FEATURE_COOPERATIVE_MATRIX2},
    {SpvCapabilityCooperativeMatrixBlockLoadsNV, TWQ_FEATURE_COOPERATIVE_MATRIX2},
    {SpvCapabilityTensorAddressingNV, TWQ_FEATURE_COOPERATIVE_MATRIX2},
    {SpvCapabilityFMAKHR, TWQ_FEATURE_FMA},
    {SpvCapabilityShaderClockKHR, TWQ_FEATURE_CLOCK},
    {SpvCapabilityShaderSMBuiltinsNV, TWQ_FEATURE_SM_IDS},
};

static const profile_row execution_modes[] = {
    {SpvExecutionModeLocalSize, 0},
    {SpvExecutionModeDenormPreserve, 0},
    {SpvExecutionModeDenormFlushToZero, 0},
    {SpvExecutionModeSignedZeroInfNanPreserve, 0},
    {SpvExecutionModeRoundingModeRTE, 0},
    {SpvExecutionModeRoundingModeRTZ, 0},
    {SpvExecutionModeFPFastMathDefault, 0},
    {SpvExecutionModeMaximallyReconvergesKHR, TWQ_FEATURE_MAXIMAL_RECONVERGENCE},
    {SpvExecutionModeSubgroupUniformControlFlowKHR, TWQ_FEATURE_MAXIMAL_RECONVERGENCE},
};

/* These need no feature themselves. What a module does with them shows in its capabilities and modes. */
static const char *const extensions[] = {
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_physical_storage_buffer",
    "SPV_EXT_replicated_composites",
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_bfloat16",
    "SPV_KHR_cooperative_matrix",
    "SPV_KHR_expect_assume",
    "SPV_KHR_float_controls",
    "SPV_KHR_float_controls2",
    "SPV_KHR_fma",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_maximal_reconvergence",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_quad_control",
    "SPV_KHR_shader_ballot",
    "SPV_KHR_shader_clock",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_subgroup_uniform_control_flow",
    "SPV_KHR_subgroup_vote",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
    "SPV_KHR_workgroup_memory_explicit_layout",
    "SPV_NV_cooperative_matrix2",
    "SPV_NV_shader_sm_builtins",
    "SPV_NV_shader_subgroup_partitioned",
    "SPV_NV_tensor_addressing",
};

/* Adds the features that a value needs. Returns false if the table does not have the value. */
static bool add_features(const profile_row *rows, size_t count, uint32_t value, twq_features *features) {
    for (size_t i = 0; i < count; i++) {
        if (rows[i].value == value) {
            *features |= rows[i].features;
            return true;
        }
    }
    return false;
}

static bool is_known_extension(const char *name) {
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (strcmp(extensions[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static twq_status refuse(const char *kind, const char *name) {
    return FAIL(TWQ_ERROR_UNSUPPORTED, "the %s %s is outside twinq's shader profile", kind, name);
}

static twq_status check_declaration(const spirv_module *module, const spirv_instruction *instruction,
                                    twq_features *features) {
    const uint32_t *words = instruction->words;
    switch (instruction->opcode) {
    case SpvOpCapability:
        return add_features(capabilities, COUNT_OF(capabilities), words[1], features)
                   ? TWQ_OK
                   : refuse("capability", spirv_capability_name(words[1]));
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return add_features(execution_modes, COUNT_OF(execution_modes), words[2], features)
                   ? TWQ_OK
                   : refuse("execution mode", spirv_mode_name(words[2]));
    case SpvOpVariable:
        return words[3] == SpvStorageClassInput && !spirv_lookup(module, instruction->result)->is_built_in
                   ? refuse("storage class", "Input, other than for built-in variables,")
                   : TWQ_OK;
    case SpvOpExtension:
        return is_known_extension(spirv_string(instruction, 1))
                   ? TWQ_OK
                   : refuse("extension", spirv_string(instruction, 1));
    case SpvOpExtInstImport:
        return spirv_imports_glsl(instruction) || spirv_imports_printf(instruction)
                   ? TWQ_OK
                   : refuse("instruction set", spirv_string(instruction, 2));
    default:
        return TWQ_OK;
    }
}

static bool is_subgroup_operation(SpvOp opcode) {
    return (opcode >= SpvOpGroupNonUniformElect && opcode <= SpvOpGroupNonUniformQuadSwap) ||
           opcode == SpvOpGroupNonUniformRotateKHR || opcode == SpvOpGroupNonUniformPartitionNV;
}

static twq_features subgroup_features(const spirv_module *module, const spirv_instruction *operation) {
    /* The value follows the scope, which only the partition lacks. */
    uint32_t value = operation->uses[operation->use_count > 1];
    twq_type type = spirv_scalar_type(module, spirv_definition(module, value)->type);
    bool is_plain = !type || type == TWQ_TYPE_F64 || twq_type_size(type) == sizeof(uint32_t);
    return is_plain ? 0 : TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES;
}

static twq_features matrix_features(const spirv_module *module, const spirv_instruction *type) {
    if (type->opcode != SpvOpTypeCooperativeMatrixKHR) {
        return 0;
    }
    uint64_t scope = 0;
    spirv_constant(module, type->words[3], &scope);
    return TWQ_FEATURE_COOPERATIVE_MATRIX | (scope == SpvScopeSubgroup ? 0 : TWQ_FEATURE_COOPERATIVE_MATRIX2);
}

/* The features that an instruction needs although no capability says so. */
static twq_features undeclared_features(const spirv_module *module, const spirv_instruction *instruction) {
    SpvOp opcode = instruction->opcode;
    if (is_subgroup_operation(opcode)) {
        return subgroup_features(module, instruction);
    }
    if (spirv_is_variable_in(instruction, SpvStorageClassWorkgroup) && instruction->use_count > 0) {
        return TWQ_FEATURE_ZEROED_SHARED_MEMORY;
    }
    return matrix_features(module,
                           instruction->type ? spirv_definition(module, instruction->type) : instruction);
}

twq_status profile_check(const spirv_module *module, bool trusted, twq_features *features) {
    TRY(profile_check_images(module));
    FOR_EACH_INSTRUCTION(instruction, module) {
        twq_status status = check_declaration(module, instruction, features);
        if (status != TWQ_OK && !trusted) {
            return status;
        }
        *features |= undeclared_features(module, instruction);
    }
    return TWQ_OK;
}

const spirv_instruction *profile_first_use(const spirv_module *module, twq_features features) {
    const spirv_instruction *first = NULL;
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (spirv_has_own_line(instruction) && (undeclared_features(module, instruction) & features)) {
            first = instruction;
            break;
        }
    }
    for (const profile_row *row = capabilities; row < capabilities + COUNT_OF(capabilities); row++) {
        bool is_wanted = (row->features & features) && spirv_has_capability(module, row->value, row->value);
        const spirv_instruction *use = is_wanted ? spirv_first_use(module, row->value) : NULL;
        if (use && spirv_has_own_line(use) && (!first || use < first)) {
            first = use;
        }
    }
    return first;
}
