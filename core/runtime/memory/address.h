/* Keeping buffers alive for kernels that reach them through addresses.
 *
 * A buffer becomes addressable when the program obtains its device address. From then on, any kernel that
 * uses addresses might access it, without the buffer appearing anywhere in the launch. Unless the launch
 * lists its `reaches`, it must therefore keep every addressable buffer alive until it has finished. Retaining
 * them all would cost time in proportion to their number, at every launch.
 *
 * Instead, such a launch retains one object: the current epoch. An epoch is a run of such launches
 * during which no addressable buffer is destroyed. It holds a reference to each one that is destroyed
 * after that run and before the next.
 *
 *     time -->   launch A   launch B   destroy X   launch C   destroy Y   launch D
 *                [--------- epoch 1 -----------]   [----- epoch 2 ----]   [- epoch 3 ...
 *     holds                    X                            Y
 *
 * A and B may use X and Y, C may use only Y, and D may use neither. When the last launch of an epoch has
 * finished, the epoch passes its buffers to the nearest older epoch that is still alive, or releases them if
 * there is none. If C finishes first, Y moves to epoch 1 and stays until A and B have finished too. So a
 * destroyed buffer waits only for the work that was enqueued before its destruction. */
#ifndef TWINQ_RUNTIME_MEMORY_ADDRESS_H
#define TWINQ_RUNTIME_MEMORY_ADDRESS_H

#include <stdbool.h>
#include <twinq.h>

typedef struct address_epoch address_epoch;

/* A device has a separate list of epochs for each kind. */
typedef enum epoch_kind {
    /* For work on a queue. It keeps every addressable buffer that is destroyed while it is alive. */
    EPOCH_OF_QUEUE,
    /* For a graph. It keeps only the buffers that were already addressable when it began. A graph may live as
     * long as the program, so it must not hold on to every buffer that comes later. */
    EPOCH_OF_GRAPH,
    EPOCH_KINDS
} epoch_kind;

/* Gives a reference to the device's current epoch, and starts a new one if the last has ended. */
twq_status address_epoch_begin(twq_device *device, epoch_kind kind, address_epoch **epoch);

/* A counter that goes up whenever a buffer becomes addressable, on any device. */
uint64_t address_clock(void);

/* Makes a buffer's memory addressable, together with every other buffer over that memory. */
void address_expose(twq_buffer *buffer);

/* Whether a launch that uses addresses and lists no reaches might access the buffer's memory. */
bool address_may_reach(twq_buffer *buffer);

/* Call this when the program destroys a buffer. If pending work or a graph might reach the buffer, an epoch
 * takes a reference to it. */
void address_keep_destroyed(twq_buffer *buffer);

#endif
