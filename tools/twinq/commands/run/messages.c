#include "commands/run/messages.h"

#include "common/errors.h"
#include "common/output.h"

#include <stdio.h>

/* Returns how many the list had before. */
static size_t add_to_result(const messages *self, const char *key, const char *message) {
    json_t *list = json_object_get(self->result, key);
    list = list ? list : json_new_array(self->result, key);
    json_array_append_new(list, json_text(message));
    return json_array_size(list) - 1;
}

static void take_line(void *user, const char *line) {
    messages *self = user;
    if (!self->result) {
        return;
    }
    FILE *stream = output_has_standard_output() ? stderr : stdout;
    if (add_to_result(self, "printed", line) == 0 && self->names_launches) {
        fprintf(stream, "%s on %s prints:\n", self->kernel, self->device);
    }
    fprintf(stream, "%s\n", line);
    self->has_printed = true;
}

static void take_report(void *user, const char *report) {
    messages *self = user;
    if (self->result) {
        add_to_result(self, "reports", report);
        complain("%s: %s", self->device, report);
        self->report_count++;
    }
}

twq_context_desc messages_context(messages *self) {
    return *TWQ_DESC(twq_context_desc, .on_message = take_line, .on_report = take_report, .user = self);
}

void messages_begin(messages *self, const char *kernel, const char *device, json_t *result) {
    self->kernel = kernel;
    self->device = device;
    self->result = result;
}

void messages_end(messages *self) {
    self->result = NULL;
}
