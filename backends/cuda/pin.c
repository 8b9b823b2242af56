/* Pinning the program's own memory. The driver registers a page only once for the whole process, so buffers
 * that overlap share registrations: each takes those that exist, and registers the gaps between them.
 *
 * A registration holds the pages that were mapped when it was made. It can outlive its buffer, since a graph
 * or a neighbour still uses it, while the program frees the memory and gets new pages at the same address. So
 * a registration is shared only while a live buffer covers all of it. Otherwise it is renewed first. */
#include "backends/cuda/objects.h"
#include "base/numbers.h"
#include "base/os/host_mapping.h"
#include "base/os/search_tree.h"

typedef struct primary_context {
    CUdevice gpu;
    CUcontext handle;
} primary_context;

struct host_pin {
    char *start;
    char *end;
    bool read_only;
    size_t user_count; /* the buffers that lie in it */
    /* The users that cover all of it, and that the program has not destroyed. */
    size_t covering_count;
    /* Each context that has used it, retained. The first one registered it. */
    ARRAY(primary_context) contexts;
};

shared_lock cuda_pins_in_use = SHARED_LOCK_INITIALIZER;
uint64_t cuda_pin_renewals;

static int compare_pins(const void *first, const void *second) {
    const host_pin *a = first;
    const host_pin *b = second;
    return ((uintptr_t)a->start >= (uintptr_t)b->end) - ((uintptr_t)a->end <= (uintptr_t)b->start);
}

static search_tree pins = {.compare = compare_pins}; /* no two overlap */
static mutex lock = MUTEX_INITIALIZER;               /* guards the tree and every pin */

/* The lowest pin that overlaps the range, or NULL. */
static host_pin *first_pin(char *start, char *end) {
    host_pin *lowest = NULL;
    while (start < end) {
        host_pin *found = search_tree_find(&pins, &(host_pin){.start = start, .end = end});
        if (!found) {
            break;
        }
        lowest = found;
        end = lowest->start;
    }
    return lowest;
}

static bool covers(const backend_buffer *buffer, const host_pin *held) {
    char *start = buffer->pointer;
    return start <= held->start && held->end <= start + buffer->capacity;
}

static twq_status register_pages(const host_pin *held) {
    primary_context context = held->contexts.items[0];
    if (held->read_only &&
        !cuda_attribute(context.gpu, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "it is mapped read-only, and this GPU can pin only writable memory");
    }
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                     (held->read_only ? CU_MEMHOSTREGISTER_READ_ONLY : 0);
    cu.cuCtxPushCurrent(context.handle);
    twq_status status =
        cuda_leave(cu.cuMemHostRegister(held->start, held->end - held->start, flags), "cuMemHostRegister");
    return status == TWQ_ERROR_DRIVER ? TWQ_ERROR_INVALID : status;
}

static void unregister_pages(const host_pin *held) {
    cu.cuCtxPushCurrent(held->contexts.items[0].handle);
    cu.cuMemHostUnregister(held->start);
    cuda_leave(CUDA_SUCCESS, NULL);
}

static void pin_free(host_pin *held) {
    for (size_t i = 0; i < held->contexts.count; i++) {
        cu.cuDevicePrimaryCtxRelease(held->contexts.items[i].gpu);
    }
    free(held->contexts.items);
    free(held);
}

static twq_status add_context(host_pin *held, CUdevice gpu) {
    for (size_t i = 0; i < held->contexts.count; i++) {
        if (held->contexts.items[i].gpu == gpu) {
            return TWQ_OK;
        }
    }
    primary_context context = {.gpu = gpu};
    TRY(ARRAY_RESERVE(&held->contexts, 1));
    TRY(CUDA_PLAIN(cuDevicePrimaryCtxRetain, &context.handle, gpu));
    held->contexts.items[held->contexts.count++] = context;
    return TWQ_OK;
}

static twq_status open_pin(host_pin *made, CUdevice gpu) {
    TRY(add_context(made, gpu));
    TRY(register_pages(made));
    if (!search_tree_add(&pins, made)) {
        unregister_pages(made);
        return FAIL_HOST_MEMORY();
    }
    return TWQ_OK;
}

static twq_status create_pin(CUdevice gpu, host_pin wanted, host_pin **created) {
    host_pin *made = memory_copy(&wanted, sizeof wanted);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = open_pin(made, gpu);
    if (status != TWQ_OK) {
        pin_free(made);
        return status;
    }
    *created = made;
    return TWQ_OK;
}

/* Registrations lie side by side for the device, and stay in place when renewed, only if this holds. */
static twq_status check_same_address(backend_device *device, char *pointer) {
    CUdeviceptr address = 0;
    TRY(CUDA(device, cuMemHostGetDevicePointer, &address, pointer, 0));
    if (address != (uintptr_t)pointer) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "it overlaps memory that is pinned already, and this GPU does not see "
                    "pinned memory at the host's addresses");
    }
    return TWQ_OK;
}

