#include "backends/cuda/pin.h"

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
    size_t user_count; /* how many buffers overlap it */
    /* How many of those buffers cover all of it, and have not been destroyed by the program. */
    size_t covering_count;
    /* The contexts that have used it, each of which it retains. It is registered in the first one. */
    ARRAY(primary_context) contexts;
};

shared_lock cuda_pins_in_use = SHARED_LOCK_INITIALIZER;
uint64_t cuda_pin_renewals;

/* Orders pins by address. Two that overlap compare as equal, so a search finds any pin that overlaps a
 * range. */
static int compare_pins(const void *first, const void *second) {
    const host_pin *a = first;
    const host_pin *b = second;
    bool is_above = (uintptr_t)a->start >= (uintptr_t)b->end;
    bool is_below = (uintptr_t)a->end <= (uintptr_t)b->start;
    return is_above - is_below;
}

/* All pins of the process. No two of them overlap. */
static search_tree pins = {.compare = compare_pins};
static mutex lock = MUTEX_INITIALIZER; /* guards the tree and every pin */

/* Returns the lowest pin that overlaps the range, or NULL. */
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

static bool covers(const backend_buffer *buffer, const host_pin *pin) {
    char *start = buffer->pointer;
    return start <= pin->start && pin->end <= start + buffer->capacity;
}

static twq_status register_pages(const host_pin *pin) {
    primary_context context = pin->contexts.items[0];
    if (pin->read_only &&
        !cuda_attribute(context.gpu, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "it is mapped read-only, and this GPU can pin only writable memory");
    }
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                     (pin->read_only ? CU_MEMHOSTREGISTER_READ_ONLY : 0);
    cu.cuCtxPushCurrent(context.handle);
    twq_status status =
        cuda_pop_context(cu.cuMemHostRegister(pin->start, pin->end - pin->start, flags), "cuMemHostRegister");
    return status == TWQ_ERROR_DRIVER ? TWQ_ERROR_INVALID : status;
}

static void unregister_pages(const host_pin *pin) {
    cu.cuCtxPushCurrent(pin->contexts.items[0].handle);
    cu.cuMemHostUnregister(pin->start);
    cuda_pop_context(CUDA_SUCCESS, NULL);
}

static void pin_free(host_pin *pin) {
    for (size_t i = 0; i < pin->contexts.count; i++) {
        cu.cuDevicePrimaryCtxRelease(pin->contexts.items[i].gpu);
    }
    free(pin->contexts.items);
    free(pin);
}

static twq_status add_context(host_pin *pin, CUdevice gpu) {
    for (size_t i = 0; i < pin->contexts.count; i++) {
        if (pin->contexts.items[i].gpu == gpu) {
            return TWQ_OK;
        }
    }
    primary_context context = {.gpu = gpu};
    TRY(ARRAY_RESERVE(&pin->contexts, 1));
    TRY(CUDA_NO_CONTEXT(cuDevicePrimaryCtxRetain, &context.handle, gpu));
    pin->contexts.items[pin->contexts.count++] = context;
    return TWQ_OK;
}

static twq_status open_pin(host_pin *pin, CUdevice gpu) {
    TRY(add_context(pin, gpu));
    TRY(register_pages(pin));
    if (!search_tree_add(&pins, pin)) {
        unregister_pages(pin);
        return FAIL_HOST_MEMORY();
    }
    return TWQ_OK;
}

static twq_status create_pin(CUdevice gpu, host_pin wanted, host_pin **created) {
    host_pin *pin = memory_copy(&wanted, sizeof wanted);
    if (!pin) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = open_pin(pin, gpu);
    if (status != TWQ_OK) {
        pin_free(pin);
        return status;
    }
    *created = pin;
    return TWQ_OK;
}

