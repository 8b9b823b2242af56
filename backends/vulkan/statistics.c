#include "backends/vulkan/statistics.h"

#include "backends/vulkan/device.h"
#include "base/ascii.h"

/* How a driver's value must be converted to twinq's figure. */
typedef enum statistic_unit {
    AS_REPORTED,
    LOW_WORD,        /* only the low 32 bits count; the others hold flags */
    PER_SUBGROUP,    /* it is per subgroup, and twinq's figure is per invocation */
    HALVES,          /* it counts 16-bit registers */
    QUADS,           /* it counts in fours: bytes in words, or registers in vectors */
    QUADS_OF_HALVES, /* it counts vectors of four 16-bit registers, which add to the 32-bit ones */
    INVOCATIONS,     /* it counts invocations, and twinq's figure counts subgroups */
    AMD_SIMD_SLOTS,  /* it counts subgroups on one SIMD. On RDNA, a subgroup of 64 counts twice. */
    /* Intel's driver lists the next two even where it does not fill them in, and they are then 0. */
    INTEL_SCRATCH,   /* as PER_SUBGROUP */
    INTEL_REGISTERS, /* it counts a subgroup's registers, each as wide as the smallest subgroup */
    /* It counts a subgroup's live values, in units of 8 words, before any is spilled. It serves where there
     * is no count of registers. */
    INTEL_PRESSURE,
} statistic_unit;

enum { INTEL_PRESSURE_WORDS = 8, RDNA_LANES = 32 };

#define FIELD(field) offsetof(kernel_report, field)

/* A driver's rows are applied in this order. */
static const struct known_statistic {
    VkDriverId driver;
    statistic_unit unit;
    const char *name;
    size_t figure; /* the offset of the figure in kernel_report */
} known_statistics[] = {
    {VK_DRIVER_ID_NVIDIA_PROPRIETARY, AS_REPORTED, "Register Count", FIELD(registers)},
    {VK_DRIVER_ID_NVIDIA_PROPRIETARY, AS_REPORTED, "Shared Memory Size", FIELD(shared_bytes)},
    {VK_DRIVER_ID_NVIDIA_PROPRIETARY, LOW_WORD, "Local Memory Size", FIELD(local_bytes)},
    {VK_DRIVER_ID_NVIDIA_PROPRIETARY, AS_REPORTED, "Binary Size", FIELD(binary_bytes)},

    {VK_DRIVER_ID_MESA_RADV, AS_REPORTED, "VGPRs", FIELD(registers)},
    {VK_DRIVER_ID_MESA_RADV, AS_REPORTED, "LDS size", FIELD(shared_bytes)},
    {VK_DRIVER_ID_MESA_RADV, PER_SUBGROUP, "Scratch size", FIELD(local_bytes)},
    {VK_DRIVER_ID_MESA_RADV, AS_REPORTED, "Code size", FIELD(binary_bytes)},
    /* Scalar registers are spilled to vector registers, and not to memory. */
    {VK_DRIVER_ID_MESA_RADV, AS_REPORTED, "Spilled VGPRs", FIELD(spills)},
    {VK_DRIVER_ID_MESA_RADV, AMD_SIMD_SLOTS, "Subgroups per SIMD", FIELD(resident_subgroups)},

    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL_PRESSURE, "Max live registers", FIELD(registers)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL_REGISTERS, "GRF registers", FIELD(registers)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, AS_REPORTED, "Workgroup Memory Size", FIELD(shared_bytes)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL_SCRATCH, "Scratch Memory Size", FIELD(local_bytes)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, AS_REPORTED, "Code size", FIELD(binary_bytes)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, AS_REPORTED, "Spills", FIELD(spills)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, AS_REPORTED, "Spill Count", FIELD(spills)}, /* in Mesa 25.0 */

    {VK_DRIVER_ID_MESA_NVK, AS_REPORTED, "Number of GPRs", FIELD(registers)},
    {VK_DRIVER_ID_MESA_NVK, AS_REPORTED, "SLM size", FIELD(local_bytes)},
    {VK_DRIVER_ID_MESA_NVK, AS_REPORTED, "Code size", FIELD(binary_bytes)},
    {VK_DRIVER_ID_MESA_NVK, AS_REPORTED, "Spills to memory", FIELD(spills)},
    {VK_DRIVER_ID_MESA_NVK, AS_REPORTED, "Max warps/SM", FIELD(resident_subgroups)},

    {VK_DRIVER_ID_MESA_TURNIP, QUADS, "Registers used", FIELD(registers)},
    {VK_DRIVER_ID_MESA_TURNIP, QUADS_OF_HALVES, "Half-registers used", FIELD(registers)},
    {VK_DRIVER_ID_MESA_TURNIP, QUADS, "Code size", FIELD(binary_bytes)},
    {VK_DRIVER_ID_MESA_TURNIP, AS_REPORTED, "STP Count", FIELD(spills)},
    {VK_DRIVER_ID_MESA_TURNIP, AS_REPORTED, "Max Waves Per Core", FIELD(resident_subgroups)},

    {DRIVER_ASAHI, HALVES, "GPRs", FIELD(registers)},
    {DRIVER_ASAHI, AS_REPORTED, "Scratch", FIELD(local_bytes)},
    {DRIVER_ASAHI, AS_REPORTED, "Code size", FIELD(binary_bytes)},
    {DRIVER_ASAHI, AS_REPORTED, "Spills", FIELD(spills)},
    {DRIVER_ASAHI, INVOCATIONS, "Threads", FIELD(resident_subgroups)},
};

