#include "backends/vulkan/features.h"

#include <string.h>

#include "backends/vulkan/os_handles.h"
#include "backends/vulkan/unwanted.h"
#include "shader/sdk.h"

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name
#define FEATURE_STRUCT(member, name)                                 \
    .type = TYPE(name), .offset = offsetof(vulkan_features, member), \
    .size = sizeof((vulkan_features *)0)->member

/* Each extension's name and, if it has one, its feature struct. */
static const struct extension_entry {
    const char *name;
    bool in_vulkan13; /* it is a core part of Vulkan 1.3 */
    /* The feature struct's sType, and its place in vulkan_features. The size is 0 if there is no such
     * struct. */
    VkStructureType type;
    size_t offset;
    size_t size;
} extensions[EXTENSION_COUNT] = {
    [EXTENSION_AMD_CORE] = {.name = "VK_AMD_shader_core_properties"},
    [EXTENSION_AMD_CORE2] = {.name = "VK_AMD_shader_core_properties2"},
    [EXTENSION_AMD_SHADER_INFO] = {.name = "VK_AMD_shader_info"},
    [EXTENSION_ATOMIC_FLOAT] = {"VK_EXT_shader_atomic_float",
                                FEATURE_STRUCT(atomic_float, SHADER_ATOMIC_FLOAT_FEATURES_EXT)},
    [EXTENSION_ATOMIC_FLOAT2] = {"VK_EXT_shader_atomic_float2",
                                 FEATURE_STRUCT(atomic_float2, SHADER_ATOMIC_FLOAT_2_FEATURES_EXT)},
    [EXTENSION_BFLOAT16] = {"VK_KHR_shader_bfloat16", FEATURE_STRUCT(bfloat16, SHADER_BFLOAT16_FEATURES_KHR)},
    [EXTENSION_BINARY_IMPORT] = {.name = "VK_NVX_binary_import"},
    /* twinq calls nothing of this one, but enabling it makes the timestamps of different queues
     * comparable. */
    [EXTENSION_CALIBRATED_TIMESTAMPS] = {.name = "VK_EXT_calibrated_timestamps"},
    [EXTENSION_CLOCK] = {"VK_KHR_shader_clock", FEATURE_STRUCT(clock, SHADER_CLOCK_FEATURES_KHR)},
    [EXTENSION_EXECUTABLES] = {"VK_KHR_pipeline_executable_properties",
                               FEATURE_STRUCT(executables, PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR)},
    [EXTENSION_EXPECT_ASSUME] = {"VK_KHR_shader_expect_assume",
                                 FEATURE_STRUCT(expect_assume, SHADER_EXPECT_ASSUME_FEATURES_KHR)},
    [EXTENSION_EXPORT_MEMORY] = {.name = EXPORT_MEMORY_EXTENSION_NAME},
    [EXTENSION_EXPORT_SEMAPHORE] = {.name = EXPORT_SEMAPHORE_EXTENSION_NAME},
    [EXTENSION_FLOAT_CONTROLS2] = {"VK_KHR_shader_float_controls2",
                                   FEATURE_STRUCT(float_controls2, SHADER_FLOAT_CONTROLS_2_FEATURES_KHR)},
    [EXTENSION_FLOAT_DOT] = {"VK_VALVE_shader_mixed_float_dot_product",
                             FEATURE_STRUCT(float_dot, SHADER_MIXED_FLOAT_DOT_PRODUCT_FEATURES_VALVE)},
    [EXTENSION_FMA] = {"VK_KHR_shader_fma", FEATURE_STRUCT(fma, SHADER_FMA_FEATURES_KHR)},
    [EXTENSION_HOST_MEMORY] = {.name = "VK_EXT_external_memory_host"},
    [EXTENSION_INTEGER_DOT] = {"VK_KHR_shader_integer_dot_product", .in_vulkan13 = true,
                               FEATURE_STRUCT(integer_dot, SHADER_INTEGER_DOT_PRODUCT_FEATURES)},
    [EXTENSION_MAINTENANCE4] = {"VK_KHR_maintenance4", .in_vulkan13 = true,
                                FEATURE_STRUCT(maintenance4, MAINTENANCE_4_FEATURES)},
    [EXTENSION_MATRIX] = {"VK_KHR_cooperative_matrix",
                          FEATURE_STRUCT(matrix, COOPERATIVE_MATRIX_FEATURES_KHR)},
    [EXTENSION_MATRIX2] = {"VK_NV_cooperative_matrix2",
                           FEATURE_STRUCT(matrix2, COOPERATIVE_MATRIX_2_FEATURES_NV)},
    [EXTENSION_MEMORY_BUDGET] = {.name = "VK_EXT_memory_budget"},
    [EXTENSION_NON_SEMANTIC_INFO] = {.name = "VK_KHR_shader_non_semantic_info", .in_vulkan13 = true},
    [EXTENSION_PCI_BUS] = {.name = "VK_EXT_pci_bus_info"},
    [EXTENSION_PIPELINE_ROBUSTNESS] = {"VK_EXT_pipeline_robustness",
                                       FEATURE_STRUCT(pipeline_robustness, PIPELINE_ROBUSTNESS_FEATURES_EXT)},
    [EXTENSION_PUSH_DESCRIPTOR] = {.name = "VK_KHR_push_descriptor"},
    [EXTENSION_QUAD_CONTROL] = {"VK_KHR_shader_quad_control",
                                FEATURE_STRUCT(quad_control, SHADER_QUAD_CONTROL_FEATURES_KHR)},
    [EXTENSION_RECONVERGENCE] = {"VK_KHR_shader_maximal_reconvergence",
                                 FEATURE_STRUCT(reconvergence, SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR)},
    [EXTENSION_REPLICATED_COMPOSITES] = {"VK_EXT_shader_replicated_composites",
                                         FEATURE_STRUCT(replicated_composites,
                                                        SHADER_REPLICATED_COMPOSITES_FEATURES_EXT)},
    [EXTENSION_ROBUSTNESS2] = {"VK_EXT_robustness2", FEATURE_STRUCT(robustness2, ROBUSTNESS_2_FEATURES_EXT)},
    [EXTENSION_SHARED_LAYOUT] = {"VK_KHR_workgroup_memory_explicit_layout",
                                 FEATURE_STRUCT(shared_layout,
                                                WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR)},
    [EXTENSION_SM_BUILTINS] = {"VK_NV_shader_sm_builtins",
                               FEATURE_STRUCT(sm_builtins, SHADER_SM_BUILTINS_FEATURES_NV)},
    [EXTENSION_SUBGROUP_BALLOT] = {.name = "VK_EXT_shader_subgroup_ballot"},
    [EXTENSION_SUBGROUP_PARTITIONED] = {.name = "VK_NV_shader_subgroup_partitioned"},
    [EXTENSION_SUBGROUP_ROTATE] = {"VK_KHR_shader_subgroup_rotate",
                                   FEATURE_STRUCT(subgroup_rotate, SHADER_SUBGROUP_ROTATE_FEATURES_KHR)},
    [EXTENSION_SUBGROUP_SIZE] = {"VK_EXT_subgroup_size_control", .in_vulkan13 = true,
                                 FEATURE_STRUCT(subgroup_size, SUBGROUP_SIZE_CONTROL_FEATURES)},
    [EXTENSION_SUBGROUP_VOTE] = {.name = "VK_EXT_shader_subgroup_vote"},
    [EXTENSION_UNIFORM_CONTROL_FLOW] = {"VK_KHR_shader_subgroup_uniform_control_flow",
                                        FEATURE_STRUCT(uniform_control_flow,
                                                       SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR)},
    [EXTENSION_ZEROED_SHARED] = {"VK_KHR_zero_initialize_workgroup_memory", .in_vulkan13 = true,
                                 FEATURE_STRUCT(zeroed_shared, ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES)},
};

