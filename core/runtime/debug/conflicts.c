#include "runtime/debug/conflicts.h"

#include "runtime/debug/messages.h"

static bool is_unordered(const command_mark *earlier, const queue_order *order) {
    return earlier && !moment_precedes(earlier->when, order);
}

static const command_mark *find_conflict(const segment *part, bool writes, const queue_order *order) {
    const command_mark *found = is_unordered(part->write, order) ? part->write : NULL;
    for (size_t i = 0; writes && !found && i < REMEMBERED_READS; i++) {
        found = is_unordered(part->reads[i], order) ? part->reads[i] : NULL;
    }
    return found;
}

static void append_command(text *out, const command_mark *mark) {
    text_format(out, "%s \"%s\" on queue \"%s\"", mark->kind, mark->label, mark->when.queue->label);
}

static void describe(text *out, const command_mark *mark, bool writes, twq_buffer *root, const segment *part,
                     const command_mark *earlier) {
    append_command(out, mark);
    text_format(out, " %s ", writes ? "writes" : "reads");
    message_append_range(out, twq_part(root, part->start, part->end - part->start));
    text_format(out, ", which ");
    append_command(out, earlier);
    text_format(out, " %s, with no event between the two queues",
                earlier == part->write ? "writes" : "reads");
}

/* A later writer that is ordered after this read is also ordered after those that precede it. So this read
 * takes their place. */
static void enter(segment *part, command_mark *mark, bool writes, const queue_order *order) {
    size_t kept = 0;
    for (size_t i = 0; i < REMEMBERED_READS; i++) {
        command_mark *read = part->reads[i];
        part->reads[i] = NULL;
        if (!writes && is_unordered(read, order) && kept + 1 < REMEMBERED_READS) {
            part->reads[kept++] = read;
        } else {
            release(read);
        }
    }
    mark_assign(writes ? &part->write : &part->reads[kept], mark);
}

twq_status conflicts_note_use(const operation *work, command_mark *mark, range_use use, text *report) {
    const queue_order *order = &work->queue->order;
    bool writes = use.access & TWQ_ACCESS_WRITE;
    segment_run run;
    TRY(history_open(use.range, &run));
    FOR_EACH_SEGMENT(part, run) {
        const command_mark *earlier = find_conflict(part, writes, order);
        if (earlier && report->size == 0) {
            describe(report, mark, writes, run.root, part, earlier);
        }
        enter(part, mark, writes, order);
    }
    history_close(run);
    return TWQ_OK;
}
