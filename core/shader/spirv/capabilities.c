/* Finds the instructions that use a capability. A refusal takes its source line from them, and a capability
 * that has one is never dropped from a module. */
#include "shader/spirv/images.h"

/* Sets of types, as in spirv_id.scalar_types. */
#define ONLY(type) (UINT32_C(1) << TWQ_TYPE_##type)
#define INTEGERS(width) (ONLY(I##width) | ONLY(U##width))
#define ALL_16_BIT (INTEGERS(16) | ONLY(F16) | ONLY(BF16))

/* What is asked about, with the facts that most answers need. */
typedef struct subject {
    const spirv_module *module;
    const spirv_instruction *instruction;
    SpvOp opcode;
    uint32_t result_types;   /* the scalars in its result */
    SpvStorageClass storage; /* that of its pointer, or SpvStorageClassMax if it has none */
    uint32_t pointee;        /* the type that this points to, or 0 */
} subject;

const spirv_instruction *spirv_pointer_type(const spirv_module *module,
                                            const spirv_instruction *instruction) {
    const spirv_instruction *type = spirv_definition(module, instruction->type);
    if (type->opcode != SpvOpTypePointer && instruction->in_function && instruction->use_count > 0) {
        type = spirv_definition(module, spirv_definition(module, instruction->uses[0])->type);
    }
    return type->opcode == SpvOpTypePointer ? type : spirv_definition(module, 0);
}

static bool is_between(const subject *at, SpvOp first, SpvOp last) {
    return at->opcode >= first && at->opcode <= last;
}

static bool points_to(const subject *at, uint32_t types) {
    return spirv_lookup(at->module, at->pointee)->scalar_types & types;
}

static bool has_type(const subject *at, uint32_t types) {
    return (at->result_types & types) || points_to(at, types);
}

/* Loading, storing and converting a narrow type needs only the capability of the memory that it lies in. */
static bool computes_with(const subject *at, uint32_t types) {
    bool only_moves = at->opcode == SpvOpLoad || at->opcode == SpvOpCopyObject ||
                      is_between(at, SpvOpUConvert, SpvOpFConvert);
    bool is_variable = at->storage == SpvStorageClassFunction || at->storage == SpvStorageClassPrivate ||
                       at->storage == SpvStorageClassWorkgroup;
    return ((at->result_types & types) && !only_moves) || (is_variable && points_to(at, types));
}

static bool is_stored_in(const subject *at, SpvStorageClass storage, uint32_t types) {
    return at->storage == storage && points_to(at, types);
}

/* Before SPIR-V 1.3, storage buffers have the Uniform class too. */
static bool is_in_buffer(const subject *at, uint32_t types) {
    return is_stored_in(at, SpvStorageClassStorageBuffer, types) ||
           is_stored_in(at, SpvStorageClassPhysicalStorageBuffer, types) ||
           is_stored_in(at, SpvStorageClassUniform, types);
}

/* The type that an access chain goes into. */
static uint32_t base_type(const subject *at) {
    return spirv_variable_type(at->module, spirv_definition(at->module, at->instruction->uses[0]));
}

static bool is_shared_block(const subject *at) {
    uint32_t type = at->opcode == SpvOpAccessChain ? base_type(at) : at->pointee;
    return at->storage == SpvStorageClassWorkgroup && spirv_lookup(at->module, type)->is_block;
}

static bool chooses_pointer(const subject *at) {
    bool chooses = at->opcode == SpvOpSelect || at->opcode == SpvOpPhi || at->opcode == SpvOpFunctionCall ||
                   at->opcode == SpvOpPtrAccessChain || at->opcode == SpvOpLoad ||
                   at->opcode == SpvOpConstantNull;
    return chooses && spirv_definition(at->module, at->instruction->type)->opcode == SpvOpTypePointer &&
           at->storage != SpvStorageClassPhysicalStorageBuffer;
}

