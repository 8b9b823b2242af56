/* Finding the shareable memory that a command uses, which Vulkan must own while the command runs.
 *
 * Whenever the program can see that a queue's work has ended, that memory belongs to the other API. So the
 * program may order the two sides in any way, and may use the memory in its own CUDA code too. */
#ifndef TWINQ_RUNTIME_INTEROP_OWNERSHIP_H
#define TWINQ_RUNTIME_INTEROP_OWNERSHIP_H

#include "runtime/queue/queue.h"

/* Enter a shareable buffer in its device's list, and take it out. Both ignore other buffers. */
twq_status ownership_list(twq_buffer *buffer);
void ownership_unlist(twq_buffer *buffer);

/* Call these before enqueuing an operation's steps, or a replay. They may add to the queue's open batch. */
twq_status ownership_take(twq_queue *queue, const operation *work);
twq_status ownership_take_for_graph(twq_queue *queue, const twq_graph *graph);

#endif
