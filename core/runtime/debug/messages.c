#include "runtime/debug/messages.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/os/environment.h"
#include "runtime/image/image.h"

bool checks_are_forced(void) {
    const char *value = environment_get_nonempty("TWINQ_CHECKED");
    return value && strcmp(value, "0") != 0;
}

static const char *contents(const text *message) {
    if (message->failed) {
        return "a message was lost, because the host is out of memory";
    }
    return message->size > 0 ? message->data : "";
}

void message_print(twq_device *device, text *message) {
    const twq_context_desc *desc = &device->context->desc;
    if (desc->on_message) {
        desc->on_message(desc->user, contents(message));
    } else {
        printf("%s\n", contents(message));
    }
    text_free(message);
}

/* Counts a subject, and returns how often it came before. The table is small and forgets. */
static unsigned count_subject(twq_device *device, uint64_t subject) {
    mutex_lock(&device->lock);
    shown_subject *shown = &device->shown[subject % SHOWN_SUBJECTS];
    *shown = shown->subject == subject ? *shown : (shown_subject){.subject = subject};
    unsigned before = shown->count;
    shown->count += before < 2;
    mutex_unlock(&device->lock);
    return before;
}

void message_report(twq_device *device, uint64_t subject, text *message) {
    const twq_context_desc *desc = &device->context->desc;
    twq_message_function *function = desc->on_report ? desc->on_report : desc->on_message;
    if (function) {
        function(desc->user, contents(message));
    }
    /* A fault in a program's main loop would otherwise bury all other output. */
    if (!function || (!desc->on_report && checks_are_forced())) {
        unsigned before = count_subject(device, subject);
        if (before < 2) {
            fprintf(stderr, "twinq: %s%s\n", contents(message),
                    before > 0 ? " (further repeats are not shown)" : "");
        }
    }
    text_free(message);
}

void message_append_range(text *out, twq_range range) {
    if (range.buffer->image) {
        image_append_levels(out, range);
    } else {
        text_format(out, "bytes %" PRIu64 " to %" PRIu64 " of buffer \"%s\"", range.offset,
                    range.offset + range.size - 1, range.buffer->label);
    }
}
