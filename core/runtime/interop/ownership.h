/* Passing the ownership of shareable memory between Vulkan and CUDA.
 *
 * Vulkan may use memory that it has exported only while one of its queues owns it. So before each command,
 * the runtime finds the shareable memory that the command uses, and has the backend acquire it
 * (backend.queue_own). The backend releases it again by the next flush. Whenever the program can see that a
 * queue's work has ended, the memory therefore belongs to the other API. The program may order the two sides
 * in any way that it likes, and may use the memory in its own CUDA code too. */
#ifndef TWINQ_RUNTIME_INTEROP_OWNERSHIP_H
#define TWINQ_RUNTIME_INTEROP_OWNERSHIP_H

#include "runtime/queue/queue.h"

/* These add a shareable buffer to its device's list and remove it. They ignore any other buffer. */
twq_status ownership_register(twq_buffer *buffer);
void ownership_unregister(twq_buffer *buffer);

/* Call one of these before enqueuing an operation's steps or a graph's replay. They may add references to
 * the queue's open batch. `word` is the one that ends a repeat, or an empty range. */
twq_status ownership_acquire(twq_queue *queue, const operation *work);
twq_status ownership_acquire_for_graph(twq_queue *queue, const twq_graph *graph, twq_range word);

#endif
