/* Indirect launches on a queue.
 *
 * Only a graph's nodes can be steered. So each pair of a queue and a kernel has a launcher, which is a graph
 * of just a setter and that kernel. An indirect launch gives it the new arguments, and launches it. */
#ifndef TWINQ_CUDA_INDIRECT_H
#define TWINQ_CUDA_INDIRECT_H

#include "backends/cuda/objects.h"

/* Enqueues an indirect launch whose grid does not need the host. */
twq_status cuda_launch_indirect(backend_queue *queue, const step *work);

/* For one whose grid does, this waits for the queue and reads the grid. It gives all zero if the launch must
 * do nothing. */
twq_status cuda_read_grid(backend_queue *queue, const step *work, twq_size3 *groups);

/* Destroys the launchers of a queue or of a kernel, which is about to be destroyed itself. */
void cuda_destroy_launchers(backend_device *device, const void *owner);

#endif
