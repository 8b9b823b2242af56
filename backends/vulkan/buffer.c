#include "backends/vulkan/buffer.h"

#include <string.h>

#include "backends/vulkan/device.h"
#include "backends/vulkan/os_handles.h"

/* A VkBuffer's size is rounded up to a multiple of this. The library's own shaders rely on that, because they
 * read whole 16-byte vectors, and bind whole words, up to the end of a buffer. */
enum { BUFFER_GRANULE = 16 };

VkSharingMode vulkan_sharing_mode(const backend_device *device) {
    return device->family_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE;
}

static twq_status create_handle(backend_buffer *buffer, const buffer_request *request) {
    backend_device *device = buffer->device;
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = request->host_memory ? HOST_MEMORY_HANDLE_TYPE : EXPORT_MEMORY_HANDLE_TYPE,
    };
    buffer->usage = vulkan_buffer_usage(&device->physical);
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = request->host_memory || request->shareable ? &external : NULL,
        .size = round_up(request->size, BUFFER_GRANULE),
        .usage = buffer->usage,
        .sharingMode = vulkan_sharing_mode(device),
        .queueFamilyIndexCount = device->family_count,
        .pQueueFamilyIndices = device->families,
    };
    return VULKAN_CREATE(device->vk, vkCreateBuffer, &buffer->handle, device->handle, &info);
}

static twq_status allocate_shareable(backend_buffer *buffer, vulkan_memory_request wanted) {
    VkMemoryDedicatedAllocateInfo dedicated = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
        .buffer = buffer->handle,
    };
    VkExportMemoryAllocateInfo exportable = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
        .pNext = &dedicated,
        .handleTypes = EXPORT_MEMORY_HANDLE_TYPE,
    };
    wanted.dedicated = &exportable;
    return vulkan_memory_allocate(buffer->device, &wanted, &buffer->block);
}

static twq_status import_host_memory(backend_buffer *buffer, const buffer_request *request,
                                     vulkan_memory_request wanted) {
    backend_device *device = buffer->device;
    VkMemoryHostPointerPropertiesEXT allowed = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT,
    };
    TRY(VULKAN_CALL(device->vk, vkGetMemoryHostPointerPropertiesEXT, device->handle, HOST_MEMORY_HANDLE_TYPE,
                    request->host_memory, &allowed));
    if (wanted.requirements.size > request->size) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the driver needs room past the end of the host memory");
    }
    VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = HOST_MEMORY_HANDLE_TYPE,
        .pHostPointer = request->host_memory,
    };
    wanted.requirements.memoryTypeBits &= allowed.memoryTypeBits;
    /* Readback prefers cached host memory, which is what the program's own memory is. */
    wanted.kind = TWQ_MEMORY_READBACK;
    wanted.dedicated = &import;
    wanted.imported = true;
    return vulkan_memory_allocate(device, &wanted, &buffer->block);
}

static twq_status create_with_memory(backend_buffer *buffer, const buffer_request *request) {
    backend_device *device = buffer->device;
    TRY(create_handle(buffer, request));
    vulkan_memory_request wanted = {.kind = request->memory};
    device->vk.vkGetBufferMemoryRequirements(device->handle, buffer->handle, &wanted.requirements);
    if (request->host_memory) {
        TRY(import_host_memory(buffer, request, wanted));
    } else if (request->shareable) {
        TRY(allocate_shareable(buffer, wanted));
    } else {
        TRY(vulkan_memory_allocate(device, &wanted, &buffer->block));
    }
    return VULKAN_CALL(device->vk, vkBindBufferMemory, device->handle, buffer->handle, buffer->block.memory,
                       buffer->block.offset);
}

uint64_t vulkan_buffer_address(const backend_buffer *buffer) {
    const backend_device *device = buffer->device;
    if (!device->physical.features.v12.bufferDeviceAddress ||
        !(buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)) {
        return 0;
    }
    VkBufferDeviceAddressInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
        .buffer = buffer->handle,
    };
    return device->vk.vkGetBufferDeviceAddress(device->handle, &info);
}

twq_status vulkan_buffer_create(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report) {
    backend_buffer *made = NEW(backend_buffer);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    made->on_device = request->memory == TWQ_MEMORY_DEVICE && !request->host_memory;
    made->host_memory = (uintptr_t)request->host_memory;
    made->may_alias = request->may_alias;
    made->wrapped = request->wrapped != NULL;
    twq_status status = TWQ_OK;
    if (request->wrapped) {
        memcpy((void *)&made->handle, &request->wrapped->buffer, sizeof(uint64_t));
        made->usage = request->wrapped->usage;
    } else {
        status = create_with_memory(made, request);
    }
    if (status != TWQ_OK) {
        vulkan_buffer_destroy(made);
        return status;
    }
    *report = (buffer_report){
        .pointer = request->host_memory ? request->host_memory : made->block.pointer,
        .address = vulkan_buffer_address(made),
        .storage_only = !(made->usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
        .handles = {.buffer = (uint64_t)made->handle, .usage = made->usage},
    };
    *buffer = made;
    return TWQ_OK;
}

void vulkan_buffer_destroy(backend_buffer *buffer) {
    backend_device *device = buffer->device;
    if (!buffer->wrapped) {
        device->vk.vkDestroyBuffer(device->handle, buffer->handle, NULL);
    }
    if (buffer->block.slab) {
        vulkan_memory_free(device, &buffer->block);
    }
    free(buffer);
}

twq_status vulkan_buffer_export(backend_buffer *buffer, os_handle *handle, uint64_t *allocation_bytes) {
    backend_device *device = buffer->device;
    *allocation_bytes = buffer->block.size;
    return vulkan_export_memory(&device->vk, device->handle, buffer->block.memory, handle);
}
