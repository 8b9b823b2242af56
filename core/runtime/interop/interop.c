/* The calls of twinq_cuda.h and twinq_vulkan.h. They give the program the raw API's handles behind twinq's
 * objects, and wrap the program's own handles in such objects. Those for images are in images.c. */
#include "runtime/interop/interop.h"

#include <twinq_cuda.h>
#include <twinq_vulkan.h>

#include "base/options.h"
#include "runtime/kernel/variable.h"
#include "runtime/queue/queue.h"

twq_status interop_check_backend(const char *call, twq_device *device, twq_backend which) {
    if (device->info.backend != which) {
        return FAIL(TWQ_ERROR_INVALID, "%s: %s is not a %s device", call, device->info.id,
                    backend_get(which)->name);
    }
    return device_check(device);
}

static twq_status wrap_buffer(twq_device *device, uint64_t size, const vendor_handles *handles,
                              twq_buffer **buffer) {
    /* The program may have bound several VkBuffers to one allocation. A CUDA pointer shows where it lies. */
    bool may_alias = device->info.backend == TWQ_BACKEND_VULKAN;
    return buffer_open(device, &(buffer_request){.size = size, .wrapped = handles, .may_alias = may_alias},
                       "wrapped", buffer);
}

twq_status twq_cuda_get_ordinal(twq_device *device, int *ordinal) {
    REQUIRE(device);
    REQUIRE(ordinal);
    REQUIRE_BACKEND(device, TWQ_BACKEND_CUDA);
    *ordinal = device->handles.ordinal;
    return TWQ_OK;
}

twq_status twq_cuda_get_stream(twq_queue *queue, struct CUstream_st **stream) {
    REQUIRE(queue);
    REQUIRE(stream);
    REQUIRE_BACKEND(queue->device, TWQ_BACKEND_CUDA);
    TRY(queue_check(queue, "give a stream"));
    TRY(queue_expose(queue));
    *stream = queue->report.handles.queue;
    return TWQ_OK;
}

twq_status twq_cuda_get_pointer(twq_buffer *buffer, void **pointer) {
    REQUIRE(buffer);
    REQUIRE(pointer);
    REQUIRE_BACKEND(buffer->device, TWQ_BACKEND_CUDA);
    address_expose(buffer);
    buffer_note_unseen_writes(buffer);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a CUDA address is a pointer */
    *pointer = (void *)(uintptr_t)buffer->report.address;
    return TWQ_OK;
}

twq_status twq_cuda_get_variable(twq_kernel *kernel, const char *name, twq_buffer **buffer) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(kernel);
    REQUIRE(name);
    REQUIRE_BACKEND(kernel->device, TWQ_BACKEND_CUDA);
    return error_prefix(variable_get_buffer(kernel, name, buffer), "kernel \"%s\"", kernel->label);
}

twq_status twq_cuda_wrap_device(twq_context *context, int ordinal, const twq_device_desc *desc,
                                twq_device **device) {
    REQUIRE(device);
    *device = NULL;
    REQUIRE(context);
    twq_device_desc options;
    TRY(READ_DESC(twq_device_desc, desc, &options));
    if (options.selector) {
        return FAIL(TWQ_ERROR_INVALID, "%s: the ordinal chooses the device, so the selector must be NULL",
                    __func__);
    }
    const driver *opened = NULL;
    TRY(context_open_driver(context, TWQ_BACKEND_CUDA, &opened));
    for (size_t i = 0; i < opened->report.adapter_count; i++) {
        if (opened->ranked[i].ordinal == ordinal) {
            options.selector = opened->ranked[i].info.id;
            return twq_device_create(context, &options, device);
        }
    }
    return FAIL(TWQ_ERROR_NO_DEVICE, "none of the %zu usable CUDA devices has ordinal %d%s%s",
                opened->report.adapter_count, ordinal, opened->report.diagnosis[0] ? ": " : "",
                opened->report.diagnosis);
}

twq_status twq_cuda_wrap_stream(twq_device *device, struct CUstream_st *stream, twq_queue **queue) {
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(device);
    REQUIRE_BACKEND(device, TWQ_BACKEND_CUDA);
    TRY(queue_open(device, &(queue_request){.wrapped = &(vendor_handles){.queue = stream}}, queue));
    (*queue)->exposed = true; /* the program has the stream from the start */
    return TWQ_OK;
}

