/* Tests pretended GPUs of several vendors: their subgroups, matrix shapes, shader statistics and core
 * properties. lavapipe cannot run shaders that are built for these GPUs, so none runs, and no test here
 * checks a computed result. */
#include "conformance/gemm_trial.h"
#include "layer/pretend.h"

LAYER_SUITE(vendors);

typedef struct pretended_gpu {
    VkDriverId driver;
    uint32_t device_id;
    uint32_t subgroup_size, min_subgroup_size, max_subgroup_size;
    twq_shape fragment;
    VkPhysicalDeviceShaderCorePropertiesAMD amd_core;
} pretended_gpu;

static pretended_gpu gpu;

enum { ACTIVE_UNITS = 72, NVIDIA_SMS = 84, MAX_SUBGROUPS = 32 };

static void edit_properties(void *structure, VkStructureType type) {
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    VkPhysicalDeviceVulkan11Properties *v11 = EDITED(VULKAN_1_1_PROPERTIES);
    VkPhysicalDeviceVulkan12Properties *v12 = EDITED(VULKAN_1_2_PROPERTIES);
    if (all) {
        all->properties.deviceID = gpu.device_id;
        all->properties.limits.maxComputeSharedMemorySize = 64 * KIB;
    } else if (v11) {
        v11->subgroupSize = gpu.subgroup_size;
    } else if (v12) {
        v12->driverID = gpu.driver;
    }
}

/* The validation layer and the backend read the range of subgroup sizes from different structs, so it is set
 * in both. */
#define SET_SUBGROUP_RANGE(properties)                                          \
    if (properties) {                                                           \
        (properties)->minSubgroupSize = gpu.min_subgroup_size;                  \
        (properties)->maxSubgroupSize = gpu.max_subgroup_size;                  \
        (properties)->maxComputeWorkgroupSubgroups = MAX_SUBGROUPS;             \
        (properties)->requiredSubgroupSizeStages = VK_SHADER_STAGE_COMPUTE_BIT; \
    }

static void edit_subgroups(void *structure, VkStructureType type) {
    VkPhysicalDeviceSubgroupProperties *subgroup = EDITED(SUBGROUP_PROPERTIES);
    VkPhysicalDeviceSubgroupSizeControlProperties *control = EDITED(SUBGROUP_SIZE_CONTROL_PROPERTIES);
    VkPhysicalDeviceVulkan13Properties *v13 = EDITED(VULKAN_1_3_PROPERTIES);
    SET_SUBGROUP_RANGE(control)
    SET_SUBGROUP_RANGE(v13)
    if (subgroup) {
        subgroup->subgroupSize = gpu.subgroup_size;
    }
}

static void edit_cores(void *structure, VkStructureType type) {
    VkPhysicalDeviceShaderCorePropertiesAMD *amd = EDITED(SHADER_CORE_PROPERTIES_AMD);
    VkPhysicalDeviceShaderCoreProperties2AMD *amd2 = EDITED(SHADER_CORE_PROPERTIES_2_AMD);
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV *nvidia = EDITED(SHADER_SM_BUILTINS_PROPERTIES_NV);
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR *executables =
        EDITED(PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);
    if (amd) {
        gpu.amd_core.sType = type;
        gpu.amd_core.pNext = amd->pNext;
        *amd = gpu.amd_core;
    } else if (amd2) {
        amd2->activeComputeUnitCount = ACTIVE_UNITS;
    } else if (nvidia) {
        nvidia->shaderSMCount = NVIDIA_SMS;
        nvidia->shaderWarpsPerSM = 48;
    } else if (executables) {
        executables->pipelineExecutableInfo = VK_TRUE;
    }
}

static void edit_matrices(void *structure, VkStructureType type) {
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR *matrix = EDITED(COOPERATIVE_MATRIX_FEATURES_KHR);
    VkPhysicalDeviceCooperativeMatrixPropertiesKHR *stages = EDITED(COOPERATIVE_MATRIX_PROPERTIES_KHR);
    VkPhysicalDeviceShaderBfloat16FeaturesKHR *bfloat16 = EDITED(SHADER_BFLOAT16_FEATURES_KHR);
    if (matrix) {
        matrix->cooperativeMatrix = script.shapes != NULL;
    } else if (stages) {
        stages->cooperativeMatrixSupportedStages = VK_SHADER_STAGE_COMPUTE_BIT;
    } else if (bfloat16) {
        bfloat16->shaderBFloat16Type = VK_TRUE;
        bfloat16->shaderBFloat16CooperativeMatrix = VK_TRUE;
    }
}

