/* Keeping addressable buffers alive for work that may reach any of them, at a constant cost a launch.
 *
 * Such work holds the device's current epoch. Destroying an addressable buffer ends that epoch: it takes over
 * the buffer and holds the next epoch. So the work keeps exactly the buffers destroyed after it was enqueued.
 */
#ifndef TWINQ_RUNTIME_ADDRESS_H
#define TWINQ_RUNTIME_ADDRESS_H

#include "runtime/buffer.h"

typedef struct address_epoch address_epoch;

twq_status address_epoch_create(address_epoch **epoch);

/* A reference to the current one. */
address_epoch *address_epoch_current(twq_device *device);

/* Takes over the program's reference to an addressable buffer. */
void address_retire_buffer(twq_buffer *buffer);

#endif