/* Checks that the device sees pinned memory at the host's own addresses. Only then are adjacent pins adjacent
 * for the device too, and only then does a pin keep its device address when it is renewed. */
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
    /* From CUDA 13 on, the function that the driver returns for this name takes the context as an argument,
     * although the header declares it without one. */
    CUresult result = ((__typeof__(cuCtxSynchronize_v2) *)(void (*)(void))cu.cuCtxSynchronize)(context);
#else
    CUresult result = cu.cuCtxSynchronize();
#endif
    return cuda_pop_context(result, "cuCtxSynchronize");
}

/* Waits for all work that may use the pin, and registers its pages again. The caller owns
 * cuda_pins_in_use. */
static twq_status renew_pin(host_pin *pin, bool read_only) {
    for (size_t i = 0; i < pin->contexts.count; i++) {
        TRY(synchronize(pin->contexts.items[i].handle));
    }
    cuda_pin_renewals++;
    unregister_pages(pin);
    pin->read_only = read_only;
    return register_pages(pin);
}

/* Makes an existing pin usable for one more buffer. It is renewed if its pages may have been replaced, or if
 * it is read-only and the buffer is not. */
static twq_status share_pin(backend_device *device, host_pin *pin, bool read_only) {
    TRY(add_context(pin, device->handle));
    if (pin->covering_count > 0 && (read_only || !pin->read_only)) {
        return TWQ_OK;
    }
    host_mapping mapping = host_mapping_of((uintptr_t)pin->start, (uintptr_t)pin->end);
    if (mapping.unreadable || (mapping.read_only && !(read_only && pin->read_only))) {
        return FAIL(TWQ_ERROR_INVALID,
                    "it overlaps the %td bytes at %p, which are pinned as one piece and are now partly %s: "
                    "destroy the buffers and graphs that still use them",
                    pin->end - pin->start, (void *)pin->start, mapping.unreadable ? "unmapped" : "read-only");
    }
    TRY(check_same_address(device, pin->start));
    shared_lock_own(&cuda_pins_in_use);
    twq_status status = renew_pin(pin, mapping.read_only);
    shared_lock_leave(&cuda_pins_in_use);
    return status;
}

/* Returns how many bytes from `pointer` on the program has pinned with CUDA calls of its own. */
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

/* Pins the part of the buffer that begins at *at and lies in one registration, and moves *at to the end of
 * that registration. */
static twq_status pin_piece(backend_buffer *buffer, bool read_only, char **at, char *end) {
    backend_device *device = buffer->device;
    TRY(ARRAY_RESERVE(&buffer->pins, 1));
    host_pin *pin = first_pin(*at, end);
    if (pin && pin->start <= *at) {
        TRY(share_pin(device, pin, read_only));
    } else {
        uint64_t skipped = pinned_by_program(device, *at);
        if (skipped > 0) {
            *at += skipped;
            return TWQ_OK;
        }
        host_pin gap = {.start = *at, .end = pin ? pin->start : end, .read_only = read_only};
        TRY(create_pin(device->handle, gap, &pin));
    }
    pin->user_count++;
    pin->covering_count += covers(buffer, pin);
    buffer->pins.items[buffer->pins.count++] = pin;
    *at = pin->end;
    return TWQ_OK;
}

static twq_status pin_pieces(backend_buffer *buffer, bool read_only) {
    char *end = (char *)buffer->pointer + buffer->capacity;
    for (char *at = buffer->pointer; at < end;) {
        buffer->spans_registrations = at != buffer->pointer;
        TRY(pin_piece(buffer, read_only, &at, end));
    }
    if (buffer->spans_registrations) {
        TRY(check_same_address(buffer->device, buffer->pointer));
    }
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
        host_pin *pin = buffer->pins.items[i];
        pin->user_count--;
        if (pin->user_count == 0) {
            search_tree_remove(&pins, pin);
            unregister_pages(pin);
            pin_free(pin);
        }
    }
    mutex_unlock(&lock);
    free((void *)buffer->pins.items);
}