static void edit_gpu(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    edit_properties(structure, type);
    edit_subgroups(structure, type);
    edit_cores(structure, type);
    edit_matrices(structure, type);
}

static void run_on(pretended_gpu described, const char *const *extensions, void (*body)(fixture *f)) {
    gpu = described;
    script.edit = edit_gpu;
    script.extensions = extensions;
    script.skips_shaders = true;
    pretend_run(body);
}

/* Builds and enqueues every kernel that uses the matrix units, and checks that its tile and workgroup fit the
 * GPU. */
static void check_matrix_choices(fixture *f, const trial_desc *setup) {
    trial test;
    trial_open(f, setup, &test);
    twq_gemm_choice best = choice_of(f, &test.problem, 0);
    cr_assert_eq(best.units, TWQ_UNITS_MATRIX, "%s was chosen for %s", best.name, twq_type_name(setup->type));
    test.desc.units = TWQ_UNITS_MATRIX;
    size_t count = choice_of(f, &test.problem, 0).choice_count;
    for (size_t i = 0; i < count; i++) {
        twq_gemm_choice choice = choice_of(f, &test.problem, i);
        cr_assert(choice.tile.m % gpu.fragment.m == 0 && choice.tile.n % gpu.fragment.n == 0 &&
                      choice.tile.k % gpu.fragment.k == 0,
                  "%s", choice.name);
        cr_assert_eq(choice.workgroup_size.x % gpu.subgroup_size, 0, "%s", choice.name);
        test.desc.kernel = choice.name;
        trial_enqueue(&test, f->queue);
        test.desc.kernel = NULL;
    }
    trial_close(&test);
}

static void check_matrix_kernels(fixture *f) {
    cr_assert_eq(f->info.matrix_shape_count, 3, "a saturating or mixed shape was listed");
    static const twq_type types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_I8};
    for (unsigned i = 0; i < COUNT(types); i++) {
        /* Between them, a shape's three devices try every layout. */
        unsigned layout = (i + gpu.subgroup_size / 32) % LAYOUT_COUNT;
        check_matrix_choices(f, &(trial_desc){.shape = {64, 64, 256},
                                              .type = types[i],
                                              .layout = layout,
                                              .rows = ROWS_ALIGNED,
                                              .alpha = 1});
    }
    cr_assert_eq(seen.required_subgroup_size, gpu.subgroup_size);
    cr_assert(seen.full_subgroups);
}

static void run_with_matrices(twq_shape fragment, uint32_t subgroup_size) {
    static const char *const extensions[] = {"VK_KHR_cooperative_matrix", "VK_KHR_shader_bfloat16", NULL};
    static VkCooperativeMatrixPropertiesKHR shapes[6];
    static const VkComponentTypeKHR types[][3] = {
        {VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR},
        {VK_COMPONENT_TYPE_BFLOAT16_KHR, VK_COMPONENT_TYPE_BFLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR},
        {VK_COMPONENT_TYPE_UINT8_KHR, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR},
        {VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR},
        {VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR},
    };
    for (size_t i = 0; i < COUNT(types); i++) {
        shapes[i] = (VkCooperativeMatrixPropertiesKHR){.MSize = fragment.m,
                                                       .NSize = fragment.n,
                                                       .KSize = fragment.k,
                                                       .AType = types[i][0],
                                                       .BType = types[i][1],
                                                       .CType = types[i][2],
                                                       .ResultType = types[i][2],
                                                       .saturatingAccumulation = i + 1 == COUNT(types),
                                                       .scope = VK_SCOPE_SUBGROUP_KHR};
    }
    script.shapes = shapes;
    run_on((pretended_gpu){.driver = VK_DRIVER_ID_MESA_RADV,
                           .subgroup_size = subgroup_size,
                           .min_subgroup_size = subgroup_size / 2,
                           .max_subgroup_size = subgroup_size,
                           .fragment = fragment},
           extensions, check_matrix_kernels);
}