/* Whether it indexes an array of uniform blocks, or one of storage blocks, with a variable. */
static bool chooses_buffer(const subject *at, bool uniform) {
    const spirv_module *module = at->module;
    const spirv_instruction *chain = at->instruction;
    uint64_t index = 0;
    if (!is_between(at, SpvOpAccessChain, SpvOpInBoundsAccessChain) || chain->use_count < 2 ||
        spirv_constant(module, chain->uses[1], &index)) {
        return false;
    }
    const spirv_instruction *array = spirv_definition(module, base_type(at));
    if (array->opcode != SpvOpTypeArray) {
        return false;
    }
    const spirv_id *element = spirv_lookup(module, array->operands[0]);
    if (uniform) {
        return element->is_block && at->storage == SpvStorageClassUniform;
    }
    return element->is_buffer_block || (element->is_block && at->storage == SpvStorageClassStorageBuffer);
}

static bool has_device_scope(const subject *at) {
    bool has_scope = spirv_is_atomic(at->opcode) || is_between(at, SpvOpControlBarrier, SpvOpMemoryBarrier);
    uint32_t position = at->opcode == SpvOpMemoryBarrier ? 0 : 1;
    uint64_t scope = 0;
    return has_scope && spirv_constant(at->module, at->instruction->uses[position], &scope) &&
           scope == SpvScopeDevice;
}

static bool reads_built_in(const subject *at, SpvBuiltIn first, SpvBuiltIn last) {
    if (at->storage != SpvStorageClassInput || at->instruction->use_count == 0) {
        return false;
    }
    const spirv_id *variable = spirv_lookup(at->module, at->instruction->uses[0]);
    return variable->is_built_in && variable->built_in >= first && variable->built_in <= last;
}

/* Whether it is a reduction or a scan whose group operation lies between two. */
static bool reduces(const subject *at, SpvGroupOperation first, SpvGroupOperation last) {
    return is_between(at, SpvOpGroupNonUniformIAdd, SpvOpGroupNonUniformLogicalXor) &&
           at->instruction->operands[1] >= first && at->instruction->operands[1] <= last;
}

static bool makes_matrix(const subject *at) {
    return spirv_definition(at->module, at->instruction->type)->opcode == SpvOpTypeCooperativeMatrixKHR;
}

/* Whether it makes a matrix with another use, such as an A from an accumulator. */
static bool changes_matrix_use(const subject *at) {
    enum { USE_WORD = 6 };
    if (!makes_matrix(at) || !is_between(at, SpvOpConvertFToU, SpvOpBitcast)) {
        return at->opcode == SpvOpCooperativeMatrixConvertNV ||
               at->opcode == SpvOpCooperativeMatrixTransposeNV;
    }
    const spirv_module *module = at->module;
    const spirv_instruction *from =
        spirv_definition(module, spirv_definition(module, at->instruction->uses[0])->type);
    uint64_t uses[2] = {0};
    return from->opcode != SpvOpTypeCooperativeMatrixKHR ||
           !spirv_constant(module, from->words[USE_WORD], &uses[0]) ||
           !spirv_constant(module, spirv_definition(module, at->instruction->type)->words[USE_WORD],
                           &uses[1]) ||
           uses[0] != uses[1];
}

static bool names_function(const subject *at) {
    bool found = false;
    for (uint32_t i = 0; i < at->instruction->use_count; i++) {
        found |= spirv_definition(at->module, at->instruction->uses[i])->opcode == SpvOpFunction;
    }
    return found;
}

static bool has_operand_of(const subject *at, uint32_t types) {
    uint32_t type = spirv_definition(at->module, at->instruction->uses[0])->type;
    return spirv_lookup(at->module, type)->scalar_types & types;
}

