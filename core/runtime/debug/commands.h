/* What a command goes through on a checked device, or if it launches a shader that prints. */
#ifndef TWINQ_RUNTIME_DEBUG_COMMANDS_H
#define TWINQ_RUNTIME_DEBUG_COMMANDS_H

#include "runtime/queue/queue.h"

static inline bool debug_concerns(const twq_device *device, const operation *work) {
    return device->checked || (work->kernel && work->kernel->monitored);
}

/* Checks a command that has steps and is about to be enqueued, and adds those that a monitor needs. If it
 * sets `record`, the batch that runs the steps must keep that reference. After a failure the caller releases
 * it. */
twq_status debug_prepare(operation *work, void **record);

/* Call this if the command's steps were not all enqueued after all. */
void debug_abandon(const operation *work);

#endif
