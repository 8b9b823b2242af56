#include "runtime/memory/buffer.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "base/os/host_mapping.h"
#include "runtime/debug/history.h"
#include "runtime/debug/reaches.h"
#include "runtime/interop/ownership.h"

/* Pending work may be all that holds some destroyed buffers. So when an allocation fails, it waits this long
 * for flushed work to finish, and then tries again. */
#define RECLAIM_TIMEOUT_NS UINT64_C(2000000000)

/* Whether the buffer uses its origin's backend object, which it must then not destroy. */
static bool borrows_backend_object(const twq_buffer *buffer) {
    return buffer->origin && buffer->origin->device == buffer->device;
}

static void buffer_free(object *self) {
    twq_buffer *buffer = (twq_buffer *)self;
    ownership_unregister(buffer);
    reaches_unregister(buffer);
    history_free(buffer->history);
    owners_remove(&buffer->by_address);
    owners_remove(&buffer->by_handle);
    if (buffer->backend_object && !borrows_backend_object(buffer)) {
        buffer->device->backend->buffer_destroy(buffer->backend_object);
    }
    release(buffer->origin);
    release(buffer->memory_owner);
    release(buffer->device);
    free(buffer);
}

void device_reclaim_memory(twq_device *device) {
    device_retire_finished(device, RECLAIM_TIMEOUT_NS);
}

twq_status device_explain_no_memory(twq_device *device, twq_memory memory, uint64_t size) {
    twq_figure free_bytes = {0};
    bool known = memory == TWQ_MEMORY_DEVICE &&
                 device->backend->device_free_memory(device->backend_object, &free_bytes) == TWQ_OK &&
                 free_bytes.origin != TWQ_ORIGIN_UNAVAILABLE;
    error_set("%s is out of %s memory: %" PRIu64 " bytes were asked for", device->info.id,
              memory == TWQ_MEMORY_DEVICE ? "device" : "mapped", size);
    if (known) {
        error_append(", and %" PRIu64 " are free", free_bytes.value);
    }
    return TWQ_ERROR_OUT_OF_DEVICE_MEMORY;
}

/* Has the backend allocate, import or wrap the memory. */
static twq_status create_backend_object(twq_buffer *buffer, const buffer_request *request) {
    twq_device *device = buffer->device;
    backend_buffer *created = NULL;
    twq_status status =
        device->backend->buffer_create(device->backend_object, request, &created, &buffer->report);
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        device_reclaim_memory(device);
        status = device->backend->buffer_create(device->backend_object, request, &created, &buffer->report);
    }
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY && request->read_only) {
        /* Some drivers report this status when they refuse read-only memory. */
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "host_memory is mapped read-only, and the driver of %s did not take it: map it writable "
                    "(MAP_PRIVATE leaves a file unchanged), or copy it with twq_write",
                    device->info.id);
    }
    if (status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY) {
        return device_explain_no_memory(device, request->memory, request->size);
    }
    TRY(device_track_loss(device, status));
    buffer->backend_object = created;
    if (device->backend->buffer_name) {
        device->backend->buffer_name(created, buffer->label);
    }
    return TWQ_OK;
}

static memory_extent extent_of_handle(const twq_device *device, uint64_t handle, uint64_t size) {
    return (memory_extent){.device = (uintptr_t)device->handles.device, .handle = handle, .end = size};
}

/* Opens a buffer that owns its memory, which is new or imported from another backend. The program may later
 * wrap its handle or its pointer, so whichever it has go into the index of owners. If it has both, the
 * pointer gives its extent. */
static twq_status open_owned_memory(twq_buffer *buffer, const buffer_request *request) {
    TRY(create_backend_object(buffer, request));
    const buffer_report *report = &buffer->report;
    if (report->handles.buffer) {
        buffer->place = extent_of_handle(buffer->device, report->handles.buffer, buffer->size);
        TRY(owners_add(&buffer->by_handle, buffer->place, buffer));
    }
    if (report->pointer || !report->handles.buffer) {
        uint64_t address = report->pointer ? (uintptr_t)report->pointer : report->address;
        buffer->place = extent_at_address(address, buffer->size);
        TRY(owners_add(&buffer->by_address, buffer->place, buffer));
    }
    return TWQ_OK;
}

/* Makes a buffer a view of a part of its origin. Asking the backend to wrap the memory instead could fail,
 * since a driver may refuse to import memory that it allocated itself. */
static void borrow_backend_object(twq_buffer *view) {
    uint64_t offset = view->origin_offset;
    view->backend_object = view->origin->backend_object;
    view->backend_offset = offset;
    view->report = view->origin->report;
    view->report.pointer = view->report.pointer ? (char *)view->report.pointer + offset : NULL;
    view->report.address = range_address(twq_part(view->origin, offset, view->size));
}

/* Opens a buffer over a host pointer, a device pointer or a handle that the program gave. If that refers to
 * the memory of one of twinq's buffers, that buffer becomes the origin of the new one. */