static bool uses_type(const subject *at, uint32_t capability) {
    switch (capability) {
    case SpvCapabilityInt8:
        return computes_with(at, INTEGERS(8));
    case SpvCapabilityInt16:
        return computes_with(at, INTEGERS(16));
    case SpvCapabilityFloat16:
        return computes_with(at, ONLY(F16));
    case SpvCapabilityInt64:
        return has_type(at, INTEGERS(64));
    case SpvCapabilityFloat64:
        return has_type(at, ONLY(F64));
    case SpvCapabilityBFloat16TypeKHR:
        return has_type(at, ONLY(BF16));
    case SpvCapabilityBFloat16DotProductKHR:
        return at->opcode == SpvOpDot && has_operand_of(at, ONLY(BF16));
    case SpvCapabilityDotProduct:
    case SpvCapabilityDotProductInputAll:
    case SpvCapabilityDotProductInput4x8Bit:
    case SpvCapabilityDotProductInput4x8BitPacked:
        return is_between(at, SpvOpSDot, SpvOpSUDotAccSat);
    default:
        return false;
    }
}

static bool uses_memory(const subject *at, uint32_t capability) {
    switch (capability) {
    case SpvCapabilityStorageBuffer8BitAccess:
        return is_in_buffer(at, INTEGERS(8));
    case SpvCapabilityStorageBuffer16BitAccess:
        return is_in_buffer(at, ALL_16_BIT);
    case SpvCapabilityUniformAndStorageBuffer8BitAccess:
        return is_stored_in(at, SpvStorageClassUniform, INTEGERS(8));
    case SpvCapabilityUniformAndStorageBuffer16BitAccess:
        return is_stored_in(at, SpvStorageClassUniform, ALL_16_BIT);
    case SpvCapabilityStoragePushConstant8:
        return is_stored_in(at, SpvStorageClassPushConstant, INTEGERS(8));
    case SpvCapabilityStoragePushConstant16:
        return is_stored_in(at, SpvStorageClassPushConstant, ALL_16_BIT);
    case SpvCapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR:
        return is_stored_in(at, SpvStorageClassWorkgroup, INTEGERS(8));
    case SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR:
        return is_stored_in(at, SpvStorageClassWorkgroup, ALL_16_BIT);
    case SpvCapabilityWorkgroupMemoryExplicitLayoutKHR:
        return is_shared_block(at);
    case SpvCapabilityPhysicalStorageBufferAddresses:
        return at->storage == SpvStorageClassPhysicalStorageBuffer;
    case SpvCapabilityVariablePointersStorageBuffer:
        return chooses_pointer(at);
    case SpvCapabilityVariablePointers:
        return chooses_pointer(at) && at->storage != SpvStorageClassStorageBuffer;
    case SpvCapabilityUniformBufferArrayDynamicIndexing:
    case SpvCapabilityUniformBufferArrayNonUniformIndexing:
        return chooses_buffer(at, true);
    case SpvCapabilityStorageBufferArrayDynamicIndexing:
    case SpvCapabilityStorageBufferArrayNonUniformIndexing:
        return chooses_buffer(at, false);
    default:
        return false;
    }
}

static bool uses_atomic(const subject *at, uint32_t capability) {
    bool adds = at->opcode == SpvOpAtomicFAddEXT;
    bool compares = is_between(at, SpvOpAtomicFMinEXT, SpvOpAtomicFMaxEXT);
    switch (capability) {
    case SpvCapabilityInt64Atomics:
        return spirv_is_atomic(at->opcode) && points_to(at, INTEGERS(64));
    case SpvCapabilityAtomicFloat16AddEXT:
        return adds && points_to(at, ONLY(F16));
    case SpvCapabilityAtomicFloat32AddEXT:
        return adds && points_to(at, ONLY(F32));
    case SpvCapabilityAtomicFloat64AddEXT:
        return adds && points_to(at, ONLY(F64));
    case SpvCapabilityAtomicFloat16MinMaxEXT:
        return compares && points_to(at, ONLY(F16));
    case SpvCapabilityAtomicFloat32MinMaxEXT:
        return compares && points_to(at, ONLY(F32));
    case SpvCapabilityAtomicFloat64MinMaxEXT:
        return compares && points_to(at, ONLY(F64));
    case SpvCapabilityVulkanMemoryModelDeviceScope:
        return has_device_scope(at);
    default:
        return false;
    }
}

