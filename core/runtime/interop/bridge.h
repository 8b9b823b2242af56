/* Waiting, on the GPU, for an event of the same GPU's other API.
 *
 * A relay queue on the event's device waits for the event and signals a timeline semaphore that both APIs
 * share. The waiting queue waits for that value. The signal is always flushed first, so the wait cannot hang.
 */
#ifndef TWINQ_RUNTIME_INTEROP_BRIDGE_H
#define TWINQ_RUNTIME_INTEROP_BRIDGE_H

#include "runtime/queue/queue.h"

twq_status bridge_wait(twq_queue *queue, twq_event *event);

/* For a queue whose work has finished. */
void bridges_free(twq_queue *queue);

#endif
