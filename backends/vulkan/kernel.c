#include "backends/vulkan/kernel.h"

#include <string.h>

#include "backends/vulkan/adapt.h"
#include "backends/vulkan/cubin.h"
#include "backends/vulkan/device.h"
#include "backends/vulkan/layout.h"
#include "backends/vulkan/nesting.h"
#include "backends/vulkan/profile.h"
#include "backends/vulkan/robustness.h"
#include "backends/vulkan/statistics.h"

/* What a pipeline asks of its subgroups. */
typedef struct subgroup_choice {
    uint32_t size;
    bool required; /* the size must be stated, or the driver might choose another */
    bool full;     /* every subgroup must have all of its invocations */
} subgroup_choice;

static twq_status choose_subgroups(const backend_kernel *kernel, const kernel_request *request,
                                   subgroup_choice *choice) {
    const vulkan_physical *physical = &kernel->device->physical;
    const twq_device_info *info = &physical->described.info;
    choice->size = request->subgroup_size ? request->subgroup_size : info->subgroup_size;
    uint32_t count = (uint32_t)divide_up(kernel->invocations, choice->size);
    uint32_t limit = physical->subgroup_size.maxComputeWorkgroupSubgroups;
    if (choice->size != info->subgroup_size) {
        TRY(vulkan_check_count(physical, "subgroups in a workgroup", count, limit));
    }
    choice->required = info->min_subgroup_size < info->max_subgroup_size && count <= limit;
    choice->full = physical->features.subgroup_size.computeFullSubgroups &&
                   request->module->interface.workgroup_size.x % choice->size == 0;
    return TWQ_OK;
}

/* Produces the SPIR-V for the driver, with bounds checks and adapted to the device. The caller frees it. */
static twq_status prepare_spirv(const vulkan_physical *physical, const kernel_request *request,
                                subgroup_choice subgroups, bytes *words) {
    uint32_t min_subgroup_size =
        subgroups.required ? subgroups.size : physical->described.info.min_subgroup_size;
    bytes checked = {0};
    TRY(vulkan_add_bounds_checks(physical, request, min_subgroup_size, &checked));
    shader module = *request->module;
    if (checked.data) {
        module.words = checked.data;
        module.word_count = checked.size / sizeof(uint32_t);
    }
    twq_status status = vulkan_check_nesting(physical, &module);
    if (status == TWQ_OK) {
        status = vulkan_adapt_module(physical, &module, subgroups.full, words);
    }
    free(checked.data);
    return status;
}

static twq_status create_pipeline(backend_kernel *kernel, const kernel_request *request,
                                  subgroup_choice subgroups, VkPipelineCache cache) {
    backend_device *device = kernel->device;
    bytes words = {0};
    TRY(prepare_spirv(&device->physical, request, subgroups, &words));
    VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = words.size,
        .pCode = words.data,
    };
    VkShaderModule compiled = VK_NULL_HANDLE;
    twq_status status = VULKAN_CREATE(device->vk, vkCreateShaderModule, &compiled, device->handle, &code);
    free(words.data);
    TRY(status);
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = subgroups.size,
    };
    VkPipelineShaderStageCreateInfo stage = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .pNext = subgroups.required ? &required : NULL,
        .flags = subgroups.full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
        .stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .module = compiled,
        .pName = request->module->entry,
    };
    bool statistics = device->physical.features.executables.pipelineExecutableInfo;
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .pNext = vulkan_pipeline_robustness(&device->physical, request),
        .flags = statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .stage = stage,
        .layout = kernel->layout,
    };
    status = VULKAN_CREATE(device->vk, vkCreateComputePipelines, &kernel->pipeline, device->handle, cache, 1,
                           &info);
    device->vk.vkDestroyShaderModule(device->handle, compiled, NULL);
    return status;
}

/* Whether the request brings pipeline cache data from this very device and driver. A driver is supposed to
 * ignore any other data, but not all of them do. */
static bool is_compatible_cache(const vulkan_physical *physical, const kernel_request *request) {
    VkPipelineCacheHeaderVersionOne header;
    if (request->binary_size < sizeof header) {
        return false;
    }
    memcpy(&header, request->binary, sizeof header);
    return header.headerVersion == VK_PIPELINE_CACHE_HEADER_VERSION_ONE &&
           header.vendorID == physical->v10.vendorID && header.deviceID == physical->v10.deviceID &&
           memcmp(header.pipelineCacheUUID, physical->v10.pipelineCacheUUID, VK_UUID_SIZE) == 0;
}