static twq_status open_given_memory(twq_buffer *buffer, const buffer_request *request) {
    bool by_handle = request->wrapped && buffer->device->backend->capabilities.identifies_buffers_by_handle;
    uint64_t given = request->wrapped ? request->wrapped->buffer : (uintptr_t)request->host_memory;
    memory_extent extent = by_handle ? extent_of_handle(buffer->device, given, buffer->size)
                                     : extent_at_address(given, buffer->size);
    owner_entry found = owners_find(extent);
    buffer->origin = found.owner;
    if (!found.owner) {
        buffer->place = extent;
        buffer->foreign = true;
        buffer->may_alias = request->may_alias;
        return create_backend_object(buffer, request);
    }
    if (extent.start < found.extent.start || extent.end > found.extent.end) {
        int64_t offset = (int64_t)(extent.start - found.extent.start);
        return FAIL(TWQ_ERROR_INVALID,
                    "its %" PRIu64 " bytes begin at offset %" PRId64 " of buffer \"%s\", "
                    "and do not lie within that buffer's %" PRIu64 " bytes",
                    buffer->size, offset, found.owner->label, found.owner->size);
    }
    if (request->host_memory && !found.owner->report.pointer) {
        return FAIL(TWQ_ERROR_INVALID, "host_memory points into buffer \"%s\", which is device memory",
                    found.owner->label);
    }
    buffer->origin_offset = extent.start - found.extent.start;
    if (!borrows_backend_object(buffer)) {
        return create_backend_object(buffer, request);
    }
    borrow_backend_object(buffer);
    return TWQ_OK;
}

static twq_status open_memory(twq_buffer *buffer, const buffer_request *request) {
    if (request->size == 0) {
        return TWQ_OK;
    }
    if (request->wrapped || request->host_memory) {
        return open_given_memory(buffer, request);
    }
    return open_owned_memory(buffer, request);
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
    made->read_only = request->read_only;
    memcpy(made->label, label, label_size);
    twq_status status = open_memory(made, request);
    if (status == TWQ_OK) {
        status = ownership_register(made);
    }
    if (status == TWQ_OK) {
        status = reaches_register(made);
    }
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
        return FAIL(
            TWQ_ERROR_UNSUPPORTED,
            "%s cannot make shareable buffers: create it on the GPU's Vulkan device and share it from there",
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
    if (desc->flags & TWQ_BUFFER_SHAREABLE) {
        TRY(check_shareable(device, desc));
    }
    return desc->host_memory ? check_host_memory(device, desc) : TWQ_OK;
}

static twq_status open_host_memory(twq_device *device, const twq_buffer_desc *desc, const char *label,
                                   twq_buffer **buffer) {
    memory_extent wanted = extent_at_address((uintptr_t)desc->host_memory, desc->size);
    host_mapping mapping = host_mapping_of(wanted.start, wanted.end);
    if (mapping.unreadable) {
        return FAIL(TWQ_ERROR_INVALID,
                    "buffer \"%s\": host_memory is %p with size %" PRIu64 ", but not all of that is readable",
                    label, desc->host_memory, desc->size);
    }
    /* Finished work may still be holding a destroyed buffer over the same addresses, which
     * should go first. */
    device_retire_finished(device, 0);
    buffer_request request = {.size = desc->size,
                              .memory = TWQ_MEMORY_READBACK,
                              .host_memory = desc->host_memory,
                              .read_only = mapping.read_only,
                              .may_alias = mapping.file_backed};
    return buffer_open(device, &request, label, buffer);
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
    if (options.host_memory) {
        return open_host_memory(device, &options, label, buffer);
    }
    buffer_request request = {
        .size = options.size, .memory = options.memory, .shareable = options.flags & TWQ_BUFFER_SHAREABLE};
    return buffer_open(device, &request, label, buffer);
}

void twq_buffer_destroy(twq_buffer *buffer) {
    if (!buffer || process_is_forked_child()) {
        return;
    }
    atomic_fetch_add_explicit(&buffer->device->destroyed_bytes, buffer->size, memory_order_relaxed);
    if (buffer->foreign && buffer->device->backend->buffer_abandon) {
        buffer->device->backend->buffer_abandon(buffer->backend_object);
    }
    atomic_store(&buffer->is_destroyed, true);
    address_keep_destroyed(buffer);
    if (buffer_pins_host_memory(buffer)) {
        /* The program may free the memory next, so work that has finished must not keep it pinned. */
        device_retire_finished(buffer->device, 0);
    }
    release(buffer);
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
    TRY(check_drivers_usable());
    if (buffer->memory == TWQ_MEMORY_DEVICE) {
        return FAIL(TWQ_ERROR_INVALID,
                    "buffer \"%s\" is device memory, which is not mapped: use upload or "
                    "readback memory, or twq_read and twq_write",
                    buffer->label);
    }
    if (buffer->device->backend->capabilities.kernels_follow_host_pointers && !buffer->foreign) {
        address_expose(buffer);
    }
    *pointer = buffer->report.pointer;
    return TWQ_OK;
}
