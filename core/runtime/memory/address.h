/* Keeping addressable buffers alive for work that may reach any of them, at a constant cost a launch.
 *
 * Such work holds an epoch. A device lists its epochs in the order in which they began, and a destroyed
 * buffer goes to the newest. When an epoch is released, it hands its buffers to the one before it, or frees
 * them. So a buffer stays only for the work that began before it was destroyed. */
#ifndef TWINQ_RUNTIME_MEMORY_ADDRESS_H
#define TWINQ_RUNTIME_MEMORY_ADDRESS_H

#include <stdbool.h>
#include <twinq.h>

typedef struct address_epoch address_epoch;

typedef enum epoch_kind {
    EPOCH_OF_QUEUE, /* keeps every addressable buffer that is destroyed while it lasts */
    /* Keeps only those that were already addressable when it began. A graph may live as long as the program,
     * so it must not collect every later buffer. */
    EPOCH_OF_GRAPH,
    EPOCH_KINDS
} epoch_kind;

/* Gives a reference to an epoch that begins now. It is the previous one, if nothing has changed since. */
twq_status address_epoch_begin(twq_device *device, epoch_kind kind, address_epoch **epoch);

/* Advances whenever more memory becomes addressable, on any device. */
uint64_t address_clock(void);

/* Makes the buffer's memory addressable, through every buffer that lies over it. */
void address_expose(twq_buffer *buffer);

/* Whether a launch that lists no reaches may touch the buffer's memory. */
bool address_may_reach(twq_buffer *buffer);

/* Gives a buffer that the program is destroying to the epochs that must keep it. */
void address_retire_buffer(twq_buffer *buffer);

#endif