bool vulkan_reports_spills(const vulkan_physical *physical) {
    for (size_t i = 0; i < COUNT_OF(known_statistics); i++) {
        if (known_statistics[i].driver == physical->v12.driverID &&
            known_statistics[i].figure == FIELD(spills)) {
            return physical->features.executables.pipelineExecutableInfo;
        }
    }
    return false;
}

static twq_figure amd_subgroups(const vulkan_physical *physical, uint64_t slots, uint32_t subgroup_size) {
    uint32_t simds = physical->amd_core.simdPerComputeUnit;
    uint32_t slots_each = simds == RDNA_SIMDS ? subgroup_size / RDNA_LANES : 1;
    return simds > 0 ? figure(slots / slots_each * simds, TWQ_ORIGIN_DRIVER) : (twq_figure){0};
}

/* `before` is what earlier statistics made of the figure. */
static twq_figure convert(const vulkan_physical *physical, uint64_t value, statistic_unit unit,
                          uint32_t subgroup_size, twq_figure before) {
    uint64_t intel_words = physical->described.info.min_subgroup_size;
    switch (unit) {
    case AS_REPORTED:
        return figure(value, TWQ_ORIGIN_DRIVER);
    case LOW_WORD:
        return figure((uint32_t)value, TWQ_ORIGIN_DRIVER);
    case PER_SUBGROUP:
        return figure(divide_up(value, subgroup_size), TWQ_ORIGIN_DRIVER);
    case HALVES:
        return figure(divide_up(value, 2), TWQ_ORIGIN_DRIVER);
    case QUADS:
        return figure(value * 4, TWQ_ORIGIN_DRIVER);
    case QUADS_OF_HALVES:
        return figure(before.value + value * 2, TWQ_ORIGIN_DRIVER);
    case INVOCATIONS:
        return figure(value / subgroup_size, TWQ_ORIGIN_DRIVER);
    case AMD_SIMD_SLOTS:
        return amd_subgroups(physical, value, subgroup_size);
    case INTEL_SCRATCH:
        return value > 0 ? figure(divide_up(value, subgroup_size), TWQ_ORIGIN_DRIVER) : before;
    case INTEL_REGISTERS:
        return value > 0 ? figure(divide_up(value * intel_words, subgroup_size), TWQ_ORIGIN_COMPUTED)
                         : before;
    case INTEL_PRESSURE: {
        uint64_t words = min_u64(value * INTEL_PRESSURE_WORDS, INTEL_SUBGROUP_REGISTERS * intel_words);
        return value > 0 ? figure(divide_up(words, subgroup_size), TWQ_ORIGIN_COMPUTED) : before;
    }
    }
    UNREACHABLE();
}

