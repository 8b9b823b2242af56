/* Reads the text of a tuning file. It checks every line, and collects the entries of one device. */
#ifndef TWINQ_OPS_COMMON_TUNING_FILE_READER_H
#define TWINQ_OPS_COMMON_TUNING_FILE_READER_H

#include "ops/common/tuning_file/tunable.h"

enum {
    TUNING_FORMAT_VERSION = 1,
    TUNING_MAX_FILE_BYTES = 4 << 20,
    TUNING_MAX_LINE_BYTES = 1024,
};

typedef struct tuning_entry {
    tuning_key key;
    char kernel[TUNING_KERNEL_BYTES];
    size_t line;       /* counted from 1 */
    size_t start, end; /* the offsets of that line in the file, without its ending */
} tuning_entry;

/* What follows the words "device" and "driver" at the head of a section. */
typedef struct tuning_identity {
    char device[TUNING_MAX_LINE_BYTES];
    char driver[TUNING_MAX_LINE_BYTES];
} tuning_identity;

typedef struct tuning_contents {
    ARRAY(tuning_entry) entries; /* those of the device, sorted by key */
    size_t skipped_count;
    size_t first_skipped_line;
    char skip_reason[sizeof((twq_tuning_info){0}.skip_reason)];

    size_t section_count;
    bool has_own_section;
    tuning_identity nearest; /* without an own section: one for the same device, or else the first */

    size_t own_section_end; /* the offset after the last entry or heading of the device's section */
    size_t end_line_start;  /* the offset of the line "end" */
} tuning_contents;

static inline bool tuning_is_control(char character) {
    return (unsigned char)character < ' ' || character == '\x7f';
}

tuning_identity tuning_identity_of(const twq_device *device);

/* `path` is only for messages. `contents` starts zeroed. The caller frees its entries in any case. */
twq_status tuning_read(const twq_device *device, const char *path, bytes file, tuning_contents *contents);

/* Counts an entry as skipped, for the reason in the current error message. */
void tuning_skip(tuning_contents *contents, size_t line);

/* Finds the entry with this key among sorted ones, or returns NULL. */
const tuning_entry *tuning_search(const tuning_entry *entries, size_t count, const tuning_key *key);

#endif
