/* What a checked device remembers of each part of a buffer's memory: the commands that last used it, and
 * whether it has been written.
 *
 * The host knows that a copy, a fill or a GEMM writes all of its range. Only the GPU knows what a shader
 * writes, so it notes that in the buffer's shadow (shader/spirv/monitor/protocol.h). A shadow is allocated
 * and brought up to date only when a shader uses memory that may not be wholly written.
 *
 * The memory is kept as a list of segments with no gaps, in each of which all bytes have one history. */
#ifndef TWINQ_RUNTIME_DEBUG_HISTORY_H
#define TWINQ_RUNTIME_DEBUG_HISTORY_H

#include "base/os/search_tree.h"
#include "runtime/debug/order.h"
#include "runtime/memory/buffer.h"

/* A command, as later messages name it. */
typedef struct command_mark {
    object counted;
    moment when;
    const char *kind;
    char label[];
} command_mark;

/* Returns NULL if there is no memory. */
command_mark *mark_create(moment when, const char *kind, const char *label);

typedef enum written_part { NOTHING_WRITTEN, SOME_WRITTEN, ALL_WRITTEN } written_part;

/* A conflict with a reader that a segment had no room for goes unreported. */
enum { REMEMBERED_READS = 3 };

/* Each mark is a reference, or NULL. */
typedef struct segment {
    uint64_t start;
    uint64_t end;
    struct segment *next;
    written_part written;
    bool is_in_shadow; /* the shadow agrees with `written`; always so if that is SOME_WRITTEN */
    union {
        struct {
            command_mark *shadow_filler;
            command_mark *write;
            command_mark *reads[REMEMBERED_READS]; /* since that write, and not ordered among themselves */
        };
        command_mark *marks[REMEMBERED_READS + 2];
    };
} segment;

typedef struct buffer_history {
    search_tree segments;
    segment *first;
    twq_buffer *shadow;
} buffer_history;

/* The segments that cover a range exactly. */
typedef struct segment_run {
    twq_buffer *root;
    segment *first;
    segment *end; /* the one after the last, or NULL */
} segment_run;

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_SEGMENT(name, run) for (segment *name = (run).first; name != (run).end; name = name->next)
// NOLINTEND(bugprone-macro-parentheses)

/* One lock guards all histories. The calls below need it, but for history_free. */
void history_lock(void);
void history_unlock(void);

/* Splits segments at the ends of a range that is not empty, and gives those between. */
twq_status history_open(twq_range range, segment_run *run);

/* Joins the run's segments with each other and with their neighbours, where they have become alike. */
void history_close(segment_run run);

/* Replaces a segment's mark with a new reference. */
void mark_assign(command_mark **place, command_mark *mark);

void history_free(buffer_history *history);

#endif
