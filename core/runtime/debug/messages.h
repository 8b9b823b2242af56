/* Where a shader's printf and a checked device's reports go. twq_context_desc states the rules. */
#ifndef TWINQ_RUNTIME_DEBUG_MESSAGES_H
#define TWINQ_RUNTIME_DEBUG_MESSAGES_H

#include "base/text.h"
#include "runtime/device/device.h"

/* Whether the environment makes every device a checked one. */
bool checks_are_forced(void);

/* Names a range that is not empty, as bytes of a buffer or as levels of an image. */
void message_append_range(text *out, twq_range range);

/* These deliver a text that has no newline at its end, and empty it. */

/* A shader's output, or a note of what was left out. */
void message_print(twq_device *device, text *message);

/* A fault. `subject` is a hash of what is the same each time that the fault recurs. */
void message_report(twq_device *device, uint64_t subject, text *message);

#endif