static bool uses_subgroup(const subject *at, uint32_t capability) {
    switch (capability) {
    case SpvCapabilityGroupNonUniformVote:
        return is_between(at, SpvOpGroupNonUniformAll, SpvOpGroupNonUniformAllEqual);
    case SpvCapabilityGroupNonUniformBallot:
        return is_between(at, SpvOpGroupNonUniformBroadcast, SpvOpGroupNonUniformBallotFindMSB) ||
               reads_built_in(at, SpvBuiltInSubgroupEqMask, SpvBuiltInSubgroupLtMask);
    case SpvCapabilityGroupNonUniformShuffle:
        return is_between(at, SpvOpGroupNonUniformShuffle, SpvOpGroupNonUniformShuffleXor);
    case SpvCapabilityGroupNonUniformShuffleRelative:
        return is_between(at, SpvOpGroupNonUniformShuffleUp, SpvOpGroupNonUniformShuffleDown);
    case SpvCapabilityGroupNonUniformArithmetic:
        return reduces(at, SpvGroupOperationReduce, SpvGroupOperationExclusiveScan);
    case SpvCapabilityGroupNonUniformClustered:
        return reduces(at, SpvGroupOperationClusteredReduce, SpvGroupOperationClusteredReduce);
    case SpvCapabilityGroupNonUniformPartitionedNV:
        return at->opcode == SpvOpGroupNonUniformPartitionNV ||
               reduces(at, SpvGroupOperationPartitionedReduceNV, SpvGroupOperationPartitionedExclusiveScanNV);
    case SpvCapabilityGroupNonUniformQuad:
        return is_between(at, SpvOpGroupNonUniformQuadBroadcast, SpvOpGroupNonUniformQuadSwap);
    case SpvCapabilityQuadControlKHR:
        return is_between(at, SpvOpGroupNonUniformQuadAllKHR, SpvOpGroupNonUniformQuadAnyKHR);
    case SpvCapabilityGroupNonUniformRotateKHR:
        return at->opcode == SpvOpGroupNonUniformRotateKHR;
    case SpvCapabilitySubgroupBallotKHR:
        return is_between(at, SpvOpSubgroupBallotKHR, SpvOpSubgroupFirstInvocationKHR) ||
               at->opcode == SpvOpSubgroupReadInvocationKHR;
    case SpvCapabilitySubgroupVoteKHR:
        return is_between(at, SpvOpSubgroupAllKHR, SpvOpSubgroupAllEqualKHR);
    default:
        return false;
    }
}

static bool uses_matrix(const subject *at, uint32_t capability) {
    switch (capability) {
    case SpvCapabilityCooperativeMatrixKHR:
        return makes_matrix(at);
    case SpvCapabilityBFloat16CooperativeMatrixKHR:
        return makes_matrix(at) && has_type(at, ONLY(BF16));
    case SpvCapabilityCooperativeMatrixReductionsNV:
        return at->opcode == SpvOpCooperativeMatrixReduceNV;
    case SpvCapabilityCooperativeMatrixConversionsNV:
        return changes_matrix_use(at);
    case SpvCapabilityCooperativeMatrixPerElementOperationsNV:
        return at->opcode == SpvOpCooperativeMatrixPerElementOpNV;
    case SpvCapabilityCooperativeMatrixTensorAddressingNV:
        return is_between(at, SpvOpCooperativeMatrixLoadTensorNV, SpvOpCooperativeMatrixStoreTensorNV);
    case SpvCapabilityCooperativeMatrixBlockLoadsNV:
        return at->opcode == SpvOpCooperativeMatrixLoadTensorNV && names_function(at);
    case SpvCapabilityTensorAddressingNV:
        return at->opcode == SpvOpCreateTensorLayoutNV || at->opcode == SpvOpCreateTensorViewNV;
    default:
        return false;
    }
}

/* Whether it indexes an array of one of two kinds of images or samplers with a variable. */
static bool chooses_image(const subject *at, twq_slot_kind first, twq_slot_kind last) {
    uint64_t index = 0;
    if (!is_between(at, SpvOpAccessChain, SpvOpInBoundsAccessChain) || at->instruction->use_count < 2 ||
        spirv_constant(at->module, at->instruction->uses[1], &index)) {
        return false;
    }
    twq_slot_kind kind = spirv_describe_image(at->module, at->pointee).kind;
    return kind >= first && kind <= last;
}

