/* What the library says about a launch: the lines that a shader prints, and the reports of a checked device.
 * The command has one thread, so they arrive within its own calls. */
#ifndef TWINQ_COMMAND_RUN_MESSAGES_H
#define TWINQ_COMMAND_RUN_MESSAGES_H

#include "common/json.h"

typedef struct messages {
    bool names_launches; /* there are several, so each one's lines get a heading */
    size_t report_count;
    bool has_printed;

    /* The launch that is being heard. Between launches `result` is NULL, and messages are ignored. */
    const char *kernel;
    const char *device;
    json_t *result;
} messages;

/* Returns the options for a context whose messages come here. */
twq_context_desc messages_context(messages *self);

/* Until messages_end, shows each message and adds it to the launch's entry in the document. */
void messages_begin(messages *self, const char *kernel, const char *device, json_t *result);
void messages_end(messages *self);

#endif