/* For one matrix shape and subgroup size, these tests check that:
 * - the device lists the usable shapes, and leaves out the saturating and mixed ones;
 * - GEMM prefers the matrix units, in tiles of whole fragments and workgroups of whole subgroups;
 * - the validation layer accepts every matrix kernel's pipeline and launch;
 * - the pipelines require full subgroups of that size.
 * They do not check what the kernels compute. */
#define MATRIX_TEST(m, n, k, subgroup_size)                                                                \
    Test(vendors, gemm_builds_for_##m##x##n##x##k##_in_subgroups_of_##subgroup_size##_results_unchecked) { \
        run_with_matrices(twq_mnk(m, n, k), subgroup_size);                                                \
    }
#define MATRIX_TESTS(m, n, k) MATRIX_TEST(m, n, k, 16) MATRIX_TEST(m, n, k, 32) MATRIX_TEST(m, n, k, 64)

MATRIX_TESTS(8, 16, 16)
MATRIX_TESTS(8, 8, 16)
MATRIX_TESTS(16, 16, 16)

static const char *const sized_shader = "#version 450\n"
                                        "layout(local_size_x_id = 0) in;"
                                        "layout(binding = 0) buffer B { uint x[]; };"
                                        "shared uint s[25];"
                                        "void main() { s[x[0]] = 1; barrier(); x[1] = s[x[2]]; }";

static twq_status create_sized(fixture *f, uint32_t invocations, uint32_t subgroup_size,
                               twq_kernel **kernel) {
    twq_constant size = twq_integer_constant(0, invocations);
    return twq_kernel_create(f->device,
                             TWQ_DESC(twq_kernel_desc, .glsl = sized_shader, .constants = &size,
                                      .constant_count = 1, .subgroup_size = subgroup_size),
                             kernel);
}

typedef struct usage {
    twq_kernel_info info;
    twq_occupancy occupancy;
} usage;

static usage usage_of(fixture *f, uint32_t invocations, uint32_t subgroup_size) {
    usage found = {.info.struct_size = sizeof found.info, .occupancy.struct_size = sizeof found.occupancy};
    twq_kernel *kernel = NULL;
    OK(create_sized(f, invocations, subgroup_size, &kernel));
    OK(twq_kernel_get_info(kernel, &found.info));
    OK(twq_kernel_get_occupancy(kernel, twq_groups(1, 1, 1), &found.occupancy));
    twq_kernel_destroy(kernel);
    return found;
}

