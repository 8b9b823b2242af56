#include "backends/vulkan/cubin.h"

#include <string.h>

#include "backends/vulkan/device.h"
#include "shader/cuda_binary/cubin.h"
#include "shader/cuda_binary/fatbin.h"

enum { MAX_BLOCK_BYTES = 4096, WARP_THREADS = 32 };

/* The keys of a launch's extra arguments, which are those of CUDA's cuLaunchKernel. */
#define EXTRA_END NULL
#define EXTRA_BLOCK ((void *)1)
#define EXTRA_BLOCK_SIZE ((void *)2)

typedef struct vulkan_cubin {
    VkCuModuleNVX module;
    VkCuFunctionNVX function;
    twq_size3 workgroup_size;
    uint32_t dynamic_shared_bytes;
    argument_layout layout; /* with offsets that count from the first argument */
    uint32_t padding;       /* the bytes of the parameter block before that argument */
} vulkan_cubin;

static twq_status read_layout(backend_kernel *kernel, bytes code, const char *entry) {
    vulkan_cubin *cubin = kernel->cubin;
    argument_layout *layout = &cubin->layout;
    TRY(cubin_read_layout(code, entry, layout));
    cubin->padding = layout->count > 0 ? layout->items[0].offset : 0;
    for (size_t i = 0; i < layout->count; i++) {
        layout->items[i].offset -= cubin->padding;
        kernel->params_size =
            (uint32_t)round_up(layout->items[i].offset + layout->items[i].size, sizeof(uint32_t));
    }
    if (cubin->padding + kernel->params_size > MAX_BLOCK_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "it has %u bytes of arguments, past the limit of %d",
                    kernel->params_size, MAX_BLOCK_BYTES);
    }
    return TWQ_OK;
}

static twq_status report_resources(backend_kernel *kernel, bytes code, const char *entry,
                                   kernel_report *report) {
    vulkan_cubin *cubin = kernel->cubin;
    cubin_resources resources;
    TRY(cubin_read_resources(code, entry, &resources));
    uint32_t shared_bytes = resources.shared_bytes + cubin->dynamic_shared_bytes;
    *report = (kernel_report){
        .subgroup_size = WARP_THREADS,
        .registers = figure(resources.registers, TWQ_ORIGIN_COMPUTED),
        .shared_bytes = figure(shared_bytes, TWQ_ORIGIN_COMPUTED),
        .local_bytes = figure(resources.local_bytes, TWQ_ORIGIN_COMPUTED),
        .binary_bytes = figure(resources.code_bytes, TWQ_ORIGIN_COMPUTED),
        .arguments = cubin->layout.items,
        .argument_count = cubin->layout.count,
    };
    return TWQ_OK;
}

static twq_status import_code(backend_kernel *kernel, bytes code, const char *entry, kernel_report *report) {
    const backend_device *device = kernel->device;
    vulkan_cubin *cubin = kernel->cubin;
    TRY(read_layout(kernel, code, entry));
    TRY(report_resources(kernel, code, entry, report));
    VkCuModuleCreateInfoNVX module = {
        .sType = VK_STRUCTURE_TYPE_CU_MODULE_CREATE_INFO_NVX,
        .dataSize = code.size,
        .pData = code.data,
    };
    TRY(VULKAN_CREATE(device->vk, vkCreateCuModuleNVX, &cubin->module, device->handle, &module));
    VkCuFunctionCreateInfoNVX function = {
        .sType = VK_STRUCTURE_TYPE_CU_FUNCTION_CREATE_INFO_NVX,
        .module = cubin->module,
        .pName = entry,
    };
    return VULKAN_CREATE(device->vk, vkCreateCuFunctionNVX, &cubin->function, device->handle, &function);
}

twq_status vulkan_cubin_import(backend_kernel *kernel, const twq_cuda_desc *desc, kernel_report *report) {
    kernel->cubin = NEW(vulkan_cubin);
    if (!kernel->cubin) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_size3 size = desc->workgroup_size;
    kernel->invocations = size.x * size.y * size.z;
    kernel->cubin->workgroup_size = size;
    kernel->cubin->dynamic_shared_bytes = desc->shared_bytes;
    bytes given = {(void *)desc->binary, desc->binary_size};
    bytes extracted = {0};
    if (!is_cubin(given.data, given.size)) {
        TRY(fatbin_extract(given, kernel->device->physical.described.cubins.architecture, &extracted));
    }
    twq_status status = import_code(kernel, extracted.data ? extracted : given, desc->entry, report);
    free(extracted.data);
    return status;
}

void vulkan_cubin_free(backend_kernel *kernel) {
    const backend_device *device = kernel->device;
    vulkan_cubin *cubin = kernel->cubin;
    if (!cubin) {
        return;
    }
    if (cubin->function) {
        device->vk.vkDestroyCuFunctionNVX(device->handle, cubin->function, NULL);
    }
    if (cubin->module) {
        device->vk.vkDestroyCuModuleNVX(device->handle, cubin->module, NULL);
    }
    free(cubin->layout.items);
    free(cubin);
}

void vulkan_cubin_record(VkCommandBuffer commands, const step *work) {
    const backend_kernel *kernel = work->launch.kernel;
    const vulkan_cubin *cubin = kernel->cubin;
    char block[MAX_BLOCK_BYTES];
    size_t size = cubin->padding + kernel->params_size;
    memset(block, 0, cubin->padding);
    memcpy(block + cubin->padding, work->launch.params, kernel->params_size);
    const void *extras[] = {EXTRA_BLOCK, block, EXTRA_BLOCK_SIZE, &size, EXTRA_END};
    VkCuLaunchInfoNVX launch = {
        .sType = VK_STRUCTURE_TYPE_CU_LAUNCH_INFO_NVX,
        .function = cubin->function,
        .gridDimX = work->launch.groups.x,
        .gridDimY = work->launch.groups.y,
        .gridDimZ = work->launch.groups.z,
        .blockDimX = cubin->workgroup_size.x,
        .blockDimY = cubin->workgroup_size.y,
        .blockDimZ = cubin->workgroup_size.z,
        .sharedMemBytes = cubin->dynamic_shared_bytes,
        .extraCount = 1, /* the driver takes the list up to its end marker as one */
        .pExtras = extras,
    };
    kernel->device->vk.vkCmdCuLaunchKernelNVX(commands, &launch);
}
