#include "runtime/debug/commands.h"

#include <string.h>

#include "runtime/debug/conflicts.h"
#include "runtime/debug/grids.h"
#include "runtime/debug/messages.h"
#include "runtime/debug/written.h"
#include "runtime/image/bindings.h"
#include "runtime/image/image.h"
#include "shader/record.h"

static void deliver(const operation *work, text *report) {
    if (report->size > 0 || report->failed) {
        message_report(work->queue->device, record_hash(report->data, report->size), report);
    }
}

static void describe_unwritten(const operation *work, twq_range range, text *report) {
    if (report->size == 0) {
        text_format(report, "%s \"%s\" reads ", work->kind->name, work->label);
        message_append_range(report, range);
        text_format(report, ", which nothing has written");
    }
}

/* A monitor does not see which texels a sampler reads. So a launch is reported here if nothing has written
 * any of a sampled image's levels, unless it is indirect and so may do nothing. */
static twq_status check_sampled_images(const operation *work, text *report) {
    const backend_image_binding *images = work->steps.items[0].launch.images;
    for (size_t i = 0; images && !work->indirect.buffer && i < work->kernel->interface.slot_count; i++) {
        if (images[i].image && work->kernel->interface.slots[i].info.kind != TWQ_SLOT_STORAGE_IMAGE) {
            twq_range levels = images_bound_range(work, &images[i]);
            bool is_nothing = false;
            TRY(written_is_nothing(levels, &is_nothing));
            if (is_nothing) {
                describe_unwritten(work, levels, report);
            }
        }
    }
    return TWQ_OK;
}

/* For a command with no monitor, which counts as writing all that it may write. A copy passes on that nothing
 * was written, and reading such memory is no fault yet. An operation of the library's computes with all that
 * it reads. What a native kernel reads is not known. */
static twq_status note_contents(const operation *work, const reach_list *reaches, text *report) {
    bool copies_nothing = work->kind->copies;
    for (size_t i = 0; i < work->uses.count; i++) {
        const range_use *use = &work->uses.items[i];
        if (use->access == TWQ_ACCESS_READ) {
            bool is_nothing = false;
            TRY(written_is_nothing(use->range, &is_nothing));
            copies_nothing &= is_nothing;
            if (is_nothing && work->kind->runs_kernels && work->kind != &launch_operation) {
                describe_unwritten(work, use->range, report);
            }
        }
    }
    for (size_t i = 0; i < work->uses.count; i++) {
        const range_use *use = &work->uses.items[i];
        TRY(use->access & TWQ_ACCESS_WRITE
                ? written_set(use->range, copies_nothing ? NOTHING_WRITTEN : ALL_WRITTEN)
                : TWQ_OK);
    }
    for (size_t i = 0; i < reaches->count; i++) {
        TRY(written_set(reaches->items[i].range, ALL_WRITTEN));
    }
    return TWQ_OK;
}

/* A launch declares every variable of its native code as written, though it may only read it or not touch it.
 * Acquiring an image, on the other hand, may rewrite all of it. */
static range_use likely_use(const operation *work, range_use use) {
    twq_buffer *buffer = use.range.buffer;
    if (buffer->image && buffer->image->report.needs_acquiring) {
        return (range_use){twq_whole(buffer), TWQ_ACCESS_WRITE};
    }
    for (size_t i = 0; work->kernel && i < work->kernel->variable_count; i++) {
        use.access = buffer == work->kernel->variables[i] ? TWQ_ACCESS_READ : use.access;
    }
    return use;
}

static twq_status check_uses(const operation *work, command_mark *mark, bool has_checks) {
    reach_list reaches = {0};
    text conflict = {0};
    text unwritten = {0};
    twq_status status = work->epoch && !has_checks ? reaches_gather(work, &reaches) : TWQ_OK;
    history_lock();
    for (size_t i = 0; i < work->uses.count && status == TWQ_OK; i++) {
        if (work->uses.items[i].range.size > 0) {
            status = conflicts_note_use(work, mark, likely_use(work, work->uses.items[i]), &conflict);
        }
    }
    if (status == TWQ_OK) {
        status =
            has_checks ? check_sampled_images(work, &unwritten) : note_contents(work, &reaches, &unwritten);
    }
    history_unlock();
    reaches_free(&reaches);
    deliver(work, &conflict);
    deliver(work, &unwritten);
    return status;
}

twq_status debug_prepare(operation *work, void **record) {
    const monitored_shader *monitored = work->kernel ? work->kernel->monitored : NULL;
    command_mark *mark = NULL;
    twq_status status = TWQ_OK;
    if (work->queue->device->checked) {
        mark = mark_create(work->queue->order.now, work->kind->name, work->label);
        status = mark ? check_uses(work, mark, monitored && monitored->checks) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    grid_record *grid = NULL;
    if (status == TWQ_OK && mark && work->indirect.buffer) {
        status = grid_fetch(work, &grid);
    }
    launch_record *launch = NULL;
    if (status == TWQ_OK && monitored) {
        status = monitored_prepare(work, mark, &launch);
    }
    if (grid) {
        grid->launch = launch;
    }
    *record = grid ? (void *)grid : launch;
    release(mark);
    return status;
}

/* The history may say that shadows have been filled, so those are no longer relied on. */
void debug_abandon(const operation *work) {
    twq_device *device = work->queue->device;
    for (size_t i = 0; i < work->uses.count; i++) {
        buffer_note_unseen_writes(work->uses.items[i].range.buffer);
    }
    mutex_lock(&device->lock);
    for (size_t i = 0; work->epoch && i < device->buffers.count; i++) {
        buffer_note_unseen_writes(device->buffers.items[i]);
    }
    mutex_unlock(&device->lock);
}
