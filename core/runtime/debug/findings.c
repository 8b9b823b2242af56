/* Turns the faults that a launch's monitor has counted into reports. A fault that only follows from another
 * is left out, so that each device reports the same for one bug. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "runtime/debug/messages.h"
#include "runtime/debug/monitored.h"
#include "shader/record.h"

typedef struct finding {
    const monitor_site *site;
    uint32_t fault;
    uint32_t count;
    const uint32_t *details;
} finding;

static finding finding_at(const launch_record *record, uint32_t number) {
    return (finding){&record->kernel->monitored->sites[number / FAULTS_PER_SITE], number % FAULTS_PER_SITE,
                     record->tallies[TALLY_FAULTS + number], record->output + number * DETAIL_WORDS};
}

static bool is_race(finding found) {
    return found.site->kind == SITE_SHARED && found.fault == FAULT_RACE;
}

static bool is_barrier(finding found) {
    return found.site->kind == SITE_BARRIER || found.site->kind == SITE_CALL;
}

/* The place of the other access of a race, or NULL. */
static const char *other_place(const launch_record *record, finding race) {
    return record->kernel->monitored->lines[(race.details[DETAIL_EXTRA] & STAMP_LINE) >> STAMP_LINE_SHIFT];
}

static bool is_same_place(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Whether `cause` makes it needless to report `found`. A race may be seen from both sides, and a read that
 * comes too early also finds its cell unwritten. Once a barrier is skipped, the epochs mean nothing. */
static bool explains(const launch_record *record, finding cause, finding found) {
    if (is_barrier(cause)) {
        return is_race(found) || (cause.site->kind == SITE_BARRIER && found.site->kind == SITE_CALL);
    }
    if (!is_race(cause) || found.site->kind != SITE_SHARED || found.fault == FAULT_RANGE) {
        return false;
    }
    bool names_it = is_same_place(other_place(record, cause), found.site->place);
    if (found.fault == FAULT_UNWRITTEN) {
        return names_it || cause.site == found.site;
    }
    int writes = (int)(found.site->mode & MODE_WRITES) - (int)(cause.site->mode & MODE_WRITES);
    return names_it && is_same_place(other_place(record, found), cause.site->place) &&
           (writes > 0 || (writes == 0 && cause.site < found.site));
}

static void append_position(text *out, uint32_t index, twq_size3 size) {
    text_format(out, "(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")", index % size.x, index / size.x % size.y,
                index / size.x / size.y);
}

static const char *verb_of(uint32_t mode) {
    if (mode & MODE_WRITES) {
        return mode & MODE_ATOMIC ? "atomic update" : "write";
    }
    return mode & MODE_READS ? "read" : "use";
}

/* Appends the access as the source spells it, as far as its first `count` indices. */
static void append_access(text *out, finding found, uint32_t count) {
    const monitor_site *site = found.site;
    text_format(out, "%s of %s", verb_of(site->mode), site->is_matrix ? "a matrix at " : "");
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = i < RECORDED_INDICES ? found.details[DETAIL_INDICES + i] : HUGE_INDEX;
        text_format(out, index == HUGE_INDEX ? "%s[?]" : "%s[%" PRId32 "]", site->indices[i].before,
                    (int32_t)index);
    }
}

static void append_whole_access(text *out, finding found) {
    append_access(out, found, found.site->index_count);
    text_format(out, "%s", found.site->after);
}

/* The size of the binding that an access went to. An index into an array of buffers must be in range. */
static uint64_t bound_bytes(const launch_record *record, finding found) {
    uint64_t slot = (uint64_t)found.site->slot + (found.site->picks_slot ? found.details[DETAIL_INDICES] : 0);
    return slot < record->kernel->interface.slot_count ? record->binding_bytes[slot] : 0;
}

static void append_out_of_range(text *out, const launch_record *record, finding found) {
    const monitor_site *site = found.site;
    for (uint32_t i = 0; i < site->index_count && i < RECORDED_INDICES; i++) {
        uint64_t length = site->indices[i].length;
        bool is_bound = length == 0 && site->kind == SITE_BUFFER && site->array_stride > 0;
        if (is_bound) {
            uint64_t size = bound_bytes(record, found);
            length = (size - min_u64(size, site->array_offset)) / site->array_stride;
        }
        if ((length > 0 || is_bound) && found.details[DETAIL_INDICES + i] >= length) {
            append_access(out, found, i + 1);
            text_format(out, ", which has %" PRIu64 " element%s", length, length == 1 ? "" : "s");
            return;
        }
    }
    append_whole_access(out, found);
    if (site->kind == SITE_BUFFER && site->index_count <= RECORDED_INDICES) {
        text_format(out, ", which passes the end of the %" PRIu64 " bytes that are bound",
                    bound_bytes(record, found));
    } else {
        text_format(out, ", which passes the end of its array");
    }
}

