#include "runtime/debug/history.h"

#include <string.h>

static mutex lock = MUTEX_INITIALIZER;

void history_lock(void) {
    mutex_lock(&lock);
}

void history_unlock(void) {
    mutex_unlock(&lock);
}

static void mark_free(object *self) {
    release(((command_mark *)self)->when.queue);
    free(self);
}

command_mark *mark_create(moment when, const char *kind, const char *label) {
    size_t label_size = strlen(label) + 1;
    command_mark *made = memory_allocate(1, sizeof *made + label_size);
    if (made) {
        object_init(&made->counted, mark_free);
        made->when = (moment){retain(when.queue), when.stretch};
        made->kind = kind;
        memcpy(made->label, label, label_size);
    }
    return made;
}

void mark_assign(command_mark **place, command_mark *mark) {
    command_mark *old = *place;
    *place = mark ? retain(mark) : NULL;
    release(old);
}

/* Segments that overlap compare as equal, so a search finds the one that holds a byte. */
static int compare_segments(const void *left, const void *right) {
    const segment *a = left;
    const segment *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static segment *segment_at(const buffer_history *history, uint64_t offset) {
    return search_tree_find(&history->segments, &(segment){.start = offset, .end = offset + 1});
}

static twq_status add_segment(buffer_history *history, segment value, segment **added) {
    segment *made = memory_copy(&value, sizeof value);
    if (!made || !search_tree_add(&history->segments, made)) {
        free(made);
        return FAIL(TWQ_ERROR_OUT_OF_HOST_MEMORY, "out of host memory for the history of a buffer");
    }
    for (size_t i = 0; i < COUNT_OF(made->marks); i++) {
        made->marks[i] = made->marks[i] ? retain(made->marks[i]) : NULL;
    }
    *added = made;
    return TWQ_OK;
}

/* Returns the segment that followed. */
static segment *remove_segment(buffer_history *history, segment *removed) {
    segment *next = removed->next;
    search_tree_remove(&history->segments, removed);
    for (size_t i = 0; i < COUNT_OF(removed->marks); i++) {
        release(removed->marks[i]);
    }
    free(removed);
    return next;
}

void history_free(buffer_history *history) {
    if (!history) {
        return;
    }
    for (segment *next = history->first; next;) {
        next = remove_segment(history, next);
    }
    release(history->shadow);
    free(history);
}

static twq_status begin_history(twq_buffer *root) {
    buffer_history *made = NEW(buffer_history);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->segments.compare = compare_segments;
    twq_status status = add_segment(made, (segment){.end = root->size}, &made->first);
    if (status != TWQ_OK) {
        free(made);
        return status;
    }
    root->history = made;
    return TWQ_OK;
}

/* Gives the segment that starts at an offset, or NULL at the end of the buffer. */
static twq_status split(buffer_history *history, uint64_t offset, segment **after) {
    segment *whole = segment_at(history, offset);
    *after = whole;
    if (!whole || whole->start == offset) {
        return TWQ_OK;
    }
    segment second = *whole;
    second.start = whole->end = offset;
    twq_status status = add_segment(history, second, &whole->next);
    whole->end = status == TWQ_OK ? offset : second.end;
    *after = whole->next;
    return status;
}

twq_status history_open(twq_range range, segment_run *run) {
    range = range_in_root(range);
    run->root = range.buffer;
    TRY(run->root->history ? TWQ_OK : begin_history(run->root));
    TRY(split(run->root->history, range.offset, &run->first));
    return split(run->root->history, range.offset + range.size, &run->end);
}

/* Commands of one stretch with one name can stand for each other, and those that have passed no longer count.
 */
static bool are_alike(const command_mark *a, const command_mark *b) {
    a = a && !moment_has_passed(a->when) ? a : NULL;
    b = b && !moment_has_passed(b->when) ? b : NULL;
    return a == b || (a && b && a->when.queue == b->when.queue && a->when.stretch == b->when.stretch &&
                      a->kind == b->kind && strcmp(a->label, b->label) == 0);
}

static bool can_join(const segment *a, const segment *b) {
    bool is_alike = a->written == b->written && a->is_in_shadow == b->is_in_shadow;
    for (size_t i = 0; is_alike && i < COUNT_OF(a->marks); i++) {
        is_alike = are_alike(a->marks[i], b->marks[i]);
    }
    return is_alike;
}

void history_close(segment_run run) {
    buffer_history *history = run.root->history;
    uint64_t end = run.end ? run.end->start : run.root->size;
    segment *left = run.first->start > 0 ? segment_at(history, run.first->start - 1) : run.first;
    while (left->next && left->end <= end) {
        if (can_join(left, left->next)) {
            uint64_t joined_end = left->next->end;
            left->next = remove_segment(history, left->next);
            left->end = joined_end;
        } else {
            left = left->next;
        }
    }
}