static twq_status save_cache(backend_device *device, VkPipelineCache cache, bytes *saved) {
    size_t size = 0;
    TRY(VULKAN_CALL(device->vk, vkGetPipelineCacheData, device->handle, cache, &size, NULL));
    saved->data = memory_allocate(size + 1, 1);
    if (!saved->data) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    saved->size = size;
    return VULKAN_CALL(device->vk, vkGetPipelineCacheData, device->handle, cache, &saved->size, saved->data);
}

static twq_status compile(backend_kernel *kernel, const kernel_request *request, kernel_report *report) {
    backend_device *device = kernel->device;
    subgroup_choice subgroups;
    TRY(choose_subgroups(kernel, request, &subgroups));
    report->subgroup_size = subgroups.size;
    report->compiled = !is_compatible_cache(&device->physical, request);
    VkPipelineCacheCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = report->compiled ? 0 : request->binary_size,
        .pInitialData = report->compiled ? NULL : request->binary,
    };
    VkPipelineCache cache = VK_NULL_HANDLE;
    TRY(VULKAN_CREATE(device->vk, vkCreatePipelineCache, &cache, device->handle, &info));
    twq_status status = create_pipeline(kernel, request, subgroups, cache);
    if (status == TWQ_OK && report->compiled) {
        status = save_cache(device, cache, &report->binary);
    }
    device->vk.vkDestroyPipelineCache(device->handle, cache, NULL);
    return status;
}

static twq_status build(backend_kernel *kernel, const kernel_request *request, kernel_report *report) {
    const shader_interface *interface = &request->module->interface;
    kernel->params_size = (uint32_t)round_up(interface->params_size, sizeof(uint32_t));
    kernel->invocations =
        interface->workgroup_size.x * interface->workgroup_size.y * interface->workgroup_size.z;
    kernel->slot_count = interface->slot_count;
    TRY(vulkan_check_module(&kernel->device->physical, request->module));
    TRY(vulkan_create_layouts(kernel, request));
    TRY(compile(kernel, request, report));
    return vulkan_kernel_statistics(kernel, report);
}

/* All later steps see the module only as it is with the device's own extensions. */
static twq_status emulate_and_build(backend_kernel *kernel, kernel_request request, kernel_report *report) {
    shader module = *request.module;
    bytes emulated = {0};
    twq_status status = vulkan_emulate_extensions(&kernel->device->physical, &module, &emulated);
    if (emulated.data) {
        module.words = emulated.data;
        module.word_count = emulated.size / sizeof(uint32_t);
    }
    request.module = &module;
    if (status == TWQ_OK) {
        status = build(kernel, &request, report);
    }
    free(emulated.data);
    return status;
}

twq_status vulkan_kernel_create(backend_device *device, const kernel_request *request,
                                backend_kernel **kernel, kernel_report *report) {
    *report = (kernel_report){0};
    size_t slot_count = request->module ? request->module->interface.slot_count : 0;
    /* There is room for one more binding, which is that of SLOT_OF_BITS. */
    backend_kernel *made = memory_allocate(1, sizeof *made + (slot_count + 1) * sizeof(vulkan_binding));
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    twq_status status = request->module ? emulate_and_build(made, *request, report)
                                        : vulkan_cubin_import(made, request->cuda, report);
    if (status != TWQ_OK) {
        free(report->binary.data);
        report->binary = (bytes){0};
        vulkan_kernel_destroy(made);
        return status;
    }
    *kernel = made;
    return TWQ_OK;
}

void vulkan_kernel_destroy(backend_kernel *kernel) {
    const backend_device *device = kernel->device;
    vulkan_cubin_free(kernel);
    device->vk.vkDestroyPipeline(device->handle, kernel->pipeline, NULL);
    device->vk.vkDestroyPipelineLayout(device->handle, kernel->layout, NULL);
    for (uint32_t i = 0; i < kernel->set_count; i++) {
        device->vk.vkDestroyDescriptorSetLayout(device->handle, kernel->sets[i].layout, NULL);
    }
    free(kernel);
}
