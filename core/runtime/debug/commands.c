#include "runtime/debug/commands.h"

#include <string.h>

#include "runtime/debug/conflicts.h"
#include "runtime/debug/grids.h"
#include "runtime/debug/messages.h"
#include "runtime/debug/written.h"
#include "runtime/image/image.h"
#include "shader/record.h"

static void deliver(const operation *work, text *report) {
    if (report->size > 0 || report->failed) {
        message_report(work->queue->device, record_hash(report->data, report->size), report);
    }
}

/* Reading what nothing wrote is no fault yet in a copy. An operation of the library's computes with all that
 * it reads, and a shader is taken to do so with an image. What else a program's kernel reads is not known
 * here. */
static twq_status check_read(const operation *work, twq_range range, bool *is_nothing, text *report) {
    TRY(written_is_nothing(range, is_nothing));
    bool computes = work->kind == &launch_operation ? range.buffer->image != NULL : work->kind->runs_kernels;
    if (*is_nothing && computes && report->size == 0) {
        text_format(report, "%s \"%s\" reads ", work->kind->name, work->label);
        message_append_range(report, range);
        text_format(report, ", which nothing has written");
    }
    return TWQ_OK;
}

/* A command counts as writing all that it may write, except that a copy passes on that nothing was written. A
 * monitor follows the buffers by itself, so it leaves only the images to this. */
static twq_status note_contents(const operation *work, const reach_list *reaches, bool has_checks,
                                text *report) {
    bool copies_nothing = work->kind->copies;
    for (size_t i = 0; i < work->uses.count; i++) {
        const range_use *use = &work->uses.items[i];
        bool is_nothing = true;
        if (use->access == TWQ_ACCESS_READ && (!has_checks || use->range.buffer->image)) {
            TRY(check_read(work, use->range, &is_nothing, report));
        }
        copies_nothing &= is_nothing;
    }
    for (size_t i = 0; i < work->uses.count; i++) {
        const range_use *use = &work->uses.items[i];
        if ((use->access & TWQ_ACCESS_WRITE) && (!has_checks || use->range.buffer->image)) {
            TRY(written_set(use->range, copies_nothing ? NOTHING_WRITTEN : ALL_WRITTEN));
        }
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
        status = note_contents(work, &reaches, has_checks, &unwritten);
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
