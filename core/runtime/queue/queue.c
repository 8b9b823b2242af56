#include "runtime/queue/queue.h"

#include <stdio.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/debug/commands.h"
#include "runtime/image/access.h"
#include "runtime/interop/bridge.h"
#include "runtime/interop/ownership.h"
#include "runtime/trace/trace.h"

static void queue_free(object *self) {
    twq_queue *queue = (twq_queue *)self;
    if (queue->backend_object) {
        queue->device->backend->queue_destroy(queue->backend_object);
    }
    order_close(&queue->order);
    operation_free(&queue->work);
    free(queue->label);
    free(queue->shared_ranges.items);
    free((void *)queue->acquired.items);
    mutex_destroy(&queue->retiring);
    mutex_destroy(&queue->lock);
    release(queue->device);
    free(queue);
}

/* Gives the queue its number and its label. `label` may be NULL. */
static twq_status name_queue(twq_queue *queue, const char *label) {
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    queue->number = device->queues_created++;
    mutex_unlock(&device->lock);
    char numbered[32];
    snprintf(numbered, sizeof numbered, "queue %u", queue->number);
    queue->label = string_copy(label ? label : numbered);
    return queue->label ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static twq_status set_up_queue(twq_queue *queue, const queue_request *request) {
    twq_device *device = queue->device;
    TRY(name_queue(queue, request->desc.label));
    TRY(device->checked ? order_open(&queue->order, queue->label) : TWQ_OK);
    if (request->wrapped) {
        order_expose(&queue->order);
    }
    backend_queue *created = NULL;
    twq_status status =
        device->backend->queue_create(device->backend_object, request, &created, &queue->report);
    TRY(device_track_loss(device, status));
    queue->backend_object = created;
    if (device->backend->queue_name) {
        device->backend->queue_name(created, queue->label);
    }
    return queue_register(queue);
}

twq_status queue_open(twq_device *device, const queue_request *request, twq_queue **queue) {
    TRY(device_check(device));
    twq_queue *made = NEW(twq_queue);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, queue_free);
    mutex_create(&made->retiring);
    mutex_create(&made->lock);
    made->device = retain(device);
    made->priority = request->desc.priority;
    made->seen_destroyed_bytes = atomic_load(&device->destroyed_bytes);
    twq_status status = set_up_queue(made, request);
    if (status != TWQ_OK) {
        release(made);
        return status;
    }
    *queue = made;
    return TWQ_OK;
}

static twq_status check_desc(const twq_device *device, const twq_queue_desc *desc) {
    TRY(options_check_flags("twq_queue_desc", desc->flags,
                            TWQ_QUEUE_GRAPHICS_FAMILY | TWQ_QUEUE_REMAINING_SMS));
    if (desc->priority != TWQ_PRIORITY_NORMAL && desc->priority != TWQ_PRIORITY_HIGH) {
        return FAIL(TWQ_ERROR_INVALID, "priority is %d, which is no TWQ_PRIORITY_* value", desc->priority);
    }
    bool remaining = desc->flags & TWQ_QUEUE_REMAINING_SMS;
    if (remaining && desc->sm_count > 0) {
        return FAIL(TWQ_ERROR_INVALID, "sm_count and TWQ_QUEUE_REMAINING_SMS exclude each other");
    }
    twq_features needed = 0;
    if (desc->priority == TWQ_PRIORITY_HIGH) {
        needed |= TWQ_FEATURE_QUEUE_PRIORITY;
    }
    if (remaining || desc->sm_count > 0) {
        needed |= TWQ_FEATURE_PARTITIONS;
    }
    twq_status status = device_require(device, needed);
    if (status != TWQ_OK && desc->priority == TWQ_PRIORITY_HIGH && device->cubins.architecture != 0) {
        error_append("; this GPU has it only if twq_device_desc.features requires it");
    }
    return status;
}

twq_status twq_queue_create(twq_device *device, const twq_queue_desc *desc, twq_queue **queue) {
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(device);
    queue_request request = {0};
    TRY(READ_DESC(twq_queue_desc, desc, &request.desc));
    twq_status status = check_desc(device, &request.desc);
    if (status == TWQ_OK) {
        status = queue_open(device, &request, queue);
    }
    return error_prefix(status, "queue \"%s\"", request.desc.label ? request.desc.label : "unnamed");
}

/* Waits for all the queue's work, and returns whether the GPU is done with it. A lost
 * device counts as done. */
static bool drain(twq_queue *queue) {
    if (queue->open.command_count == 0 && atomic_load(&queue->closed_commands) == 0) {
        return true;
    }
    for (int attempt = 0; attempt < CLOSE_ATTEMPTS; attempt++) {
        twq_status status = twq_queue_finish(queue);
        if (status == TWQ_OK || status == TWQ_ERROR_DEVICE_LOST) {
            return true;
        }
    }
    return false;
}

void twq_queue_destroy(twq_queue *queue) {
    /* A recorder belongs to its graph. In a forked child, and late in the exit, the driver
     * cannot be called. */
    if (!queue || queue->graph || process_is_forked_child() || process_drivers_have_shut_down()) {
        return;
    }
    /* If the work cannot be waited for, leaking is safer than freeing what the GPU may still use. */
    if (!drain(queue)) {
        return;
    }
    queue_unregister(queue);
    order_close(&queue->order);
    queue_drop_batches(queue);
    trace_forget_queue(queue);
    bridges_free(queue);
    staging_free(&queue->stage);
    release(queue->scratch);
    release(queue->monitor_state);
    release(queue);
}

twq_device *queue_device(const twq_queue *queue) {
    return queue->device;
}

