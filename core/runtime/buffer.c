#include "runtime/buffer.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/address.h"

/* How long an allocation that failed waits for flushed work to give destroyed buffers back. */
#define RECLAIM_TIMEOUT_NS UINT64_C(2000000000)

static void buffer_free(object *self) {
    twq_buffer *buffer = (twq_buffer *)self;
    if (buffer->native) {
        buffer->device->backend->buffer_destroy(buffer->native);
    }
    release(buffer->origin);
    release(buffer->device);
    free(buffer);
}

static twq_status explain_no_memory(twq_device *device, const buffer_request *request) {
    twq_figure left = {0};
    bool known = request->memory == TWQ_MEMORY_DEVICE &&
                 device->backend->device_free_memory(device->native, &left) == TWQ_OK &&
                 left.origin != TWQ_ORIGIN_UNAVAILABLE;
    error_set("%s is out of %s memory: %" PRIu64 " bytes were asked for", device->info.id,
              request->memory == TWQ_MEMORY_DEVICE ? "device" : "mapped", request->size);
    if (known) {
        error_append(", and %" PRIu64 " are free", left.value);
    }
    return TWQ_ERROR_OUT_OF_DEVICE_MEMORY;
}

static twq_status allocate(twq_buffer *buffer, const buffer_request *request) {
    twq_device *device = buffer->device;
    native_buffer *native = NULL;
    twq_status status = device->backend->buffer_create(device->native, request, &native, &buffer->report);
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        device_collect(device, RECLAIM_TIMEOUT_NS);
        status = device->backend->buffer_create(device->native, request, &native, &buffer->report);
    }
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        return explain_no_memory(device, request);
    }
    TRY(device_note(device, status));
    buffer->native = native;
    return TWQ_OK;
}

twq_status buffer_open(twq_device *device, const buffer_request *request, const char *label,
                       twq_buffer **buffer) {
    size_t label_size = strlen(label) + 1;
    twq_buffer *made = memory_allocate(1, sizeof *made + label_size);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, buffer_free);
    made->device = retain(device);
    made->size = request->size;
    made->memory = request->memory;
    made->flags = request->shareable ? TWQ_BUFFER_SHAREABLE : 0;
    memcpy(made->label, label, label_size);
    twq_status status = request->size > 0 ? allocate(made, request) : TWQ_OK;
    if (status != TWQ_OK) {
        release(made);
        return error_prefix(status, "buffer \"%s\"", label);
    }
    *buffer = made;
    return TWQ_OK;
}

static twq_status check_host_memory(const twq_device *device, const twq_buffer_desc *desc) {
    TRY(device_require(device, TWQ_FEATURE_HOST_MEMORY));
    uint32_t alignment = device->info.host_memory_alignment;
    if ((uintptr_t)desc->host_memory % alignment != 0 || desc->size % alignment != 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "host_memory is %p with size %" PRIu64 ", but %s needs multiples of %u",
                    desc->host_memory, desc->size, device->info.id, alignment);
    }
    return TWQ_OK;
}

static twq_status check_shareable(const twq_device *device, const twq_buffer_desc *desc) {
    if (desc->memory != TWQ_MEMORY_DEVICE || desc->host_memory) {
        return FAIL(TWQ_ERROR_INVALID, "only device memory can be TWQ_BUFFER_SHAREABLE");
    }
    if (!device->backend->buffer_export) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "%s cannot make shareable buffers: create it on the GPU's Vulkan device "
                    "and share it from there",
                    device->info.id);
    }
    return device_require(device, TWQ_FEATURE_SHARING);
}

static twq_status check_desc(const twq_device *device, const twq_buffer_desc *desc) {
    TRY(options_check_flags("twq_buffer_desc", desc->flags, TWQ_BUFFER_SHAREABLE));
    if (desc->memory > TWQ_MEMORY_READBACK) {
        return FAIL(TWQ_ERROR_INVALID, "memory is %u, which is no TWQ_MEMORY_* value", desc->memory);
    }
    if (desc->size > device->info.max_buffer_bytes) {
        return FAIL(TWQ_ERROR_LIMIT, "the size is %" PRIu64 " bytes, but max_buffer_bytes of %s is %" PRIu64,
                    desc->size, device->info.id, device->info.max_buffer_bytes);
    }
    TRY(desc->flags & TWQ_BUFFER_SHAREABLE ? check_shareable(device, desc) : TWQ_OK);
    return desc->host_memory ? check_host_memory(device, desc) : TWQ_OK;
}

twq_status twq_buffer_create(twq_device *device, const twq_buffer_desc *desc, twq_buffer **buffer) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(device);
    twq_buffer_desc options;
    TRY(READ_DESC(twq_buffer_desc, desc, &options));
    TRY(device_check(device));
    const char *label = options.label ? options.label : "unnamed";
    TRY(error_prefix(check_desc(device, &options), "buffer \"%s\"", label));
    buffer_request request = {.size = options.size,
                              .memory = options.host_memory ? TWQ_MEMORY_READBACK : options.memory,
                              .shareable = options.flags & TWQ_BUFFER_SHAREABLE,
                              .host_memory = options.host_memory};
    return buffer_open(device, &request, label, buffer);
}

void twq_buffer_destroy(twq_buffer *buffer) {
    if (!buffer || system_forked()) {
        return;
    }
    atomic_fetch_add_explicit(&buffer->device->destroyed_bytes, buffer->size, memory_order_relaxed);
    if (atomic_load(&buffer->addressable)) {
        address_retire_buffer(buffer);
    } else {
        release(buffer);
    }
}

twq_status twq_buffer_get_info(twq_buffer *buffer, twq_buffer_info *info) {
    REQUIRE(buffer);
    twq_buffer_info own = {
        .size = buffer->size, .memory = buffer->memory, .flags = buffer->flags, .label = buffer->label};
    return WRITE_INFO(twq_buffer_info, info, &own);
}

twq_status twq_buffer_get_pointer(twq_buffer *buffer, void **pointer) {
    REQUIRE(buffer);
    REQUIRE(pointer);
    TRY(check_not_forked());
    if (buffer->memory == TWQ_MEMORY_DEVICE) {
        return FAIL(TWQ_ERROR_INVALID,
                    "buffer \"%s\" is device memory, which is not mapped: use upload or "
                    "readback memory, or twq_read and twq_write",
                    buffer->label);
    }
    *pointer = buffer->report.pointer;
    return TWQ_OK;
}

twq_range twq_whole(twq_buffer *buffer) {
    return twq_part(buffer, 0, buffer ? buffer->size : 0);
}

twq_status range_check(const twq_device *device, twq_range range, const char *role) {
    const twq_buffer *buffer = range.buffer;
    if (!buffer) {
        return FAIL(TWQ_ERROR_INVALID, "%s has no buffer", role);
    }
    if (buffer->device != device) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s is in buffer \"%s\" of another device (%s) than the one in use (%s)", role,
                    buffer->label, buffer->device->info.id, device->info.id);
    }
    if (!span_fits(range.offset, range.size, buffer->size)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has offset %" PRIu64 " and size %" PRIu64 ", but buffer \"%s\" has %" PRIu64 " bytes",
                    role, range.offset, range.size, buffer->label, buffer->size);
    }
    return TWQ_OK;
}
