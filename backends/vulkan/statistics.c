/* Reading a kernel's resource usage from the driver. Vulkan leaves the names and units of the statistics to
 * each driver, so this file has a table of those that twinq knows. */
#include <string.h>

#include "backends/vulkan/device.h"
#include "backends/vulkan/kernel.h"

/* How a driver's value must be converted to twinq's figure. */
typedef enum statistic_unit {
    AS_REPORTED,
    LOW_WORD,        /* only the low 32 bits count; the others hold flags */
    PER_SUBGROUP,    /* it is per subgroup, and twinq's figure is per invocation */
    INTEL_REGISTERS, /* it counts a subgroup's registers, each as wide as the smallest subgroup */
} statistic_unit;

#define FIELD(field) offsetof(kernel_report, field)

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
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, INTEL_REGISTERS, "GRF registers", FIELD(registers)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, AS_REPORTED, "Workgroup Memory Size", FIELD(shared_bytes)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, PER_SUBGROUP, "Scratch Memory Size", FIELD(local_bytes)},
    {VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, AS_REPORTED, "Code size", FIELD(binary_bytes)},
};

static twq_figure convert(const vulkan_physical *physical, uint64_t value, statistic_unit unit,
                          uint32_t subgroup_size) {
    switch (unit) {
    case AS_REPORTED:
        return figure(value, TWQ_ORIGIN_DRIVER);
    case LOW_WORD:
        return figure((uint32_t)value, TWQ_ORIGIN_DRIVER);
    case PER_SUBGROUP:
        return figure(divide_up(value, subgroup_size), TWQ_ORIGIN_DRIVER);
    case INTEL_REGISTERS:
        return figure(divide_up(value * physical->described.info.min_subgroup_size, subgroup_size),
                      TWQ_ORIGIN_COMPUTED);
    }
    UNREACHABLE();
}

static void note_statistic(const vulkan_physical *physical, const VkPipelineExecutableStatisticKHR *given,
                           kernel_report *report) {
    if (given->format != VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR &&
        given->format != VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(known_statistics); i++) {
        const struct known_statistic *known = &known_statistics[i];
        if (known->driver == physical->v12.driverID && strcmp(known->name, given->name) == 0) {
            *(twq_figure *)((char *)report + known->figure) =
                convert(physical, given->value.u64, known->unit, report->subgroup_size);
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
    for (uint32_t i = 0; status == TWQ_OK && i < count; i++) {
        note_statistic(&device->physical, &statistics[i], report);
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
