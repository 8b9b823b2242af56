/* Creating a kernel on CUDA. Once kernel_code.c has loaded its code, this file finds where its
 * arguments come from, and the resources that it uses. */
#include "backends/cuda/images/arguments.h"
#include "backends/cuda/kernel_code.h"
#include "backends/cuda/labels.h"
#include "backends/cuda/steering/indirect.h"
#include "base/numbers.h"

/* The first compute capability that has programmatic dependent launch. */
enum { FIRST_OVERLAPPING_ARCHITECTURE = 90 };

/* Decides where each argument's value comes from. An argument that the program did not describe comes from
 * the params, at the offset that the driver gives it. The runtime checks the described ones against the
 * layout afterwards. */
static twq_status describe_arguments(backend_kernel *kernel, const twq_cuda_desc *desc) {
    const twq_param_info *layout = kernel->layout.items;
    size_t count = kernel->layout.count;
    if (count > CUDA_MAX_ARGUMENTS) {
        return FAIL(TWQ_ERROR_LIMIT, "it takes %zu arguments, past the limit of %d", count,
                    CUDA_MAX_ARGUMENTS);
    }
    kernel->arguments = NEW_ARRAY(twq_argument, count);
    if (!kernel->arguments) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        kernel->arguments[i] = i < desc->argument_count
                                   ? desc->arguments[i]
                                   : twq_param_argument(layout[i].offset, layout[i].size);
    }
    return TWQ_OK;
}

static twq_figure attribute(const backend_kernel *kernel, CUfunction_attribute which) {
    int value = 0;
    bool known = CUDA(kernel->device, cuFuncGetAttribute, &value, which, kernel->function) == TWQ_OK;
    return known ? figure((uint64_t)value, TWQ_ORIGIN_DRIVER) : (twq_figure){0};
}

/* Lets the kernel use its dynamic shared memory in all of the GPU's contexts. While a Vulkan device that
 * imports cubins is open, the driver refuses the last KiB of max_shared_bytes that way. It still grants that
 * in the primary context, which the partitions share. */
static twq_status allow_shared_memory(const backend_kernel *kernel) {
    const backend_device *device = kernel->device;
    CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int wanted = (int)kernel->dynamic_shared_bytes;
    twq_status everywhere = CUDA(device, cuKernelSetAttribute, most, wanted, kernel->handle, device->handle);
    return everywhere == TWQ_OK ? TWQ_OK : CUDA(device, cuFuncSetAttribute, kernel->function, most, wanted);
}

/* Reports the kernel's resources, checks them against the device's limits, and lets the kernel use its
 * dynamic shared memory. */
static twq_status report_resources(backend_kernel *kernel, kernel_report *report) {
    backend_device *device = kernel->device;
    const twq_device_info *info = &device->described->info;
    uint32_t threads = kernel->workgroup_size.x * kernel->workgroup_size.y * kernel->workgroup_size.z;
    report->subgroup_size = info->subgroup_size;
    report->registers = attribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS);
    report->local_bytes = attribute(kernel, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    report->shared_bytes = attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    report->shared_bytes.value += kernel->dynamic_shared_bytes;
    if (report->shared_bytes.value > info->max_shared_bytes) {
        return FAIL(TWQ_ERROR_LIMIT, "it needs %llu bytes of shared memory, but max_shared_bytes is %u",
                    (unsigned long long)report->shared_bytes.value, info->max_shared_bytes);
    }
    uint32_t max_threads = (uint32_t)attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK).value;
    if (threads > max_threads) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "its workgroup has %u invocations, but its registers or launch bounds allow %u", threads,
                    max_threads);
    }
    if (kernel->dynamic_shared_bytes > 0) {
        TRY(allow_shared_memory(kernel));
    }
    int resident = 0;
    twq_status status = CUDA(device, cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, kernel->function,
                             (int)threads, kernel->dynamic_shared_bytes);
    if (status == TWQ_OK && resident > 0) {
        report->resident_groups = figure((uint64_t)resident, TWQ_ORIGIN_DRIVER);
    }
    return TWQ_OK;
}

static twq_status build(backend_kernel *kernel, const kernel_request *request, kernel_report *report) {
    kernel->translated = request->module != NULL;
    uint32_t architecture = kernel->device->described->info.compute_capability;
    kernel->overlaps_launch = request->overlaps_launch && architecture >= FIRST_OVERLAPPING_ARCHITECTURE;
    TRY(cuda_kernel_load(kernel, request, report));
    if (request->module) {
        kernel->slot_count = request->module->interface.slot_count;
        kernel->workgroup_size = request->module->interface.workgroup_size;
        TRY(cuda_plan_images(kernel, request->module));
    } else {
        kernel->workgroup_size = request->cuda->workgroup_size;
        kernel->dynamic_shared_bytes = request->cuda->shared_bytes;
        TRY(describe_arguments(kernel, request->cuda));
        report->arguments = kernel->layout.items;
        report->argument_count = kernel->layout.count;
        report->variables = kernel->variables;
        report->cooperative = kernel->cooperative;
    }
    return report_resources(kernel, report);
}

twq_status cuda_kernel_create(backend_device *device, const kernel_request *request, backend_kernel **kernel,
                              kernel_report *report) {
    *report = (kernel_report){0};
    backend_kernel *made = NEW(backend_kernel);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    twq_status status = build(made, request, report);
    if (status != TWQ_OK) {
        free(report->binary.data);
        *report = (kernel_report){0};
        cuda_kernel_destroy(made);
        return status;
    }
    *kernel = made;
    return TWQ_OK;
}

/* This also accepts NULL, and a kernel that is only partly created. */
void cuda_kernel_destroy(backend_kernel *kernel) {
    if (!kernel) {
        return;
    }
    cuda_name_destroy(&kernel->name);
    if (kernel->library) {
        /* No graph of the driver's may outlive its kernels. */
        cuda_destroy_launchers(kernel->device, kernel);
        cuda_free_deferred_graphs(kernel->device);
        CUDA_QUIET(kernel->device, cuLibraryUnload, kernel->library);
    }
    arena_free(&kernel->memory);
    free(kernel->arguments);
    free(kernel->layout.items);
    free(kernel);
}
