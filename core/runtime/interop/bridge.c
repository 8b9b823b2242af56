/* Sharing events and buffers between the CUDA device and the Vulkan device of one GPU. */
#include "runtime/interop/bridge.h"

#include "base/options.h"

typedef struct bridge {
    twq_queue *relay;              /* on the device whose events are waited for */
    backend_timeline *signal_side; /* the semaphore as the relay's device sees it */
    backend_timeline *wait_side;   /* and as the waiting queue's device sees it */
    uint64_t value;                /* the last value that was signalled */
} bridge;

static twq_status check_can_share(twq_device *from, twq_device *to) {
    TRY(device_check(from));
    TRY(device_check(to));
    if (from->backend == to->backend || !same_gpu(&from->info, &to->info)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "it belongs to another device, %s (%s), which is not the GPU of %s (%s) seen through the "
                    "other API",
                    from->info.id, from->info.name, to->info.id, to->info.name);
    }
    TRY(device_require(from, TWQ_FEATURE_SHARING));
    return device_require(to, TWQ_FEATURE_SHARING);
}

static void bridge_free(twq_queue *queue, bridge *link) {
    if (link->wait_side) {
        queue->device->backend->timeline_destroy(link->wait_side);
    }
    if (link->signal_side) {
        twq_queue_finish(link->relay);
        link->relay->device->backend->timeline_destroy(link->signal_side);
    }
    twq_queue_destroy(link->relay);
    free(link);
}

void bridges_free(twq_queue *queue) {
    for (size_t i = 0; i < queue->bridges.count; i++) {
        bridge_free(queue, queue->bridges.items[i]);
    }
    free(queue->bridges.items);
}

static twq_status share_timeline(twq_device *exporter, backend_timeline **exported, twq_device *importer,
                                 backend_timeline **imported) {
    os_handle handle = NO_OS_HANDLE;
    twq_status status = exporter->backend->timeline_create(exporter->backend_object, &handle, exported);
    TRY(device_track_loss(exporter, status));
    status = importer->backend->timeline_import(importer->backend_object, handle, imported);
    if (status != TWQ_OK) {
        os_handle_close(handle);
    }
    return device_track_loss(importer, status);
}

static twq_status connect_bridge(twq_queue *queue, twq_device *source, bridge *link) {
    TRY(twq_queue_create(source, TWQ_DESC(twq_queue_desc, .label = "relay"), &link->relay));
    if (source->backend->timeline_create) {
        TRY(share_timeline(source, &link->signal_side, queue->device, &link->wait_side));
    } else {
        TRY(share_timeline(queue->device, &link->wait_side, source, &link->signal_side));
    }
    return ARRAY_PUSH(&queue->bridges, link);
}

/* Finds the queue's bridge to a device, and builds it at the first wait. */
static twq_status find_bridge(twq_queue *queue, twq_device *source, bridge **link) {
    for (size_t i = 0; i < queue->bridges.count; i++) {
        *link = queue->bridges.items[i];
        if ((*link)->relay->device == source) {
            return TWQ_OK;
        }
    }
    *link = NEW(bridge);
    if (!*link) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = connect_bridge(queue, source, *link);
    if (status != TWQ_OK) {
        bridge_free(queue, *link);
    }
    return status;
}

static twq_status enqueue_timeline(twq_queue *queue, backend_timeline *timeline, uint64_t value,
                                   bool signal) {
    queue->open.command_count++;
    twq_status status =
        queue->device->backend->timeline_enqueue(queue->backend_object, timeline, value, signal);
    return device_track_loss(queue->device, status);
}

twq_status bridge_wait(twq_queue *queue, twq_event *event) {
    TRY(error_prefix(check_can_share(event->queue->device, queue->device), "the event"));
    bridge *link = NULL;
    TRY(find_bridge(queue, event->queue->device, &link));
    TRY(queue_wait_for(link->relay, event));
    link->value++;
    TRY(enqueue_timeline(link->relay, link->signal_side, link->value, true));
    TRY(twq_queue_flush(link->relay));
    TRY(queue_throttle(queue));
    TRY(ARRAY_RESERVE(&queue->open.awaited, 1));
    TRY(enqueue_timeline(queue, link->wait_side, link->value, false));
    queue->open.awaited.items[queue->open.awaited.count++] = retain(event);
    return TWQ_OK;
}

static twq_status share_buffer(twq_buffer *buffer, twq_device *device, twq_buffer **shared) {
    twq_device *owner = buffer->device;
    TRY(check_can_share(owner, device));
    if (!(buffer->flags & TWQ_BUFFER_SHAREABLE)) {
        return FAIL(TWQ_ERROR_INVALID, "it was not created on the Vulkan device with TWQ_BUFFER_SHAREABLE");
    }
    buffer_request request = {.size = buffer->size, .imported = NO_OS_HANDLE};
    if (buffer->backend_object) {
        twq_status exported =
            owner->backend->buffer_export(buffer->backend_object, &request.imported, &request.imported_bytes);
        TRY(device_track_loss(owner, exported));
    }
    twq_status status = buffer_open(device, &request, buffer->label, shared);
    if (status != TWQ_OK) {
        os_handle_close(request.imported);
        return status;
    }
    (*shared)->origin = retain(buffer);
    return TWQ_OK;
}

twq_status twq_buffer_share(twq_buffer *buffer, twq_device *device, twq_buffer **shared) {
    REQUIRE(shared);
    *shared = NULL;
    REQUIRE(buffer);
    REQUIRE(device);
    return error_prefix(share_buffer(buffer, device, shared), "sharing buffer \"%s\"", buffer->label);
}