#define ASSERT_FIGURE(figure, expected, from)                                       \
    cr_assert((figure).value == (expected) && (figure).origin == TWQ_ORIGIN_##from, \
              #figure " is %llu, of origin %u", (unsigned long long)(figure).value, (figure).origin)

/* An RDNA 2 card with some of its 80 compute units fused off. Registers count for waves of 64. */
static const pretended_gpu radeon = {
    .driver = VK_DRIVER_ID_MESA_RADV,
    .subgroup_size = 64,
    .min_subgroup_size = 32,
    .max_subgroup_size = 64,
    .amd_core = {.shaderEngineCount = 4,
                 .shaderArraysPerEngineCount = 2,
                 .computeUnitsPerShaderArray = 10,
                 .simdPerComputeUnit = 2,
                 .wavefrontsPerSimd = 16,
                 .wavefrontSize = 64,
                 .vgprsPerSimd = 512,
                 .vgprAllocationGranularity = 8},
};

static void check_radv(fixture *f) {
    ASSERT_FIGURE(f->info.sm_count, ACTIVE_UNITS, DRIVER);
    ASSERT_FIGURE(f->info.sm_threads, 2048, DRIVER);
    ASSERT_FIGURE(f->info.sm_registers, 65536, DRIVER);
    ASSERT_FIGURE(f->info.sm_shared_bytes, 65536, COMPUTED);
    usage wide = usage_of(f, 256, 0);
    ASSERT_FIGURE(wide.info.registers, 84, DRIVER);
    ASSERT_FIGURE(wide.info.shared_bytes, 1024, DRIVER);
    ASSERT_FIGURE(wide.info.local_bytes, 160, DRIVER);
    ASSERT_FIGURE(wide.info.binary_bytes, 2200, DRIVER);
    ASSERT_FIGURE(wide.info.spills, 2, DRIVER);
    /* 84 registers take 88, so a SIMD holds 5 waves and the unit 10: two groups of 4. */
    ASSERT_FIGURE(wide.occupancy.resident_groups, 2, COMPUTED);
    cr_assert_eq(wide.occupancy.limiter, TWQ_LIMITER_REGISTERS);
    cr_assert(seen.required_subgroup_size == 64 && seen.full_subgroups);

    usage narrow = usage_of(f, 48, 32);
    ASSERT_FIGURE(narrow.info.local_bytes, 320, DRIVER);
    /* A subgroup of 32 takes a whole slot, of which the unit has 32. It holds 20 of these, in 10 groups. */
    ASSERT_FIGURE(narrow.occupancy.resident_groups, 10, COMPUTED);
    cr_assert_eq(narrow.occupancy.occupancy, 20.0 / 32);
    cr_assert(narrow.info.subgroup_size == 32 && seen.required_subgroup_size == 32 && !seen.full_subgroups);
}

Test(vendors, radv_statistics_are_read) {
    static const char *const extensions[] = {"VK_KHR_pipeline_executable_properties",
                                             "VK_AMD_shader_core_properties",
                                             "VK_AMD_shader_core_properties2", NULL};
    static const pretended_statistic statistics[] = {{"SGPRs", 128},
                                                     {"VGPRs", 84},
                                                     {"Spilled SGPRs", 1},
                                                     {"Spilled VGPRs", 2},
                                                     {"Code size", 2200},
                                                     {"LDS size", 1024},
                                                     {"Scratch size", 10240},
                                                     {"Subgroups per SIMD", 10},
                                                     {0}};
    script.statistics = statistics;
    run_on(radeon, extensions, check_radv);
}

static void check_amd(fixture *f) {
    ASSERT_FIGURE(f->info.sm_count, 80, COMPUTED);
    usage found = usage_of(f, 64, 0);
    ASSERT_FIGURE(found.info.registers, 24, DRIVER);
    ASSERT_FIGURE(found.info.shared_bytes, 20480, DRIVER);
    ASSERT_FIGURE(found.info.local_bytes, 48, DRIVER);
    cr_assert_eq(found.info.binary_bytes.origin, TWQ_ORIGIN_UNAVAILABLE);
    ASSERT_FIGURE(found.occupancy.resident_groups, 3, COMPUTED);
    cr_assert_eq(found.occupancy.limiter, TWQ_LIMITER_SHARED_MEMORY);
}

Test(vendors, amd_shader_info_is_read) {
    static const char *const extensions[] = {"VK_AMD_shader_info", "VK_AMD_shader_core_properties", NULL};
    static const VkShaderStatisticsInfoAMD statistics = {.resourceUsage = {.numUsedVgprs = 24,
                                                                           .numUsedSgprs = 40,
                                                                           .ldsSizePerLocalWorkGroup = 65536,
                                                                           .ldsUsageSizeInBytes = 20480,
                                                                           .scratchMemUsageInBytes = 48}};
    script.amd_statistics = &statistics;
    pretended_gpu own_driver = radeon;
    own_driver.driver = VK_DRIVER_ID_AMD_PROPRIETARY;
    run_on(own_driver, extensions, check_amd);
}

static void check_intel(fixture *f) {
    cr_assert_eq(f->info.sm_count.origin, TWQ_ORIGIN_UNAVAILABLE);
    usage found = usage_of(f, 64, 16);
    /* The 128 registers have 8 lanes each, which makes 64 for each of 16 invocations. */
    ASSERT_FIGURE(found.info.registers, 64, COMPUTED);
    ASSERT_FIGURE(found.info.shared_bytes, 1024, DRIVER);
    ASSERT_FIGURE(found.info.local_bytes, 128, DRIVER);
    ASSERT_FIGURE(found.info.binary_bytes, 4800, DRIVER);
    ASSERT_FIGURE(found.info.spills, 3, DRIVER);
    cr_assert_eq(found.occupancy.resident_groups.origin, TWQ_ORIGIN_UNAVAILABLE);

    /* The driver leaves these two at 0 where it does not fill them in. */
    static const pretended_statistic partial[] = {
        {"Scratch Memory Size", 0}, {"GRF registers", 0}, {"Max live registers", 98}, {0}};
    script.statistics = partial;
    found = usage_of(f, 128, 16);
    ASSERT_FIGURE(found.info.registers, 49, COMPUTED);
    cr_assert_eq(found.info.local_bytes.origin, TWQ_ORIGIN_UNAVAILABLE);

    script.statistics = NULL;
    found = usage_of(f, 32, 0);
    cr_assert_eq(found.info.registers.origin, TWQ_ORIGIN_UNAVAILABLE);
    ASSERT_FIGURE(found.info.shared_bytes, 100, REFLECTION);

    twq_kernel *kernel = NULL;
    FAILS(create_sized(f, 8 * (MAX_SUBGROUPS + 1), 8, &kernel), TWQ_ERROR_LIMIT, "33 subgroups");
}

Test(vendors, intel_statistics_are_read) {
    static const char *const extensions[] = {"VK_KHR_pipeline_executable_properties", NULL};
    static const pretended_statistic statistics[] = {{"Instructions", 300},
                                                     {"Code size", 4800},
                                                     {"Spills", 3},
                                                     {"Scratch Memory Size", 2048},
                                                     {"GRF registers", 128},
                                                     {"Max live registers", 97},
                                                     {"Workgroup Memory Size", 1024},
                                                     {0}};
    script.statistics = statistics;
    run_on((pretended_gpu){.driver = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
                           .subgroup_size = 32,
                           .min_subgroup_size = 8,
                           .max_subgroup_size = 32},
           extensions, check_intel);
}

static void check_nvidia(fixture *f) {
    ASSERT_FIGURE(f->info.sm_count, NVIDIA_SMS, DRIVER);
    ASSERT_FIGURE(f->info.sm_threads, 1536, DRIVER);
    ASSERT_FIGURE(f->info.sm_shared_bytes, f->info.max_shared_bytes, COMPUTED);
    usage found = usage_of(f, 32, 0);
    ASSERT_FIGURE(found.info.registers, 32, DRIVER);
    ASSERT_FIGURE(found.info.local_bytes, 112, DRIVER);
    cr_assert_eq(found.info.spills.origin, TWQ_ORIGIN_UNAVAILABLE);
    ASSERT_FIGURE(found.occupancy.resident_groups, 16, COMPUTED);
    cr_assert_eq(found.occupancy.limiter, TWQ_LIMITER_GROUP_SLOTS);
}

/* The lean kernels' shallow steps would have the best estimate for so short a k. */
static void check_lean_is_last(fixture *f) {
    trial test;
    trial_open(
        f, &(trial_desc){.shape = {32, 64, 4}, .type = TWQ_TYPE_I8, .alpha = 1, .units = TWQ_UNITS_ORDINARY},
        &test);
    cr_assert_not_null(strstr(choice_of(f, &test.problem, 0).name, "tiled_"));
    cr_assert_null(strstr(choice_of(f, &test.problem, 0).name, "lean_"));
    test.desc.kernel = "lean_tiled_wide";
    cr_assert_str_eq(choice_of(f, &test.problem, 0).name, "lean_tiled_wide");
    trial_close(&test);
}

Test(vendors, with_ample_registers_lean_kernels_run_only_if_forced) {
    script.edit = edit_discrete;
    script.skips_shaders = true;
    pretend_run(check_lean_is_last);
}

Test(vendors, nvidia_ampere_statistics_are_read) {
    static const char *const extensions[] = {"VK_KHR_pipeline_executable_properties",
                                             "VK_NV_shader_sm_builtins", NULL};
    static const pretended_statistic statistics[] = {
        {"Register Count", 32},
        {"Binary Size", 896},
        {"Stack Size", 0},
        /* NVIDIA's driver sets bit 36 of this value, which is no part of the size. */
        {"Local Memory Size", (UINT64_C(1) << 36) + 112},
        {"Shared Memory Size", 100},
        {0},
    };
    script.statistics = statistics;
    run_on((pretended_gpu){.driver = VK_DRIVER_ID_NVIDIA_PROPRIETARY,
                           .device_id = 0x2203,
                           .subgroup_size = 32,
                           .min_subgroup_size = 32,
                           .max_subgroup_size = 32},
           extensions, check_nvidia);
}