twq_status queue_check(twq_queue *queue, const char *action) {
    if (queue->graph) {
        return FAIL(TWQ_ERROR_INVALID, "a graph's recorder cannot %s: it only stores commands", action);
    }
    exit_note_user(&queue->at_exit);
    return device_check(queue->device);
}

twq_status twq_queue_get_info(twq_queue *queue, twq_queue_info *info) {
    REQUIRE(queue);
    TRY(queue_check(queue, "be described"));
    twq_queue_info own = {.label = queue->label,
                          .family = queue->report.family,
                          .priority = queue->priority,
                          .hardware_queue = queue->report.hardware_queue,
                          .sm_count = queue->report.sm_count,
                          .scratch_bytes = queue->scratch ? queue->scratch->size : 0};
    return WRITE_INFO(twq_queue_info, info, &own);
}

twq_status twq_queue_flush(twq_queue *queue) {
    REQUIRE(queue);
    TRY(queue_check(queue, "flush"));
    return queue->open.command_count > 0 ? queue_close_batch(queue, false, NULL) : TWQ_OK;
}

twq_status queue_expose(twq_queue *queue) {
    bool was_exposed = queue->exposed;
    queue->exposed = true;
    order_expose(&queue->order);
    return was_exposed ? TWQ_OK : twq_queue_flush(queue);
}

/* This records an event even if twinq knows of no work, because the program may have enqueued its
 * own through the raw API. */
twq_status twq_queue_finish(twq_queue *queue) {
    REQUIRE(queue);
    TRY(queue_check(queue, "finish"));
    twq_event *end = NULL;
    TRY(queue_close_batch(queue, false, &end));
    twq_status status = twq_event_wait(end, TWQ_FOREVER);
    release(end);
    return status;
}

twq_status queue_wait_for(twq_queue *queue, twq_event *event) {
    TRY(order_wait(&queue->order, &event->before));
    return queue_wait_unseen(queue, event);
}

twq_status queue_wait_unseen(twq_queue *queue, twq_event *event) {
    if (event->queue == queue || atomic_load(&event->retired)) {
        return TWQ_OK; /* the work before the event comes first anyway */
    }
    TRY(queue_throttle(queue));
    TRY(ARRAY_RESERVE(&queue->open.awaited, 1));
    twq_status status = queue->device->backend->queue_wait(queue->backend_object, event->backend_object);
    TRY(device_track_loss(queue->device, status));
    queue->open.awaited.items[queue->open.awaited.count++] = retain(event);
    queue->open.command_count++;
    return TWQ_OK;
}

twq_status twq_queue_wait(twq_queue *queue, twq_event *event) {
    REQUIRE(queue);
    REQUIRE(event);
    TRY(queue_check(queue, "wait for an event"));
    bool is_local = event->queue->device == queue->device;
    twq_status status = is_local ? queue_wait_for(queue, event) : bridge_wait(queue, event);
    if (status == TWQ_OK && !is_local) {
        status = order_wait(&queue->order, &event->before);
    }
    return error_prefix(status, "wait on \"%s\"", queue->label);
}

/* Moves the operation's references to the open batch. */
static void keep_references(twq_queue *queue, operation *work) {
    for (size_t i = 0; i < work->uses.count; i++) {
        queue_keep(queue, work->uses.items[i].range.buffer);
    }
    queue_keep(queue, work->kernel);
    queue_keep(queue, work->epoch);
    work->uses.count = 0;
    work->kernel = NULL;
    work->epoch = NULL;
}

static bool uses_host_memory(const operation *work) {
    for (size_t i = 0; i < work->uses.count; i++) {
        if (buffer_pins_host_memory(work->uses.items[i].range.buffer)) {
            return true;
        }
    }
    return false;
}

static twq_status enqueue_steps(twq_queue *queue, const operation *work) {
    twq_device *device = queue->device;
    trace_span *span = NULL;
    TRY(trace_span_begin(queue, work, &span));
    if (work->kind->runs_kernels) {
        device_remember_kernel(device, work->kind == &launch_operation ? work->kernel->label : work->label);
    }
    twq_status status = access_begin(queue);
    for (size_t i = 0; i < work->steps.count && status == TWQ_OK; i++) {
        status = device->backend->queue_enqueue(queue->backend_object, &work->steps.items[i]);
    }
    status = access_end(queue, status);
    trace_span_end(span);
    return status;
}

/* Does all that may fail before the first step is enqueued. */
static twq_status prepare(twq_queue *queue, operation *work, void **record) {
    TRY(debug_concerns(queue->device, work) ? debug_prepare(work, record) : TWQ_OK);
    TRY(ownership_acquire(queue, work));
    return queue_reserve(queue, work->uses.count + 4); /* the kernel, the epoch, the span and the record */
}

twq_status queue_run(twq_queue *queue, operation *work) {
    if (work->steps.count == 0) {
        return TWQ_OK;
    }
    TRY(access_prepare(queue, work));
    void *record = NULL;
    twq_status prepared = prepare(queue, work, &record);
    twq_status status = prepared == TWQ_OK ? enqueue_steps(queue, work) : prepared;
    if (status != TWQ_OK && queue->device->checked) {
        debug_abandon(work);
    }
    if (prepared != TWQ_OK) {
        release(record);
        return prepared;
    }
    bool ends_batch = status == TWQ_OK && queue->exposed && uses_host_memory(work);
    queue_keep(queue, record);
    keep_references(queue, work); /* even after a failure, since the steps before it will run */
    queue->open.command_count++;
    if (ends_batch) {
        /* See queue_expose. The command is enqueued already, so a failure here only delays the unpinning. */
        queue_close_batch(queue, false, NULL);
    }
    return device_track_loss(queue->device, status);
}