static twq_status synchronize(CUcontext context) {
    cu.cuCtxPushCurrent(context);
#if CUDA_VERSION >= 13000
    /* The entry point that the driver gives for this name takes the context, unlike the header's function. */
    CUresult result = ((__typeof__(cuCtxSynchronize_v2) *)(void (*)(void))cu.cuCtxSynchronize)(context);
#else
    CUresult result = cu.cuCtxSynchronize();
#endif
    return cuda_leave(result, "cuCtxSynchronize");
}

/* The caller keeps all queues from starting work. */
static twq_status register_again(host_pin *held, bool read_only) {
    for (size_t i = 0; i < held->contexts.count; i++) {
        TRY(synchronize(held->contexts.items[i].handle));
    }
    cuda_pin_renewals++;
    unregister_pages(held);
    held->read_only = read_only;
    return register_pages(held);
}

static twq_status share_pin(backend_device *device, host_pin *held, bool read_only) {
    TRY(add_context(held, device->handle));
    if (held->covering_count > 0 && (read_only || !held->read_only)) {
        return TWQ_OK;
    }
    host_mapping now = host_mapping_of((uintptr_t)held->start, (uintptr_t)held->end);
    if (now.unreadable || (now.read_only && !(read_only && held->read_only))) {
        return FAIL(TWQ_ERROR_INVALID,
                    "it overlaps the %td bytes at %p, which are pinned as one piece and are now partly %s: "
                    "destroy the buffers and graphs that still use them",
                    held->end - held->start, (void *)held->start, now.unreadable ? "unmapped" : "read-only");
    }
    TRY(check_same_address(device, held->start));
    shared_lock_own(&cuda_pins_in_use);
    twq_status status = register_again(held, now.read_only);
    shared_lock_leave(&cuda_pins_in_use);
    return status;
}

/* How many bytes from `pointer` on the program has pinned by itself. */
static uint64_t pinned_by_program(backend_device *device, const char *pointer) {
    unsigned type = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &start, &size};
    CUDA_QUIET(device, cuPointerGetAttributes, COUNT_OF(attributes), attributes, answers, (uintptr_t)pointer);
    uint64_t offset = (uintptr_t)pointer - start;
    return type == CU_MEMORYTYPE_HOST && offset < size ? size - offset : 0;
}

/* Pins the next piece of the buffer, which begins at *at, and moves *at to its end. */
static twq_status pin_piece(backend_buffer *buffer, bool read_only, char **at, char *end) {
    backend_device *device = buffer->device;
    TRY(ARRAY_RESERVE(&buffer->pins, 1));
    host_pin *held = first_pin(*at, end);
    if (held && held->start <= *at) {
        TRY(share_pin(device, held, read_only));
    } else {
        uint64_t skipped = pinned_by_program(device, *at);
        if (skipped > 0) {
            *at += skipped;
            return TWQ_OK;
        }
        TRY(create_pin(device->handle,
                       (host_pin){.start = *at, .end = held ? held->start : end, .read_only = read_only},
                       &held));
    }
    held->user_count++;
    held->covering_count += covers(buffer, held);
    buffer->pins.items[buffer->pins.count++] = held;
    *at = held->end;
    return TWQ_OK;
}

static twq_status pin_pieces(backend_buffer *buffer, bool read_only) {
    char *end = (char *)buffer->pointer + buffer->capacity;
    for (char *at = buffer->pointer; at < end;) {
        buffer->in_pieces = at != buffer->pointer;
        TRY(pin_piece(buffer, read_only, &at, end));
    }
    TRY(buffer->in_pieces ? check_same_address(buffer->device, buffer->pointer) : TWQ_OK);
    return CUDA(buffer->device, cuMemHostGetDevicePointer, &buffer->address, buffer->pointer, 0);
}

twq_status cuda_pin(backend_buffer *buffer, const buffer_request *request) {
    buffer->pointer = request->host_memory;
    mutex_lock(&lock);
    twq_status status = pin_pieces(buffer, request->read_only);
    mutex_unlock(&lock);
    return error_prefix(status, "host_memory cannot be pinned");
}

void cuda_buffer_abandon(backend_buffer *buffer) {
    if (buffer->abandoned || buffer->pins.count == 0) {
        return;
    }
    mutex_lock(&lock);
    for (size_t i = 0; i < buffer->pins.count; i++) {
        buffer->pins.items[i]->covering_count -= covers(buffer, buffer->pins.items[i]);
    }
    buffer->abandoned = true;
    mutex_unlock(&lock);
}

void cuda_unpin(backend_buffer *buffer) {
    cuda_buffer_abandon(buffer);
    mutex_lock(&lock);
    for (size_t i = 0; i < buffer->pins.count; i++) {
        host_pin *held = buffer->pins.items[i];
        if (--held->user_count == 0) {
            search_tree_remove(&pins, held);
            unregister_pages(held);
            pin_free(held);
        }
    }
    mutex_unlock(&lock);
    free((void *)buffer->pins.items);
}