static void append_texel(text *out, const launch_record *record, finding found) {
    const monitor_site *site = found.site;
    const twq_binding_info *image = &record->kernel->interface.slots[site->slot].info;
    const uint32_t *texel = found.details + DETAIL_INDICES;
    const uint32_t *extra = found.details + DETAIL_EXTRA;
    const uint32_t sides[] = {extra[0], extra[1] & ((1U << TEXEL_DEPTH_SHIFT) - 1),
                              extra[1] >> TEXEL_DEPTH_SHIFT};
    uint32_t count = (image->dimensions ? image->dimensions : 1) + image->layered;
    int level = (int16_t)texel[COUNT_OF(sides)];
    text_format(out, "%s of texel ", verb_of(site->mode));
    for (uint32_t i = 0; i < count; i++) {
        text_format(out, "%s%" PRId32, i > 0 ? "," : "(", (int32_t)texel[i]);
    }
    text_format(out, level != 0 ? ") in level %d" : ")", level);
    text_format(out, site->is_in_array ? " of %s[%" PRIu32 "]" : " of %s", site->after,
                texel[COUNT_OF(sides)] >> TEXEL_INDEX_SHIFT);
    if (found.fault == FAULT_UNWRITTEN) {
        text_format(out, ", which nothing has written");
        return;
    }
    if (extra[1] == 0) {
        text_format(out, ", which has %" PRIu32 " level%s", extra[0], extra[0] == 1 ? "" : "s");
        return;
    }
    for (uint32_t i = 0; i < count && i < COUNT_OF(sides); i++) {
        text_format(out, "%s%" PRIu32, i > 0 ? " x " : ", which has ", sides[i]);
    }
    text_format(out, " texel%s%s", count == 1 && sides[0] == 1 ? "" : "s", level != 0 ? " there" : "");
}

static void append_race(text *out, const launch_record *record, finding race) {
    uint32_t stamp = race.details[DETAIL_EXTRA];
    const char *place = other_place(record, race);
    append_whole_access(out, race);
    const char *write = stamp & STAMP_ATOMIC ? "an atomic update" : "a write";
    text_format(out, ", which races with %s%s%s (no barrier lies between them)",
                race.details[DETAIL_EXTRA + 1] ? "a read" : write, place ? " at " : "", place ? place : "");
}

static void append_address(text *out, const launch_record *record, finding found) {
    uint64_t address = found.details[DETAIL_EXTRA] | (uint64_t)found.details[DETAIL_EXTRA + 1] << 32;
    append_whole_access(out, found);
    text_format(out, " at address 0x%" PRIx64, address);
    reaches_append_nearest(out, record->kernel->device, address);
    if (address % found.site->alignment != 0) {
        text_format(out, ", which is not a multiple of %" PRIu32, found.site->alignment);
    } else if (record->lists_reaches) {
        text_format(out, ", which is outside the launch's reaches%s",
                    found.site->mode & MODE_WRITES ? " for writing" : "");
    } else {
        text_format(out, ", which is outside every buffer");
    }
}

static void append_times(text *out, uint32_t count) {
    if (count == 1) {
        text_format(out, "once");
    } else {
        text_format(out, "%" PRIu32 " times", count);
    }
}

static void append_barrier(text *out, finding found) {
    bool is_call = found.site->kind == SITE_CALL;
    text_format(out, "%s that not all invocations reach, which is passed ",
                is_call ? "call with a barrier" : "barrier");
    append_times(out, found.details[DETAIL_EXTRA + 1]);
    text_format(out, " by some but ");
    append_times(out, found.details[DETAIL_EXTRA]);
}

static void report(const launch_record *record, finding found) {
    text out = {0};
    text_format(&out, "%s: ", found.site->place ? found.site->place : record->kernel->label);
    uint64_t subject = record_hash(out.data, out.size) + record_hash(record->label, strlen(record->label)) +
                       (uint64_t)(found.details - record->output);
    if (is_barrier(found)) {
        append_barrier(&out, found);
    } else if (found.site->kind == SITE_TEXEL) {
        append_texel(&out, record, found);
    } else if (found.fault == FAULT_RANGE) {
        append_out_of_range(&out, record, found);
    } else if (found.fault == FAULT_UNWRITTEN) {
        append_whole_access(&out, found);
        text_format(&out, ", which nothing has written");
    } else if (is_race(found)) {
        append_race(&out, record, found);
    } else {
        append_address(&out, record, found);
    }
    text_format(&out, "%s by invocation ", is_barrier(found) ? "" : ",");
    append_position(&out, found.details[DETAIL_INVOCATION], record->kernel->interface.workgroup_size);
    text_format(&out, " of group ");
    append_position(&out, found.details[DETAIL_GROUP], record->groups);
    text_format(&out, " in launch \"%s\"; %s", record->label, found.count > MOST_COUNTED ? "over " : "");
    append_times(&out, (uint32_t)min_u64(found.count, MOST_COUNTED));
    message_report(record->kernel->device, subject, &out);
}

void deliver_findings(const launch_record *record) {
    uint32_t count = monitor_fault_count(record->kernel->monitored);
    for (uint32_t number = 0; number < count; number++) {
        finding found = finding_at(record, number);
        bool is_needless = found.count == 0;
        for (uint32_t other = 0; other < count && !is_needless; other++) {
            finding cause = finding_at(record, other);
            is_needless = cause.count > 0 && explains(record, cause, found);
        }
        if (!is_needless) {
            report(record, found);
        }
    }
    if (record->tallies[TALLY_UNWATCHED_GROUPS] > 0) {
        text note = {0};
        text_format(&note,
                    "twinq: launch \"%s\" ran %" PRIu32
                    " groups without the checks of shared memory and barriers, for lack of room",
                    record->label, record->tallies[TALLY_UNWATCHED_GROUPS]);
        message_print(record->kernel->device, &note);
    }
}
