#include "backends/vulkan/profile.h"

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