/* A program can enable most features through either of two structs: the extension's own, or that of the
 * Vulkan version which adopted it. vulkan_features holds only one of the two. Each entry below maps a run of
 * `count` consecutive features, starting at `field`, from the other struct to that one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a member designator cannot stand in parentheses */
#define RUN(name, type, member, field, count) \
    { TYPE(name), count, offsetof(VkPhysicalDevice##type, field), offsetof(vulkan_features, member.field) }
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct feature_run {
    VkStructureType type;
    uint32_t count;
    size_t from; /* the run's offset in the program's struct */
    size_t to;   /* its offset in vulkan_features */
} feature_runs[] = {
    RUN(16BIT_STORAGE_FEATURES, 16BitStorageFeatures, v11, storageBuffer16BitAccess, 3),
    RUN(VARIABLE_POINTERS_FEATURES, VariablePointersFeatures, v11, variablePointersStorageBuffer, 2),
    RUN(8BIT_STORAGE_FEATURES, 8BitStorageFeatures, v12, storageBuffer8BitAccess, 3),
    RUN(SHADER_ATOMIC_INT64_FEATURES, ShaderAtomicInt64Features, v12, shaderBufferInt64Atomics, 2),
    RUN(SHADER_FLOAT16_INT8_FEATURES, ShaderFloat16Int8Features, v12, shaderFloat16, 2),
    RUN(DESCRIPTOR_INDEXING_FEATURES, DescriptorIndexingFeatures, v12,
        shaderUniformTexelBufferArrayDynamicIndexing, 9),
    RUN(SCALAR_BLOCK_LAYOUT_FEATURES, ScalarBlockLayoutFeatures, v12, scalarBlockLayout, 1),
    RUN(UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES, UniformBufferStandardLayoutFeatures, v12,
        uniformBufferStandardLayout, 1),
    RUN(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES, ShaderSubgroupExtendedTypesFeatures, v12,
        shaderSubgroupExtendedTypes, 1),
    RUN(HOST_QUERY_RESET_FEATURES, HostQueryResetFeatures, v12, hostQueryReset, 1),
    RUN(TIMELINE_SEMAPHORE_FEATURES, TimelineSemaphoreFeatures, v12, timelineSemaphore, 1),
    RUN(BUFFER_DEVICE_ADDRESS_FEATURES, BufferDeviceAddressFeatures, v12, bufferDeviceAddress, 1),
    RUN(VULKAN_MEMORY_MODEL_FEATURES, VulkanMemoryModelFeatures, v12, vulkanMemoryModel, 3),
    RUN(VULKAN_1_3_FEATURES, Vulkan13Features, subgroup_size, subgroupSizeControl, 2),
    RUN(VULKAN_1_3_FEATURES, Vulkan13Features, zeroed_shared, shaderZeroInitializeWorkgroupMemory, 1),
    RUN(VULKAN_1_3_FEATURES, Vulkan13Features, integer_dot, shaderIntegerDotProduct, 1),
    RUN(VULKAN_1_3_FEATURES, Vulkan13Features, maintenance4, maintenance4, 1),
    RUN(VULKAN_1_4_FEATURES, Vulkan14Features, subgroup_rotate, shaderSubgroupRotate, 2),
    RUN(VULKAN_1_4_FEATURES, Vulkan14Features, float_controls2, shaderFloatControls2, 1),
    RUN(VULKAN_1_4_FEATURES, Vulkan14Features, expect_assume, shaderExpectAssume, 1),
};

void vulkan_chain(void *head, void *link, VkStructureType type) {
    VkBaseOutStructure first;
    memcpy(&first, head, sizeof first);
    memcpy(link, &(VkBaseOutStructure){type, first.pNext}, sizeof first);
    first.pNext = link;
    memcpy(head, &first, sizeof first);
}

bool vulkan_has_extension(const vulkan_features *features, vulkan_extension extension) {
    return features->listed[extension] ||
           (extensions[extension].in_vulkan13 && features->api_version >= VK_API_VERSION_1_3);
}

const char *vulkan_extension_name(vulkan_extension extension) {
    return extensions[extension].name;
}

uint32_t vulkan_extension_names(const vulkan_features *features, const char *names[EXTENSION_COUNT]) {
    uint32_t count = 0;
    for (size_t i = 0; i < EXTENSION_COUNT; i++) {
        if (features->listed[i]) {
            names[count++] = extensions[i].name;
        }
    }
    return count;
}

/* An extension is of no use if this build cannot read the shaders that it allows. */
static bool is_in_build(vulkan_extension extension) {
    if (extension == EXTENSION_FLOAT_DOT) {
        return sdk_has_float_dot();
    }
    return TWINQ_WITH_BFLOAT16 || extension != EXTENSION_BFLOAT16;
}

static void note_extension(vulkan_features *features, const char *name) {
    for (size_t i = 0; i < EXTENSION_COUNT; i++) {
        features->listed[i] |= strcmp(extensions[i].name, name) == 0 && is_in_build(i);
    }
}

static twq_status list_extensions(vulkan_features *features, const vulkan_instance *instance,
                                  VkPhysicalDevice physical) {
    uint32_t count = 0;
    TRY(VULKAN_CALL(*instance, vkEnumerateDeviceExtensionProperties, physical, NULL, &count, NULL));
    VkExtensionProperties *offered = NEW_ARRAY(VkExtensionProperties, count);
    if (!offered) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status =
        VULKAN_CALL(*instance, vkEnumerateDeviceExtensionProperties, physical, NULL, &count, offered);
    for (uint32_t i = 0; status == TWQ_OK && i < count; i++) {
        note_extension(features, offered[i].extensionName);
    }
    free(offered);
    return status;
}

twq_status vulkan_features_choose(vulkan_features *features, const vulkan_instance *instance,
                                  VkPhysicalDevice physical) {
    TRY(list_extensions(features, instance, physical));
    vulkan_drop_unwanted_extensions(features, instance, physical);
    features->v10.sType = TYPE(FEATURES_2);
    vulkan_chain(&features->v10, &features->v11, TYPE(VULKAN_1_1_FEATURES));
    vulkan_chain(&features->v10, &features->v12, TYPE(VULKAN_1_2_FEATURES));
    for (vulkan_extension i = 0; i < EXTENSION_COUNT; i++) {
        if (extensions[i].size > 0 && vulkan_has_extension(features, i)) {
            vulkan_chain(&features->v10, (char *)features + extensions[i].offset, extensions[i].type);
        }
    }
    instance->vkGetPhysicalDeviceFeatures2(physical, &features->v10);
    vulkan_drop_unwanted_features(features);
    return TWQ_OK;
}

/* Copies the features from one struct of the program's pNext chain. Unknown structs are ignored. */
static void adopt_struct(vulkan_features *features, const void *given, VkStructureType type) {
    if (type == TYPE(FEATURES_2)) {
        features->v10 = *(const VkPhysicalDeviceFeatures2 *)given;
    } else if (type == TYPE(VULKAN_1_1_FEATURES)) {
        features->v11 = *(const VkPhysicalDeviceVulkan11Features *)given;
    } else if (type == TYPE(VULKAN_1_2_FEATURES)) {
        features->v12 = *(const VkPhysicalDeviceVulkan12Features *)given;
    }
    for (size_t i = 0; i < EXTENSION_COUNT; i++) {
        if (extensions[i].size > 0 && extensions[i].type == type && is_in_build(i)) {
            memcpy((char *)features + extensions[i].offset, given, extensions[i].size);
        }
    }
    for (size_t i = 0; i < COUNT_OF(feature_runs); i++) {
        const struct feature_run *run = &feature_runs[i];
        if (run->type == type) {
            memcpy((char *)features + run->to, (const char *)given + run->from,
                   run->count * sizeof(VkBool32));
        }
    }
}

void vulkan_features_adopt(vulkan_features *features, const VkDeviceCreateInfo *created) {
    for (uint32_t i = 0; i < created->enabledExtensionCount; i++) {
        note_extension(features, created->ppEnabledExtensionNames[i]);
    }
    if (created->pEnabledFeatures) {
        features->v10.features = *created->pEnabledFeatures;
    }
    for (const VkBaseInStructure *link = created->pNext; link; link = link->pNext) {
        adopt_struct(features, link, link->sType);
    }
}
