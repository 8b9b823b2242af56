/* The kernel after --against is a port of the first one, the original. It gets the original's inputs wherever
 * its own flags give none. A CUDA kernel's arguments have no names, so the inputs are matched by their order.
 */
#ifndef TWINQ_COMMAND_RUN_AGAINST_H
#define TWINQ_COMMAND_RUN_AGAINST_H

#include "commands/run/arguments.h"

/* Finds a grid with as many invocations as the original's. */
int against_choose_groups(const arguments *port, twq_size3 *groups);

/* Gives the original's remaining buffers to the places that have none. */
int against_share_buffers(arguments *port, const request *r);

/* Gives the original's samplers to the slots that take one. */
void against_share_samplers(arguments *port);

/* Gives the original's values to the params that are not `given`, and marks them. */
int against_share_params(arguments *port, bool *given);

#endif