twq_status twq_cuda_wrap_pointer(twq_device *device, void *pointer, uint64_t size, twq_buffer **buffer) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(device);
    REQUIRE(pointer);
    REQUIRE_BACKEND(device, TWQ_BACKEND_CUDA);
    return wrap_buffer(device, size, &(vendor_handles){.buffer = (uintptr_t)pointer}, buffer);
}

twq_status twq_vulkan_get_device(twq_device *device, twq_vulkan_device *handles) {
    REQUIRE(device);
    REQUIRE_BACKEND(device, TWQ_BACKEND_VULKAN);
    twq_vulkan_device own = {
        .get_instance_proc_addr = (PFN_vkGetInstanceProcAddr)device->handles.get_instance_proc,
        .instance = device->handles.instance,
        .physical_device = device->handles.physical_device,
        .device = device->handles.device,
        .api_version = device->handles.api_version,
    };
    return WRITE_INFO(twq_vulkan_device, handles, &own);
}

twq_status twq_vulkan_get_queue(twq_queue *queue, VkQueue *handle, uint32_t *family) {
    REQUIRE(queue);
    REQUIRE(handle);
    REQUIRE(family);
    REQUIRE_BACKEND(queue->device, TWQ_BACKEND_VULKAN);
    TRY(queue_check(queue, "give a VkQueue"));
    TRY(twq_queue_flush(queue));
    order_expose(&queue->order);
    *handle = queue->report.handles.queue;
    *family = queue->report.family;
    return TWQ_OK;
}

twq_status twq_vulkan_get_buffer(twq_buffer *buffer, VkBuffer *handle) {
    REQUIRE(buffer);
    REQUIRE(handle);
    REQUIRE_BACKEND(buffer->device, TWQ_BACKEND_VULKAN);
    buffer_note_unseen_writes(buffer);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the integer holds a handle */
    *handle = (VkBuffer)(uintptr_t)buffer->report.handles.buffer;
    return TWQ_OK;
}

twq_status twq_vulkan_wrap_device(twq_context *context, const twq_vulkan_device *handles,
                                  twq_device **device) {
    REQUIRE(device);
    *device = NULL;
    REQUIRE(context);
    REQUIRE(handles);
    twq_vulkan_device given;
    TRY(READ_DESC(twq_vulkan_device, handles, &given));
    REQUIRE(given.get_instance_proc_addr);
    REQUIRE(given.instance);
    REQUIRE(given.physical_device);
    REQUIRE(given.device);
    REQUIRE(given.create_info);
    TRY(options_check_flags("twq_vulkan_device.reserved", given.reserved, 0));
    if (given.api_version < VK_API_VERSION_1_2) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "%s: api_version is %u.%u, but twinq needs Vulkan 1.2", __func__,
                    VK_API_VERSION_MAJOR(given.api_version), VK_API_VERSION_MINOR(given.api_version));
    }
    vendor_handles wrapped = {.get_instance_proc = (void (*)(void))given.get_instance_proc_addr,
                              .instance = given.instance,
                              .physical_device = given.physical_device,
                              .device = given.device,
                              .device_create_info = given.create_info,
                              .api_version = given.api_version};
    return device_open(context, TWQ_BACKEND_VULKAN, NULL, &(device_request){.wrapped = &wrapped}, device);
}

twq_status twq_vulkan_wrap_queue(twq_device *device, VkQueue handle, uint32_t family, twq_queue **queue) {
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(device);
    REQUIRE(handle);
    REQUIRE_BACKEND(device, TWQ_BACKEND_VULKAN);
    if (family >= device->info.queue_family_count || !device->info.queue_families[family].compute) {
        return FAIL(TWQ_ERROR_INVALID, "%s: %s has no compute family %u", __func__, device->info.id, family);
    }
    vendor_handles wrapped = {.queue = handle, .family = family};
    return queue_open(device, &(queue_request){.wrapped = &wrapped}, queue);
}

twq_status twq_vulkan_wrap_buffer(twq_device *device, VkBuffer handle, uint64_t size,
                                  VkBufferUsageFlags usage, twq_buffer **buffer) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(device);
    REQUIRE(handle);
    REQUIRE_BACKEND(device, TWQ_BACKEND_VULKAN);
    VkBufferUsageFlags needed = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (needed & ~usage) {
        return FAIL(TWQ_ERROR_INVALID, "%s: usage 0x%x lacks the storage or transfer bits 0x%x", __func__,
                    usage, needed & ~usage);
    }
    return wrap_buffer(device, size, &(vendor_handles){.buffer = (uintptr_t)handle, .usage = usage}, buffer);
}
