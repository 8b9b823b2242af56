/* Buffers on CUDA.
 *
 * Device memory comes from a stream-ordered pool where the device has one, and freeing it waits for nothing.
 * But cuMemFree and cuMemFreeHost wait until the whole device is idle. So the free of a buffer that needs
 * them is deferred: the buffer goes on a list, from which a later request may reuse it. The list is freed
 * once it is large and the queues are idle, or when memory runs out. Images share these rules. */
#include <inttypes.h>

#include "backends/cuda/images/image.h"
#include "backends/cuda/images/textures.h"
#include "backends/cuda/labels.h"
#include "backends/cuda/objects.h"
#include "backends/cuda/os_handles.h"
#include "backends/cuda/pin.h"
#include "base/numbers.h"

/* The deferred buffers are freed only once they hold this much. */
#define DEFERRED_BYTES_TO_FREE (64 * MIB)

/* A reusable buffer's capacity is a multiple of this. */
enum { CAPACITY_GRANULE = 256 };

/* Frees a buffer and its memory. The buffer may be only partly created. */
static void free_now(backend_buffer *buffer) {
    backend_device *device = buffer->device;
    cuda_textures_destroy(device, &buffer->textures);
    if (buffer->source == BUFFER_PINNED && buffer->pointer) {
        CUDA_QUIET(device, cuMemFreeHost, buffer->pointer);
    } else if (buffer->source == BUFFER_REGISTERED) {
        cuda_unpin(buffer);
    } else if (buffer->source == BUFFER_POOLED && buffer->address) {
        CUDA_QUIET(device, cuMemFreeAsync, buffer->address, device->internal_stream);
    } else if (buffer->source != BUFFER_WRAPPED && buffer->address) {
        CUDA_QUIET(device, cuMemFree, buffer->address);
    }
    if (buffer->external) {
        CUDA_QUIET(device, cuDestroyExternalMemory, buffer->external);
    }
    free(buffer);
}

void cuda_free_deferred(backend_device *device) {
    cuda_free_deferred_graphs(device);
    mutex_lock(&device->lock);
    backend_buffer *buffer = device->deferred;
    backend_image *images = device->images.deferred;
    device->deferred = NULL;
    device->images.deferred = NULL;
    device->deferred_bytes = 0;
    mutex_unlock(&device->lock);
    cuda_free_images(images);
    while (buffer) {
        backend_buffer *next = buffer->next_deferred;
        free_now(buffer);
        buffer = next;
    }
}

bool cuda_queues_are_idle(const backend_device *device) {
    bool idle = true;
    for (size_t i = 0; i < device->streams.count && idle; i++) {
        idle = CUDA(device, cuStreamQuery, device->streams.items[i]) != TWQ_NOT_READY;
    }
    return idle;
}

void cuda_free_deferred_if_due(backend_device *device) {
    mutex_lock(&device->lock);
    bool due = device->deferred_bytes >= DEFERRED_BYTES_TO_FREE && cuda_queues_are_idle(device);
    mutex_unlock(&device->lock);
    if (due) {
        cuda_free_deferred(device);
    }
}

void cuda_buffer_destroy(backend_buffer *buffer) {
    cuda_name_destroy(&buffer->name);
    /* Pooled and wrapped buffers cost nothing to free. Registered memory must be unpinned at once, because
     * the program may be about to free it. */
    if (buffer->source == BUFFER_POOLED || buffer->source == BUFFER_REGISTERED ||
        buffer->source == BUFFER_WRAPPED) {
        free_now(buffer);
        return;
    }
    backend_device *device = buffer->device;
    mutex_lock(&device->lock);
    buffer->next_deferred = device->deferred;
    device->deferred = buffer;
    device->deferred_bytes += buffer->capacity;
    mutex_unlock(&device->lock);
    cuda_free_deferred_if_due(device);
}

/* Takes a deferred buffer that is large enough, and at most twice as large. Returns NULL if there is none. */
static backend_buffer *reuse_deferred(backend_device *device, buffer_source source, uint64_t capacity) {
    backend_buffer *found = NULL;
    mutex_lock(&device->lock);
    backend_buffer **link = &device->deferred;
    for (int i = 0; *link && i < CUDA_DEFERRED_SEARCH_LENGTH; i++, link = &(*link)->next_deferred) {
        if ((*link)->source == source && (*link)->capacity >= capacity && (*link)->capacity / 2 <= capacity) {
            found = *link;
            *link = found->next_deferred;
            device->deferred_bytes -= found->capacity;
            break;
        }
    }
    mutex_unlock(&device->lock);
    return found;
}