static const VkPipelineExecutableStatisticKHR *
find_integer(const VkPipelineExecutableStatisticKHR *statistics, uint32_t count, const char *name) {
    for (const VkPipelineExecutableStatisticKHR *given = statistics; given < statistics + count; given++) {
        bool is_integer = given->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR ||
                          given->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR;
        if (is_integer && ascii_equal(given->name, name)) {
            return given;
        }
    }
    return NULL;
}

static void note_statistics(const vulkan_physical *physical,
                            const VkPipelineExecutableStatisticKHR *statistics, uint32_t count,
                            kernel_report *report) {
    for (size_t i = 0; i < COUNT_OF(known_statistics); i++) {
        const struct known_statistic *known = &known_statistics[i];
        const VkPipelineExecutableStatisticKHR *given =
            known->driver == physical->v12.driverID ? find_integer(statistics, count, known->name) : NULL;
        if (given) {
            twq_figure *noted = (twq_figure *)((char *)report + known->figure);
            *noted = convert(physical, given->value.u64, known->unit, report->subgroup_size, *noted);
        }
    }
}

static twq_status read_executable(const backend_kernel *kernel, kernel_report *report) {
    const backend_device *device = kernel->device;
    VkPipelineInfoKHR pipeline = {.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, .pipeline = kernel->pipeline};
    uint32_t count = 0;
    TRY(VULKAN_CALL(device->vk, vkGetPipelineExecutablePropertiesKHR, device->handle, &pipeline, &count,
                    NULL));
    if (count == 0) {
        return TWQ_OK;
    }
    VkPipelineExecutableInfoKHR executable = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
        .pipeline = kernel->pipeline,
    };
    TRY(VULKAN_CALL(device->vk, vkGetPipelineExecutableStatisticsKHR, device->handle, &executable, &count,
                    NULL));
    VkPipelineExecutableStatisticKHR *statistics = NEW_ARRAY(VkPipelineExecutableStatisticKHR, count);
    if (!statistics) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t i = 0; i < count; i++) {
        statistics[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
    }
    twq_status status = VULKAN_CALL(device->vk, vkGetPipelineExecutableStatisticsKHR, device->handle,
                                    &executable, &count, statistics);
    if (status == TWQ_OK) {
        note_statistics(&device->physical, statistics, count, report);
    }
    free(statistics);
    return status;
}

static twq_status read_amd_shader_info(const backend_kernel *kernel, kernel_report *report) {
    const backend_device *device = kernel->device;
    VkShaderStatisticsInfoAMD info = {0};
    size_t size = sizeof info;
    VkResult result =
        device->vk.vkGetShaderInfoAMD(device->handle, kernel->pipeline, VK_SHADER_STAGE_COMPUTE_BIT,
                                      VK_SHADER_INFO_TYPE_STATISTICS_AMD, &size, &info);
    if (result == VK_ERROR_FEATURE_NOT_PRESENT) {
        return TWQ_OK;
    }
    TRY(vulkan_check(result, "vkGetShaderInfoAMD"));
    report->registers = figure(info.resourceUsage.numUsedVgprs, TWQ_ORIGIN_DRIVER);
    report->shared_bytes = figure(info.resourceUsage.ldsUsageSizeInBytes, TWQ_ORIGIN_DRIVER);
    report->local_bytes = figure(info.resourceUsage.scratchMemUsageInBytes, TWQ_ORIGIN_DRIVER);
    return TWQ_OK;
}

twq_status vulkan_kernel_statistics(const backend_kernel *kernel, kernel_report *report) {
    const vulkan_features *features = &kernel->device->physical.features;
    if (features->executables.pipelineExecutableInfo) {
        TRY(read_executable(kernel, report));
    }
    if (features->listed[EXTENSION_AMD_SHADER_INFO] && report->registers.origin == TWQ_ORIGIN_UNAVAILABLE) {
        TRY(read_amd_shader_info(kernel, report));
    }
    return TWQ_OK;
}
