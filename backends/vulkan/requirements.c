/* Checks a module against the single Vulkan features of a device, so that it is refused only for what it
 * uses. */
#include <stdio.h>
#include <string.h>

#include "backends/vulkan/profile.h"
#include "shader/spirv/spirv.h"

/* Which uses of a capability need a flag. */
typedef enum condition {
    IF_DECLARED, /* even one that is not used */
    IN_BUFFER,
    IN_SHARED_MEMORY,
    WITH_SUBGROUP_SCOPE,
    WITH_WORKGROUP_SCOPE,
    WITH_DEVICE_SCOPE,
    IF_CLUSTERED,
} condition;

/* One of a device's features or properties. */
typedef struct flag {
    size_t offset;        /* where its VkBool32 is in vulkan_physical */
    const char *name;     /* its name in the Vulkan specification */
    twq_features feature; /* the one of FEATURES_WITH_PARTS that it is a part of, or 0 */
} flag;

/* NOLINTBEGIN(bugprone-macro-parentheses): a member designator cannot stand in parentheses */
#define FLAG(group, field) \
    { offsetof(vulkan_physical, features.group.field), #field, 0 }
#define PART(feature, group, field) \
    { offsetof(vulkan_physical, features.group.field), #field, TWQ_FEATURE_##feature }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Vulkan allows a module to declare a capability if the device has any one of the capability's flags. */
typedef struct capability_row {
    SpvCapability capability;
    condition when;
    flag needed;
} capability_row;

#define DECLARED(capability, needed) \
    { SpvCapability##capability, IF_DECLARED, needed }
#define USED(capability, when, needed) \
    { SpvCapability##capability, when, needed }
/* clang-format off */
#define ATOMIC(capability, feature, group, name) \
    USED(capability, IN_BUFFER, PART(feature, group, shaderBuffer##name)), \
    USED(capability, IN_SHARED_MEMORY, PART(feature, group, shaderShared##name))
/* clang-format on */
#define MATRIX2(name) PART(COOPERATIVE_MATRIX2, matrix2, cooperativeMatrix##name)

static const capability_row capabilities[] = {
    ATOMIC(Int64Atomics, ATOMIC_INT64, v12, Int64Atomics),
    ATOMIC(AtomicFloat16AddEXT, ATOMIC_FLOAT16_ADD, atomic_float2, Float16AtomicAdd),
    ATOMIC(AtomicFloat32AddEXT, ATOMIC_FLOAT32_ADD, atomic_float, Float32AtomicAdd),
    ATOMIC(AtomicFloat64AddEXT, ATOMIC_FLOAT64_ADD, atomic_float, Float64AtomicAdd),
    ATOMIC(AtomicFloat16MinMaxEXT, ATOMIC_FLOAT16_MIN_MAX, atomic_float2, Float16AtomicMinMax),
    ATOMIC(AtomicFloat32MinMaxEXT, ATOMIC_FLOAT32_MIN_MAX, atomic_float2, Float32AtomicMinMax),
    ATOMIC(AtomicFloat64MinMaxEXT, ATOMIC_FLOAT64_MIN_MAX, atomic_float2, Float64AtomicMinMax),
    USED(ShaderClockKHR, WITH_SUBGROUP_SCOPE, PART(CLOCK, clock, shaderSubgroupClock)),
    USED(ShaderClockKHR, WITH_DEVICE_SCOPE, PART(CLOCK, clock, shaderDeviceClock)),
    DECLARED(GroupNonUniformRotateKHR, PART(SUBGROUP_ROTATE, subgroup_rotate, shaderSubgroupRotate)),
    USED(GroupNonUniformRotateKHR, IF_CLUSTERED,
         PART(SUBGROUP_ROTATE, subgroup_rotate, shaderSubgroupRotateClustered)),
    DECLARED(VulkanMemoryModel, PART(MEMORY_MODEL, v12, vulkanMemoryModel)),
    DECLARED(VulkanMemoryModelDeviceScope, PART(MEMORY_MODEL, v12, vulkanMemoryModelDeviceScope)),
    DECLARED(StorageBuffer8BitAccess, PART(STORAGE8, v12, storageBuffer8BitAccess)),
    DECLARED(UniformAndStorageBuffer8BitAccess, PART(STORAGE8, v12, storageBuffer8BitAccess)),
    DECLARED(UniformAndStorageBuffer8BitAccess, FLAG(v12, uniformAndStorageBuffer8BitAccess)),
    DECLARED(StoragePushConstant8, PART(STORAGE8, v12, storagePushConstant8)),
    DECLARED(StorageBuffer16BitAccess, PART(STORAGE16, v11, storageBuffer16BitAccess)),
    DECLARED(UniformAndStorageBuffer16BitAccess, PART(STORAGE16, v11, storageBuffer16BitAccess)),
    DECLARED(UniformAndStorageBuffer16BitAccess, FLAG(v11, uniformAndStorageBuffer16BitAccess)),
    DECLARED(StoragePushConstant16, PART(STORAGE16, v11, storagePushConstant16)),
    DECLARED(CooperativeMatrixKHR, FLAG(matrix, cooperativeMatrix)),
    /* Vulkan lists the shapes of workgroup scope only among the flexible ones. */
    USED(CooperativeMatrixKHR, WITH_WORKGROUP_SCOPE, MATRIX2(WorkgroupScope)),
    USED(CooperativeMatrixKHR, WITH_WORKGROUP_SCOPE, MATRIX2(FlexibleDimensions)),
    DECLARED(CooperativeMatrixReductionsNV, MATRIX2(Reductions)),
    DECLARED(CooperativeMatrixConversionsNV, MATRIX2(Conversions)),
    DECLARED(CooperativeMatrixPerElementOperationsNV, MATRIX2(PerElementOperations)),
    DECLARED(CooperativeMatrixTensorAddressingNV, MATRIX2(TensorAddressing)),
    DECLARED(TensorAddressingNV, MATRIX2(TensorAddressing)),
    DECLARED(CooperativeMatrixBlockLoadsNV, MATRIX2(BlockLoads)),
    DECLARED(VariablePointersStorageBuffer, FLAG(v11, variablePointersStorageBuffer)),
    DECLARED(VariablePointers, FLAG(v11, variablePointers)),
    DECLARED(UniformBufferArrayDynamicIndexing, FLAG(v10.features, shaderUniformBufferArrayDynamicIndexing)),
    DECLARED(StorageBufferArrayDynamicIndexing, FLAG(v10.features, shaderStorageBufferArrayDynamicIndexing)),
    DECLARED(UniformBufferArrayNonUniformIndexing, FLAG(v12, shaderUniformBufferArrayNonUniformIndexing)),
    DECLARED(StorageBufferArrayNonUniformIndexing, FLAG(v12, shaderStorageBufferArrayNonUniformIndexing)),
    DECLARED(StorageImageReadWithoutFormat, FLAG(v10.features, shaderStorageImageReadWithoutFormat)),
    DECLARED(StorageImageWriteWithoutFormat, FLAG(v10.features, shaderStorageImageWriteWithoutFormat)),
    DECLARED(SampledImageArrayDynamicIndexing, FLAG(v10.features, shaderSampledImageArrayDynamicIndexing)),
    DECLARED(StorageImageArrayDynamicIndexing, FLAG(v10.features, shaderStorageImageArrayDynamicIndexing)),
    DECLARED(UniformTexelBufferArrayDynamicIndexing, FLAG(v12, shaderUniformTexelBufferArrayDynamicIndexing)),
    DECLARED(StorageTexelBufferArrayDynamicIndexing, FLAG(v12, shaderStorageTexelBufferArrayDynamicIndexing)),
    DECLARED(SampledImageArrayNonUniformIndexing, FLAG(v12, shaderSampledImageArrayNonUniformIndexing)),
    DECLARED(StorageImageArrayNonUniformIndexing, FLAG(v12, shaderStorageImageArrayNonUniformIndexing)),
    DECLARED(UniformTexelBufferArrayNonUniformIndexing,
             FLAG(v12, shaderUniformTexelBufferArrayNonUniformIndexing)),
    DECLARED(StorageTexelBufferArrayNonUniformIndexing,
             FLAG(v12, shaderStorageTexelBufferArrayNonUniformIndexing)),
    DECLARED(WorkgroupMemoryExplicitLayoutKHR,
             PART(ALIASED_SHARED_MEMORY, shared_layout, workgroupMemoryExplicitLayout)),
    DECLARED(WorkgroupMemoryExplicitLayout8BitAccessKHR,
             PART(ALIASED_SHARED_MEMORY, shared_layout, workgroupMemoryExplicitLayout8BitAccess)),
    DECLARED(WorkgroupMemoryExplicitLayout16BitAccessKHR,
             PART(ALIASED_SHARED_MEMORY, shared_layout, workgroupMemoryExplicitLayout16BitAccess)),
    DECLARED(BFloat16CooperativeMatrixKHR, FLAG(bfloat16, shaderBFloat16CooperativeMatrix)),
    DECLARED(ExpectAssumeKHR, FLAG(expect_assume, shaderExpectAssume)),
    DECLARED(FloatControls2, FLAG(float_controls2, shaderFloatControls2)),
    DECLARED(QuadControlKHR, FLAG(quad_control, shaderQuadControl)),
    DECLARED(ReplicatedCompositesEXT, FLAG(replicated_composites, shaderReplicatedComposites)),
};

typedef struct mode_row {
    SpvExecutionMode mode;
    uint32_t width; /* the width of the floats that it applies to, or 0 */
    flag needed;
} mode_row;

/* clang-format off */
#define FLOAT_MODE(mode, width) \
    {SpvExecutionMode##mode, width, \
     {offsetof(vulkan_physical, v12.shader##mode##Float##width), "shader" #mode "Float" #width, 0}}
/* clang-format on */
#define FLOAT_MODES(mode) FLOAT_MODE(mode, 16), FLOAT_MODE(mode, 32), FLOAT_MODE(mode, 64)

static const mode_row modes[] = {
    {SpvExecutionModeLocalSizeId, 0, FLAG(maintenance4, maintenance4)},
    {SpvExecutionModeMaximallyReconvergesKHR, 0,
     PART(MAXIMAL_RECONVERGENCE, reconvergence, shaderMaximalReconvergence)},
    {SpvExecutionModeSubgroupUniformControlFlowKHR, 0,
     PART(MAXIMAL_RECONVERGENCE, uniform_control_flow, shaderSubgroupUniformControlFlow)},
    FLOAT_MODES(DenormPreserve),
    FLOAT_MODES(DenormFlushToZero),
    FLOAT_MODES(SignedZeroInfNanPreserve),
    FLOAT_MODES(RoundingModeRTE),
    FLOAT_MODES(RoundingModeRTZ),
};

twq_status vulkan_refuse_module(const vulkan_physical *physical, const char *feature) {
    return FAIL(TWQ_ERROR_UNSUPPORTED, "the shader needs %s, which %s lacks or was created without", feature,
                physical->v10.deviceName);
}

twq_status vulkan_check_count(const vulkan_physical *physical, const char *what, uint32_t count,
                              uint64_t limit) {
    if (count > limit) {
        return FAIL(TWQ_ERROR_LIMIT, "the shader uses %u %s, but %s allows %u", count, what,
                    physical->v10.deviceName, (uint32_t)limit);
    }
    return TWQ_OK;
}

static bool is_on(const vulkan_physical *physical, const flag *needed) {
    return *(const VkBool32 *)((const char *)physical + needed->offset);
}

/* The message also names the feature bit that the device does not list for want of the flag. */
static twq_status refuse_flag(const vulkan_physical *physical, const flag *needed) {
    if (!(needed->feature & ~physical->described.info.features)) {
        return vulkan_refuse_module(physical, needed->name);
    }
    char name[128];
    snprintf(name, sizeof name, "%s (part of %s)", needed->name, twq_feature_name(needed->feature));
    return vulkan_refuse_module(physical, name);
}

/* The use reads a clock or makes a matrix. */
static bool has_scope(const spirv_module *module, const spirv_instruction *use, SpvScope wanted) {
    uint32_t id =
        use->opcode == SpvOpReadClockKHR ? use->uses[0] : spirv_definition(module, use->type)->words[3];
    uint64_t scope = 0;
    return spirv_constant(module, id, &scope) && scope == wanted;
}

static bool is_in_shared_memory(const spirv_module *module, const spirv_instruction *atomic) {
    return spirv_pointer_type(module, atomic)->operands[0] == SpvStorageClassWorkgroup;
}

static bool meets(const spirv_module *module, const spirv_instruction *use, condition when) {
    switch (when) {
    case IF_DECLARED:
        return true;
    case IN_BUFFER:
        return !is_in_shared_memory(module, use);
    case IN_SHARED_MEMORY:
        return is_in_shared_memory(module, use);
    case WITH_SUBGROUP_SCOPE:
        return has_scope(module, use, SpvScopeSubgroup);
    case WITH_WORKGROUP_SCOPE:
        return has_scope(module, use, SpvScopeWorkgroup);
    case WITH_DEVICE_SCOPE:
        return has_scope(module, use, SpvScopeDevice);
    case IF_CLUSTERED:
        return use->use_count > 3; /* the scope, the value, the distance and the cluster's size */
    }
    UNREACHABLE();
}

static const spirv_instruction *first_use(const spirv_module *module, const capability_row *row) {
    if (row->when == IF_DECLARED) {
        return spirv_first_use(module, row->capability);
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (spirv_uses_capability(module, instruction, row->capability) &&
            meets(module, instruction, row->when)) {
            return instruction;
        }
    }
    return NULL;
}

static bool may_be_declared(const vulkan_physical *physical, SpvCapability capability) {
    bool any_is_on = false;
    for (const capability_row *row = capabilities; row < capabilities + COUNT_OF(capabilities); row++) {
        any_is_on |= row->capability == capability && is_on(physical, &row->needed);
    }
    return any_is_on;
}

/* A use is reported before a mere declaration, because it has a line. */
static twq_status check_capabilities(const vulkan_physical *physical, const spirv_module *module) {
    const capability_row *only_declared = NULL;
    for (const capability_row *row = capabilities; row < capabilities + COUNT_OF(capabilities); row++) {
        if (is_on(physical, &row->needed) ||
            !spirv_has_capability(module, row->capability, row->capability)) {
            continue;
        }
        const spirv_instruction *use = first_use(module, row);
        if (use) {
            return spirv_locate(refuse_flag(physical, &row->needed), module, use);
        }
        if (!only_declared && (row->when == IF_DECLARED || !may_be_declared(physical, row->capability))) {
            only_declared = row;
        }
    }
    return only_declared ? refuse_flag(physical, &only_declared->needed) : TWQ_OK;
}

/* For a capability that has no feature flag, only an extension. */
static twq_status check_extension(const vulkan_physical *physical, const spirv_module *module,
                                  SpvCapability capability, vulkan_extension extension) {
    if (physical->features.listed[extension] || !spirv_has_capability(module, capability, capability)) {
        return TWQ_OK;
    }
    twq_status status = vulkan_refuse_module(physical, vulkan_extension_name(extension));
    const spirv_instruction *use = spirv_first_use(module, capability);
    return use ? spirv_locate(status, module, use) : status;
}

static twq_status check_mode(const vulkan_physical *physical, const spirv_instruction *mode) {
    for (const mode_row *row = modes; row < modes + COUNT_OF(modes); row++) {
        bool matches = mode->operands[1] == row->mode && (row->width == 0 || mode->operands[2] == row->width);
        if (matches && !is_on(physical, &row->needed)) {
            return refuse_flag(physical, &row->needed);
        }
    }
    return TWQ_OK;
}

/* Evaluates to the feature's name if it is off, and to NULL if it is on. */
#define NAME_IF_OFF(group, field) ((group).field ? NULL : #field)

static const char *missing_for_float_atomic(const vulkan_features *enabled, const spirv_module *module,
                                            const spirv_instruction *atomic) {
    bool shared = is_in_shared_memory(module, atomic);
    switch (spirv_scalar_type(module, spirv_pointer_type(module, atomic)->operands[1])) {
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

/* Indexing an array of descriptors with a variable needs a feature, but glslang declares no capability for
 * it. */
static const char *missing_for_access_chain(const vulkan_physical *physical, const spirv_module *module,
                                            const spirv_instruction *chain) {
    for (const capability_row *row = capabilities; row < capabilities + COUNT_OF(capabilities); row++) {
        if (!is_on(physical, &row->needed) && strstr(row->needed.name, "ArrayDynamicIndexing") &&
            spirv_uses_capability(module, chain, row->capability)) {
            return row->needed.name;
        }
    }
    return NULL;
}

/* Returns the name of a feature that the instruction needs although no capability says so, if the device
 * lacks it. */
static const char *missing_undeclared(const vulkan_physical *physical, const spirv_module *module,
                                      const spirv_instruction *instruction) {
    const vulkan_features *enabled = &physical->features;
    uint64_t index = 0;
    switch (instruction->opcode) {
    case SpvOpAtomicLoad:
    case SpvOpAtomicStore:
    case SpvOpAtomicExchange:
        return missing_for_float_atomic(enabled, module, instruction);
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        return missing_for_access_chain(physical, module, instruction);
    case SpvOpGroupNonUniformBroadcast:
    case SpvOpGroupNonUniformQuadBroadcast:
        return spirv_constant(module, instruction->uses[2], &index)
                   ? NULL
                   : NAME_IF_OFF(enabled->v12, subgroupBroadcastDynamicId);
    default:
        return NULL;
    }
}

static twq_status check_fma(const vulkan_physical *physical, const spirv_module *module,
                            const spirv_instruction *fma) {
    const emulations emulated = vulkan_emulations(physical);
    twq_type type = spirv_scalar_type(module, fma->type);
    if (emulate_fma_method(&emulated, type) == FMA_NATIVE) {
        return TWQ_OK;
    }
    char name[64];
    snprintf(name, sizeof name, "shaderFmaFloat%u (part of fma)", spirv_type_width(type));
    return spirv_locate(vulkan_refuse_module(physical, name), module, fma);
}

static twq_status check_parsed(const vulkan_physical *physical, const spirv_module *module) {
    TRY(check_capabilities(physical, module));
    TRY(check_extension(physical, module, SpvCapabilitySubgroupBallotKHR, EXTENSION_SUBGROUP_BALLOT));
    TRY(check_extension(physical, module, SpvCapabilitySubgroupVoteKHR, EXTENSION_SUBGROUP_VOTE));
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (spirv_is_mode(instruction)) {
            TRY(check_mode(physical, instruction));
        }
        if (instruction->opcode == SpvOpFmaKHR) {
            TRY(check_fma(physical, module, instruction));
        }
        const char *missing = missing_undeclared(physical, module, instruction);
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
    if ((interface->features & TWQ_FEATURE_SCALAR_LAYOUT) && !enabled->v12.scalarBlockLayout) {
        TRY(check_layout(physical, module, (spirv_layouts){.uniform_standard = true, .shared_scalar = true},
                         "scalarBlockLayout (part of scalar_layout)"));
    }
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
        status = check_parsed(physical, &parsed);
    }
    spirv_free(&parsed);
    return status == TWQ_OK ? check_layouts(physical, module) : status;
}
