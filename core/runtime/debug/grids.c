#include "runtime/debug/grids.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/debug/messages.h"
#include "shader/record.h"

void debug_check_grid(twq_device *device, const char *label, twq_size3 groups) {
    twq_size3 most = device->info.max_groups;
    bool is_too_large = groups.x > most.x || groups.y > most.y || groups.z > most.z;
    bool has_forgotten_side = groups.x > 0 && (groups.y == 0 || groups.z == 0);
    if (!device->checked || !(is_too_large || has_forgotten_side)) {
        return;
    }
    text report = {0};
    text_format(&report,
                "launch \"%s\" does nothing, because its grid is %" PRIu32 " x %" PRIu32 " x %" PRIu32
                " groups: ",
                label, groups.x, groups.y, groups.z);
    if (is_too_large) {
        text_format(&report, "max_groups of %s is %" PRIu32 " x %" PRIu32 " x %" PRIu32, device->info.id,
                    most.x, most.y, most.z);
    } else {
        text_format(&report, "a dimension that is not used must be 1");
    }
    message_report(device, record_hash(report.data, report.size), &report);
}

static void *mapped_words(twq_range range) {
    return (char *)range.buffer->report.pointer + range.offset;
}

static void record_free(object *self) {
    grid_record *record = (grid_record *)self;
    if (record->fetched.buffer) {
        twq_size3 groups;
        memcpy(&groups, mapped_words(record->fetched), sizeof groups);
        debug_check_grid(record->fetched.buffer->device, record->label, groups);
        /* A grid of zeros has no findings, unless another queue changed it after it was fetched. */
        if (record->launch && groups.x > 0 && groups.y > 0) {
            record->launch->groups = groups;
        }
    }
    release(record->launch);
    release(record->fetched.buffer);
    free(record);
}

twq_status grid_fetch(operation *work, grid_record **record) {
    size_t label_size = strlen(work->label) + 1;
    grid_record *made = *record = memory_allocate(1, sizeof *made + label_size);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, record_free);
    memcpy(made->label, work->label, label_size);
    TRY(staging_take_readback(work->queue, sizeof(twq_size3), &made->fetched));
    memset(mapped_words(made->fetched), 0, sizeof(twq_size3)); /* in case that the step never runs */
    step launch = work->steps.items[--work->steps.count];
    TRY(operation_copy(work, made->fetched, work->indirect));
    return ARRAY_PUSH(&work->steps, launch);
}