static bool accesses_without_format(const subject *at, SpvOp opcode) {
    return at->opcode == opcode && !spirv_image_of(at->module, at->instruction->uses[0]).format;
}

static bool uses_image(const subject *at, uint32_t capability) {
    switch (capability) {
    case SpvCapabilityStorageImageReadWithoutFormat:
        return accesses_without_format(at, SpvOpImageRead);
    case SpvCapabilityStorageImageWriteWithoutFormat:
        return accesses_without_format(at, SpvOpImageWrite);
    case SpvCapabilitySampledImageArrayDynamicIndexing:
    case SpvCapabilitySampledImageArrayNonUniformIndexing:
        return chooses_image(at, TWQ_SLOT_COMBINED_IMAGE, TWQ_SLOT_SAMPLER);
    case SpvCapabilityStorageImageArrayDynamicIndexing:
    case SpvCapabilityStorageImageArrayNonUniformIndexing:
        return chooses_image(at, TWQ_SLOT_STORAGE_IMAGE, TWQ_SLOT_STORAGE_IMAGE);
    case SpvCapabilityUniformTexelBufferArrayDynamicIndexing:
    case SpvCapabilityUniformTexelBufferArrayNonUniformIndexing:
        return chooses_image(at, TWQ_SLOT_UNIFORM_TEXELS, TWQ_SLOT_UNIFORM_TEXELS);
    case SpvCapabilityStorageTexelBufferArrayDynamicIndexing:
    case SpvCapabilityStorageTexelBufferArrayNonUniformIndexing:
        return chooses_image(at, TWQ_SLOT_STORAGE_TEXELS, TWQ_SLOT_STORAGE_TEXELS);
    default:
        return false;
    }
}

static bool uses_other(const subject *at, uint32_t capability) {
    switch (capability) {
    case SpvCapabilityShaderClockKHR:
        return at->opcode == SpvOpReadClockKHR;
    case SpvCapabilityShaderSMBuiltinsNV:
        return reads_built_in(at, SpvBuiltInWarpsPerSMNV, SpvBuiltInSMIDNV);
    case SpvCapabilityExpectAssumeKHR:
        return is_between(at, SpvOpAssumeTrueKHR, SpvOpExpectKHR);
    case SpvCapabilityReplicatedCompositesEXT:
        return is_between(at, SpvOpConstantCompositeReplicateEXT, SpvOpCompositeConstructReplicateEXT);
    case SpvCapabilityFMAKHR:
        return at->opcode == SpvOpFmaKHR;
    case SpvCapabilityFloatControls2:
        return spirv_lookup(at->module, at->instruction->result)->has_fast_math_mode;
    default:
        return false;
    }
}

bool spirv_uses_capability(const spirv_module *module, const spirv_instruction *instruction,
                           SpvCapability capability) {
    const spirv_instruction *pointer = spirv_pointer_type(module, instruction);
    bool has_pointer = pointer->opcode == SpvOpTypePointer;
    const subject at = {
        .module = module,
        .instruction = instruction,
        .opcode = instruction->opcode,
        .result_types = spirv_lookup(module, instruction->type)->scalar_types,
        .storage = has_pointer ? pointer->operands[0] : SpvStorageClassMax,
        .pointee = has_pointer ? pointer->operands[1] : 0,
    };
    return uses_type(&at, capability) || uses_memory(&at, capability) || uses_atomic(&at, capability) ||
           uses_subgroup(&at, capability) || uses_matrix(&at, capability) || uses_image(&at, capability) ||
           uses_other(&at, capability);
}

const spirv_instruction *spirv_first_use(const spirv_module *module, SpvCapability capability) {
    const spirv_instruction *first = NULL;
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (!spirv_uses_capability(module, instruction, capability)) {
            continue;
        }
        if (spirv_has_own_line(instruction)) {
            return instruction;
        }
        first = first ? first : instruction;
    }
    return first;
}
