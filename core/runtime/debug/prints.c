/* Delivers what a launch has printed. */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/debug/messages.h"
#include "runtime/debug/monitored.h"

/* The print that starts at a word, or NULL at the end. A stray write of the shader's may have damaged it. */
static const print_format *format_at(const monitored_shader *monitored, const uint32_t *at,
                                     const uint32_t *end) {
    const monitor_site *site =
        at < end && *at - 1 < monitored->site_count ? &monitored->sites[*at - 1] : NULL;
    return site && site->kind == SITE_PRINT && site->print.word_count < end - at ? &site->print : NULL;
}

void deliver_prints(const launch_record *record) {
    const monitored_shader *monitored = record->kernel->monitored;
    twq_device *device = record->kernel->device;
    if (!monitored->prints) {
        return;
    }
    const uint32_t *at = record->output + monitor_detail_words(monitored);
    const uint32_t *end = at + min_u64(record->tallies[TALLY_PRINTED_WORDS], PRINT_CAPACITY_WORDS);
    text line = {0};
    size_t count = 0;
    for (const print_format *format; (format = format_at(monitored, at, end)); at += 1 + format->word_count) {
        format_append(&line, format, at + 1);
        if (line.size > 0 && line.data[line.size - 1] == '\n') {
            line.data[--line.size] = '\0';
        }
        message_print(device, &line);
        count++;
    }
    uint32_t dropped = record->tallies[TALLY_DROPPED_PRINTS];
    if (dropped > 0) {
        text_format(&line,
                    "twinq: launch \"%s\" printed %zu messages and dropped %s%" PRIu32
                    ", which did not fit in %d MiB",
                    record->label, count, dropped > INT32_MAX ? "at least " : "", dropped,
                    (int)(PRINT_CAPACITY_WORDS * sizeof(uint32_t) / MIB));
        message_print(device, &line);
    }
    if (count > 0 && !device->context->desc.on_message) {
        fflush(stdout);
    }
}
