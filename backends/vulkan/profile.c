#include "backends/vulkan/profile.h"

#include "shader/sdk.h"

static bool has_matrix2(const VkPhysicalDeviceCooperativeMatrix2FeaturesNV *matrix2) {
    return matrix2->cooperativeMatrixWorkgroupScope && matrix2->cooperativeMatrixFlexibleDimensions &&
           matrix2->cooperativeMatrixReductions && matrix2->cooperativeMatrixConversions &&
           matrix2->cooperativeMatrixPerElementOperations && matrix2->cooperativeMatrixTensorAddressing &&
           matrix2->cooperativeMatrixBlockLoads;
}

bool vulkan_accepts_spirv_1_6(const vulkan_physical *physical) {
    return physical->features.api_version >= VK_API_VERSION_1_3;
}

static bool has_operations(const vulkan_physical *physical, VkSubgroupFeatureFlags wanted) {
    return (physical->v11.subgroupSupportedOperations & wanted) == wanted;
}

static bool has_partitions(const vulkan_physical *physical) {
    return physical->features.listed[EXTENSION_SUBGROUP_PARTITIONED] &&
           has_operations(physical, VK_SUBGROUP_FEATURE_PARTITIONED_BIT_NV);
}

static fma_method choose_fma(const vulkan_physical *physical, bool is_native, bool has_wider_type) {
    if (is_native) {
        return FMA_NATIVE;
    }
    if (physical->v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY) {
        return FMA_OF_GLSL;
    }
    return has_wider_type ? FMA_WIDENED : FMA_NONE;
}

/* Whether the device's products of bf16 have no sums of bf16, but each has sums of f16 in its shape. */
static bool can_carry_bf16_sums(const twq_device_info *info) {
    const twq_matrix_shape *end = info->matrix_shapes + info->matrix_shape_count;
    bool found = false;
    for (const twq_matrix_shape *shape = info->matrix_shapes; shape < end; shape++) {
        bool has_carrier = false;
        for (const twq_matrix_shape *other = info->matrix_shapes; other < end; other++) {
            has_carrier |= other->sum_type == TWQ_TYPE_F16 && other->m == shape->m && other->n == shape->n;
        }
        if (shape->sum_type == TWQ_TYPE_BF16 || (shape->input_type == TWQ_TYPE_BF16 && !has_carrier)) {
            return false;
        }
        found |= shape->input_type == TWQ_TYPE_BF16;
    }
    return found;
}

emulations vulkan_emulations(const vulkan_physical *physical) {
    const vulkan_features *enabled = &physical->features;
    const VkSubgroupFeatureFlags ballot = VK_SUBGROUP_FEATURE_BALLOT_BIT;
    return (emulations){
        .partitions = !has_partitions(physical) &&
                      has_operations(physical, ballot | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT),
        /* NVIDIA's driver compares the bits of floats, and so tells the two zeros apart. */
        .float_partitions = has_operations(physical, ballot),
        .quad_votes = !enabled->quad_control.shaderQuadControl && has_operations(physical, ballot),
        .old_ballots = !enabled->listed[EXTENSION_SUBGROUP_BALLOT] &&
                       has_operations(physical, ballot | VK_SUBGROUP_FEATURE_SHUFFLE_BIT),
        .old_votes = !enabled->listed[EXTENSION_SUBGROUP_VOTE] &&
                     has_operations(physical, VK_SUBGROUP_FEATURE_VOTE_BIT),
        .uniform_control_flow = !enabled->uniform_control_flow.shaderSubgroupUniformControlFlow &&
                                enabled->reconvergence.shaderMaximalReconvergence,
        .bf16_accumulators =
            physical->described.info.matrix_shape_count > 0 && can_carry_bf16_sums(&physical->described.info),
        .fma16 = choose_fma(physical, enabled->fma.shaderFmaFloat16, true),
        .fma32 = choose_fma(physical, enabled->fma.shaderFmaFloat32, enabled->v10.features.shaderFloat64),
        .fma64 = choose_fma(physical, enabled->fma.shaderFmaFloat64, false),
    };
}

/* Shared blocks must take each type and layout that the device's buffers do. */
static bool has_shared_blocks(const vulkan_features *enabled) {
    const VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR *blocks = &enabled->shared_layout;
    bool has_16_bits = enabled->v10.features.shaderInt16 || enabled->v12.shaderFloat16;
    return blocks->workgroupMemoryExplicitLayout &&
           (blocks->workgroupMemoryExplicitLayout8BitAccess || !enabled->v12.shaderInt8) &&
           (blocks->workgroupMemoryExplicitLayout16BitAccess || !has_16_bits) &&
           (blocks->workgroupMemoryExplicitLayoutScalarBlockLayout || !enabled->v12.scalarBlockLayout);
}

twq_features vulkan_shader_features(const vulkan_physical *physical) {
    const vulkan_features *enabled = &physical->features;
    const VkPhysicalDeviceShaderAtomicFloatFeaturesEXT *atomic = &enabled->atomic_float;
    const VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT *atomic2 = &enabled->atomic_float2;
    VkSubgroupFeatureFlags subgroup = physical->v11.subgroupSupportedOperations;
    bool matrices = physical->described.info.matrix_shape_count > 0;
    const emulations emulated = vulkan_emulations(physical);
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
        {TWQ_FEATURE_ALIASED_SHARED_MEMORY, has_shared_blocks(enabled)},
        {TWQ_FEATURE_COOPERATIVE_MATRIX, matrices},
        {TWQ_FEATURE_COOPERATIVE_MATRIX2,
         matrices && has_matrix2(&enabled->matrix2) && vulkan_accepts_spirv_1_6(physical)},
        {TWQ_FEATURE_CLOCK, enabled->clock.shaderDeviceClock && enabled->clock.shaderSubgroupClock},
        {TWQ_FEATURE_SM_IDS, enabled->sm_builtins.shaderSMBuiltins},
        {TWQ_FEATURE_SUBGROUP_PARTITIONED, has_partitions(physical) || emulated.partitions},
        {TWQ_FEATURE_FMA,
         emulated.fma32 && (emulated.fma64 || !enabled->v10.features.shaderFloat64) && sdk_has_fma()},
    };
    twq_features features = TWQ_FEATURE_SHADERS;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        features |= parts[i].present ? parts[i].bit : 0;
    }
    return features;
}
