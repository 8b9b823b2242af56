/* Opening a CUDA device: its primary context, its memory pool and the backend's own kernels. */
#include "backends/cuda/steering/steering.h"
#include "base/embedded.h"
#include "base/numbers.h"

/* The pool keeps up to this much freed memory for later allocations, and returns the rest to the driver. */
#define POOL_KEPT_BYTES (256 * MIB)

enum { TRANSFER_WORKGROUP_SIZE = 256 };

EMBEDDED(cuda_transfer_fatbin);

twq_status cuda_load_own_kernel(backend_device *device, bytes fatbin, const char *entry,
                                uint32_t workgroup_size, backend_kernel **kernel) {
    twq_cuda_desc desc = {
        .binary = fatbin.data,
        .binary_size = fatbin.size,
        .entry = entry,
        .workgroup_size = {workgroup_size, 1, 1},
    };
    kernel_request request = {.label = entry, .cuda = &desc};
    kernel_report report = {0};
    return cuda_kernel_create(device, &request, kernel, &report);
}

/* twinq creates a pool of its own, so that it need not change the settings of the program's default pool. */
static twq_status create_pool(backend_device *device) {
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {CU_MEM_LOCATION_TYPE_DEVICE, device->described->ordinal},
    };
    cuuint64_t kept = POOL_KEPT_BYTES;
    TRY(CUDA(device, cuMemPoolCreate, &device->pool, &properties));
    return CUDA(device, cuMemPoolSetAttribute, device->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
}

static twq_status open_device(backend_device *device) {
    TRY(CUDA_NO_CONTEXT(cuDeviceGet, &device->handle, device->described->ordinal));
    TRY(CUDA_NO_CONTEXT(cuDevicePrimaryCtxRetain, &device->context, device->handle));
    TRY(CUDA(device, cuStreamCreateWithPriority, &device->internal_stream, CU_STREAM_NON_BLOCKING, 0));
    if (cuda_attribute(device->handle, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)) {
        TRY(create_pool(device));
    }
    bytes transfer = {(void *)cuda_transfer_fatbin, cuda_transfer_fatbin_size};
    TRY(cuda_load_own_kernel(device, transfer, "twinq_copy", TRANSFER_WORKGROUP_SIZE, &device->copy_kernel));
    TRY(cuda_load_own_kernel(device, transfer, "twinq_fill", TRANSFER_WORKGROUP_SIZE, &device->fill_kernel));
    TRY(cuda_open_images(device));
    return cuda_steering_open(device);
}

twq_status cuda_device_create(backend_driver *driver, const device_request *request, backend_device **device,
                              device_report *report) {
    backend_device *made = NEW(backend_device);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    mutex_create(&made->lock);
    mutex_create(&made->launcher_lock);
    mutex_create(&made->graph_lock);
    made->described = driver->adapters;
    while (made->described->ordinal != request->ordinal) {
        made->described++;
    }
    twq_status status = open_device(made);
    if (status != TWQ_OK) {
        cuda_device_destroy(made);
        return status;
    }
    *device = made;
    *report = (device_report){.opened = *made->described, .handles.ordinal = request->ordinal};
    return TWQ_OK;
}

void cuda_device_destroy(backend_device *device) {
    if (device->context) {
        cuda_kernel_destroy(device->copy_kernel);
        cuda_kernel_destroy(device->fill_kernel);
        cuda_kernel_destroy(device->setter_kernel);
        cuda_kernel_destroy(device->decider_kernel);
        cuda_free_deferred(device);
        cuda_free_spare_events(device);
        cuda_close_images(device);
        if (device->internal_stream) {
            CUDA_QUIET(device, cuStreamSynchronize, device->internal_stream);
            CUDA_QUIET(device, cuStreamDestroy, device->internal_stream);
        }
        if (device->pool) {
            CUDA_QUIET(device, cuMemPoolDestroy, device->pool);
        }
        cu.cuDevicePrimaryCtxRelease(device->handle);
    }
    free(device->streams.items);
    free(device->sm_groups);
    free(device->launchers.items);
    free(device->deferred_graphs.items);
    mutex_destroy(&device->launcher_lock);
    mutex_destroy(&device->graph_lock);
    mutex_destroy(&device->lock);
    free(device);
}

/* Memory that the pool has reserved but not handed out counts as free. */
twq_status cuda_device_free_memory(backend_device *device, twq_figure *free_bytes) {
    size_t unused = 0;
    size_t total = 0;
    cuuint64_t reserved = 0;
    cuuint64_t used = 0;
    if (device->pool) {
        TRY(CUDA(device, cuStreamSynchronize, device->internal_stream));
        TRY(CUDA(device, cuMemPoolGetAttribute, device->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
                 &reserved));
        TRY(CUDA(device, cuMemPoolGetAttribute, device->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    }
    TRY(CUDA(device, cuMemGetInfo, &unused, &total));
    *free_bytes = figure(unused + reserved - min_u64(used, reserved), TWQ_ORIGIN_DRIVER);
    return TWQ_OK;
}