/* The driver closes the handle that it imports, but the caller's handle must stay open if this fails. So the
 * driver gets a copy, and the original is closed only at the end. */
static twq_status import_memory(backend_buffer *buffer, const buffer_request *request) {
    os_handle copy = os_handle_copy(request->imported);
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC memory = cuda_describe_memory_handle(copy);
    memory.size = request->imported_bytes;
    memory.flags = CUDA_EXTERNAL_MEMORY_DEDICATED;
    twq_status status = CUDA(buffer->device, cuImportExternalMemory, &buffer->external, &memory);
    if (status != TWQ_OK) {
        os_handle_close(copy);
        return status;
    }
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC range = {.size = request->imported_bytes};
    TRY(CUDA(buffer->device, cuExternalMemoryGetMappedBuffer, &buffer->address, buffer->external, &range));
    os_handle_close(request->imported);
    return TWQ_OK;
}

/* Checks that the first and the last byte of the program's range are device memory of this GPU. */
static twq_status wrap_pointer(backend_buffer *buffer, const buffer_request *request) {
    unsigned type = 0;
    int ordinal = 0;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &ordinal};
    CUdeviceptr first = request->wrapped->buffer;
    const CUdeviceptr ends[] = {first, first + request->size - 1};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        TRY(CUDA(buffer->device, cuPointerGetAttributes, COUNT_OF(attributes), attributes, answers, ends[i]));
        if (ends[i] < first || type != CU_MEMORYTYPE_DEVICE ||
            ordinal != buffer->device->described->ordinal) {
            return FAIL(TWQ_ERROR_INVALID,
                        "the %" PRIu64 " bytes at 0x%llx are not device memory of this GPU", request->size,
                        first);
        }
    }
    buffer->address = first;
    return TWQ_OK;
}

static twq_status allocate(backend_buffer *buffer, const buffer_request *request) {
    backend_device *device = buffer->device;
    switch (buffer->source) {
    case BUFFER_POOLED:
        TRY(CUDA(device, cuMemAllocFromPoolAsync, &buffer->address, buffer->capacity, device->pool,
                 device->internal_stream));
        /* Other streams may use the memory only once the allocation has completed. */
        return CUDA(device, cuStreamSynchronize, device->internal_stream);
    case BUFFER_UNPOOLED:
        return CUDA(device, cuMemAlloc, &buffer->address, buffer->capacity);
    case BUFFER_PINNED:
        TRY(CUDA(device, cuMemHostAlloc, &buffer->pointer, buffer->capacity, CU_MEMHOSTALLOC_DEVICEMAP));
        return CUDA(device, cuMemHostGetDevicePointer, &buffer->address, buffer->pointer, 0);
    case BUFFER_REGISTERED:
        return cuda_pin(buffer, request);
    case BUFFER_IMPORTED:
        return import_memory(buffer, request);
    case BUFFER_WRAPPED:
        return wrap_pointer(buffer, request);
    }
    UNREACHABLE();
}

static buffer_source source_of(const backend_device *device, const buffer_request *request) {
    if (request->wrapped) {
        return BUFFER_WRAPPED;
    }
    if (request->imported_bytes > 0) {
        return BUFFER_IMPORTED;
    }
    if (request->memory != TWQ_MEMORY_DEVICE) {
        return request->host_memory ? BUFFER_REGISTERED : BUFFER_PINNED;
    }
    return device->pool ? BUFFER_POOLED : BUFFER_UNPOOLED;
}

static twq_status create_buffer(backend_buffer wanted, const buffer_request *request,
                                backend_buffer **buffer) {
    backend_buffer *made = memory_copy(&wanted, sizeof wanted);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = allocate(made, request);
    if (status != TWQ_OK) {
        free_now(made);
        if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
            /* This makes room for the runtime's second attempt. */
            cuda_free_deferred(wanted.device);
        }
        return status;
    }
    *buffer = made;
    return TWQ_OK;
}

twq_status cuda_buffer_create(backend_device *device, const buffer_request *request, backend_buffer **buffer,
                              buffer_report *report) {
    backend_buffer wanted = {.device = device, .source = source_of(device, request)};
    bool reusable = wanted.source == BUFFER_PINNED || wanted.source == BUFFER_UNPOOLED;
    wanted.capacity = reusable ? round_up(request->size, CAPACITY_GRANULE) : request->size;
    *buffer = reusable ? reuse_deferred(device, wanted.source, wanted.capacity) : NULL;
    if (!*buffer) {
        TRY(create_buffer(wanted, request, buffer));
    }
    *report = (buffer_report){.pointer = (*buffer)->pointer, .address = (*buffer)->address};
    return TWQ_OK;
}
