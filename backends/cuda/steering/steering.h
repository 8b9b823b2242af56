/* The parts from which indirect launches and repeats are made. CUDA has neither, but from 12.4 on a kernel
 * can change the graph that it runs in.
 *
 * - An indirect launch is a kernel node that kernels may update. A setter runs before it: a small kernel
 *   that reads the three words and gives the node that grid, or disables the node. The program's kernel is
 *   the same as in a direct launch.
 * - A repeat is a WHILE node, whose body is the graph followed by a decider: a small kernel that reads the
 *   word, counts the pass and sets the loop's condition.
 *
 * With an older toolkit or driver, the host waits and reads the words instead. */
#ifndef TWINQ_CUDA_STEERING_H
#define TWINQ_CUDA_STEERING_H

#include "backends/cuda/node.h"
#include "backends/cuda/steering/params.h"

/* Loads the setter and the decider, if the toolkit and the driver can run them. */
twq_status cuda_steering_open(backend_device *device);

static inline bool cuda_can_steer(const backend_device *device) {
    return device->decider_kernel != NULL;
}

/* Whether the step is an indirect launch whose grid no setter can set. */
bool cuda_grid_needs_host(const step *work);

/* The functions below are only for a device that can steer. */

/* These add a node, whose launch must be set with cuda_set_kernel_node before it runs. */
twq_status cuda_add_setter(const node_site *site);
twq_status cuda_add_decider(const node_site *site);

/* Lets kernels update the node of an indirect launch, and gives what its setter needs. Upload the graph with
 * cuGraphUpload before its first launch, and again after the host has updated this node. */
twq_status cuda_make_target(const node_site *site, const step *work, setter_target *target);

/* Returns a setter's params, with no targets yet. */
setter_params cuda_setter_params(const backend_device *device);

/* These return the launch of a setter or a decider, which points to `params`. */
step cuda_setter_step(const backend_device *device, const setter_params *params);
step cuda_decider_step(const backend_device *device, const decider_params *params);

/* Adds a WHILE node to an empty graph, which owns its body. The first pass always runs. */
twq_status cuda_add_loop(backend_device *device, CUgraph definition, uint64_t *condition, CUgraph *body);

/* Gives the node_site.context in which a node runs where the queue's own launches do. */
twq_status cuda_queue_context(const backend_queue *queue, CUcontext *context);

#endif
