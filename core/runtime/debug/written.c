#include "runtime/debug/written.h"

#include "shader/spirv/monitor/protocol.h"

/* Memory that the host, another device or the program's own code can write always counts as written. So does
 * a buffer too large for the monitor's 32-bit offsets. */
static bool is_tracked(twq_range range) {
    const twq_buffer *root = range.size > 0 ? buffer_root(range.buffer) : NULL;
    return root && root->memory == TWQ_MEMORY_DEVICE && !root->foreign &&
           !(root->flags & TWQ_BUFFER_SHAREABLE) && root->size <= UINT32_MAX - BYTES_PER_SHADOW_WORD &&
           !atomic_load(&root->has_unseen_writes);
}

static bool is_wholly(segment_run run, written_part written) {
    bool is_so = true;
    FOR_EACH_SEGMENT(part, run) {
        is_so &= part->written == written;
    }
    return is_so;
}

twq_status written_set(twq_range range, written_part written) {
    if (!is_tracked(range)) {
        return TWQ_OK;
    }
    segment_run run;
    TRY(history_open(range, &run));
    FOR_EACH_SEGMENT(part, run) {
        part->is_in_shadow &= part->written == written;
        part->written = written;
    }
    history_close(run);
    return TWQ_OK;
}

twq_status written_is_nothing(twq_range range, bool *is_nothing) {
    *is_nothing = false;
    if (is_tracked(range)) {
        segment_run run;
        TRY(history_open(range, &run));
        *is_nothing = is_wholly(run, NOTHING_WRITTEN);
        history_close(run);
    }
    return TWQ_OK;
}

static twq_status fill(operation *work, twq_buffer *shadow, uint64_t start, uint64_t end, uint64_t pattern) {
    return start < end ? operation_fill(work, twq_part(shadow, start, end - start), pattern) : TWQ_OK;
}

/* A byte of the shadow that a segment shares with its neighbour counts as written. */
static twq_status fill_shadow(operation *work, const twq_buffer *root, const segment *part) {
    twq_buffer *shadow = root->history->shadow;
    uint64_t first = part->start / BYTES_PER_SHADOW_BYTE;
    uint64_t end = divide_up(part->end, BYTES_PER_SHADOW_BYTE);
    if (part->written == ALL_WRITTEN) {
        return fill(work, shadow, first, end, UINT64_MAX);
    }
    uint64_t first_own = divide_up(part->start, BYTES_PER_SHADOW_BYTE);
    uint64_t end_own = part->end == root->size ? end : part->end / BYTES_PER_SHADOW_BYTE;
    TRY(fill(work, shadow, first, first_own, UINT64_MAX));
    TRY(fill(work, shadow, first_own, end_own, 0));
    return fill(work, shadow, end_own, end, UINT64_MAX);
}

/* The shadow cannot be relied on if another queue may not have filled it yet, or if there is no room for it.
 */
static bool has_usable_shadow(const operation *work, segment_run run) {
    FOR_EACH_SEGMENT(part, run) {
        if (part->shadow_filler && !moment_precedes(part->shadow_filler->when, &work->queue->order)) {
            return false;
        }
    }
    twq_buffer **shadow = &run.root->history->shadow;
    const buffer_request request = {.size =
                                        divide_up(run.root->size, BYTES_PER_SHADOW_WORD) * sizeof(uint32_t)};
    return *shadow || buffer_open(run.root->device, &request, "shadow", shadow) == TWQ_OK;
}

static twq_status update_shadow(operation *work, command_mark *mark, segment_run run, bool writes) {
    FOR_EACH_SEGMENT(part, run) {
        if (!part->is_in_shadow) {
            TRY(fill_shadow(work, run.root, part));
            mark_assign(&part->shadow_filler, mark);
        }
        part->is_in_shadow = true;
        part->written = writes && part->written == NOTHING_WRITTEN ? SOME_WRITTEN : part->written;
    }
    return TWQ_OK;
}

twq_status written_prepare(operation *work, command_mark *mark, range_use use, uint32_t *entry) {
    if (!is_tracked(use.range)) {
        return TWQ_OK;
    }
    segment_run run;
    TRY(history_open(use.range, &run));
    twq_status status = TWQ_OK;
    if (is_wholly(run, ALL_WRITTEN)) {
        /* The entry has no shadow, and the shader skips the check. */
    } else if (has_usable_shadow(work, run)) {
        uint64_t offset = run.first->start;
        uint64_t address =
            run.root->history->shadow->report.address + offset / BYTES_PER_SHADOW_WORD * sizeof *entry;
        entry[ENTRY_SHADOW] = (uint32_t)address;
        entry[ENTRY_SHADOW + 1] = (uint32_t)(address >> 32);
        entry[ENTRY_SKEW] = offset % BYTES_PER_SHADOW_WORD;
        status = update_shadow(work, mark, run, use.access & TWQ_ACCESS_WRITE);
    } else {
        buffer_note_unseen_writes(run.root);
    }
    history_close(run);
    return status;
}
