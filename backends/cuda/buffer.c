/* Device memory comes from a stream-ordered pool, whose frees wait for nothing. Every other kind of free
 * synchronises the device, so such buffers are parked: reused if they can be, and freed when the queues idle.
 */
#include <inttypes.h>

#include "backends/cuda/objects.h"
#include "backends/cuda/os_handles.h"
#include "base/numbers.h"

#define PARKED_BYTES_TO_FREE (64 * MIB)
enum { PARKED_SEARCH_LENGTH = 64, CAPACITY_GRANULE = 256 };

static void free_now(backend_buffer *buffer) {
    backend_device *device = buffer->device;
    if (buffer->source == BUFFER_PINNED && buffer->pointer) {
        CUDA_QUIET(device, cuMemFreeHost, buffer->pointer);
    } else if (buffer->source == BUFFER_REGISTERED) {
        cuda_unpin(buffer);
    } else if (buffer->source == BUFFER_POOLED && buffer->address) {
        CUDA_QUIET(device, cuMemFreeAsync, buffer->address, device->chores);
    } else if (buffer->source != BUFFER_WRAPPED && buffer->address) {
        CUDA_QUIET(device, cuMemFree, buffer->address);
    }
    if (buffer->external) {
        CUDA_QUIET(device, cuDestroyExternalMemory, buffer->external);
    }
    free(buffer);
}

void cuda_free_parked(backend_device *device) {
    mutex_lock(&device->lock);
    backend_buffer *buffer = device->parked;
    device->parked = NULL;
    device->parked_bytes = 0;
    mutex_unlock(&device->lock);
    while (buffer) {
        backend_buffer *next = buffer->next_parked;
        free_now(buffer);
        buffer = next;
    }
}

static bool queues_are_idle(const backend_device *device) {
    bool idle = true;
    for (size_t i = 0; i < device->streams.count && idle; i++) {
        idle = CUDA(device, cuStreamQuery, device->streams.items[i]) != TWQ_NOT_READY;
    }
    return idle;
}

void cuda_buffer_destroy(backend_buffer *buffer) {
    /* Registered memory cannot be parked: the program is about to free it. */
    if (buffer->source == BUFFER_POOLED || buffer->source == BUFFER_REGISTERED ||
        buffer->source == BUFFER_WRAPPED) {
        free_now(buffer);
        return;
    }
    backend_device *device = buffer->device;
    mutex_lock(&device->lock);
    buffer->next_parked = device->parked;
    device->parked = buffer;
    device->parked_bytes += buffer->capacity;
    bool due = device->parked_bytes >= PARKED_BYTES_TO_FREE && queues_are_idle(device);
    mutex_unlock(&device->lock);
    if (due) {
        cuda_free_parked(device);
    }
}

static backend_buffer *unpark(backend_device *device, buffer_source source, uint64_t capacity) {
    backend_buffer *found = NULL;
    mutex_lock(&device->lock);
    backend_buffer **link = &device->parked;
    for (int i = 0; *link && i < PARKED_SEARCH_LENGTH; i++, link = &(*link)->next_parked) {
        if ((*link)->source == source && (*link)->capacity >= capacity && (*link)->capacity / 2 <= capacity) {
            found = *link;
            *link = found->next_parked;
            device->parked_bytes -= found->capacity;
            break;
        }
    }
    mutex_unlock(&device->lock);
    return found;
}

/* The driver closes the handle that it imports, so it gets a copy until all has succeeded. */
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
                 device->chores));
        return CUDA(device, cuStreamSynchronize, device->chores); /* now every stream may use it */
    case BUFFER_PLAIN:
        return CUDA(device, cuMemAlloc, &buffer->address, buffer->capacity);
    case BUFFER_PINNED:
        TRY(CUDA(device, cuMemHostAlloc, &buffer->pointer, buffer->capacity, CU_MEMHOSTALLOC_DEVICEMAP));
        return CUDA(device, cuMemHostGetDevicePointer, &buffer->address, buffer->pointer, 0);
    case BUFFER_REGISTERED:
        return cuda_pin(buffer, request);
    case BUFFER_IMPORTED:
        return import_memory(buffer, request);
    default:
        return wrap_pointer(buffer, request);
    }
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
    return device->pool ? BUFFER_POOLED : BUFFER_PLAIN;
}

static twq_status create(backend_buffer wanted, const buffer_request *request, backend_buffer **buffer) {
    backend_buffer *made = memory_copy(&wanted, sizeof wanted);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = allocate(made, request);
    if (status != TWQ_OK) {
        free_now(made);
        if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
            cuda_free_parked(wanted.device); /* the runtime tries once more */
        }
        return status;
    }
    *buffer = made;
    return TWQ_OK;
}

twq_status cuda_buffer_create(backend_device *device, const buffer_request *request, backend_buffer **buffer,
                              buffer_report *report) {
    backend_buffer wanted = {.device = device, .source = source_of(device, request)};
    bool reusable = wanted.source == BUFFER_PINNED || wanted.source == BUFFER_PLAIN;
    wanted.capacity = reusable ? round_up(request->size, CAPACITY_GRANULE) : request->size;
    *buffer = reusable ? unpark(device, wanted.source, wanted.capacity) : NULL;
    TRY(*buffer ? TWQ_OK : create(wanted, request, buffer));
    *report = (buffer_report){.pointer = (*buffer)->pointer, .address = (*buffer)->address};
    return TWQ_OK;
}

/* The driver would copy between two mapped buffers on the host, and block until the stream reaches the copy.
 * It refuses a range that runs from one registration into the next. */
bool cuda_copy_needs_kernel(const step *work) {
    const backend_buffer *to = work->copy.to.buffer;
    const backend_buffer *from = work->copy.from.buffer;
    return (to->pointer && from->pointer) || to->in_pieces || from->in_pieces;
}
