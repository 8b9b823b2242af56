/* The device extensions and features that twinq uses: choosing them for a device that it creates, and finding
 * out which are enabled on a device that it wraps. */
#ifndef TWINQ_VULKAN_FEATURES_H
#define TWINQ_VULKAN_FEATURES_H

#include "backends/vulkan/api.h"

typedef enum vulkan_extension {
    EXTENSION_AMD_CORE,
    EXTENSION_AMD_CORE2,
    EXTENSION_AMD_SHADER_INFO,
    EXTENSION_ATOMIC_FLOAT,
    EXTENSION_ATOMIC_FLOAT2,
    EXTENSION_BFLOAT16,
    EXTENSION_BINARY_IMPORT,
    EXTENSION_CALIBRATED_TIMESTAMPS,
    EXTENSION_CLOCK,
    EXTENSION_EXECUTABLES,
    EXTENSION_EXPECT_ASSUME,
    EXTENSION_EXPORT_MEMORY,
    EXTENSION_EXPORT_SEMAPHORE,
    EXTENSION_FLOAT_CONTROLS2,
    EXTENSION_FLOAT_DOT,
    EXTENSION_FMA,
    EXTENSION_HOST_MEMORY,
    EXTENSION_INTEGER_DOT,
    EXTENSION_MAINTENANCE4,
    EXTENSION_MATRIX,
    EXTENSION_MATRIX2,
    EXTENSION_MEMORY_BUDGET,
    EXTENSION_NON_SEMANTIC_INFO,
    EXTENSION_PCI_BUS,
    EXTENSION_PIPELINE_ROBUSTNESS,
    EXTENSION_PUSH_DESCRIPTOR,
    EXTENSION_QUAD_CONTROL,
    EXTENSION_RECONVERGENCE,
    EXTENSION_REPLICATED_COMPOSITES,
    EXTENSION_ROBUSTNESS2,
    EXTENSION_SHARED_LAYOUT,
    EXTENSION_SM_BUILTINS,
    EXTENSION_SUBGROUP_BALLOT,
    EXTENSION_SUBGROUP_PARTITIONED,
    EXTENSION_SUBGROUP_ROTATE,
    EXTENSION_SUBGROUP_SIZE,
    EXTENSION_SUBGROUP_VOTE,
    EXTENSION_UNIFORM_CONTROL_FLOW,
    EXTENSION_ZEROED_SHARED,
    EXTENSION_COUNT,
} vulkan_extension;

/* What is enabled on a device, or would be if twinq opened it. The struct of an absent extension is all
 * zero. */
typedef struct vulkan_features {
    uint32_t api_version;          /* the lower of the instance's and the device's version */
    bool listed[EXTENSION_COUNT];  /* the extensions that are enabled by name */
    VkPhysicalDeviceFeatures2 v10; /* the head of the pNext chain */
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2;
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16;
    VkPhysicalDeviceShaderClockFeaturesKHR clock;
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables;
    VkPhysicalDeviceShaderExpectAssumeFeaturesKHR expect_assume;
    VkPhysicalDeviceShaderFloatControls2FeaturesKHR float_controls2;
    VkPhysicalDeviceShaderMixedFloatDotProductFeaturesVALVE float_dot;
    VkPhysicalDeviceShaderFmaFeaturesKHR fma;
    VkPhysicalDeviceShaderIntegerDotProductFeatures integer_dot;
    VkPhysicalDeviceMaintenance4Features maintenance4;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrix2;
    VkPhysicalDevicePipelineRobustnessFeaturesEXT pipeline_robustness;
    VkPhysicalDeviceShaderQuadControlFeaturesKHR quad_control;
    VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence;
    VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT replicated_composites;
    VkPhysicalDeviceRobustness2FeaturesEXT robustness2;
    VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout;
    VkPhysicalDeviceShaderSMBuiltinsFeaturesNV sm_builtins;
    VkPhysicalDeviceShaderSubgroupRotateFeaturesKHR subgroup_rotate;
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_size;
    VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR uniform_control_flow;
    VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures zeroed_shared;
} vulkan_features;

/* Chooses all that the device offers and twinq can use, and chains the structs for vkCreateDevice. `features`
 * must be zero except for its api_version. */
twq_status vulkan_features_choose(vulkan_features *features, const vulkan_instance *instance,
                                  VkPhysicalDevice physical);

/* Copies what a program enabled on its own device. `features` must be zero except for its api_version. */
void vulkan_features_adopt(vulkan_features *features, const VkDeviceCreateInfo *created);

/* Whether an extension is enabled by name, or is part of the device's version of Vulkan. */
bool vulkan_has_extension(const vulkan_features *features, vulkan_extension extension);

const char *vulkan_extension_name(vulkan_extension extension);

/* Writes the names of the extensions that are enabled by name, and returns their count. */
uint32_t vulkan_extension_names(const vulkan_features *features, const char *names[EXTENSION_COUNT]);

/* Sets the sType of the struct `link`, and inserts it into a pNext chain directly after `head`. */
void vulkan_chain(void *head, void *link, VkStructureType type);

#endif
